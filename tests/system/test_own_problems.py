"""Evaluators with their own `A`, `b` or `f`."""
import json

import numpy as np
import plain_loop
import pytest
from harness import sets
from pytest import approx


def random_system(seed, names):
    """A scenario in which `problem` has no A; and each evaluator's delay, gain * A and gain * b."""
    random, p = np.random.default_rng(seed), 1 + seed % 3
    evaluators, parts = {}, []
    for name in names:
        dense = 0.3 * random.normal(size=(p, p)) - np.eye(p)
        a = dense if random.random() < 0.6 else -random.uniform(0.2, 1)
        b, gain = random.normal(size=p), random.uniform(0.2, 1)
        count = 1 if name in ("mobile", "cloud") else int(random.integers(1, 4))
        evaluators[name] = {"A": np.array(a).tolist(), "b": b.tolist(), "gain": gain / count}
        evaluators[name] |= {"delay": int(random.integers(7)), "count": count}
        parts.append((evaluators[name]["delay"], gain * np.dot(a, np.eye(p)), gain * b))
    scenario = {"problem": {"type": "linear"}, "alpha": 0.04, "steps": 60, "start": 1}
    return scenario | {"evaluators": evaluators}, parts


def affine(parts):
    return [(d, lambda x, a=a, b=b: a @ x + b) for d, a, b in parts]


