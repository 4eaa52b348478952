"""`parameters`, formulas in place of numbers, and a scenario on standard input."""
import json
import math
import socket
import subprocess

import numpy as np
import pytest
from harness import sets

PARAMETERS = {"third": "one/3", "one": 1, "minus": "-third", "n": "0.1*3*10", "trace": "one/8"}
VALUES = {"third": 1 / 3, "one": 1, "minus": -1 / 3, "n": 0.1 * 3 * 10, "trace": 1 / 8}
TIMES = {"folder", "seconds", "steps_per_second", "path_steps_per_second"}

# Each tuple is a formula, and what it comes to in Python.
THIRD, MINUS, THREE = ("third", 1 / 3), ("minus", -1 / 3), ("n", 3)
NOISE = {"std": THIRD, "relative": ("trace", 1 / 8), "correlation": MINUS, "bias": ("one - 1", 0)}
LINEAR = {"type": "linear", "A": [[("minus*5/7", -1 / 3 * 5 / 7), 0], [THIRD, -1]], "b": THIRD}
CHAIN = {"type": "td", "discount": THIRD, "transitions": [[THIRD, THIRD, ("1/3", 1 / 3)]] * 3}
CASES = {
    "linear": {
        "problem": LINEAR | {"dimension": ("n - 1", 2)},
        "alpha": {"scale": ("trace", 1 / 8), "offset": ("2^2", 4), "power": THIRD},
        "seed": THREE,
        "log_every": THREE,
        "start": {"uniform": [MINUS, THIRD]},
        "timeout": ("10*n s", "30s"),
        "mobile": {"gain": THIRD, "noise": NOISE, "delay": ("0*n", 0)},
        "cloud": {"gain": [[1, 0], [0, MINUS]], "delay": {"uniform": [THREE, 3]}},
    },
    "drawn": {
        "problem": LINEAR,
        "start": [THIRD, ("exp(-one)", math.exp(-1))],
        "mobile": {"delay": {"values": [THREE, None], "weights": [THIRD, 1]}, "noise": NOISE},
        "cloud": {"delay": {"cycle": [0, THREE]}, "noise": {"bias": [MINUS, 0]}},
    },
    "times": {
        "problem": LINEAR,
        "tick": ("(100*one)us", "100us"),
        "mobile": {"latency": ("delay 10*n us (n + 1)us 25%", "delay 30us 4us 25%")},
        "cloud": {"latency": {"delay": ("trace ms", "125us"), "correlation": THIRD}},
    },
    "expression": {
        "problem": {
            "type": "expression",
            "f": [
                ("minus^2*x1 - x0*THIRD/7", f"({-1 / 3})^2*x1 - x0*({1 / 3})/7"),
                ("-sin (x1)*one", "-sin (x1)*(1)"),
            ],
            "roots": [("one - 1", 0), 0],
        },
        "start": THIRD,
        "cloud": {"delay": THREE, "noise": NOISE},
    },
    "weighted": {
        "problem": LINEAR,
        "momentum": THIRD,
        "mobile": {"count": ("n - 2", 1), "delay": THREE, "noise": NOISE}
        | {"weight": ("(1 + delay)^-trace", "(1 + delay)^-(0.125)")},
    },
    "regression": {
        "problem": {"type": "regression", "data": "builtin:wine", "loss": "softmax", "l2": THIRD},
        "cloud": {"batch": THREE, "rows": [THREE, ("50*n", 150)]},
    },
    "td column": {"problem": CHAIN | {"cost": [1, THIRD, 0], "features": [THIRD, 1, ("2", 2)]}},
    "td table": {"problem": CHAIN | {"cost": THIRD, "features": [[1, THIRD], [MINUS, 0], [1, 1]]}},
    "td formulas": {
        "problem": CHAIN
        | {"cost": 1, "features": [("one", "(1)"), ("s0*trace", "s0*(0.125)"), "s0^2/4"]}
    },
    "td continuous": {
        "problem": {
            "type": "td",
            "discount": 0.5,
            "lambda": THIRD,
            "initial": MINUS,
            "next": ("trace*s0 + w0", "(0.125)*s0 + w0"),
            "cost": ("one*next0^2", "(1)*next0^2"),
            "value": ("x0 + trace*x1*s0^2", "x0 + (0.125)*x1*s0^2"),
        }
    },
}


