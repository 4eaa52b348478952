"""Loops that are easy to misjudge, and random delays whose answers are known."""
import json
import math

import numpy as np
import pytest
import verdict_checks as checks
from harness import sets
from known_answers import (
    CASES,
    LONG_DELAYS,
    RANDOM_DELAYS,
    answer_to,
    bursty_trace,
    case,
    example3,
    printed,
    scalar,
)
from oracle import long_delays
from oracle.answer import DIVERGED, STABLE, UNSTABLE, UNSTABLE_IN_MEAN_SQUARE, Answer
from pytest import approx
from scipy.optimize import brentq
from scipy.stats import norm

every_command = pytest.mark.parametrize("command", ["predict", "simulate", "run"])


def place(lab, scenario):
    """A scenario is a dict, the name of a case or a built-in name."""
    if isinstance(scenario, dict):
        return lab.write("scenario.json", scenario)
    path = CASES / f"{scenario}.json"
    return path if path.exists() else scenario


def ask(lab, command, scenario, *overrides, paths=None):
    options = ("--paths", paths) if paths else ()
    result = lab.json(command, place(lab, scenario), *sets(*overrides), *options)
    assert list(checks.consistency(result)) == []
    return result


def sweep(lab, scenario, vary, *options):
    """The best cell, and all of them."""
    folder = lab.new_folder().path
    summary = lab.json("sweep", place(lab, scenario), "--vary", vary, *options, "-o", folder)
    rows = [json.loads(line) for line in (folder / "sweep.jsonl").read_text().splitlines()]
    return summary["best"], rows


def verdicts(rows):
    return [row["verdict"] for row in rows]


@every_command
def test_single_rows_of_wine_are_unstable_though_their_mean_is_not(lab, command):
    result = ask(lab, command, "wine-batch1")
    assert result["verdict"] == (UNSTABLE_IN_MEAN_SQUARE if command == "predict" else DIVERGED)
    assert result["growth"] < 0 and result["mean_square_growth"] == printed("0.19917809")


@pytest.mark.parametrize("command", ["predict", "simulate"])
def test_a_sweep_with_nothing_stable_has_no_best(lab, command):
    best, rows = sweep(lab, "wine-batch1", "alpha=0.2,0.3", "--with", command)
    assert best is None
    assert verdicts(rows) == [UNSTABLE_IN_MEAN_SQUARE if command == "predict" else DIVERGED] * 2


def test_batches_count_in_every_direction(lab):
    assert ask(lab, "predict", "wine-batch1", "alpha=0.12")["verdict"] == UNSTABLE_IN_MEAN_SQUARE
    result = ask(lab, "predict", "wine-batch1", "alpha=0.05")
    assert result["verdict"] == STABLE and result["mean_square_growth"] == printed("-0.00508876")
    assert result["stable_alphas"] == [[0, printed("0.11344829")]]


def test_relative_noise(lab):
    result = ask(lab, "simulate", "relative")
    assert result["verdict"] == UNSTABLE_IN_MEAN_SQUARE and result["mean_square_reliable"] is False
    assert ask(lab, "predict", "relative")["mean_square"] == approx(
        answer_to("relative").mean_square
    )
    assert ask(lab, "simulate", "relative", "cloud.noise.relative=10")["verdict"] == DIVERGED


@every_command
@pytest.mark.parametrize(
    "name, rate",
    [("multiplying", approx(math.log(1.0216) / 2)), ("random-delay", printed("0.0100376"))],
)
def test_a_mean_square_that_rare_paths_carry(lab, command, name, rate):
    result = ask(lab, command, name)
    assert result["verdict"] == UNSTABLE_IN_MEAN_SQUARE and result["mean_square_growth"] == rate
    assert command != "simulate" or result["mean_square_reliable"] is False


@every_command
def test_bias_moves_the_point_of_linearisation(lab, command):
    result = ask(lab, command, "bias")
    assert result["verdict"] == UNSTABLE and result["equilibrium"] == approx([2])
    assert result["growth"] == approx(answer_to("bias").growth)


def test_unequal_gains_move_it_too(lab):
    result = ask(lab, "predict", "finetune", "cloud.gain=0.1", "steps=60000")
    assert result["verdict"] == STABLE and result["mean_square"] == approx(0.529, abs=0.002)


def test_paths_that_diverge_from_afar_are_not_stable(lab):
    result = ask(lab, "simulate", "far-start", paths=8)
    assert result["diverged"] == 8 and result["stable"] is False


@pytest.mark.parametrize("seed", [1, 2, 13])
def test_passing_a_saddle_is_not_settling_there(lab, seed):
    assert ask(lab, "simulate", "well", f"seed={seed}", paths=100)["verdict"] == STABLE


