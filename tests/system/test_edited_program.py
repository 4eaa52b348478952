"""`resume` and `sweep` must not join the results of two different programs."""
import shutil
import signal
import sys

import pytest
from harness import ROOT, RunFolder, sets

# From theta = 0, its first reply does not depend on the slope.
PROGRAM = """import os, struct, sys
p = int(os.environ["LAGLOOP_DIMENSION"])
while request := sys.stdin.buffer.read(8 + 8 * p):
    k, *theta = struct.unpack(f"<q{{p}}d", request)
    if k == {last}:
        break
    sys.stdout.buffer.write(struct.pack(f"<{{p + 1}}d", *(1 - {slope} * x for x in theta), {loss}))
    sys.stdout.buffer.flush()
"""
OWN = ("--program", f"{sys.executable} own.py")
EDITS = [{"slope": 1.01}, {"loss": 2}]


def write(lab, slope=1, loss=1, last=None):
    lab.write("own.py", PROGRAM.format(slope=slope, loss=loss, last=last))
    problem = {"type": "program", "dimension": 2}
    scenario = {"problem": problem, "alpha": 0.01, "start": 0, "steps": 60, "cloud": {"delay": 3}}
    return lab.write("own.json", scenario)


def stopped_run(lab, *options):
    lab.call("run", write(lab, last=30), *options, "-o", "out", status=1)
    return RunFolder(lab.folder / "out")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "overrides",
    [
        ["cloud.delay=0"],
        ["mobile.delay=1", "cloud.noise.std=1", "cloud.noise.correlation=0.9"],
        ["problem.dimension=3000", "cloud.noise.relative=0.1", 'cloud.delay={"uniform":[0,5]}'],
    ],
)
def test_a_program_with_the_same_replies_goes_on_to_the_same_bits(lab, overrides):
    run = stopped_run(lab, *sets(*overrides), *OWN)
    whole = lab.run(write(lab), *overrides, options=OWN)
    lab.call("resume", "out", *OWN)
    assert run.bits == whole.bits and "program_edited" not in run.events()


@pytest.mark.parametrize("edit", EDITS)
def test_resume_refuses_an_edit_unless_told_to_go_on(lab, edit):
    run = stopped_run(lab, *OWN)
    before = contents(run.path)
    write(lab, **edit)
    message = lab.refusal("resume", "out", *OWN)
    assert "cloud evaluator" in message and "--allow-edit" in message
    assert contents(run.path) == before
    assert lab.json("resume", "out", *OWN, "--allow-edit")["outcome"] == "finished"
    assert run.events()[-2:] == ["resumed", "program_edited"]


def test_rounding_is_no_edit(lab):
    stopped_run(lab, *OWN)
    write(lab, slope=1 + 2**-23)
    assert lab.json("resume", "out", *OWN)["outcome"] == "finished"


def test_an_edit_on_another_machine_is_refused_too(lab):
    _, address = lab.evaluator("cloud", *OWN)
    process, run = lab.start_run(write(lab), "tick=1ms", "steps=1e6", options=("--cloud", address))
    run.wait_for_lines(20)
    process.send_signal(signal.SIGINT)
    lab.finish(process, 130)
    write(lab, slope=2)
    assert f"at {address}: its program" in lab.refusal("resume", run.path, "--cloud", address)


def test_a_run_that_kept_no_reply_goes_on(lab):
    run = RunFolder(shutil.copytree(ROOT / "tests/system/stored/program-0.2.0", lab.folder / "out"))
    whole = lab.run(write(lab), options=OWN)
    lab.call("resume", "out", *OWN)
    assert run.bits == whole.bits and run.records("event")[-1]["n"] > 0


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("method", [("simulate", "--paths", 1), ("run",)])
def test_a_sweep_refuses_an_edit_unless_told_to_go_on(lab, method, edit):
    grid = ("--vary", "cloud.delay=-1,1,2", *sets("problem.dimension=100"), "--with", *method)
    command = ("sweep", write(lab), *grid, *OWN, "-o", "out")
    lab.call(*command, "--shard", "1/2")
    before = (lab.folder / "out/sweep.1-of-2.jsonl").read_text()
    write(lab, **edit)
    assert "--allow-edit" in lab.refusal(*command)
    write(lab, slope=1 + 2**-23)
    assert lab.json(*command, "--shard", "1/2")["skipped"] == 1
    write(lab, **edit)
    assert lab.json(*command, "--allow-edit")["skipped"] == 1
    assert before in (lab.folder / "out/sweep.jsonl").read_text()
    assert lab.json(*command)["skipped"] == 2


def test_a_sweep_whose_program_was_broken_goes_on_once_it_is_mended(lab):
    grid = ("--vary", "seed=1,2", "--with", "simulate", "--paths", 1)
    command = ("sweep", write(lab, last=0), *grid, *OWN, "-o", "out")
    assert "every cell failed" in lab.call(*command, status=1)[1]
    write(lab)
    assert lab.json(*command)["failed"] == 0
    write(lab, last=0)
    assert "no longer answers" in lab.call(*command, status=1)[1]
