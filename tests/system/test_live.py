import json
import re
import signal
import socket
import struct
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from browser import unpack
from harness import PATIENCE, RunFolder, sets, wait_until
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

ENDLESS = ("tick=1ms", "steps=1e9", "cloud.delay=measured", "cloud.latency=5ms")


class Live:
    """A command with --live, and its page's server."""

    def __init__(self, lab, *args):
        self.lab, self.folder = lab, lab.new_folder()
        self.process = lab.start(*args, "--live", "-o", self.folder.path)
        self.url = self.process.stderr.readline().removeprefix("live page: ").strip()
        self.address = urlsplit(self.url)

    def ask(self, method, path, query=None, **headers):
        connection = HTTPConnection(self.address.netloc, timeout=PATIENCE)
        query = self.address.query if query is None else query
        connection.request(method, f"{path}{'&' if '?' in path else '?'}{query}", headers=headers)
        return connection.getresponse()

    def order(self, path):
        assert self.ask("POST", path).status == 200

    def frames(self):
        deadline = time.monotonic() + PATIENCE
        for line in self.ask("GET", "/events"):
            assert time.monotonic() < deadline, "gave up waiting for a frame"
            if line.startswith(b"data: "):
                yield json.loads(line[6:])

    def interrupt(self, process=None):
        (process or self.process).send_signal(signal.SIGINT)
        return self.lab.finish(process or self.process, status=130)[0]


def until(frames, condition):
    return next(frame for frame in frames if condition(frame))


def has_event(name):
    return lambda frame: any(event["event"] == name for event in frame["digest"]["events"])


def test_dragging_the_slider_changes_the_delay_and_the_verdict(lab, browser):
    live = Live(lab, "demo")
    browser.open(live.url)
    assert browser.text(".track").split() == (
        "stable 0 unstable 63 stable 143 unstable 174 300 ms".split()
    )
    slider, track = browser.find("#cloud-latency"), browser.find(".track").rect

    def await_state(latency, verdict):
        def has_come():
            found = re.search(
                rf"^{verdict}:.*cloud delay (\d+)", browser.text("header"), re.M | re.S
            )
            return found and latency <= int(found[1]) <= latency + 5

        wait_until(has_come, f"{verdict} at {latency} ms")

    def drag(start, end):
        offset = round((start / 300 - 0.5) * track["width"])
        actions = ActionChains(browser.driver).move_to_element_with_offset(slider, offset, 0)
        actions.click_and_hold().move_by_offset(round((end - start) / 300 * track["width"]), 0)
        actions.release().perform()
        assert browser.text("output") == f"{end} ms"

    await_state(30, "Stable")
    drag(30, 100)
    await_state(100, "Unstable")
    drag(100, 159)
    slider.send_keys(Keys.RIGHT)
    await_state(160, "Stable")
    browser.find("fieldset button").send_keys(Keys.ENTER)
    wait_until(lambda: "kick of" in browser.content(".plot"), "the kick's mark")

    live.interrupt()
    wait_until(lambda: "The run is over" in browser.text("header"), "the farewell")
    assert not slider.is_enabled()
    for run in live.folder.path.glob("*/"):
        assert lab.json("replay", run)["identical"]
    browser.open(max(path for path in live.folder.path.iterdir() if path.is_dir()))
    assert "kick of" in browser.content(".plot") and "was steered" in browser.text()
    end = RunFolder(Path(urlsplit(browser.home).path).parent).end
    assert browser.text("h1") == end["headline"].splitlines()[0]
    rows = browser.text("[aria-label^=Stretches] tbody").splitlines()
    assert [row.split("\t")[-1] for row in rows] == [one["verdict"] for one in end["stretches"]]


def test_a_loop_that_stands_still_is_not_called_stable(lab, browser):
    live = Live(lab, "run", "example3", *sets(*ENDLESS))
    browser.open(live.url)
    wait_until(lambda: browser.text("h1").startswith("Stable"), "the verdict")
    live.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: browser.text("h1").startswith("No news"), "the notice")
    live.process.send_signal(signal.SIGCONT)
    wait_until(lambda: browser.text("h1").startswith("Stable"), "the verdict again")
    live.interrupt()


def test_the_demo_starts_again_after_divergence_at_the_latency_it_had(lab):
    live = Live(lab, "demo", *sets("problem.A=[[2,0],[0,2]]"), "--json")
    frames = live.frames()
    until(frames, lambda frame: frame["digest"].get("end", {}).get("outcome") == "diverged")
    live.order("/latency/cloud?value=0.007")
    number = until(frames, lambda frame: frame["run"] > 1 and frame["latencies"][1] == 0.007)["run"]
    until(frames, lambda frame: frame["run"] > number or "end" in frame["digest"])
    first, *_, last = json.loads(live.interrupt())["runs"]
    assert first["outcome"] == "diverged" and (live.folder.path / "report.html").exists()
    (start,) = RunFolder(last["folder"]).records("start")
    assert start["scenario"]["cloud"]["latency"]["delay"] == "7ms"