@pytest.mark.parametrize("seed", [1, 4])
def test_each_equilibrium_has_its_share_and_verdict(lab, seed):
    result = ask(lab, "simulate", "two-roots", f"seed={seed}", paths=200)
    assert result["verdict"] == UNSTABLE
    low, high = sorted(result["equilibria"], key=lambda each: each["equilibrium"])
    assert low["share"] + high["share"] == approx(1)
    for found, root, slope, verdict in (low, -3, -6, UNSTABLE), (high, 1, -2, STABLE):
        local = Answer(case("two-roots", problem={"type": "linear", "A": slope}))
        assert found["equilibrium"] == approx([root]) and found["verdict"] == verdict
        assert found["growth"] == approx(local.growth)
        assert found["mean_square_growth"] == approx(local.mean_square_growth)
        assert found["share"] == approx(0.5, abs=0.15)  # noise picks the side of the saddle


@every_command
@pytest.mark.parametrize(
    "name, verdict, growth", [("cascade", STABLE, -1e-4), ("saddle", UNSTABLE, 1e-4)]
)
def test_a_transient_is_not_the_rate(lab, command, name, verdict, growth):
    result = ask(lab, command, name, "seed=5" if name == "saddle" else "seed=1")
    assert result["verdict"] == verdict and result["growth"] == approx(growth, rel=0.05)
    # Both matrices are triangular, so their slowest mode is a scalar loop.
    slowest = answer_to(name, problem={"type": "linear", "A": 100 * growth})
    assert result["mean_square_growth"] == approx(slowest.mean_square_growth, abs=1e-9)


@every_command
def test_a_large_root_is_not_divergence(lab, command):
    result = ask(lab, command, "gdp")
    assert result["verdict"] == STABLE
    assert result["equilibrium" if command == "predict" else "theta"] == approx(
        answer_to("gdp").equilibrium
    )


@every_command
def test_a_decreasing_alpha_can_diverge_on_the_way(lab, command):
    best, rows = sweep(lab, "decreasing", "cloud.delay=0,20,200", "--with", command)
    assert verdicts(rows) == [STABLE, DIVERGED, DIVERGED] and best["cloud.delay"] == 0


def test_a_line_of_roots_is_judged_by_the_other_modes(lab):
    result = ask(lab, "predict", "consensus")
    assert result["verdict"] == STABLE and result["stable_delays"] == [[0, 15]]
    difference = Answer(case("consensus", problem={"type": "linear", "A": -2}, start=1))
    assert result["growth"] == approx(difference.growth)
    result = ask(lab, "run", "consensus")
    assert result["verdict"] == STABLE and result["error"] == approx(0, abs=1e-12)


def test_td_settles_away_from_the_minimiser(lab):
    result, answer = ask(lab, "predict", "td-root"), answer_to("td-root")
    assert result["equilibrium"] == [printed("1.6949")] and result["root"] == [printed("2.643")]
    assert result["stable_alphas"] == [[0, approx(answer.loop.boundary(True, 1e-8))]]


@pytest.mark.parametrize(
    "alpha, verdict",
    [
        (1.58, STABLE),
        (1.59, UNSTABLE_IN_MEAN_SQUARE),
        (6.77, UNSTABLE_IN_MEAN_SQUARE),
        (6.79, UNSTABLE),
    ],
)
def test_td_transitions_count_as_noise(lab, alpha, verdict):
    result = ask(lab, "predict", "td-root", f"alpha={alpha}")
    assert result["verdict"] == verdict and result["method"] == "exact"
    expected = answer_to("td-root", alpha=alpha).mean_square_growth
    assert result["mean_square_growth"] == approx(expected)


def theorem4_loss(decay):
    """J* where the mean TD direction vanishes. All three states are equally likely."""
    chain, cost = (np.eye(3) + np.roll(np.eye(3), 1, 1)) / 2, np.array([1, 0, 0])

    def value(x):
        return np.array([x, 2 * np.tanh(x), x / 2])

    def direction(x):
        differences = cost + 0.8 * chain @ value(x) - value(x)
        slopes = np.array([1, 2 / np.cosh(x) ** 2, 0.5])
        return slopes @ np.linalg.solve(np.eye(3) - 0.8 * decay * chain, differences)

    to_go = np.linalg.solve(np.eye(3) - 0.8 * chain, cost)
    return np.mean((to_go - value(brentq(direction, 0.5, 5))) ** 2) / 2


def test_a_sweep_of_td_gives_the_loss_where_the_loop_settles(lab):
    best, rows = sweep(lab, "theorem4", "problem.lambda=0:1:0.25")
    assert [row["loss"] for row in rows] == approx([theorem4_loss(i / 4) for i in range(5)])
    assert best["problem.lambda"] == 1


@pytest.mark.parametrize("discount, weights", [(0.9, [1.9, 1]), (1, [2, 1])])
def test_episodes_restart(lab, discount, weights):
    changes = f"problem.discount={discount}", "alpha=0.1"
    result = ask(lab, "predict", "td-episode", changes[0])
    assert result["verdict"] == STABLE and result["equilibrium"] == approx(weights)
    assert ask(lab, "run", "td-episode", *changes)["theta"] == approx(weights)


def test_a_step_can_be_too_small(lab):
    result = ask(lab, "predict", "oscillator", "cloud.delay=184", "alpha=0.001")
    assert result["verdict"] == UNSTABLE
    assert result["stable_alphas"][0] == [printed("0.0014"), printed("0.0129")]


