"""The oracle itself, against known answers and a second method. No test here runs lagloop."""
import numpy as np
import pytest
from known_answers import LONG_DELAYS, RANDOM_DELAYS, answer_to, example3, printed, scalar
from oracle import long_delays
from oracle.answer import DIVERGED, STABLE, UNSTABLE, UNSTABLE_IN_MEAN_SQUARE, Answer
from oracle.sampling import sampled_growth


@pytest.mark.parametrize("name", RANDOM_DELAYS)
def test_random_delays(name):
    scenario, rate, floor = RANDOM_DELAYS[name]
    answer = Answer(scenario)
    assert answer.mean_square_growth == printed(rate)
    assert answer.noise_floor == (floor and printed(floor))


@pytest.mark.parametrize(
    "name, mean_square, alpha",
    [
        ("random-delay", True, "0.66832224"),
        ("wine-batch1", True, "0.11344829"),
        ("td-root", True, "1.586"),
        ("td-root", False, "6.78"),
    ],
)
def test_boundaries(name, mean_square, alpha):
    assert answer_to(name).loop.boundary(mean_square, 1e-8) == printed(alpha)


@pytest.mark.parametrize(
    "name, changes, rate, verdict",
    [
        ("wine-batch1", {}, "0.19917809", UNSTABLE_IN_MEAN_SQUARE),
        ("wine-batch1", {"alpha": 0.05}, "-0.00508876", STABLE),
        ("multiplying", {}, f"{np.log(1.0216) / 2:.10f}", UNSTABLE_IN_MEAN_SQUARE),
        ("random-delay", {}, "0.0100376", UNSTABLE_IN_MEAN_SQUARE),
        ("cascade", {}, "-0.0001", STABLE),
    ],
)
def test_rates(name, changes, rate, verdict):
    answer = answer_to(name, **changes)
    assert answer.mean_square_growth == printed(rate)
    assert answer.verdicts() == {verdict}


def test_equilibria_and_transients():
    assert answer_to("bias").equilibrium == pytest.approx([2])
    assert answer_to("bias").verdicts() == {UNSTABLE}
    assert answer_to("td-root").equilibrium[0] == printed("1.6949")
    assert answer_to("td-root").loop.root[0] == printed("2.643")
    assert answer_to("relative").mean_square / 1e14 == printed("2.3")
    assert answer_to("decreasing").noise_free_path_diverges == {True}
    assert answer_to("decreasing").verdicts(diverged=True) == {DIVERGED}
    assert answer_to("decreasing", cloud={"delay": 0}).noise_free_path_diverges == {False}


@pytest.mark.parametrize(
    "delay, radius, floor", [(0, 0.75, 0.0114285714), (5, 0.9833354429, 0.1045631891)]
)
def test_example1(delay, radius, floor):
    answer = Answer(scalar(delay, 0.5**0.5, 0.1) | {"problem": {"type": "linear", "A": -2.5}})
    assert (np.exp(answer.growth), answer.noise_floor) == pytest.approx((radius, floor))


@pytest.mark.parametrize("bounds, rate, floor", LONG_DELAYS)
def test_long_delays(bounds, rate, floor):
    values = np.arange(bounds[0], bounds[1] + 1)
    delays = np.broadcast_to(values, (5000, 1, len(values)))
    squares = long_delays.squared_errors(example3() | {"start": 0}, delays)[:, 0]
    assert squares[-1] == printed(floor)
    rises = np.diff(squares[2000::1000])  # what is left of the transient falls at twice the rate
    assert np.log(rises[1] / rises[0]) / 2000 == pytest.approx(float(rate), rel=0.01)


def test_the_two_ways_of_lifting_agree():
    scenario = example3(delay="measured", latency="3500us") | {"tick": "1ms", "steps": 50}
    delays = long_delays.ages([35], 10, 10, 50)
    squares = long_delays.squared_errors(scenario, delays[:, None, None])[:, 0]
    assert squares == pytest.approx(Answer(scenario).squared_errors)
    cycle = Answer(example3(delay={"cycle": [0, 3, 1]}))
    assert cycle.growth == pytest.approx(
        long_delays.periodic_growth(example3(), np.array([0, 3, 1]))
    )


def test_samples_find_the_rare_bursts_that_carry_the_mean_square():
    scenario, rate, _ = RANDOM_DELAYS["uniform 0-10, faster"]
    terms = Answer(scenario).loop.terms
    sampled, error = sampled_growth(terms, scenario["alpha"], True, 1000, 1000)
    assert sampled == pytest.approx(float(rate), abs=4 * error) and error < 0.002
    typical, error = sampled_growth(terms, scenario["alpha"], False, 100, 1000)
    assert typical + 4 * error < 0
