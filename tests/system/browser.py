"""Headless Chromium, for the pages."""
import base64
import json
import os
import shutil

from harness import PATIENCE, wait_until
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

QUIET = "--no-first-run --disable-background-networking --disable-component-update --disable-sync"
ALL_DRAWN = """return !!document.querySelector('h1')?.textContent &&
    [...document.querySelectorAll('.plot')].every(plot =>
        !plot.checkVisibility() || plot.layout?.width == plot.clientWidth)"""
PLOTS = """return [...document.querySelectorAll('figure')].filter(f => f.checkVisibility()).map(f => {
    const {data, layout} = f.querySelector('.plot');
    return JSON.stringify([f.querySelector('h3').textContent, {data, layout}]);
})"""


def find_programs():
    """(browser, driver), or None. A snap cannot see the tests' folders."""
    names = (os.environ.get("LAGLOOP_CHROMIUM", "chromium"), "google-chrome")
    found = [path for path in map(shutil.which, names) if path and "/snap/" not in path]
    driver = shutil.which("chromedriver")
    return (found[0], driver) if found and driver else None


class Browser:
    def __init__(self, program, driver):
        options = webdriver.ChromeOptions()
        options.binary_location = program
        flags = f"--headless --disable-gpu --disable-quic --disable-dev-shm-usage {QUIET}".split()
        for flag in flags + ["--hide-scrollbars"] + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(driver), options=options)
        self.driver.set_script_timeout(PATIENCE)
        self.script = self.driver.execute_script

    def resize(self, width, height, scale=1):
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def open(self, address, size=(1280, 720)):
        """Opens a URL, or a folder's report, and waits until it is drawn."""
        self.leave()
        self.resize(*size)
        is_url = isinstance(address, str)
        self.driver.get(address if is_url else (address / "report.html").resolve().as_uri())
        self.wait_until_drawn()

    def leave(self):
        self.driver.get("about:blank")
        self.driver.get_log("browser"), self.driver.get_log("performance")

    def wait_until_drawn(self):
        wait_until(lambda: self.check_console() and self.script(ALL_DRAWN), "the plots")

    def check_console(self):
        entries = self.driver.get_log("browser")
        assert not [entry for entry in entries if entry["level"] in ("SEVERE", "WARNING")]
        return True

    def requests(self):
        """What the page has asked for since the last call, but for what it holds itself."""
        messages = [json.loads(e["message"])["message"] for e in self.driver.get_log("performance")]
        sent = [m["params"] for m in messages if m["method"] == "Network.requestWillBeSent"]
        urls = [params["request"]["url"] for params in sent]
        return [url for url in urls if not url.startswith(("data:", "blob:"))]

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector="body"):
        return self.script("return document.querySelector(arguments[0]).innerText", selector)

    def plots(self):
        """What Plotly was given for each figure on show, by title."""
        return dict(map(json.loads, self.script(PLOTS)))

    def save(self, title, kind, folder):
        """Presses a figure's export button, and returns the file's text."""
        folder.mkdir()
        behaviour = {"behavior": "allow", "downloadPath": str(folder)}
        self.driver.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
        self.find(f"button[aria-label={json.dumps(f'Save {title} as {kind}')}]").send_keys(" ")

        def saved():
            return [path for path in folder.glob(f"*.{kind.lower()}") if path.stat().st_size]

        wait_until(saved, f"the {kind} file")
        return saved()[0].read_text()

    def picture(self, bottom="body"):
        """The page down to the end of an element, as PNG."""
        width, height = self.script(
            "return [innerWidth, document.querySelector(arguments[0]).getBoundingClientRect().bottom]",
            bottom,
        )
        clip = {"x": 0, "y": 0, "width": width, "height": height + 16, "scale": 1}
        settings = {"clip": clip, "captureBeyondViewport": True}
        shot = self.driver.execute_cdp_cmd("Page.captureScreenshot", settings)
        return base64.b64decode(shot["data"])

    def close(self):
        self.driver.quit()