@pytest.fixture(scope="module")
def bursty():
    """A loop on a bursty trace, and its growth and mean square at each of some step sizes."""
    steps, period = 3000, 1500
    scenario = case("oscillator", tick="10ms", steps=steps)
    scenario["cloud"] |= {"delay": "measured", "gain": [[0, 0], [0, -0.8]]}
    scenario["cloud"]["latency"] = {"trace": "trace.txt", "interval": "500ms"}
    trace, answers = bursty_trace(), {}
    delays = np.transpose([long_delays.ages(trace, 500, 10, steps, i) for i in range(len(trace))])
    for alpha in 0.02, 0.04, 0.08:
        loop = scenario | {"alpha": alpha}
        squares = long_delays.squared_errors(loop, delays[..., None])[steps // 2 :]
        answers[alpha] = long_delays.periodic_growth(loop, delays[-period:, 0]), squares.mean()
    return scenario, answers


@pytest.mark.parametrize("command", ["predict", "simulate"])
def test_on_a_bursty_trace_the_fastest_decay_is_not_the_best(lab, bursty, command):
    scenario, answers = bursty
    growths, squares = np.transpose(list(answers.values()))
    assert growths.argmin() == squares.argmax() and squares.max() > 100 * squares.min()
    lab.write("trace.txt", "\n".join(map(str, bursty_trace())))
    best, rows = sweep(lab, scenario, f"alpha={','.join(map(str, answers))}", "--with", command)
    assert verdicts(rows) == [STABLE] * 3 and squares[best["cell"]] < 1.05 * squares.min()
    assert [row["mean_square_growth"] for row in rows] == approx(growths)
    for row, expected in zip(rows, squares):
        error = row.get("standard_error") or row.get("mean_square_error") or 0
        # The oracle starts only at whole values of the trace.
        assert row["mean_square"] == approx(expected, abs=4 * error + 0.02 * expected)


@pytest.mark.parametrize("name", RANDOM_DELAYS)
def test_random_delays(lab, name):
    scenario, rate, floor = RANDOM_DELAYS[name]
    commands = ["predict", "simulate"] + ["run"] * ("tick" not in scenario)
    results = [ask(lab, command, scenario) for command in commands]
    for result in results:
        unstable = DIVERGED if checks.diverged(result) else UNSTABLE_IN_MEAN_SQUARE
        assert result["verdict"] == (STABLE if floor else unstable)
        assert result["mean_square_growth"] == printed(rate)
        assert floor or result["growth"] < 0  # a typical path still shrinks
    assert results[0]["noise_floor"] == (floor and printed(floor))
    if floor:
        assert results[0]["method"] == "exact"
        assert results[0]["mean_square"] == approx(Answer(scenario).mean_square)


def test_the_stable_alphas_of_a_random_delay(lab):
    result = ask(lab, "predict", scalar({"uniform": [0, 4]}, 1, 0.5))
    assert result["stable_alphas"] == [[0, printed("0.66832224")]]


@pytest.mark.parametrize("bounds, rate, floor", LONG_DELAYS)
def test_example3_with_a_uniform_delay(lab, bounds, rate, floor):
    result = ask(lab, "predict", example3(delay={"uniform": bounds}))
    assert result["verdict"] == STABLE and result["method"] == "exact"
    assert result["mean_square_growth"] == printed(rate) and result["noise_floor"] == printed(floor)
    assert result["cloud"]["played"]["mean"] == approx(np.mean(bounds))


def jittery(latency):
    return example3(delay="measured", latency=latency, noise={"std": 0}) | {"tick": "1ms"}


def mean_age(arrived_within):
    """In order, a reply can be used once it and all before it are in."""
    ages = np.arange(400)
    return np.sum(1 - np.cumprod(arrived_within(ages + 1)[::-1])[::-1])


def test_example3_with_jitter(lab):
    result = ask(lab, "predict", jittery("160ms 5ms"))
    assert result["verdict"] == STABLE and result["method"] == "exact"
    assert result["noise_floor"] == printed("0.2318079")
    assert mean_age(lambda ticks: np.clip((ticks - 155) / 10, 0, 1)) == printed("161.339784")
    assert result["cloud"]["played"]["mean"] == printed("161.339784")


def test_normal_jitter_pushes_example3_out_of_its_window(lab):
    result = ask(lab, "simulate", jittery("160ms 15ms distribution normal"), paths=200)
    assert result["verdict"] == UNSTABLE
    assert mean_age(norm(160, 15).cdf) == printed("180.3")
    assert result["cloud"]["delay"]["mean"] == approx(180.3, abs=0.3)


@every_command
@pytest.mark.parametrize(
    "rows, cause", [([[0.5, 0.4], [0, 1]], "0.9"), ([[1, 0], [0, 1]], "stationary")]
)
def test_a_bad_law_is_refused_with_its_cause(lab, command, rows, cause):
    scenario = scalar({"values": [1, 8], "transitions": rows}, 1, 0.1)
    message = lab.refusal(command, place(lab, scenario))
    assert "cloud.delay.transitions" in message and cause in message
