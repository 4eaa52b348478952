"""Theorems 1 to 4 of Tadic's paper, and TD(lambda) against its equations."""
import numpy as np
import pytest
from harness import sets
from scipy.linalg import expm
from scipy.optimize import brentq

MOVES = np.array([[0.5, 0.5, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]])


def distance(lab, scenario, *overrides, paths=16):
    return np.sqrt(
        lab.json("simulate", scenario, "--paths", paths, *sets(*overrides))["mean_square"]
    )


@pytest.mark.parametrize(
    "bias, beyond", [(0, 0), (0.01, 0.0049630), (0.1, 0.0466805), (0.3, 0.1254188)]
)
def test_theorem_1_additive_noise_that_depends_on_theta(lab, bias, beyond):
    assert distance(lab, "theorem1", f"cloud.noise.bias={bias}") == pytest.approx(
        beyond, abs=1.5e-3
    )
    quiet = lab.run("theorem1", f'cloud.noise={{"bias": {bias}}}', "log_every=1000")
    assert quiet.end["error"] == pytest.approx(beyond, abs=1e-7)


@pytest.mark.parametrize("bias", [0, 0.01, 0.1, 0.3])
def test_theorem_2_noise_that_is_not_additive(lab, bias):
    found = distance(lab, "theorem2", f"cloud.noise.bias={bias}")
    assert found == pytest.approx(np.sqrt(1 + bias) - 1, abs=2.5e-3)


@pytest.mark.parametrize("bias", [0, 0.03, 0.1, 0.3])
def test_theorem_3_correlated_noise_with_a_shifted_distribution(lab, bias):
    rest = brentq(lambda x: x - x**3 + np.sin(bias) * np.exp(-(0.2**2) / 2), 0.9, 2)
    assert distance(lab, "theorem3", f"cloud.noise.bias={bias}") == pytest.approx(
        rest - 1, abs=5e-3
    )


def three_states(x, decay):
    """The mean direction of the theorem4 scenario, whose stationary distribution is even."""
    value, slope = np.array([x, 2 * np.tanh(x), x / 2]), np.array([1, 2 / np.cosh(x) ** 2, 0.5])
    differences = [1, 0, 0] + 0.8 * MOVES @ value - value
    return slope @ np.linalg.solve(np.eye(3) - 0.8 * decay * MOVES, differences)


def parabola(x, decay):
    """The same for the continuous scenario: 1 and s^2 - 1 are eigenfunctions of its chain."""
    curve, level = 1 / (1 - 0.8 * 0.64) - x, 1 / (1 - 0.8) - x - np.tanh(x)
    through = [(1 - 0.8 * value) / (1 - 0.8 * decay * value) for value in (0.64, 1)]
    return 2 * curve * through[0] + (1 + 1 / np.cosh(x) ** 2) * level * through[1]


@pytest.mark.parametrize("scenario, mean", [("theorem4", three_states), ("continuous", parabola)])
def test_theorem_4_the_distance_shrinks_as_lambda_goes_to_1(lab, scenario, mean):
    best, found = brentq(mean, 1, 5, (1,)), []
    for decay in (0, 0.5, 0.9, 1):
        override, gap = f"problem.lambda={decay}", abs(brentq(mean, 1, 5, (decay,)) - best)
        prediction = lab.json("predict", scenario, *sets(override))
        assert prediction["root"] == pytest.approx([best], abs=1e-5)
        assert prediction["bias_offset"] == pytest.approx(gap, abs=1e-5)
        found.append(distance(lab, scenario, override, paths=8))
        assert found[-1] == pytest.approx(gap, abs=0.1)
    assert found[0] > found[1] > found[2]


@pytest.mark.parametrize("decay, direction", [(0, 59.75), (0.5, 31.63), (0.9, -1.051), (1, -10)])
def test_the_spiral_has_the_published_mean_direction(lab, decay, direction):
    alpha, steps = 1e-12, 200000
    overrides = sets(f"problem.lambda={decay}", f"alpha={alpha}", f"steps={steps}")
    (theta,) = lab.json("simulate", "spiral", "--paths", 1, *overrides)["theta"]
    assert theta / alpha / steps == pytest.approx(direction, abs=1)


def test_the_spiral_diverges_at_lambda_0_and_not_near_1(lab):
    turn = np.array([[1.05, 0.5, 1.5], [1.5, 1.05, 0.5], [0.5, 1.5, 1.05]])
    steps = lab.run("spiral", "log_every=2000").records("step")
    losses = [step["loss"] for step in steps]
    assert losses == sorted(losses) and losses[-1] > 10 * losses[0]
    # Projected, since rounding would otherwise grow along (1, 1, 1).
    value = expm(steps[-1]["theta"][0] * (turn - turn.mean())) @ [-10, -10, 20]
    assert losses[-1] == pytest.approx(np.mean(value**2) / 2)
    assert lab.run("spiral", "problem.lambda=1").end["loss"] < 0.95 * losses[0]


