"""The user's own program, well-behaved or not."""
import sys

import pytest
from harness import ROOT, RunFolder, is_running, sets, wait_until

SCENARIO = {"problem": {"type": "program", "dimension": 2}, "alpha": 0.5, "steps": 10}
PRELUDE = """import os, struct, sys, time
def requests():
    while data := sys.stdin.buffer.read(24):
        yield struct.unpack("<qdd", data)
def reply(*numbers):
    os.write(1, struct.pack(f"<{len(numbers)}d", *numbers))
"""


def program(lab, body):
    lab.write("own.json", {**SCENARIO, "seed": 77, "cloud": {"delay": 2}})
    return "own.json", "--program", f"{sys.executable} -S {lab.write('own.py', PRELUDE + body)}"


def test_the_example_finds_the_valleys_floor(lab):
    command = f"{sys.executable} {ROOT / 'examples/rosenbrock.py'}"
    end = lab.json("run", ROOT / "examples/rosenbrock.json", "--program", command)
    assert end["max_error"] < 0.1 and end["loss"] < 0.01
    assert end["stable"] is None and "program" in end["reasons"]["stable"]


def test_a_program_gets_its_requests_and_variables_and_reports_the_loss(lab):
    body = """
names = "ROLE SEED PATH DIMENSION".split()
open("seen", "a").write(" ".join(os.environ["LAGLOOP_" + name] for name in names) + "\\n")
for k, x, y in requests():
    reply(k, 1, 100 + k)
"""
    end = lab.json("run", *program(lab, body), "-o", "run")
    assert end["theta"] == [0.5 * sum(range(-2, 8)), 5] and end["loss"] == 105
    assert RunFolder(lab.folder / "run").records("start")[0]["program"] == program(lab, body)[2]
    lab.call("simulate", *program(lab, body), "--paths", 2, "--threads", 1)
    assert (lab.folder / "seen").read_text() == "cloud 77 0 2\n" * 2 + "cloud 77 1 2\n"


@pytest.mark.parametrize("delay, loss", [("2", 105), ('{"cycle": [0, 0, 0, 4, null]}', 105.2)])
def test_the_loss_is_a_mean_over_the_window_in_every_command(lab, delay, loss):
    """Steps 5 to 9 last used the replies 3 to 7, or with the cycle 5, 6, 7, 4 and 4."""
    own = program(lab, "for k, x, y in requests():\n reply(0, 0, 100 + k)")
    for command in ("run",), ("simulate", "--paths", 2):
        assert lab.json(*command, *own, *sets(f"cloud.delay={delay}"))["loss"] == loss


FAULTS = {
    "exited with status 3": "for k, *_ in requests():\n k < 4 or sys.exit(3)\n reply(0, 0, 0)",
    "gave no reply in": "time.sleep(60)",
    "wrote only 16 of a reply's 24 bytes": "for _ in requests():\n reply(0, 0)",
    "after writing 8 of a reply's 24 bytes": "reply(0)",
    "wrote more than a reply's 24 bytes": "for _ in requests():\n reply(0, 0, 0, 0)",
}


@pytest.mark.parametrize("command", [("run",), ("simulate", "--paths", 1)])
@pytest.mark.parametrize("words", FAULTS)
def test_a_faulty_program_gets_a_clear_error(lab, command, words):
    timeout = sets("timeout=1s") if "gave no" in words or "only" in words else ()
    _, errors = lab.call(*command, *program(lab, FAULTS[words]), *timeout, status=1)
    assert words in errors and "the cloud evaluator" in errors and "own.py" in errors


@pytest.mark.parametrize("command", [("run",), ("simulate", "--paths", 2)])
def test_a_nan_for_a_moderate_theta_is_the_programs_fault(lab, command):
    body = "for k, x, y in requests():\n reply(1, float('nan') if k == 4 else 1, 0)"
    _, errors = lab.call(*command, *program(lab, body), "-o", "out", status=1)
    assert all(words in errors for words in ("cloud evaluator", "request 4", "NaN in component 1"))
    if "run" in command:
        assert RunFolder(lab.folder / "out").end["outcome"] == "failed"
        assert lab.json("replay", "out", *program(lab, body)[1:])["identical"]


@pytest.mark.parametrize("f", ["9 * x if abs(x) < 1e8 else float('nan')", "float('inf')"])
def test_an_overflow_in_a_loop_that_diverges_is_a_result(lab, f):
    command = *program(lab, f"for k, x, y in requests():\n reply({f}, 0, 0)"), "--set", "start=1"
    assert lab.json("run", *command, *sets("steps=200"))["outcome"] == "diverged"
    assert lab.json("simulate", *command, *sets("steps=200"), "--paths", 2)["diverged"] == 2


def test_a_command_comes_only_from_the_command_line(lab):
    path, *_ = program(lab, "")
    for command in ("run", "simulate"):
        assert "--program" in lab.refusal(command, path)
    assert "cannot name a command" in lab.refusal("run", path, *sets("problem.command=true"))
    assert "check the command" in lab.call("run", path, "--program", "./absent", status=2)[1]
    assert "program" in lab.refusal("predict", path)
    _, address = lab.evaluator("cloud")
    options = ("--cloud", address, "--program", "touch ran")
    assert "--program" in lab.refusal("run", path, *options)
    assert not (lab.folder / "ran").exists()


def test_a_hung_program_does_not_outlive_a_killed_lagloop(lab):
    body = "print(os.getpid(), file=sys.stderr, flush=True)\ntime.sleep(600)"
    process = lab.start("simulate", *program(lab, body), "--paths", 1)
    pid = int(process.stderr.readline())
    process.kill()
    wait_until(lambda: not is_running(pid), "the program to end")


def test_a_request_longer_than_a_pipe_can_be_answered_piece_by_piece(lab):
    path, *_ = program(lab, "")
    undelayed = "cloud.delay=0"  # cat takes k for a number of f, and a negative k reads as NaN
    run = lab.run(
        path, "problem.dimension=50000", "start=1", undelayed, options=("--program", "cat")
    )
    assert run.theta[-1] > 1 and len(run.theta) == 50000
