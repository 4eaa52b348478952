"""`split` deals a regression's rows among an evaluator's copies."""
import os
import threading

import numpy as np
import plain_loop
import pytest
from harness import sets
from pytest import approx

RANDOM = np.random.default_rng(3)
X = (RANDOM.normal(size=(23, 3)) * (RANDOM.random((23, 3)) < 0.7)).round(3)
TARGETS = {"squared": RANDOM.normal(size=23).round(1), "logistic": RANDOM.integers(2, size=23)}
ROWS = np.c_[X, np.ones(23)]


def as_csv(y):
    return "a,b,c,y\n" + "".join(",".join(map(str, [*x, t])) + "\n" for x, t in zip(X, y))


def as_libsvm(y):
    entries = [" ".join(f"{j + 1}:{v}" for j, v in enumerate(x) if v) for x in X]
    return "".join(f"{t} {line}\n" for line, t in zip(entries, y))


def deal(rows, y, split, count):
    if split == "even":
        return [rows[copy::count] for copy in range(count)]
    return np.array_split(rows[np.argsort(y[rows], kind="stable")], count)


def scenario_of(data, loss, **phone):
    problem = {"type": "regression", "data": data, "loss": loss, "l2": 0.1, "standardize": False}
    return {"problem": problem, "alpha": 0.05, "steps": 30, "evaluators": {"phone": phone}}


@pytest.mark.parametrize("write", [as_csv, as_libsvm])
@pytest.mark.parametrize("loss", TARGETS)
@pytest.mark.parametrize("split, count", [("even", 4), ("by_label", 7), ("by_label", 19)])
def test_copies_have_the_rows_that_numpy_deals(lab, write, loss, split, count):
    y = TARGETS[loss]
    hands = deal(np.arange(2, 21), y, split, count)
    link = (lambda s: s) if loss == "squared" else (lambda s: 1 / (1 + np.exp(-s)))

    def f(theta):
        means = [ROWS[h].T @ (y[h] - link(ROWS[h] @ theta)) / len(h) for h in hands]
        return np.mean(means, axis=0) - 0.1 * theta

    lab.write("rows.txt", write(y))
    phone = {"count": count, "split": split, "rows": [3, 21], "gain": 1 / count, "delay": 2}
    file = lab.write("fleet.json", scenario_of("rows.txt", loss, batch="all", **phone))
    simulated, predicted = lab.json("simulate", file, "--paths", 8), lab.json("predict", file)
    assert simulated["theta"] == approx(plain_loop.path([(2, f)], 0.05, np.zeros(4), 30)[-1])
    rest = np.array(predicted["equilibrium"])
    assert f(rest) == approx(0, abs=1e-9)
    slope = np.array([(f(rest + step) - f(rest - step)) / 2e-5 for step in 1e-5 * np.eye(4)])
    assert predicted["growth"] == approx(plain_loop.growth([(2, slope)], 0.05))

    told = simulated["data"]["evaluators"]["phone"]
    assert (told["rows"], told["split"], told["copies"]) == (19, split, count)
    assert told["rows_each"] == [len(hands[-1]), len(hands[0])]
    classes = [len(set(y[hand])) for hand in hands]
    assert told.get("classes_each") == (None if loss == "squared" else [min(classes), max(classes)])


@pytest.mark.parametrize("split", ["even", "by_label"])
def test_batches_come_from_a_copys_own_rows(lab, split):
    """With a squared loss, the second moment of [theta - root, 1] follows a linear map."""
    y, alpha, count = TARGETS["squared"], 0.05, 5
    root = np.linalg.solve(ROWS.T @ ROWS / 23 + 0.1 * np.eye(4), ROWS.T @ y / 23)
    slopes = np.zeros((23, 5, 5))
    slopes[:, :4, :4] = -ROWS[:, :, None] * ROWS[:, None, :] - 0.1 * np.eye(4)
    slopes[:, :4, 4] = ROWS * (y - ROWS @ root)[:, None] - 0.1 * root
    hands = [alpha * slopes[hand] for hand in deal(np.arange(23), y, split, count)]
    mean = np.eye(5) + sum(hand.mean(axis=0) for hand in hands)
    step = np.kron(mean, mean)
    for hand in hands:
        step += np.mean([np.kron(k, k) for k in hand - hand.mean(axis=0)], axis=0)
    floor = np.trace(np.linalg.matrix_power(step, 5000)[:, -1].reshape(5, 5)[:4, :4])

    lab.write("rows.csv", as_csv(y))
    scenario = scenario_of("rows.csv", "squared", count=count, split=split) | {"steps": 1000}
    file = lab.write("fleet.json", scenario)
    assert lab.json("predict", file)["noise_floor"] == approx(floor)
    simulated = lab.json("simulate", file, "--paths", 400)
    assert simulated["mean_square"] == approx(floor, abs=4 * simulated["standard_error"])


@pytest.mark.parametrize("write", [as_csv, as_libsvm])
@pytest.mark.parametrize("split", ["even", "by_label"])
def test_every_process_deals_alike(lab, write, split):
    lab.write("rows.txt", write(TARGETS["logistic"]))
    phone = {"count": 6, "split": split, "rows": [2, 23], "batch": 2, "gain": 0.2, "delay": 3}
    file = lab.write("fleet.json", scenario_of("rows.txt", "logistic", **phone))
    run, simulated = lab.run(file), lab.json("simulate", file)
    assert run.theta == simulated["theta"]
    assert (run.end["data"], run.end["verdict"]) == (simulated["data"], "stable")
    assert lab.json("replay", run.path)["identical"]


def test_a_groups_own_file_is_read_once(lab):
    text = as_csv(TARGETS["squared"])
    lab.write("rows.csv", text)
    file = lab.write("fleet.json", scenario_of("rows.csv", "squared", count=9, split="even"))
    os.mkfifo(lab.folder / "pipe")
    threading.Thread(target=lab.write, args=("pipe", text), daemon=True).start()
    piped = lab.json("simulate", file, *sets("evaluators.phone.data=pipe"))
    assert piped["theta"] == lab.json("simulate", file)["theta"]


@pytest.mark.parametrize(
    "scenario, changes, words",
    [
        ("finetune", ["mobile.split=even", "mobile.count=60"], "cannot deal 59 rows among 60"),
        ("finetune", ["mobile.split=fair"], "by_label"),
        ("example2", ["mobile.split=even"], "mobile.split: unknown key"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(lab, scenario, changes, words):
    assert words in lab.refusal("simulate", scenario, *sets(*changes))