def td(lab, problem, **keys):
    defaults = {"alpha": 0.05, "steps": 60, "cloud": {"delay": 3}}
    problem = {"type": "td", "discount": 0.9, "lambda": 0.7, **problem}
    return lab.write("td.json", {"problem": problem, **defaults, **keys})


def test_equations_8_to_10_hold_with_the_trace_built_from_past_theta(lab):
    cycle, cost = np.roll(np.eye(3), 1, axis=1), np.arange(9).reshape(3, 3) / 4
    problem = {"transitions": cycle.tolist(), "cost": cost.tolist(), "value": "x0*sin(x1 + s0)"}
    thetas, gradients, replies = [np.array([1, 0.5])], [], []
    for n in range(-3, 60):
        (a, b), here, there = thetas[max(n, 0)], (n + 3) % 3, (n + 4) % 3
        gradients.append(np.array([np.sin(b + here), a * np.cos(b + here)]))
        trace = sum((0.9 * 0.7) ** age * each for age, each in enumerate(reversed(gradients)))
        replies.append(
            (cost[here, there] + 0.9 * a * np.sin(b + there) - a * np.sin(b + here)) * trace
        )
        if n >= 0:
            thetas.append(thetas[-1] + 0.05 * replies[n])
    steps = lab.run(td(lab, problem, start=[1, 0.5])).records("step")
    assert np.array([step["theta"] for step in steps]) == pytest.approx(np.array(thetas), abs=1e-8)


def test_linear_td_ends_at_its_fixed_point_and_measures_from_the_minimiser(lab):
    rng = np.random.default_rng(1)
    moves, cost = rng.dirichlet([0.3] * 5, size=5), rng.uniform(size=5)
    features, even = np.column_stack([np.ones(5), rng.normal(size=5)]), np.eye(5)
    weights = np.linalg.matrix_power(moves, 500)[0]
    cost_to_go = np.linalg.solve(even - 0.9 * moves, cost)
    best = np.linalg.solve(features.T * weights @ features, features.T * weights @ cost_to_go)
    traced = features.T * weights @ np.linalg.inv(even - 0.9 * 0.7 * moves)
    jacobian = traced @ (0.9 * moves - even) @ features
    rest = np.linalg.solve(jacobian, -traced @ cost)

    problem = {"transitions": moves.tolist(), "cost": cost.tolist(), "features": features.tolist()}
    path = td(lab, problem, alpha={"scale": 10, "offset": 500}, steps=400000)
    ensemble, prediction = lab.json("simulate", path, "--paths", 1), lab.json("predict", path)
    assert ensemble["theta"] == pytest.approx(rest, abs=0.03)
    gaps = cost_to_go - features @ ensemble["theta"]
    assert ensemble["loss"] == pytest.approx(weights @ gaps**2 / 2)
    assert prediction["root"] == pytest.approx(best)
    assert prediction["bias_offset"] == pytest.approx(np.linalg.norm(rest - best))
    slowest = max(np.linalg.eigvals(jacobian).real)
    assert prediction["dde"]["rightmost_root"][0] == pytest.approx(slowest)


def test_the_continuous_chain_has_the_known_cost_to_go(lab):
    rho, sigma, discount = 0.7, 0.5, 0.9
    problem = {"next": f"{rho}*s0 + {sigma}*w0", "cost": "s0^2", "features": ["s0^2", 1]}
    curve = 1 / (1 - discount * rho**2)
    prediction = lab.json("predict", td(lab, problem))
    level = discount * sigma**2 * curve / (1 - discount)
    assert prediction["root"] == pytest.approx([curve, level], rel=1e-6)
    assert prediction["loss"] < 1e-10


def test_a_network_learns_from_its_default_start(lab):
    problem = {
        "transitions": MOVES.tolist(),
        "cost": [1, 0, -1],
        "features": [-1, 0, 1],
        "hidden": 6,
    }
    run = lab.run(td(lab, problem, alpha=0.005, steps=30000, log_every=30000))
    assert run.end["loss"] < 0.1 * run.records("step")[0]["loss"]


@pytest.mark.parametrize(
    "chain",
    [
        {"transitions": [[1, 0], [0, 1]]},
        {"next": "s0 + w0"},
        {"next": "1.001*s0 + 1"},
        {"next": ["s1/2 + w0", "s0"]},
    ],
)
def test_a_loss_that_cannot_be_known_is_null(lab, chain):
    end = lab.run(td(lab, {**chain, "cost": 1, "value": "x0"})).end
    assert end["outcome"] == "finished" and end["loss"] is None and "J*" in end["reasons"]["loss"]


def test_a_row_of_chances_must_add_up(lab):
    path = td(lab, {"transitions": [[0.5, 0.5], [0.6, 0.3]], "features": [1, 2]})
    assert "problem.transitions.1: adds up to 0.9" in lab.refusal("run", path)