def written(value, form):
    if isinstance(value, dict):
        return {key: written(each, form) for key, each in value.items()}
    if isinstance(value, list):
        return [written(each, form) for each in value]
    return value[form] if isinstance(value, tuple) else value


def both_forms(lab, case):
    scenario = {"alpha": 0.05, "steps": ("20*n", 60), "cloud": {}} | CASES[case]
    formulas = written(scenario, 0) | {"parameters": PARAMETERS}
    return lab.write("formulas.json", formulas), lab.write("numbers.json", written(scenario, 1))


def figures(result):
    return {key: value for key, value in result.items() if key not in TIMES | {"name"}}


@pytest.mark.parametrize("case", CASES)
def test_formulas_give_the_bits_of_their_numbers(lab, case):
    paths = both_forms(lab, case)
    for command in (["predict"], ["simulate", "--paths", 8]):
        by_formula, by_number = (figures(lab.json(*command, path)) for path in paths)
        assert by_formula == by_number and "verdict" in by_number
    by_formula, by_number = map(lab.run, paths)
    assert by_formula.bits == by_number.bits and any(by_number.theta)
    stored = by_formula.records("start")[0]["scenario"]
    assert stored.pop("parameters") == VALUES
    assert stored == by_number.records("start")[0]["scenario"]
    lab.call("replay", by_formula.path)


def test_a_run_with_formulas_resumes_without_its_file(lab):
    formulas, numbers = both_forms(lab, "expression")
    process, folder = lab.start_run(formulas, "steps=1000*n", "tick=third ms")
    folder.wait_for_lines(10)
    process.terminate()
    lab.finish(process, status=130)
    formulas.unlink()
    lab.call("resume", folder.path)
    assert folder.bits == lab.run(numbers, "steps=3000").bits
    lab.call("report", folder.path)


def test_example3_has_the_numbers_that_it_had_without_parameters(lab):
    stored = lab.run("example3", "steps=1").records("start")[0]["scenario"]
    assert stored["parameters"] == {"gamma": 0.3, "kappa": 0.075, "omega": 1}
    assert stored["problem"]["A"] == [[-0.075, -1], [1, -0.075]]
    assert stored["cloud"]["gain"] == [[0, 0], [0, -0.3]]
    stored = lab.run("example3", "steps=1", "cloud.gain.1.1=-0.2").records("start")[0]["scenario"]
    assert (stored["problem"]["A"][0][0], stored["cloud"]["gain"][1][1]) == (-0.075, -0.2)


def companion_growth(gamma, omega, delay, alpha=0.05):
    a = np.array([[0, -(omega**2)], [1, 0]]) - gamma / 4 * np.eye(2)
    companion = np.eye(2 * delay + 2, k=-2)
    companion[:2, :2] = np.eye(2) + alpha * a
    companion[:2, -2:] = alpha * np.diag([0, -gamma]) @ a
    return math.log(max(abs(np.linalg.eigvals(companion))))


def swept(lab, *args):
    lab.call("sweep", *args, "-o", "swept")
    return [
        json.loads(line) for line in (lab.folder / "swept/sweep.jsonl").read_text().splitlines()
    ]


def test_sweeping_gamma_agrees_with_the_companion_matrix(lab):
    args = ("example3", "--set", "cloud.delay=70", "--vary", "parameters.gamma=0.1:0.9:0.2")
    args += ("--vary", "parameters.omega=0.8,1")
    rows = swept(lab, *args)
    assert len(rows) == 10 and {row["stable"] for row in rows} == {True, False}
    for row in rows:
        expected = companion_growth(row["parameters.gamma"], row["parameters.omega"], 70)
        assert row["growth"] == pytest.approx(expected, abs=1e-10)
    assert lab.json("sweep", *args, "-o", "swept")["skipped"] == 10
    message = lab.refusal("sweep", *args, "--set", "parameters.kappa=gamma/5", "-o", "swept")
    assert "differs in the scenario's parameters.kappa" in message


