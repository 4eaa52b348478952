"""`"average": true` gives theta's mean over the window."""
import csv
import signal

import numpy as np
import plain_loop
import pytest
from harness import sets
from pytest import approx

SCALAR = {"problem": {"type": "linear", "A": -1, "b": 2}, "alpha": 0.05, "steps": 101}
SCALAR |= {"average": True, "start": 5, "cloud": {"noise": {"std": 3}}}


def expected_square(alpha):
    """The error is AR(1), and step k's noise reaches the window's sum by a geometric series."""
    r, k, first, last = 1 - alpha, np.arange(101), 51, 101
    reach = (r ** np.maximum(first - 1 - k, 0) - r ** (last - k)) / alpha
    start = 3 * (r**first - r ** (last + 1)) / alpha
    return (start**2 + (3 * alpha) ** 2 * (reach**2).sum()) / 51**2


def test_the_error_of_the_mean_has_its_closed_form(lab):
    file, square = lab.write("scalar.json", SCALAR), expected_square(0.05)
    simulated = lab.json("simulate", file, "--paths", 20000)["averaged"]
    assert simulated["standard_error"] == approx(square * (2 / 20000) ** 0.5, rel=0.1)
    assert simulated["mean_square"] == approx(square, abs=4 * simulated["standard_error"])
    assert simulated["error"] == approx(simulated["mean_square"] ** 0.5)
    predicted = lab.json("predict", file)["averaged"]
    assert predicted["mean_square"] == approx(square, abs=4 * predicted["mean_square_error"])
    assert predicted["mean_square_error"] < 0.03 * square


def test_a_run_and_the_first_path_have_the_mean_of_the_logged_thetas(lab):
    run = lab.run("example3", "average=true", "steps=501")
    mean = np.mean([step["theta"] for step in run.records("step")[251:]], axis=0)
    simulated = lab.json("simulate", "example3", *sets("average=true", "steps=501"))
    assert run.end["averaged"]["theta"] == simulated["averaged"]["theta"] == approx(mean)
    assert run.end["averaged"]["error"] == approx(np.linalg.norm(mean))
    assert f"left an error of {np.linalg.norm(mean):.3g}" in run.end["headline"]
    plain = lab.run("example3", "average=false", "steps=501")
    assert plain.bits == run.bits and "averaged" not in plain.end


def test_a_long_mean_is_saved_and_replayed(lab):
    b = np.arange(20.0)
    scenario = SCALAR | {
        "problem": {"type": "linear", "A": -1, "b": list(b)},
        "cloud": {"delay": 3},
    }
    run = lab.run(lab.write("long.json", scenario))
    mean = plain_loop.path([(3, lambda x: b - x)], 0.05, np.full(20, 5), 101)[51:].mean(axis=0)
    assert np.fromfile(run.path / "averaged.f64") == approx(mean)
    assert lab.json("replay", run.path)["identical"]
    (mean + 1).tofile(run.path / "averaged.f64")
    assert "averaged.f64" in "".join(lab.call("replay", run.path, status=1))


def test_a_resumed_run_has_the_same_mean_and_oscillation(lab):
    changes = ("average=true", "parameters.dt=0.2", "cloud.noise.std=0.001")
    process, run = lab.start_run("mackey-glass", *changes, "tick=1ms")
    for lines in 900, 1900:
        run.wait_for_lines(lines)
        process.send_signal(signal.SIGINT)
        lab.finish(process, status=130)
        assert "stopped before" in run.end["averaged"]["reasons"]["error"]
        assert "oscillation" not in run.end and not (run.path / "averaged.f64").exists()
        process = lab.start("resume", run.path)
    lab.finish(process)
    whole = lab.run("mackey-glass", *changes).end
    assert run.end["averaged"] == whole["averaged"]
    assert run.end["oscillation"] == whole["oscillation"] is not None


def test_the_mean_is_scored(lab):
    run = lab.run("finetune", "average=true", "steps=400")
    start = f'start={{"file": "{run.path / "averaged.f64"}"}}'
    there = lab.run("finetune", start, "steps=1").records("step")[0]
    for key in "loss", "accuracy", "error":
        assert run.end["averaged"][key] == approx(there[key])


@pytest.mark.parametrize("method", ["predict", "simulate"])
def test_a_sweep_has_it_for_each_cell(lab, method):
    file = lab.write("scalar.json", SCALAR)
    output, _ = lab.call("sweep", file, "--vary", "alpha=0.02,0.3,3", "--with", method, "-o", "out")
    *stable, unstable = csv.DictReader((lab.folder / "out/sweep.csv").read_text().splitlines())
    for row in stable:
        square = float(row["averaged.mean_square"])
        assert square == approx(expected_square(float(row["alpha"])), rel=0.2)
        assert f"{square:.4g}" in output
    assert unstable["averaged.mean_square"] == ""
    assert "diverged" in unstable["averaged.reasons.mean_square"]


def test_only_a_flag_will_do(lab):
    assert "average" in lab.refusal("predict", "example1", *sets("average=100"))