def test_replay_and_resume_honour_the_changes(lab):
    live = Live(lab, "run", "example3", *sets(*ENDLESS, "log_every=1000"))
    run, frames = live.folder, live.frames()
    live.order("/kick")
    until(frames, has_event("kick"))
    live.order("/latency/cloud?value=0.3")
    until(frames, has_event("latency"))
    until(frames, lambda f: max(unpack(f["digest"]["traffic"][1]["delay"]["y"])) >= 300)
    live.interrupt()
    assert run.records("start")[0]["bounds"]["cloud"][1] >= 600
    stopped = run.end["steps"]

    resumed = lab.start("resume", run.path)
    wait_until(lambda: f'"n":{(stopped // 1000 + 2) * 1000},' in run.telemetry.read_text(), "steps")
    live.interrupt(resumed)
    assert run.records("step")[-1]["cloud_delay"] >= 300
    assert lab.json("replay", run.path)["identical"]

    (kick,) = [event for event in run.records("event") if event["event"] == "kick"]
    assert abs(kick["by"]) == 10
    kept = [line for line in run.telemetry.read_text().splitlines(True) if '"kick"' not in line]
    run.telemetry.write_text("".join(kept))
    assert not json.loads(lab.call("replay", run.path, "--json", status=1)[0])["identical"]


def test_only_its_own_page_is_served(lab):
    live = Live(lab, "run", "example3", *sets(*ENDLESS))
    port, token = live.address.port, live.address.query
    listening = [
        line.split()[1]
        for table in ("tcp", "tcp6")
        if (path := Path("/proc/net", table)).exists()
        for line in path.read_text().splitlines()
        if line.split()[1].endswith(f":{port:04X}") and line.split()[3] == "0A"
    ]
    assert listening == [f"0100007F:{port:04X}"]
    assert live.ask("GET", "/", Host=f"localhost:{port}").status == 200
    for method, path in (("GET", "/"), ("GET", "/events"), ("POST", "/kick")):
        for query in ("", "token=", token[:-1], token[:-1] + "x", token + "0"):
            assert live.ask(method, path, query).status == 403
        for origin in ("null", "http://127.0.0.1", f"http://example.invalid:{port}"):
            assert live.ask(method, path, Origin=origin).status == 403
        assert live.ask(method, path, Host=f"example.invalid:{port}").status == 403
    assert live.ask("GET", "/kick").status == 404
    for value in ("", "-0.001", "0.301", "nan", "1e999", "0.1ms"):
        response = live.ask("POST", f"/latency/cloud?value={value}")
        assert response.status == 400 and b"from 0 to 0.3" in response.read()
    assert live.ask("POST", "/latency/mobile?value=0.01").status == 400

    live.order("/latency/cloud?value=0.02")
    until(live.frames(), has_event("latency"))
    live.interrupt()
    assert [name for name in live.folder.events() if name in ("kick", "latency")] == ["latency"]


def test_a_run_ends_the_same_whatever_its_browsers_do(lab):
    fixed = ("steps=1500", "tick=1ms")
    live = Live(lab, "run", "example3", *sets(*fixed))
    watcher = live.frames()
    next(watcher)
    head = f"?{live.address.query} HTTP/1.1\r\nHost: {live.address.netloc}\r\n"
    requests = [f"GET /events{head}\r\n"] * 2 + [f"GET /{head}\r\n", f"GET /{head}"]
    closed, *stalled = [
        socket.create_connection(("127.0.0.1", live.address.port)) for _ in requests
    ]
    for client, request in zip((closed, *stalled), requests):
        client.sendall(request.encode())
    closed.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    closed.close()

    *_, last, farewell = watcher
    lab.finish(live.process)
    for client in stalled:
        client.close()
    assert farewell == {"is_over": True} and last["digest"]["end"] == live.folder.end
    assert last["verdict"]["growth"] == pytest.approx(-0.001719, rel=0.01)
    assert live.folder.bits == lab.run("example3", fixed[0]).bits


def test_one_slider_moves_all_the_copies_of_its_evaluator(lab, browser):
    phone = {"count": 5, "gain": 0.01, "delay": "measured", "latency": "10ms"}
    others = {f"node{i}": {"gain": 0.01, "delay": "measured"} for i in range(8)}
    fleet = ("tick=5ms", "steps=1e9", f"evaluators={json.dumps({'phone': phone, **others})}")
    live = Live(lab, "run", "example1", *sets(*fleet, "cloud.delay=1"))
    browser.open(live.url)
    labels = browser.script("return [...document.querySelectorAll('label')].map((l) => l.htmlFor)")
    assert labels == [f"{name}-latency" for name in ("phone", "node0", "node1", "node2")]
    wait_until(lambda: browser.text("h1").startswith("Stable"), "the verdict")
    live.order("/latency/phone?value=0.06")
    wait_until(lambda: re.search(r"phone delay 1[23]\b", browser.text("header")), "the new delay")
    assert browser.text("output") == "60 ms" and "5 others delay" in browser.text("header")
    live.order("/latency/node6?value=0.02")
    until(live.frames(), lambda frame: "node6" in json.dumps(frame["digest"]["events"]))
    assert "phone 60 ms" in live.interrupt()
    assert min(live.folder.records("step")[-1]["phone_delay"]) >= 12
    last = live.folder.end["stretches"][-1]["evaluators"]
    assert (last["phone"], last["node6"]) == ({"latency": 0.06}, {"latency": 0.02})
    assert lab.json("replay", live.folder.path)["identical"]
    browser.open(live.folder.path)
    assert "60 ms" in browser.text("[aria-label^=Stretches] tbody")
