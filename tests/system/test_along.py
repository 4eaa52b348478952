"""predict --along"""
import math

import pytest
from harness import sets
from pytest import approx

SCALAR = {"problem": {"type": "linear", "A": -1}, "alpha": 0.1, "steps": 100, "cloud": {"delay": 4}}
DATAGRAMS = ("cloud.transport=udp", "cloud.late=skip")
LINK = ("tick=1ms", "cloud.delay=measured")


def along(lab, scenario, key, *overrides):
    scenario = lab.write("loop.json", scenario) if isinstance(scenario, dict) else scenario
    return lab.json("predict", scenario, *sets(*overrides), "--along", key, "--up-to", 0)["along"]


def limit(delay):
    return 2 * math.sin(math.pi / (4 * delay + 2))


@pytest.mark.parametrize(
    "key, overrides, expected",
    [
        ("alpha=0:1", (), [0, limit(4)]),
        ("cloud.gain=-1:10", (), [0, 10 * limit(4)]),
        ("problem.A=-10:-1", (), [-10 * limit(4), -1]),
        ("parameters.k=0.1:9", ("parameters.k=1", "alpha=k^2/10"), [0.1, (10 * limit(4)) ** 0.5]),
        ("momentum=0:1", ("alpha=2.5", "cloud.delay=0"), [0.25, 1]),  # alpha < 2 (1 + momentum)
        ("cloud.count=1:20", (), [1, 3]),
        ("cloud.noise.relative=0:9", ("alpha=0.5", "cloud.delay=0"), [0, 3**0.5]),
        ("alpha=0.1:1", ('cloud.delay={"uniform": [0, 4]}',), [0.1, 0.66832224]),
    ],
)
def test_ends_are_the_known_ones(lab, key, overrides, expected):
    assert along(lab, SCALAR, key, *overrides)["stable"] == [approx(expected, rel=1e-5, abs=1e-9)]


def test_every_window_of_a_delay_is_found(lab):
    found = along(lab, "example3", "cloud.delay=0:1500", "alpha=0.01")
    assert found["stable"] == [[0, 334], [695, 893], [1432, 1451]]
    assert (found["key"], found["resolution"]) == ("cloud.delay", 1)


def test_a_window_between_two_trials_is_found_from_the_margins_beside_it(lab):
    # The loop is stable where |k - 3.21| < 0.001, which is a tenth of the gap between trials.
    found = along(lab, SCALAR, "parameters.k=0:10", "parameters.k=1", "problem.A=abs(k-3.21)-0.001")
    assert found["resolution"] > 0.015
    assert found["stable"] == [approx([3.209, 3.211], abs=1e-6)]


@pytest.mark.parametrize(
    "key, overrides, unit",
    [
        ("cloud.latency.jitter=0:8ms", (*LINK, "cloud.latency=8ms", "alpha=0.15"), "s"),
        ("cloud.latency=5ms:20ms", (*LINK, "cloud.latency=8ms 4ms", "alpha=0.15"), "s"),
        (
            "cloud.latency.loss=0%:90%",
            ("tick=1ms", "cloud.delay=[0,12]", "cloud.latency=3ms", "alpha=0.4", *DATAGRAMS),
            "",
        ),
        ("cloud.delay.uniform.1=0:40", ('cloud.delay={"uniform": [0, 4]}', "alpha=0.3"), None),
    ],
)
def test_predict_agrees_on_both_sides_of_an_end(lab, key, overrides, unit):
    _, end = along(lab, SCALAR, key, *overrides)["stable"][0]
    name = key.partition("=")[0].replace("latency", "latency.delay", key.count("latency="))
    sides = [end, end + 1] if unit is None else [f"{end * k:.6f}{unit}" for k in (0.99, 1.01)]
    for value, is_stable in zip(sides, (True, False)):
        settings = sets(*overrides, f"{name}={value}")
        assert lab.json("predict", "loop.json", *settings, "--up-to", 0)["stable"] is is_stable


def test_the_summary_says_how_fine_the_search_was_and_what_it_could_not_judge(lab):
    output, _ = lab.call("predict", "example1", "--along", "momentum=0:2")
    assert "a narrower interval can be missed" in output
    assert "undecided   1 to 2: example1: momentum:" in output


def test_a_report_shows_the_intervals(lab, browser):
    lab.call("predict", "example3", "--along", "cloud.gain.1.1=-1:0", "-o", "out")
    lab.call("report", "out")
    browser.open(lab.folder / "out")
    assert browser.plots()["Stable along cloud.gain.1.1"]["layout"]["xaxis"]["range"] == [-1, 0]