@pytest.mark.parametrize("method", ["simulate", "run"])
def test_a_sweep_may_bring_its_own_parameter(lab, method):
    args = ("example1", "--with", method, "--set", "cloud.delay=2*d", "--set", "steps=30")
    rows = swept(lab, *args, "--vary", "parameters.d=1,1.25,1.5")
    assert "comes to 2.5" in rows[1]["failure"]
    for row, delay in ((rows[0], 2), (rows[2], 3)):
        plain = lab.json(method, "example1", *sets(f"cloud.delay={delay}", "steps=30"))
        assert row["mean_square"] == plain["mean_square"]


def test_a_varied_parameter_need_not_matter_in_every_cell(lab):
    args = ("--vary", "cloud.gain=1,delay_gain", "--vary", "parameters.delay_gain=log:0.25:1:3")
    rows = swept(lab, "example1", *args)
    assert [row["parameters.delay_gain"] for row in rows] == [0.25, 0.5, 1] * 2
    assert [row["growth"] == rows[0]["growth"] for row in rows] == [True] * 3 + [False] * 2 + [True]


def test_a_latency_in_words_keeps_its_formula_under_set(lab):
    overrides = ("cloud.latency=rtt us", "cloud.latency.jitter=1us", "parameters.rtt=20", "steps=1")
    latency = lab.run("example1", *overrides).records("start")[0]["scenario"]["cloud"]["latency"]
    assert (latency["delay"], latency["jitter"]) == ("20us", "1us")


@pytest.mark.parametrize(
    "override, words",
    [
        ("parameters.gamma=4*kappa", ["parameters.gamma:", "gamma -> kappa -> gamma"]),
        ("parameters.omega=omega", ["parameters.omega:", "omega -> omega"]),
        ("parameters.kappa=gama/4", ["parameters.kappa:", 'did you mean "gamma"']),
        ("parameters.gamma=null", ["parameters.kappa:", '"gamma" is not known']),
        ("parameters.gamma=[1]", ["parameters.gamma:", "a number"]),
        ("parameters.gamma=", ["parameters.gamma:", "a number"]),
        ("parameters.gamma=10ms", ["parameters.gamma:", '"gamma ms"']),
        ("parameters.gamma=1/0", ["parameters.gamma:", "not finite"]),
        ("parameters=3", ["parameters:", "an object"]),
        ('parameters={"k": 1, "K": 2}', ["parameters.K:", 'repeats "k"']),
        ("parameters.x1=1", ["parameters.x1:", "a variable"]),
        ("parameters.Delay=1", ["parameters.Delay:", "a variable"]),
        ("parameters.exp=1", ["parameters.exp:", "a function"]),
        ("cloud.gain.1.1=sqrt(-gamma)", ["cloud.gain.1.1:", "not finite"]),
        ("cloud.gain=2gamma", ["cloud.gain:", "products with *"]),
        ("cloud.gain=x0", ["cloud.gain:", '"x0" is not known']),
        ("cloud.delay=gamma", ["cloud.delay:", "comes to 0.3", "whole number", "rint"]),
        ("cloud.delay=160 + 1e-6", ["cloud.delay:", "comes to 160.000001"]),
        ('cloud.delay={"uniform": ["2*omega", "omega"]}', ["cloud.delay.uniform:", "lower first"]),
        ("cloud.delay=mesured", ["cloud.delay:", 'did you mean "measured"']),
        ("cloud.delay=omga", ["cloud.delay:", 'did you mean "omega"']),
        ("alpha=-gamma", ["alpha:", "comes to -0.3", "above 0"]),
        ("tick=gamma", ["tick:", "unit"]),
        ("tick=-gamma ms", ["tick:", "from 1us"]),
        ("cloud.latency=2*gamma", ["cloud.latency:", "a formula with its unit"]),
        ("cloud.latency=gama ms", ["cloud.latency.delay:", 'did you mean "gamma"']),
        ('problem={"type": "expression", "f": "gama*x0"}', ["problem.f:", "x0", '"gamma"?']),
        ('problem={"type": "expression", "f": "gamma(x0)"}', ["problem.f:", "products with *"]),
        pytest.param(
            'problem={"type": "expression", "f": "x0' + "+kappa" * 1600 + '"}',
            ["problem.f:", "10000 characters"],
            id="long",
        ),
    ],
)
def test_a_bad_parameter_or_formula_is_refused_with_its_key(lab, override, words):
    message = lab.refusal("predict", "example3", "--set", override)
    assert all(word in message for word in ["example3", *words]), message


