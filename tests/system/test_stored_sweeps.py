"""Sweeps that 0.2.0 stored. Never change the files in stored/."""
import csv
import fcntl
import json
import shlex
import shutil

import pytest
from harness import ROOT

STORED = ROOT / "tests/system/stored/sweeps-0.2.0"


def copy_of(lab, name):
    """The folder, and its command without --shard."""
    folder = shutil.copytree(STORED / name, lab.folder / name)
    command = shlex.split(json.loads((folder / "sweep.json").read_text())["command"])[1:]
    return folder, [word for word in command if not word.startswith("--shard=")]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def rows_in(folder, pattern="sweep.jsonl"):
    lines = (line for path in folder.glob(pattern) for line in path.read_text().splitlines())
    return {row["cell"]: row for row in map(json.loads, lines)}


@pytest.mark.parametrize("name", ["predicted", "simulated", "ran"])
def test_its_report_has_the_stored_verdicts(lab, name):
    folder, _ = copy_of(lab, name)
    rows = rows_in(folder, "sweep*.jsonl")
    assert "an earlier lagloop" in lab.call("report", name)[0]
    page = (folder / "report.html").read_text()
    summary, _ = json.JSONDecoder().raw_decode(page, page.index('{"cells":'))
    verdicts = [row.get("stable") for row in rows.values()]
    assert True in verdicts and False in verdicts
    assert (summary["stable"], summary["unstable"]) == (verdicts.count(True), verdicts.count(False))
    assert summary["best"] in rows.values() and rows_in(folder) == rows
    with (folder / "sweep.csv").open() as table:
        assert [int(line["cell"]) for line in csv.DictReader(table)] == sorted(rows)


@pytest.mark.parametrize("name", ["predicted", "simulated", "ran"])
def test_going_on_computes_every_cell_and_keeps_what_was_stored(lab, name):
    folder, command = copy_of(lab, name)
    output, errors = lab.call(*command, "--json")
    assert f"{name}/revision-1" in errors and json.loads(output)["skipped"] == 0
    assert contents(folder / "revision-1") == contents(STORED / name)
    rows = rows_in(folder)
    for cell, old in rows_in(STORED / name, "sweep*.jsonl").items():
        assert rows[cell].get("theta") == old.get("theta")
    output, errors = lab.call(*command, "--json")
    finished = sum("failure" not in row for row in rows.values())
    assert (errors, json.loads(output)["skipped"]) == ("", finished)
    assert "earlier" not in lab.call("report", name)[0]
    assert "earlier" in lab.call("report", folder / "revision-1")[0]


def test_shards_that_start_at_once_finish_a_move_that_a_crash_cut_short(lab):
    folder, command = copy_of(lab, "simulated")
    lab.write("simulated/revision-1/sweep.json", (folder / "sweep.json").read_bytes())
    (folder / "sweep.0-of-3.jsonl").rename(folder / "revision-1/sweep.0-of-3.jsonl")
    for shard in [lab.start(*command, "--shard", f"{i}/3") for i in range(3)]:
        lab.finish(shard)
    assert contents(folder / "revision-1") == contents(STORED / "simulated")
    assert lab.json(*command)["skipped"] == 6


def test_nothing_moves_for_another_sweep_or_under_one_that_is_going(lab):
    folder, command = copy_of(lab, "predicted")
    assert "differs in --vary" in lab.refusal(*command, "--vary", "seed=1,2")
    with (folder / "sweep.jsonl").open() as rows:
        fcntl.flock(rows, fcntl.LOCK_EX)
        assert "still going" in lab.refusal(*command)
    assert contents(folder) == contents(STORED / "predicted")
    lab.write("predicted/revision-1/sweep.jsonl", "mine")
    assert "in the way" in lab.refusal(*command)
    assert (folder / "revision-1/sweep.jsonl").read_text() == "mine"
