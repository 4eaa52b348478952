"""Slow evaluators, outages, loss and datagrams, in predict and simulate."""
import numpy as np
import pytest

from harness import sets

UDP = "cloud.transport=udp"


def scalar(alpha=0.15, steps=4000, **cloud):
    cloud = {"delay": "measured", "noise": {"std": 0.5}, **cloud}
    problem = {"type": "linear", "A": -1}
    return {"problem": problem, "alpha": alpha, "steps": steps, "tick": "1ms", "cloud": cloud}


def simulate(lab, scenario, paths=1):
    return lab.json("simulate", lab.write("loop.json", scenario), "--paths", paths)


@pytest.mark.parametrize(
    "latency, growth, floor",
    [("8ms 4ms", -0.0443082453, 0.1934419868), ("8ms 4ms loss 30%", -0.0311606026, 0.2849177809)],
)
def test_datagrams_have_the_known_moments(lab, latency, growth, floor):
    scenario = scalar(latency=latency, transport="udp")
    theory = lab.json("predict", lab.write("loop.json", scenario))
    assert theory["method"] == "exact"
    assert theory["mean_square_growth"] == pytest.approx(growth, rel=1e-6)
    assert theory["noise_floor"] == pytest.approx(floor, rel=1e-6)
    paths = simulate(lab, scenario, 400)
    assert paths["mean_square"] == pytest.approx(floor, abs=4 * paths["standard_error"])
    lost = paths["cloud"]["lost"] / paths["cloud"]["sent"]
    assert lost == pytest.approx(0.3 * ("loss" in latency), abs=0.002)


def test_example_3_over_udp_has_the_known_delay_and_floor(lab):
    keys = "tick=1ms", "cloud.delay=measured", "cloud.latency=160ms 5ms", "cloud.noise.std=0", UDP
    theory = lab.json("predict", "example3", *sets(*keys))
    assert theory["cloud"]["played"]["mean"] == pytest.approx(157.660216, abs=1e-6)
    assert theory["noise_floor"] == pytest.approx(0.2184731, abs=1e-7)


@pytest.mark.parametrize("transport, mean", [("tcp", 180.3), ("udp", 138.7)])
def test_the_same_jitter_leaves_the_window_on_either_side(lab, transport, mean):
    keys = "tick=1ms", "cloud.delay=measured", "cloud.latency=160ms 15ms distribution normal"
    words = sets(*keys, f"cloud.transport={transport}", "steps=20000", "alpha=1e-4")
    delay = lab.json("simulate", "example3", *words, "--paths", 32)["cloud"]["delay"]
    assert delay["mean"] == pytest.approx(mean, abs=0.3)


def test_a_slow_evaluator_takes_the_newest_request_or_builds_a_queue(lab):
    slow = {"compute": "4ms", "latency": "10ms", "steps": 1000, "alpha": 0.001}
    newest = simulate(lab, scalar(**slow))["cloud"]
    assert (newest["delay"]["min"], newest["delay"]["max"]) == (14, 17)
    assert newest["skipped"] == pytest.approx(750, abs=2) and newest["dropped"] == 0
    queue = simulate(lab, scalar(**slow, requests="all"))["cloud"]
    assert queue["delay"]["max"] == 100 and queue["skipped"] == 0


def test_a_slow_evaluators_cycle_has_the_growth_of_its_monodromy_matrix(lab):
    theory = lab.json(
        "predict", lab.write("loop.json", scalar(0.05, compute="4ms", latency="10ms"))
    )
    product = np.eye(18)
    for delay in range(14, 18):
        step = np.eye(18, k=-1)
        step[0, [0, delay]] = 1, -0.05
        product = step @ product
    growth = np.log(np.abs(np.linalg.eigvals(product)).max()) / 4
    assert theory["method"] == "exact" and "noise_floor_error" not in theory
    assert theory["mean_square_growth"] == pytest.approx(growth, rel=1e-6)


def test_one_request_in_flight_is_one_reply_a_round_trip(lab):
    keys = {"latency": "9.5ms", "requests": {"in_flight": 1}, "use": "each", "count": 20}
    cloud = simulate(lab, scalar(alpha=0.001, steps=1000, **keys))["cloud"]
    assert cloud["used"] == cloud["sent"] == 20 * 100
    assert cloud["delay"]["min"] == cloud["delay"]["max"] == 9


