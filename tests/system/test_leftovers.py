"""What a full disk or a crash leaves must not stand in the way, and whole results must."""
import json
import resource

import pytest
from harness import sets

FIT = ("finetune", *sets("steps=40"))


def disk_of(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.glob("[!.]*")}


@pytest.mark.parametrize(
    "command", [("simulate", *FIT, "--paths", 10), ("predict", "example3", "--up-to", 3)]
)
def test_a_disk_that_fills_up_at_any_file_leaves_nothing_in_the_way(lab, command):
    lab.call(*command, "-o", "whole")
    whole, out = contents(lab.folder / "whole"), lab.folder / "out"
    for size in map(len, whole.values()):
        _, errors = lab.call(*command, "-o", "out", preexec_fn=disk_of(size // 2), status=1)
        assert "File too large" in errors and not list(out.iterdir())
    lab.call(*command, "-o", "out")
    written = contents(out)
    assert {path.name for path in out.iterdir()} == set(whole)
    assert all(written[name] == whole[name] for name in whole if name.endswith(".csv"))
    assert "already holds" in lab.refusal(*command, "-o", "out") and contents(out) == written


def test_files_that_a_killed_simulation_was_writing_are_dropped(lab):
    for name in "weights.csv", "paths.csv.partial":
        lab.write(f"out/.simulate.json.partial/{name}", "stale")
    lab.call("simulate", "example1", "--paths", 2, "-o", "out")
    names = {path.name for path in (lab.folder / "out").iterdir()}
    assert names == {"moments.csv", "paths.csv", "simulate.json"}


def test_a_simulation_does_not_take_a_runs_weights_for_its_own_leftovers(lab):
    lab.call("run", *FIT, "-o", "out")
    assert "already holds weights.csv" in lab.refusal("simulate", *FIT, "-o", "out")


def test_a_run_with_no_room_for_its_start_record_can_be_started_again(lab):
    command = ("run", "example1", "-o", "out")
    assert "File too large" in lab.call(*command, preexec_fn=disk_of(100), status=1)[1]
    assert lab.json(*command)["outcome"] == "finished"


@pytest.mark.parametrize("method", [("simulate", "--paths", 2, "--keep", 1), ("run",)])
def test_a_sweep_makes_a_cell_again_that_has_files_and_no_row(lab, method):
    command = ("sweep", *FIT, "--vary", "seed=1,2", "--with", *method, "-o", "out")
    rows = lab.folder / "out/sweep.jsonl"
    lab.call(*command)
    first, second = rows.read_text().splitlines(keepends=True)
    rows.write_text(first)
    if "run" in method:
        lab.write("out/cells/1/telemetry.jsonl", "")
    summary = lab.json(*command)
    assert (summary["computed"], summary["failed"]) == (1, 0)
    assert json.loads(rows.read_text().splitlines()[1])["loss"] == json.loads(second)["loss"]
