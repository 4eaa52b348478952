"""Runs whose exact delays come from the clock. ctest gives them the machine to themselves."""
import pytest


def test_a_steady_latency_gives_its_delay_in_ticks(lab):
    run = lab.run("example3", "tick=10ms", "steps=60", "cloud.delay=measured", "cloud.latency=52ms")
    assert run.records("start")[0]["bounds"]["cloud"] == [0, 100]
    assert [step["cloud_delay"] for step in run.records("step")[1:6]] == [None] * 5
    cloud = run.end["cloud"]
    assert cloud["delay"]["median"] == cloud["delay"]["min"] == 5
    assert cloud["injected"]["median"] == pytest.approx(0.052, rel=1e-3)
    used = run.records("step")[-1]
    parts = used["cloud_network"] + used["cloud_compute"] + used["cloud_injected"]
    assert used["cloud_rtt"] == pytest.approx(parts, abs=1e-9)


def test_the_wait_for_a_fixed_delays_first_reply_leaves_a_measured_delay_alone(lab):
    slow = ("tick=10ms", "steps=40", "cloud.delay=20", "cloud.latency=150ms")
    assert lab.run("example3", "mobile.delay=measured", *slow).end["mobile"]["delay"]["median"] == 0
