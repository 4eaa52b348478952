"""Headless Chromium, for the pages."""
import base64
import json
import os
import shutil
from array import array
from contextlib import contextmanager

from harness import PATIENCE, wait_until
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

QUIET = "--no-first-run --disable-background-networking --disable-component-update --disable-sync"
ALL_DRAWN = """return !!document.querySelector('h1')?.textContent &&
    [...document.querySelectorAll('.plot')].every(plot =>
        !plot.checkVisibility() || plot.layout?.width == plot.clientWidth)"""
PLOTS = """return [...document.querySelectorAll('figure')].map(f => {
    const {data, layout} = f.querySelector('.plot');
    return JSON.stringify([f.querySelector('h3').textContent, {data, layout}]);
})"""


def find_programs():
    """(browser, driver), or None. A snap cannot see the tests' folders."""
    names = (os.environ.get("LAGLOOP_CHROMIUM", "chromium"), "google-chrome")
    found = [path for path in map(shutil.which, names) if path and "/snap/" not in path]
    driver = shutil.which("chromedriver")
    return (found[0], driver) if found and driver else None


def unpack(column):
    """The numbers of a column in a page's data."""
    return list(array("d", base64.b64decode(column["$f64"])))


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
        self.driver.get("about:blank")
        self.requests()
        self.home = "about:blank"

    def resize(self, width, height, scale=1):
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def open(self, address, size=(1280, 720)):
        """Opens a URL, or a folder's report, and waits until it is drawn."""
        self.leave()
        self.resize(*size)
        url = address if isinstance(address, str) else (address / "report.html").as_uri()
        self.home = url.partition("?")[0]
        self.driver.get(url)
        self.wait_until_drawn()

    def leave(self):
        """Checks what the page logged and asked for, and closes it."""
        try:
            self.check_console()
            assert [url for url in self.requests() if not url.startswith(self.home)] == []
        finally:
            self.driver.get("about:blank")
            self.driver.get_log("browser")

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

    def content(self, selector):
        """The text of an element inside a plot."""
        return self.find(selector).get_attribute("textContent")

    def plots(self):
        """What Plotly was given for each figure, by title."""
        return dict(map(json.loads, self.script(PLOTS)))

    def place(self, selector, shares):
        """The pixel that is these shares of the way across an element, and down it."""
        box = self.script("return arguments[0].getBoundingClientRect()", self.find(selector))
        return [round(box[a] + s * box[b]) for a, b, s in zip("xy", ("width", "height"), shares)]

    def drag(self, selector, start, end):
        actions = ActionChains(self.driver, duration=50)
        pointer = actions.w3c_actions.pointer_action
        pointer.move_to_location(*self.place(selector, start)).pointer_down()
        pointer.move_to_location(*self.place(selector, end)).pointer_up()
        actions.perform()

    def double_click(self, selector):
        ActionChains(self.driver).double_click(self.find(selector)).perform()

    @contextmanager
    def touch_screen(self):
        self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": False})

    def swipe(self, selector, start, end):
        for kind, places in (("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])):
            touches = [dict(zip("xy", self.place(selector, shares))) for shares in places]
            event = {"type": kind, "touchPoints": touches}
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", event)

    def prepare_download(self, folder):
        """Returns where the file will be."""
        folder.mkdir()
        behaviour = {"behavior": "allow", "downloadPath": str(folder)}
        self.driver.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
        return folder

    def save(self, title, kind, folder):
        """Presses a figure's export button, and returns the file's text."""
        folder = self.prepare_download(folder)
        label = f"Save {title} as {kind}"
        self.find(f"button[aria-label={json.dumps(label, ensure_ascii=False)}]").send_keys(" ")

        def saved():
            return [path for path in folder.glob(f"*.{kind.lower()}") if path.stat().st_size]

        wait_until(saved, f"the {kind} file")
        return saved()[0].read_text()

    def picture(self, bottom="body"):
        """The page down to the end of an element, as PNG."""
        box, width = self.find(bottom).rect, self.script("return innerWidth")
        clip = {"x": 0, "y": 0, "width": width, "height": box["y"] + box["height"] + 16, "scale": 1}
        settings = {"clip": clip, "captureBeyondViewport": True}
        shot = self.driver.execute_cdp_cmd("Page.captureScreenshot", settings)
        return base64.b64decode(shot["data"])

    def close(self):
        self.driver.quit()
