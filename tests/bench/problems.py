"""Times the problem types, and loading a large CSV file.

    python tests/bench/problems.py [load] [logistic] [td] [formulas]

`logistic` and `td` need Numba. Times are CPU seconds on one thread, taken turn about with the
peer's, and each figure is a median. lagloop is timed as a whole process; Numba's compiling is not.
"""
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("LAGLOOP_BIN", ROOT / "build/bin"))
ROUNDS, DELAY = 5, 20


def timed(*command):
    """A process's JSON output and its CPU seconds, with those of the processes it waited for."""
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return json.loads(output), usage.ru_utime + usage.ru_stime


def simulate(folder, scenario, paths, *options):
    path = folder / "scenario.json"
    path.write_text(json.dumps(scenario))
    command = (BIN / "lagloop", "simulate", path, "--json", "--threads", 1)
    return timed(*command, "--paths", paths, *options)


def load(folder):
    rows, columns = 1_000_000, 20
    block = np.random.default_rng(1).normal(size=(rows // 20, columns))
    path = folder / "large.csv"
    for name, form in (("6 decimals", "%.6f"), ("17 digits", "%.17g")):
        text = "".join(",".join(form % cell for cell in row) + "\n" for row in block)
        with path.open("w") as file:
            file.write(",".join(f"c{j}" for j in range(columns)) + "\n")
            file.writelines([text] * 20)
        results = [timed(BIN / "bench_load_data", path) for _ in range(3)]
        assert results[0][0]["rows"] == rows
        megabytes = path.stat().st_size / 1e6
        rate = megabytes / statistics.median(seconds for _, seconds in results)
        memory = results[0][0]["peak_bytes"] / (8 * rows * columns)
        print(f"load, {name}: {megabytes:.0f} MB at {rate:.0f} MB/s, in {memory:.2f}x its numbers")


def race(name, folder, scenario, paths, peer):
    """`peer(paths)` gives each path's mean square, as simulate measures it."""
    peer(1)
    ours, theirs = [], []
    for _ in range(ROUNDS):
        result, seconds = simulate(folder, scenario, paths)
        ours.append(seconds)
        began = time.process_time()
        squares = peer(paths)
        theirs.append(time.process_time() - began)
    spread = np.hypot(result["standard_error"], squares.std() / np.sqrt(paths))
    assert abs(squares.mean() - result["mean_square"]) < 5 * spread, "the two loops differ"
    work = paths * scenario["steps"] / 1e6
    rate, peer_rate = work / statistics.median(ours), work / statistics.median(theirs)
    print(f"{name}: {rate:.1f} M steps/s, Numba {peer_rate:.1f}: {rate / peer_rate:.2f}x")


def logistic(folder):
    from problems_numba import logistic_paths

    rng = np.random.default_rng(2)
    x = rng.normal(size=(1000, 20))
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    y = (x @ rng.normal(size=20) / 3 + rng.logistic(size=1000) > 0).astype(float)
    np.savetxt(folder / "rows.csv", np.column_stack([x, y]), delimiter=",")
    x = np.column_stack([x, np.ones(1000)])
    l2, root = 0.01, np.zeros(21)
    for _ in range(20):
        chance = 1 / (1 + np.exp(-x @ root))
        hessian = x.T * (chance * (1 - chance)) @ x / 1000 + l2 * np.eye(21)
        root += np.linalg.solve(hessian, x.T @ (y - chance) / 1000 - l2 * root)
    for small, large in ((1, 1), (1, 32), (8, 128)):
        scenario = {
            "problem": {"type": "regression", "data": "rows.csv", "loss": "logistic", "l2": l2},
            "alpha": 0.01,
            "steps": 4000,
            "mobile": {"batch": small},
            "cloud": {"batch": large, "delay": DELAY},
        }
        race(
            f"logistic, 20 features, batches of {small} and {large}",
            folder,
            scenario,
            32 * max(2, 256 // (small + large + 4)),
            lambda paths: logistic_paths(
                rng, x, y, l2, root, 0.01, small, large, DELAY, 4000, paths
            ),
        )


def td(folder):
    from problems_numba import td_paths

    rng = np.random.default_rng(3)
    states, discount, decay = 50, 0.9, 0.7
    moves = rng.dirichlet(np.ones(states), size=states)
    cost = rng.uniform(size=states)
    weights = np.linalg.matrix_power(moves, 200)[0]
    cost_to_go = np.linalg.solve(np.eye(states) - discount * moves, cost)
    for width in (4, 16):
        features = rng.normal(size=(states, width))
        root = np.linalg.solve(features.T * weights @ features, features.T * weights @ cost_to_go)
        problem = {"type": "td", "discount": discount, "lambda": decay, "cost": cost.tolist()}
        problem.update(transitions=moves.tolist(), features=features.tolist())
        scenario = {"problem": problem, "alpha": 0.002, "steps": 10000}
        scenario.update(mobile={}, cloud={"delay": DELAY})
        chain = (np.cumsum(moves, axis=1), cost, features, discount, decay)
        race(
            f"TD({decay}), {states} states, {width} features",
            folder,
            scenario,
            1024,
            lambda paths: td_paths(rng, *chain, root, 0.002, DELAY, 10000, paths),
        )


def formulas(folder):
    scenario = json.loads((ROOT / "examples/rosenbrock.json").read_text())
    program = ("--program", f"{sys.executable} {ROOT / 'examples/rosenbrock.py'}")
    f = ["2*(1 - x0) + 40*x0*(x1 - x0^2) + w0", "-20*(x1 - x0^2) + w1"]
    written = {**scenario, "problem": {"type": "expression", "f": f, "roots": [[1, 1]]}}
    for role in ("mobile", "cloud"):
        written[role] = {**scenario[role], "noise": {"std": 0.1}}
    for name, case, paths, options in (
        ("expression", written, 1024, ()),
        ("program, in Python", scenario, 2, program),
    ):
        seconds = statistics.median(simulate(folder, case, paths, *options)[1] for _ in range(3))
        print(f"{name}, Rosenbrock's valley: {paths * case['steps'] / seconds:,.0f} steps/s")


if __name__ == "__main__":
    BENCHMARKS = {bench.__name__: bench for bench in (load, logistic, td, formulas)}
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or BENCHMARKS:
            BENCHMARKS[chosen](Path(scratch))