@pytest.mark.parametrize("transport, fate", [("tcp", "dropped"), ("udp", "lost")])
def test_skipping_goes_through_an_outage_without_old_replies(lab, transport, fate):
    latency = {"delay": "5ms", "outages": [["200ms", "700ms"]]}
    keys = {"delay": [0, 20], "late": "skip", "latency": latency, "transport": transport}
    cloud = simulate(lab, scalar(alpha=0.001, steps=1000, **keys))["cloud"]
    assert cloud[fate] == 500 and cloud["reused"] == 15 and cloud["delay"]["max"] == 20


def test_a_rate_adds_the_time_that_a_reply_takes_to_send(lab):
    scenario = scalar(alpha=0.001, latency="2ms rate 100kbit", requests={"every": 10})
    cloud = simulate(lab, scenario)["cloud"]
    assert cloud["bytes"] == 2 * 94 * cloud["sent"]
    assert cloud["delay"]["min"] == int(2 + 94 * 8 / 100)


def test_bursts_of_loss_have_their_chains_share(lab):
    keys = {"latency": "loss gemodel 2% 10% 70% 1%", "transport": "udp", "late": "skip"}
    cloud = simulate(lab, scalar(alpha=0.001, **keys), 200)["cloud"]
    assert cloud["lost"] / cloud["sent"] == pytest.approx(
        (0.02 * 0.7 + 0.1 * 0.01) / 0.12, rel=0.03
    )


@pytest.mark.parametrize(
    "keys",
    [
        {"delay": 3},
        {"delay": {"uniform": [0, 5]}, "weight": "1/(1 + delay)"},
        {"latency": "3ms 2ms loss 20%", "transport": "udp", "use": "each"},
        {"latency": "3ms 2ms", "delay": [1, 4], "noise": {"std": 1, "correlation": 0.5}},
    ],
)
def test_a_fleets_first_path_has_the_same_bits_however_it_is_computed(lab, keys):
    """One path has its copies side by side, and several have their paths so."""
    scenario = {**scalar(alpha=0.01, steps=200, count=27, gain=0.1, **keys), "momentum": 0.5}
    assert simulate(lab, scenario, 1)["theta"] == simulate(lab, scenario, 8)["theta"]


def test_a_path_on_its_own_clock_has_the_bits_of_paths_that_go_together(lab):
    keys = {"latency": "3ms 2ms", "use": "each", "count": 3, "weight": "2^-delay"}
    free, held = scalar(**keys), scalar(**keys, requests={"in_flight": 50})
    assert simulate(lab, free, 8)["theta"] == simulate(lab, held, 8)["theta"]


@pytest.mark.parametrize(
    "keys, words",
    [
        ({"delay": 5, "late": "skip"}, "cloud.late: needs a delay that follows the clock"),
        ({"delay": "auto", "requests": "newest"}, "cloud.requests: needs a delay"),
        ({"delay": {"cycle": [1]}, "requests": {"in_flight": 1}}, "cloud.requests: needs"),
        ({"delay": 5, "transport": "udp"}, "cloud.transport: needs a delay"),
        ({"transport": "udp", "noise": {"std": 1, "correlation": 0.5}}, "no state"),
        ({"transport": "udp", "latency": "loss 100%"}, "would wait for ever"),
        ({"latency": "loss 1%"}, 'set `transport` to "udp"'),
        ({"latency": {"loss": 30}}, "cloud.latency.loss"),
        ({"latency": {"outages": [["5s", "2s"]]}}, "ends before it starts"),
        ({"latency": {"outages": ["2s", "5s"]}}, "the start and the end"),
        ({"latency": {"rate": -5}}, "2mbit"),
        ({"compute": "5ms loss 1%"}, "cloud.compute"),
        ({"requests": {"every": 0}}, "cloud.requests.every"),
    ],
)
def test_keys_that_do_not_fit_are_refused(lab, keys, words):
    assert words in lab.refusal("simulate", lab.write("loop.json", scalar(**keys)))