def window_square(thetas, point):
    return ((thetas[len(thetas) // 2 + 1 :] - point) ** 2).sum(axis=1).mean()


@pytest.mark.parametrize("seed", range(9))
def test_own_matrices_match_numpy(lab, seed):
    scenario, parts = random_system(seed, "abcde"[: 1 + seed % 5])
    file, slopes = lab.write("own.json", scenario), [(d, a) for d, a, _ in parts]
    rest = -np.linalg.solve(sum(a for _, a, _ in parts), sum(b for *_, b in parts))
    thetas = plain_loop.path(affine(parts), 0.04, np.ones_like(rest), 60)
    simulated, predicted = lab.json("simulate", file, "--paths", 9), lab.json("predict", file)
    assert simulated["theta"] == approx(thetas[-1])
    for result in simulated, predicted:
        assert result["equilibrium"] == approx(rest)
        assert result["growth"] == approx(plain_loop.growth(slopes, 0.04))
        assert result["mean_square"] == approx(window_square(thetas, rest))
    assert "bias_offset" not in predicted

    own = scenario["evaluators"]["a"]
    noisy = lab.json("predict", file, *sets("evaluators.a.noise.std=2"))
    covariance = 4 * own["count"] * own["gain"] ** 2 * np.eye(len(rest))
    assert noisy["noise_floor"] == approx(plain_loop.floor(slopes, 0.04, covariance))


def test_a_run_has_own_matrices_and_replays(lab):
    scenario, parts = random_system(5, ("mobile", "a", "b", "cloud"))
    run = lab.run(lab.write("own.json", scenario))
    rest = -np.linalg.solve(sum(a for _, a, _ in parts), sum(b for *_, b in parts))
    thetas = plain_loop.path(affine(parts), 0.04, np.ones(3), 60)
    assert run.theta == approx(thetas[-1])
    assert run.end["error"] == approx(np.linalg.norm(thetas[-1] - rest))
    lab.call("replay", run.path)


def test_error_is_from_the_root_of_the_problem_if_it_has_an_f(lab):
    scenario = {"problem": {"type": "linear", "A": -1, "b": 1}, "alpha": 0.1, "steps": 900}
    scenario["evaluators"] = {"same": {}, "steep": {"A": -4}, "far": {"b": 7, "delay": 2}}
    for command in "predict", "simulate":
        result = lab.json(command, lab.write("own.json", scenario))
        assert result["equilibrium"] == approx([9 / 6])
        assert result["mean_square"] == approx(0.5**2)


def test_lost_replies_are_noise_where_evaluators_pull_apart(lab):
    """e' = (1 - a - a s) e + a (2 s - 1), where s is 0 or 1 with equal chances."""
    scenario = {"problem": {"type": "linear"}, "alpha": 0.1, "steps": 2000}
    scenario |= {"mobile": {"A": -1, "b": -1}}
    scenario |= {"cloud": {"A": -1, "b": 2, "delay": {"values": [0, None]}}}
    floor = 0.1**2 / (1 - (0.9**2 + 0.8**2) / 2)
    file = lab.write("own.json", scenario)
    assert lab.json("predict", file)["noise_floor"] == approx(floor)
    simulated = lab.json("simulate", file, "--paths", 200)
    assert simulated["mean_square"] == approx(floor, abs=4 * simulated["standard_error"])


FORMULAS = {
    "problem": {"type": "expression"},
    "parameters": {"k": 0.5},
    "alpha": 0.05,
    "steps": 80,
    "start": [0.3, -0.2],
    "mobile": {"f": ["1 - x0^3", "-x1"]},
    "cloud": {"f": ["-k*x0", "asinh(x0) - x1"], "delay": 4},
}


def test_own_formulas_match_numpy(lab):
    terms = [(0, lambda x: np.array([1 - x[0] ** 3, -x[1]]))]
    terms += [(4, lambda x: np.array([-x[0] / 2, np.arcsinh(x[0]) - x[1]]))]
    thetas = plain_loop.path(terms, 0.05, [0.3, -0.2], 80)
    x = max(np.roots([1, 0, 0.5, -1]).real)
    rest = [x, np.arcsinh(x) / 2]
    slopes = [(0, np.diag([-3 * x**2, -1])), (4, [[-0.5, 0], [(1 + x**2) ** -0.5, -1]])]
    file = lab.write("own.json", FORMULAS)
    run, simulated = lab.run(file), lab.json("simulate", file)
    assert run.theta == simulated["theta"] == approx(thetas[-1])
    for result in run.end, simulated, lab.json("predict", file):
        assert result["equilibrium"] == approx(rest)
        assert result["growth"] == approx(plain_loop.growth(slopes, 0.05))
    assert run.end["mean_square"] == approx(window_square(thetas, rest))
    lab.call("replay", run.path)


def test_noise_is_an_input_only_of_the_formulas_that_name_it(lab):
    """Three copies multiply theta by their noise, and the cloud adds its own, with a bias."""
    scenario = {"problem": {"type": "expression"}, "alpha": 0.05, "steps": 2000}
    scenario |= {"evaluators": {"a": {"f": "(w0 - 1)*x0 + w1", "count": 3, "noise": {"std": 0.5}}}}
    scenario |= {"cloud": {"f": "3 - x0", "noise": {"std": 2, "bias": 1}}}
    floor = 0.05**2 * (3 * 0.25 * 2 + 4) / (1 - 0.8**2 - 0.05**2 * 3 * 0.25)
    file = lab.write("own.json", scenario)
    predicted, simulated = lab.json("predict", file), lab.json("simulate", file, "--paths", 100)
    assert predicted["equilibrium"] == approx([1])
    assert predicted["noise_floor"] == approx(floor)
    assert simulated["mean_square"] == approx(floor, abs=4 * simulated["standard_error"])
    assert lab.run(file).theta == simulated["theta"]


@pytest.mark.parametrize("name", ["theorem3", "continuous", "spiral", "finetune"])
def test_copies_that_share_formulas_have_the_bits_of_separate_evaluators(lab, name):
    scenario = json.loads(lab.call("scenarios", name)[0]) | {"steps": 200}
    own = scenario.pop("cloud") | {"gain": 0.2}
    thetas = []
    for evaluators in {"a": own | {"count": 3}}, dict.fromkeys("abc", own):
        file = lab.write("copies.json", scenario | {"evaluators": evaluators})
        result = lab.json("simulate", file, "--paths", 9)
        thetas.append((result.get("theta"), result.get("loss"), result["mean_square"]))
    assert thetas[0] == thetas[1]


def links(*pairs):
    matrix = np.zeros((4, 4))
    for i, j in pairs:
        matrix[i, j] = matrix[j, i] = 1
    return matrix


def laplacian(adjacency):
    return np.diag(adjacency.sum(axis=1)) - adjacency


RING, CHAIN = links((0, 1), (1, 2), (2, 3), (3, 0)), links((0, 1), (1, 2), (2, 3))
GRAPHS = {
    "slow links": [(1, -laplacian(links((0, 1), (2, 3)))), (5, -laplacian(links((1, 2))))],
    "old news round a ring": [(0, -2 * np.eye(4)), (5, RING)],
    "old news along a chain": [(0, -np.diag(CHAIN.sum(axis=1))), (5, CHAIN)],
}


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("alpha", [0.05, 0.4])
def test_consensus_is_judged_across_its_line(lab, graph, alpha):
    terms, start = GRAPHS[graph], [4, -1, 0, 2]
    scenario = {"problem": {"type": "linear"}, "alpha": alpha, "steps": 16, "start": start}
    for name, (delay, matrix) in zip(("mobile", "cloud"), terms):
        scenario[name] = {"A": matrix.tolist(), "delay": delay}
    file = lab.write("consensus.json", scenario)
    thetas = plain_loop.path([(d, matrix.dot) for d, matrix in terms], alpha, start, 16)
    square = window_square(thetas - thetas.mean(axis=1, keepdims=True), 0)
    growth = plain_loop.growth(terms, alpha, neutral=1)
    for result in lab.json("simulate", file), lab.run(file).end, lab.json("predict", file):
        assert result["mean_square"] == approx(square)
        assert result["stable"] == (growth < 0)
        assert result["growth"] == approx(growth, rel=1e-3)


@pytest.mark.parametrize("seed", range(24))
def test_any_graph_with_old_news_has_the_growth_of_its_other_modes(lab, seed):
    """Directed graphs, with two separate parts for odd seeds, and as formulas for some."""
    random, p = np.random.default_rng(seed), 6
    weights = random.uniform(0.1, 1, (2, p, p)) * np.kron(
        np.eye(1 + seed % 2), np.ones((p // (1 + seed % 2),) * 2)
    )
    delays = random.integers(1, 9, 3) * [seed % 3 > 0, 1, 1]
    terms = list(zip(map(int, delays), [-np.diag(weights.sum(axis=(0, 2))), *weights]))
    alpha, kind = random.uniform(0.01, 0.12), "linear" if seed % 4 < 2 else "expression"
    scenario = {"problem": {"type": kind}, "alpha": alpha, "steps": 10, "evaluators": {}}
    for name, (delay, matrix) in zip("abc", terms):
        f = [" + ".join(f"({a!r})*x{j}" for j, a in enumerate(row)) for row in matrix.tolist()]
        own = {"A": matrix.tolist()} if kind == "linear" else {"f": f}
        scenario["evaluators"][name] = own | {"delay": delay}
    result = lab.json("predict", lab.write("graph.json", scenario))
    growth = plain_loop.growth(terms, alpha, neutral=1 + seed % 2)
    assert (result["stable"], result["growth"]) == (growth < 0, approx(growth, rel=1e-5))
    assert "sweep" in result["reasons"]["stable_delays"]


def test_old_news_along_a_chain_has_a_floor_and_no_verdict_under_random_delays(lab):
    terms = GRAPHS["old news along a chain"]
    scenario = {"problem": {"type": "linear"}, "alpha": 0.1, "steps": 1000}
    scenario |= {"mobile": {"A": terms[0][1].tolist(), "noise": {"std": 1}}}
    file = lab.write("chain.json", scenario | {"cloud": {"A": CHAIN.tolist(), "delay": 5}})
    response, floor = np.eye(24, 4), 0
    for _ in range(1000):
        floor += 0.1**2 * ((response[:4] - response[:4].mean(axis=0)) ** 2).sum()
        response = plain_loop.companion(terms, 0.1) @ response
    result = lab.json("predict", file)
    assert result["noise_floor"] == approx(floor, abs=4 * result["noise_floor_error"])
    assert lab.json("predict", file, *sets('alpha={"scale": 1, "offset": 9}'))["stable"]
    result = lab.json("simulate", file, *sets('cloud.delay={"uniform": [3, 7]}'), "--paths", 16)
    assert result["verdict"] is None and "line of roots" in result["reasons"]["verdict"]
    assert result["mean_square"] < 2 * floor


@pytest.mark.parametrize(
    "changes, words",
    [
        (["cloud.f=null"], "cloud.f: is missing: give every evaluator its own, or give problem.f"),
        (["cloud.f=null", "mobile.f=null"], "problem.f: is missing"),
        (["cloud.f=x0"], 'cloud.f: "x0" does not fit here: give 2 formulas'),
        (["cloud.f.1=x2"], 'cloud.f.1: at character 1: "x2" is not known'),
        (["cloud.A=-1"], 'cloud.A: an evaluator can have this only if problem.type is "linear"'),
        (["problem.type=linear"], "mobile.f: an evaluator can have this only if problem.type is"),
        (['problem={"type": "program", "dimension": 2}'], 'and it is "program"'),
        (["problem.type=linear", 'mobile={"b": [1, 2]}', "cloud=null"], "mobile.A: is missing"),
        (["problem.type=linear", 'mobile={"A": 1, "b": [1, 2]}', 'cloud={"A": [[1]]}'], "cloud.A"),
    ],
)
def test_own_keys_that_do_not_fit_are_refused(lab, changes, words):
    assert words in lab.refusal("predict", lab.write("own.json", FORMULAS), *sets(*changes))
