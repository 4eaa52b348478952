"""Delays that come from the seed, in every command."""
import json
import signal

import pytest
from harness import sets

BURSTS = {
    "values": [1, None, 8],
    "transitions": [[0.9, 0.05, 0.05], [0.3, 0.7, 0], [0.1, 0, 0.9]],
}
LAWS = {
    "uniform": {"uniform": [2, 9]},
    "weights": {"values": [0, 10, None], "weights": [8, 1, 1]},
    "chain": BURSTS,
    "cycle": {"cycle": [0, 5, None, 9, 1]},
}


def loop(lab, delay, use="latest", **keys):
    cloud = {"delay": delay, "use": use, "noise": {"std": 0.5}}
    scenario = {"problem": {"type": "linear", "A": [[-1]]}, "alpha": 0.05, "start": 1, "steps": 600}
    return lab.write("loop.json", {**scenario, "cloud": cloud, **keys})


def delays_used(step):
    if step["cloud_delay"] is None:
        return []
    first = step["cloud_delay"]
    return step.get("cloud_delays", list(range(first, first + step.get("cloud_count", 1))))


@pytest.mark.parametrize("use", ["latest", "each"])
@pytest.mark.parametrize("law", LAWS)
def test_every_command_gives_the_same_bits(lab, law, use):
    scenario = loop(lab, LAWS[law], use)
    simulated = lab.json("simulate", scenario, "--paths", 1)
    process, run = lab.start_run(scenario, "tick=1ms", "log_every=7")
    run.wait_for_lines(30)
    process.send_signal(signal.SIGINT)
    lab.finish(process, status=130)
    lab.call("resume", run.path)
    assert "resumed" in run.events()
    assert run.theta == simulated["theta"] == lab.json("simulate", scenario, "--paths", 9)["theta"]
    assert run.end["cloud"]["delay"] == simulated["cloud"]["delay"]
    assert lab.json("replay", run.path)["identical"]


@pytest.mark.parametrize("use", ["latest", "each"])
def test_a_cycle_follows_its_definition(lab, use):
    cycle, steps = LAWS["cycle"]["cycle"], 60
    run = lab.run(loop(lab, {"cycle": cycle}, use, steps=steps), "cloud.noise.std=0")
    theta, all_used = [1.0], []
    for n, step in enumerate(run.records("step")[1:]):
        used = [d for d in range(10) if cycle[(n - d if use == "each" else n) % 5] == d]
        assert delays_used(step) == used
        theta.append(theta[n] - 0.05 * sum(theta[max(n - d, 0)] for d in used))
        all_used += used
    assert run.theta == pytest.approx([theta[steps]], rel=1e-12)
    assert run.end["cloud"]["delay"]["mean"] == pytest.approx(sum(all_used) / len(all_used))


# From the second moments of the lifted state.
@pytest.mark.parametrize(
    "delay, alpha, noise_floor",
    [
        ({"values": [1, 8], "weights": [5, 1]}, 0.35, 0.0935975958),
        ({"values": [0, None], "weights": [3, 1]}, 0.5, 0.25 * 0.5 / (2 - 0.5)),
    ],
)
def test_the_noise_floor_is_the_known_one(lab, delay, alpha, noise_floor):
    result = lab.json("simulate", loop(lab, delay, alpha=alpha), "--paths", 1000)
    assert result["standard_error"] < 0.01 * noise_floor
    assert result["mean_square"] == pytest.approx(noise_floor, abs=4 * result["standard_error"])


def test_delay_statistics_count_each_reply_of_a_burst(lab):
    bunched = sets("tick=1ms", 'cloud.latency={"trace": "trace.txt"}', "cloud.use=each")
    lab.write("trace.txt", "9.5\n" + "0.5\n" * 9)
    result = lab.json("simulate", loop(lab, "measured"), *bunched, "--paths", 1)
    assert result["cloud"]["delay"]["mean"] == pytest.approx(4.5)


@pytest.mark.parametrize(
    "delay, key, words",
    [
        ({"values": [1, 2], "transitions": [[0.5, 0.4], [0, 1]]}, "transitions", "adds up to 0.9"),
        (
            {"values": [1, 2], "transitions": [[1, 0], [0, 1]]},
            "transitions",
            "no single stationary",
        ),
        ({"values": [1, 2], "transitions": [[1.5, -0.5], [0, 1]]}, "transitions", "0 or more"),
        ({"values": [1, 2], "transitions": [[1]]}, "transitions", "2"),
        ({"values": [1, None], "transitions": [[0, 1], [0, 1]]}, "", "only ever draws null"),
        ({"values": [1] * 1001, "transitions": [[1]]}, "values", "limit of 1000"),
        ({"values": [None]}, "", "only ever draws null"),
        ({"values": [1, None], "weights": [0, 1]}, "", "only ever draws null"),
        ({"values": [1, 2], "weights": [1, -1]}, "weights", "0 or more"),
        ({"values": [1, 2], "weights": [0, 0]}, "weights", "all 0"),
        ({"values": [1, 2], "weights": [1]}, "weights", "2"),
        ({"values": []}, "values", "a list of delays"),
        ({"values": [1.5]}, "values", "whole number"),
        ({"cycle": [10**7 + 1]}, "cycle", "10000000"),
        ({"cycle": [1] * 100001}, "cycle", "limit of 100000"),
        ({"cycle": [1], "weights": [1]}, "", "one of `uniform`"),
        ({**BURSTS, "weights": [1, 1, 1]}, "", "one of `uniform`"),
        ({}, "", "one of `uniform`"),
    ],
    ids=lambda value: json.dumps(value)[:60],
)
def test_a_bad_law_is_refused(lab, delay, key, words):
    message = lab.refusal("simulate", loop(lab, delay))
    assert f"loop.json: cloud.delay{'.' if key else ':'}{key}" in message
    assert words in message.partition("cloud.delay")[2]