def test_a_thousand_parameters_may_wait_for_each_other_and_no_more(lab):
    chain = {f"p{i}": f"p{i + 1} + p{i + 1}/p{i + 1}" for i in range(999)} | {"p999": 1}
    overrides = (f"parameters={json.dumps(chain)}", "steps=p0")
    assert lab.run("example1", *overrides).records("start")[0]["scenario"]["steps"] == 1000
    assert "cycle" in lab.refusal("run", "example1", *sets(*overrides, "parameters.p999=p0"))
    assert "limit of 1000" in lab.refusal("run", "example1", *sets(*overrides, "parameters.q=1"))


@pytest.mark.parametrize(
    "command",
    [
        "predict example3 --set",
        "simulate example3 --set",
        "run example3 --set",
        "sweep example3 --vary alpha=0.05 --set",
        "sweep example3 --vary",
        "demo --set",
        "reproduce example3 --set",
    ],
)
def test_every_command_refuses_a_misspelt_parameter(lab, command):
    message = lab.refusal(*command.split(), "parameters.gama=0.2")
    assert "parameters.gama" in message and 'did you mean "gamma"' in message


def test_a_parameter_counts_as_used_only_if_another_key_depends_on_it(lab):
    through_kappa = ("cloud.gain=0.1", "Parameters.GAMMA=0.4")
    stored = lab.run("example3", *through_kappa).records("start")[0]["scenario"]
    assert stored["problem"]["A"] == [[-0.1, -1], [1, -0.1]]
    message = lab.refusal("run", "example3", *sets(*through_kappa, "problem.A=-1", "start=1"))
    assert "no key depends on it" in message


@pytest.mark.parametrize(
    "command", ["predict", "simulate --paths 8", "run", "sweep --vary seed=1,2 --with run"]
)
def test_standard_input_is_a_scenario_with_paths_from_the_working_folder(lab, command):
    lab.write("data/rows.csv", "x,y\n1,2\n2,3\n4,4\n")
    problem = {"type": "regression", "data": "data/rows.csv"}
    path = lab.write("s.json", {"problem": problem, "alpha": "1/10", "steps": 20, "cloud": {}})
    lab.write("-", "not this")
    ours, theirs = socket.socketpair()  # which /dev/stdin cannot open
    with ours, theirs:
        ours.sendall(path.read_bytes())
        ours.shutdown(socket.SHUT_WR)
        piped = lab.json(*command.split(), "-", stdin=theirs)
    named = lab.json(*command.split(), path)
    assert piped.get("best", piped)["mean_square"] == named.get("best", named)["mean_square"] > 0
    assert len(list(lab.folder.glob("runs/stdin-*"))) == ("run" in command)


def test_a_fault_on_standard_input_is_named(lab):
    assert "stdin: line 1" in lab.refusal("predict", "-", stdin=subprocess.DEVNULL)
    with lab.write("s.json", {"alhpa": 1}).open() as file:
        assert "stdin: alhpa" in lab.refusal("predict", "-", stdin=file)
    with open("/dev/zero") as endless:
        assert "stdin: is over the limit" in lab.refusal("predict", "-", stdin=endless)
