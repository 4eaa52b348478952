"""What an earlier release stored must open in this one. Never change the files in stored/."""
import hashlib
import shutil

import pytest
from harness import ROOT, RunFolder

STORED = ROOT / "tests/system/stored"
RUNS = sorted(str(run.relative_to(STORED)) for run in STORED.glob("format-*/*"))


def copy_of(lab, path):
    return RunFolder(shutil.copytree(STORED / path, lab.folder / "copy"))


@pytest.mark.parametrize("path", RUNS)
def test_a_stored_run_replays_and_has_a_report(lab, path):
    run = copy_of(lab, path)
    assert lab.json("replay", run.path)["identical"]
    lab.call("report", run.path, "-o", "page")
    assert (lab.folder / "page/report.html").exists()


def test_a_stored_scenario_gives_the_same_bits_today(lab):
    old = RunFolder(STORED / "format-1/finished")
    assert lab.run(lab.write("old.json", old.records("start")[0]["scenario"])).bits == old.bits


def test_a_stored_checkpoint_goes_on_to_the_same_end(lab):
    run, finished = copy_of(lab, "format-1/interrupted"), RunFolder(STORED / "format-1/finished")
    stopped_at = run.end["steps"]
    lab.call("resume", run.path)
    assert 0 < stopped_at == run.records("event")[0]["n"]
    assert (run.bits, run.end["mean_square"]) == (finished.bits, finished.end["mean_square"])
    for role in "mobile", "cloud":
        assert run.end[role]["delay"] == finished.end[role]["delay"]


@pytest.mark.parametrize(
    "name, reason", [("rootless", "other roots"), ("rooted", "no regular root")]
)
def test_a_stored_checkpoint_goes_on_though_other_roots_are_found_today(lab, name, reason):
    run = copy_of(lab, f"format-1/{name}")
    stopped_at = run.end["steps"]
    lab.call("resume", run.path)
    assert 0 < stopped_at == run.records("event")[0]["n"]
    assert run.bits == lab.run(lab.write("old.json", run.records("start")[0]["scenario"])).bits
    assert run.end["mean_square"] is None and reason in run.end["reasons"]["mean_square"]


@pytest.mark.parametrize(
    "name, theta",
    [("absorbing", [0.5293991807025973, 0.5298905741606893]), ("functions", [2.3331223968219454])],
)
def test_a_stored_problem_keeps_the_meaning_that_it_had(lab, name, theta):
    """`theta` is where 0.2.0 ended with no interruption."""
    run = copy_of(lab, f"format-1/{name}")
    lab.call("resume", run.path)
    assert run.theta == theta and lab.json("replay", run.path)["identical"]


def test_a_newer_checkpoint_is_refused(lab):
    run = copy_of(lab, "format-1/interrupted")
    message = (run.path / "checkpoint").read_bytes()[:-32].replace(b"\x08\x01", b"\x08\x03", 1)
    (run.path / "checkpoint").write_bytes(message + hashlib.sha256(message).digest())
    assert "has format 3, and this lagloop reads up to 2" in lab.refusal("resume", run.path)
