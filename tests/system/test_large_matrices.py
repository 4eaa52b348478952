"""Long rows stay text from the file to the evaluators. Their numbers must be those of any JSON."""
import json
import re

import numpy as np
import pytest
from harness import sets

P = 40
SPELLINGS = ["0", "-0", "-0.0", "1e-3", "-2.5E-02", "0.012345678901234567890123", "1e-310", "7e+0"]


def dense(lab, first_of_last_row="0.01"):
    matrix = np.random.default_rng(1).normal(size=(P, P)) / P - np.eye(P)
    rows = [list(map(str, row)) for row in matrix.tolist()]
    for i, spelling in enumerate(SPELLINGS, 1):
        rows[i][0] = spelling
    rows[-1][0] = first_of_last_row
    listed = ",\n".join("[ " + " , ".join(row) + " ]" for row in rows)
    text = f"""{{"description": "], [1, 2] \\\\u0000", "alpha": 0.1, "steps": 5, "start": 1,
                 "problem": {{"type": "linear", "A": [{listed}]}}, "cloud": {{}}}}"""
    return lab.write("dense.json", text)


def after_five_steps(matrix):
    return np.linalg.matrix_power(np.eye(P) + 0.1 * np.array(matrix), 5) @ np.ones(P)


def test_a_run_uses_and_stores_the_numbers_that_were_written(lab):
    path = dense(lab)
    written = json.loads(path.read_text())
    run = lab.run(path)
    stored = run.records("start")[0]["scenario"]
    assert stored["problem"]["A"] == written["problem"]["A"]
    assert stored["description"] == written["description"]
    assert run.theta == pytest.approx(after_five_steps(written["problem"]["A"]), rel=1e-13)
    whole = json.dumps(written["problem"]["A"])
    assert run.bits == lab.run(path, f"problem.A={whole}").bits
    lab.call("replay", run.path)
    lab.call("predict", path, "-o", "predicted")
    lab.call("report", "predicted")
    for _ in "first", "again":
        lab.call("sweep", path, "--vary", "alpha=0.1,0.2", "-o", "swept")


def test_an_entry_can_be_set_or_be_a_formula(lab):
    matrix = json.loads(dense(lab).read_text())["problem"]["A"]
    matrix[20][3], matrix[-1][0] = 0.5, 0.25
    run = lab.run(dense(lab, '"1/4"'), "problem.A.20.3=0.5")
    assert run.theta == pytest.approx(after_five_steps(matrix), rel=1e-13)


@pytest.mark.parametrize("entry", ["01", "1.", ".5", "+1", "1e", "1e999", "1 2", "9" * 20])
def test_a_bad_number_is_refused_on_its_line(lab, entry):
    assert f"line {P + 1}, column" in lab.refusal("predict", dense(lab, entry))


def test_a_row_of_the_wrong_length_is_named(lab):
    assert f"problem.A.{P - 1}: [1, 2, " in lab.refusal("predict", dense(lab, "1, 2"))


# The first chain has so few moves that its sums are series, and the second is factorised.
@pytest.mark.parametrize("moves", [2, 400])
def test_a_long_chain_has_numpys_fixed_point(lab, moves):
    n, discount, trace, draw = 400, 0.6, 0.5, np.random.default_rng(moves)
    chances = np.roll(np.eye(n), 1, axis=1)
    for row in chances:
        row[draw.choice(n, moves - 1)] += draw.random(moves - 1)
    chances /= chances.sum(1, keepdims=True)
    features, costs = draw.normal(size=(n, 2)), draw.normal(size=n)
    problem = {"type": "td", "discount": discount, "lambda": trace, "cost": costs.tolist()}
    problem |= {"transitions": chances.tolist(), "features": features.tolist()}
    path = lab.write("td.json", {"problem": problem, "alpha": 0.01, "steps": 10, "cloud": {}})

    one = np.eye(n)
    weighted = features.T * np.linalg.solve(one - chances.T + 1, np.ones(n))
    traced = weighted @ np.linalg.inv(one - discount * trace * chances)
    theta = np.linalg.solve(traced @ (one - discount * chances) @ features, traced @ costs)
    gaps = np.linalg.solve(one - discount * chances, costs) - features @ theta
    result = lab.json("predict", path)
    assert result["equilibrium"] == pytest.approx(theta, rel=1e-8)
    assert result["loss"] == pytest.approx(weighted[0] / features[:, 0] @ gaps**2 / 2, rel=1e-8)
    message = lab.refusal("predict", path, *sets("problem.transitions.7.0=-1"))
    assert re.search(r"transitions\.7\.0: -1 .* probability", message)
