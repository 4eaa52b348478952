"""`lagloop sweep`: its grids, rows and summaries, and how it stops, goes on and is shared out."""
import csv
import json
import math
import os
import pty
import signal
import socket
import subprocess

import pytest
from harness import BIN, ROOT, RunFolder, sets
from known_answers import CASES

SLOW = ("example3", "--with", "simulate", "--paths", 500, "--vary", "cloud.delay=0:99")


def vary(*texts):
    return [word for text in texts for word in ("--vary", text)]


def rows_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def untimed(rows):
    return [{key: value for key, value in row.items() if key != "seconds"} for row in rows]


def sweep(lab, *args, folder="out"):
    """The summary and the rows."""
    summary = lab.json("sweep", *args, "-o", folder)
    return summary, rows_in(lab.folder / folder / "sweep.jsonl")


def table_in(path):
    with path.open(newline="") as stream:
        heading, *lines = csv.reader(stream)
    assert len(set(heading)) == len(heading) and {len(line) for line in lines} == {len(heading)}
    return [dict(zip(heading, line)) for line in lines]


@pytest.mark.parametrize(
    "key, text, values",
    [
        ("cloud.delay", "3, 1,2", [3, 1, 2]),
        ("cloud.delay", "2:5", [2, 3, 4, 5]),
        ("cloud.delay", "0:10:4,20", [0, 4, 8, 20]),
        ("cloud.delay", "6:0:3", [6, 3, 0]),
        ("cloud.delay", "log:1:10:8", [1, 2, 3, 4, 5, 7, 10]),
        ("cloud.delay", '{"uniform":[1,3]},[2,2]', [{"uniform": [1, 3]}, [2, 2]]),
        ("alpha", "0.1:0.7:0.1", [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]),
        ("start", "-0.3:0.1:0.1", [-0.3, -0.2, -0.1, 0, 0.1]),
        ("alpha", "log:1e-4:0.1:4", [1e-4, 1e-3, 1e-2, 0.1]),
        ("cloud.latency", "0:1.5ms:500us", ["0ms", "500us", "1ms", "1500us"]),
        ("cloud.latency", "1ms:3ms", ["1ms", "2ms", "3ms"]),
        ("cloud.latency", "log:1ms:1s:4", ["1ms", "10ms", "100ms", "1s"]),
        ("description", '"a,b",note: c', ["a,b", "note: c"]),
    ],
)
def test_values(lab, key, text, values):
    summary, rows = sweep(lab, "example1", *vary(f"{key}={text}"))
    assert [row[key] for row in rows] == values
    assert summary["failed"] == 0


def test_the_map_of_example_1_is_the_closed_form(lab):
    summary, rows = sweep(lab, "example1", *vary("alpha=0.02:0.5:0.02", "cloud.delay=0:30"))
    assert [row["cell"] for row in rows] == list(range(25 * 31))
    assert [(row["alpha"], row["cloud.delay"]) for row in rows[30:32]] == [(0.02, 30), (0.04, 0)]
    for row in rows:
        limit = 2 * math.sin(math.pi / (4 * row["cloud.delay"] + 2))
        if not math.isclose(2.5 * row["alpha"], limit):
            assert row["stable"] == (2.5 * row["alpha"] < limit)
    stable = [row for row in rows if row["stable"]]
    assert summary["stable"] == len(stable)
    assert summary["best"] == min(stable, key=lambda row: row["mean_square"])


@pytest.mark.parametrize(
    "method, options", [("predict", ["--up-to", 200]), ("simulate", ["--paths", 40])]
)
def test_a_cell_is_what_the_command_gives(lab, method, options):
    options = [*options, *sets("seed=7")]
    _, rows = sweep(lab, "example3", *vary("cloud.delay=30,100"), "--with", method, *options)
    for cell, delay in enumerate((30, 100)):
        alone = lab.json(method, "example3", *sets(f"cloud.delay={delay}"), *options)
        assert untimed(rows)[cell] == {"cell": cell, "cloud.delay": delay, **untimed([alone])[0]}


def regression_on(lab, data, own):
    rows = [f"{i % 7},{i * i % 11},{i % 3 + i % 7}\n" for i in range(60)]
    lab.write("all.csv", "a,b,y\n" + "".join(rows))
    lab.write("some.csv", "a,b,y\n" + "".join(rows[:25]))
    problem = {"type": "regression", "data": data}
    evaluators = {"mobile": {"data": own}, "cloud": {"delay": 2}}
    return lab.write("fit.json", {"problem": problem, "alpha": 0.01, "steps": 50, **evaluators})


@pytest.mark.parametrize(
    "key, values",
    [
        ("problem.l2", "0,1"),
        ("problem.standardize", "true,false"),
        ("problem.target", "y,a"),
        ("problem.features", '["a"],["b"]'),
        ("problem.loss", "squared,softmax"),
        ("problem.data", "all.csv,some.csv"),
        ("mobile.data", "some.csv,all.csv"),
    ],
)
def test_cells_share_data_only_where_it_is_read_alike(lab, key, values):
    scenario = regression_on(lab, "all.csv", "some.csv")
    _, rows = sweep(lab, scenario, *vary(f"{key}={values}"), "--with", "simulate", "--paths", 2)
    assert rows[0]["loss"] != rows[1]["loss"]
    for row in rows:
        alone = lab.json("simulate", scenario, *sets(f"{key}={json.dumps(row[key])}"), "--paths", 2)
        assert row["loss"] == alone["loss"]


def test_a_data_file_is_read_once(lab):
    scenario = regression_on(lab, "/dev/stdin", "some.csv")
    with subprocess.Popen(["cat", lab.folder / "all.csv"], stdout=subprocess.PIPE) as pipe:
        summary = lab.json("sweep", scenario, *vary("cloud.delay=0:9"), stdin=pipe.stdout)
    assert summary["stable"] == 10


def test_searches_are_made_only_when_asked_for(lab):
    _, (row,) = sweep(lab, "example3", *vary("alpha=0.05"))
    assert "max_alpha" not in row and "stable_delays" not in row
    assert row["noise_floor"] == pytest.approx(0.2247491364, rel=1e-8)


def test_runs_have_the_bits_of_path_0_and_a_folder_each(lab):
    grid = ["example3", *vary("cloud.delay=3,160", "steps=50,300")]
    _, runs = sweep(lab, *grid, "--with", "run")
    _, paths = sweep(lab, *grid, "--with", "simulate", "--paths", 1, "--keep", 1, folder="paths")
    assert [run["theta"] for run in runs] == [path["theta"] for path in paths]
    assert RunFolder(lab.folder / "out/cells/3").theta == runs[3]["theta"]
    assert (lab.folder / "paths/cells/3/paths.csv").exists()


def test_a_result_never_hides_a_varied_key(lab):
    grid = vary("steps=100000", "cloud.delay=20")
    _, (row,) = sweep(lab, "example1", *grid, "--with", "run")
    assert row["outcome"] == "diverged" and row["result.steps"] < row["steps"] == 100000
    clock = sets("tick=1ms", "cloud.latency=30ms")
    sweep(lab, "example3", *clock, *vary("cloud.delay=measured"), folder="measured")
    (line,) = table_in(lab.folder / "measured/sweep.csv")
    assert (line["cloud.delay"], line["result.cloud.delay"]) == ("measured", "30")


def test_an_evaluator_that_dials_in_serves_every_cell(lab):
    grid = ["example1", *vary("cloud.delay=0,1,2"), "--with", "run"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = "%s:%d" % free.getsockname()
    process = lab.start("sweep", *grid, "--listen", address, "-o", "out")
    assert process.stderr.readline().split()[-1] == address
    cloud = lab.start("--connect", address, program="lagloop-cloud")
    lab.finish(process)
    lab.finish(cloud)
    assert [row["outcome"] for row in rows_in(lab.folder / "out/sweep.jsonl")] == ["finished"] * 3


def test_a_bad_cell_is_a_row_and_the_rest_go_on(lab):
    summary, rows = sweep(lab, "example1", *vary("alpha=-1,0.1,fast"))
    assert ["failure" in row for row in rows] == [True, False, True]
    assert "alpha" in rows[0]["failure"] and summary["failed"] == 2
    assert summary["best"]["cell"] == 1
    table = table_in(lab.folder / "out/sweep.csv")
    assert [line["stable"] for line in table] == ["", "true", ""]
    assert float(table[1]["noise_floor"]) == rows[1]["noise_floor"]
    assert sweep(lab, "example1", *vary("alpha=-1,0.1,fast"))[1] == rows


def begun_by(lab, **release):
    grid = ["example1", *vary('cloud.delay=1:3,{"uniform":[1,9]}')]
    lab.call("sweep", *grid, "--shard", "0/2", "-o", "out")
    plan = json.loads((lab.folder / "out/sweep.json").read_text())
    lab.write("out/sweep.json", {**plan, **release})
    return grid


def test_a_sweep_goes_on_under_another_version_with_the_same_revision(lab):
    summary, rows = sweep(lab, *begun_by(lab, version="9.0.0"))
    assert (summary["skipped"], len(rows)) == (2, 4)


def test_a_sweep_of_a_later_revision_is_reported_but_not_added_to(lab):
    assert "newer lagloop" in lab.refusal("sweep", *begun_by(lab, revision=99), "-o", "out")
    lab.call("report", "out", "-o", "page")


def test_failed_cells_are_tried_again(lab):
    grid = ["example1", *vary("cloud.delay=1,2"), "--with", "run", "--key", "key"]
    assert "every cell failed: --key" in lab.call("sweep", *grid, "-o", "out", status=1)[1]
    lab.write("key", "no key")
    why = lab.call("sweep", *grid, "-o", "out", status=1)[1]
    assert [row["failure"] in why for row in rows_in(lab.folder / "out/sweep.jsonl")] == [True] * 2
    (lab.folder / "key").unlink()
    lab.call("keygen", "key")
    assert [row["outcome"] for row in sweep(lab, *grid)[1]] == ["finished"] * 2


def test_text_stays_text_in_a_spreadsheet(lab):
    sweep(lab, "example1", *vary(r'description==1+1,@SUM(A1),"a,\"b\"\nc"', "start=-2"))
    table = table_in(lab.folder / "out/sweep.csv")
    assert [line["description"] for line in table] == ["'=1+1", "'@SUM(A1)", 'a,"b"\nc']
    assert table[0]["start"] == "-2"


@pytest.mark.parametrize("method", [["predict"], ["simulate", "--paths", 70]])
def test_merged_shards_are_the_whole_sweep(lab, method):
    grid = ["example3", *vary("alpha=0,0.02,0.05", "cloud.delay=0:160:16"), "--with", *method]
    _, whole = sweep(lab, *grid, "--threads", 3, folder="whole")
    shards = [lab.start("sweep", *grid, "--shard", f"{i}/5", "-o", "out") for i in range(5)]
    for process in shards:
        lab.finish(process)
    shard = rows_in(lab.folder / "out/sweep.3-of-5.jsonl")
    assert untimed(shard) == untimed(whole[3::5])
    lab.call("sweep", *grid, "--shard", "3/5", "-o", "out")
    assert rows_in(lab.folder / "out/sweep.3-of-5.jsonl") == shard

    (lab.folder / "out/sweep.1-of-5.jsonl").unlink()
    assert "7 of 33 cells are missing, in shard 1 of 5" in "".join(lab.call("report", "out"))
    assert len(table_in(lab.folder / "out/sweep.csv")) == 33 - 7
    summary, merged = sweep(lab, *grid, "--threads", 1)
    assert summary["skipped"] == sum("failure" not in r and r["cell"] % 5 != 1 for r in whole)
    assert untimed(merged) == untimed(whole)
    tables = [untimed(table_in(lab.folder / name / "sweep.csv")) for name in ("out", "whole")]
    assert tables[0] == tables[1]


def test_the_batch_script_runs_its_task_of_the_array(lab):
    environment = {**os.environ, "LAGLOOP": str(BIN / "lagloop"), "SLURM_ARRAY_TASK_ID": "1"}
    command = [ROOT / "deploy/sweep.sbatch", "3", "example1", *vary("seed=0:6"), "-o", "a b"]
    subprocess.run(command, cwd=lab.folder, env=environment, check=True, capture_output=True)
    assert [row["seed"] for row in rows_in(lab.folder / "a b/sweep.1-of-3.jsonl")] == [1, 4]


@pytest.mark.parametrize("how, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_it_goes_on_after_an_interruption(lab, how, status):
    grid = ["example1", *vary("cloud.delay=0,1", "steps=20,3000"), "--with", "run"]
    grid += sets("tick=250us")
    path = lab.folder / "out/sweep.jsonl"
    process = lab.start("sweep", *grid, "-o", "out")
    RunFolder(lab.folder / "out/cells/1").wait_for_lines(2)
    process.send_signal(signal.SIGSTOP)
    assert "still going" in lab.refusal("sweep", *grid, "-o", "out")
    process.send_signal(how)
    process.send_signal(signal.SIGCONT)
    lab.finish(process, status)
    before = rows_in(path)
    with path.open("a") as stream:
        stream.write('{"cell":3,"cloud.de')

    summary, rows = sweep(lab, *grid)
    assert 1 <= summary["skipped"] == len(before) < 4 and rows[: len(before)] == before
    _, paths = sweep(lab, *grid[:5], "--with", "simulate", "--paths", 1, folder="paths")
    assert [row["theta"] for row in rows] == [row["theta"] for row in paths]


@pytest.mark.parametrize(
    "change, named",
    [
        (sets("cloud.noise.std=1"), "cloud.noise.std"),
        (sets("seed=2"), "seed"),
        (["--paths", 9], "--paths"),
        (vary("alpha=0.1"), "--vary"),
        ([], "trace.txt"),
    ],
)
def test_a_changed_sweep_is_refused(lab, change, named):
    lab.write("trace.txt", "3\n")
    grid = ["example1", *vary('cloud.latency=1ms,{"trace":"trace.txt"}'), "--with", "simulate"]
    sweep(lab, *grid, "--paths", 8)
    lab.write("trace.txt", "3\n" if change else "4\n")
    before = {path: path.read_bytes() for path in (lab.folder / "out").iterdir()}
    assert named in lab.refusal("sweep", *grid, "--paths", 8, *change, "-o", "out")
    assert {path: path.read_bytes() for path in (lab.folder / "out").iterdir()} == before


def test_foreign_and_damaged_rows_are_refused(lab):
    grid = ["example1", *vary("seed=1:3")]
    lab.write("other/sweep.0-of-2.jsonl", '{"cell":0,"seed":9}\n')
    assert "no sweep.json" in lab.refusal("sweep", *grid, "-o", "other")
    sweep(lab, *grid)
    path = lab.folder / "out/sweep.jsonl"
    path.write_text(path.read_text().replace('{"cell":1,', "oops"))
    assert "sweep.jsonl: line 2" in lab.refusal("sweep", *grid, "-o", "out")


@pytest.mark.parametrize(
    "args, words",
    [
        ([], "add --vary"),
        (vary("alpha"), "KEY=VALUES"),
        (vary("alpha=1,,2"), "a value is missing"),
        (vary("alpha=0.01:0.1"), "step is longer"),
        (vary("alpha=1:2:0"), "never leads"),
        (vary("alpha=1:2:3:4"), "not a range"),
        (vary("alpha=log:0:1:5"), "cannot reach 0"),
        (vary("tick=1:5ms"), "its unit"),
        (vary("cloud.dealy=0:1000"), 'did you mean "delay"'),
        (vary("alpha=1", "Alpha=2"), "twice"),
        (vary("cloud.noise.std=1,2", "cloud.noise={}"), "put it first"),
        (vary("seed=1:1e15"), "the limit is 10000000"),
        (vary("seed=1:1e7", "steps=1:1e7"), "the limit is 10000000"),
        ([*vary("seed=1"), "--with", "simulat"], 'did you mean "simulate"'),
        ([*vary("seed=1"), "--paths", 5], "not an option of `predict`"),
        ([*vary("seed=1"), "--shard", "2/2", "-o", "out"], "from 0 to N - 1"),
        ([*vary("seed=1"), "--shard", "0/2"], "add -o"),
        ([*vary("seed=1"), "--with", "run", "--listen", "127.0.0.1:0"], "fixed port"),
    ],
)
def test_bad_input_leaves_nothing_behind(lab, args, words):
    assert words in lab.refusal("sweep", "example1", *args)
    assert not list(lab.folder.iterdir())


def summary_lines(lab, *args):
    return [" ".join(line.split()) for line in lab.call("sweep", *args)[0].splitlines()]


def test_summaries(lab):
    lines = summary_lines(lab, "example3", *vary("cloud.delay=100,30,160"))
    assert lines[0] == "Best: cloud.delay=30 (cell 1), with mean square 0.07885."
    assert "160 stable -0.001719 0.2278" in lines

    lines = summary_lines(lab, "example3", *vary("cloud.delay=0:200"))
    stable = [line.partition(" stable ")[0] for line in lines if line[:1].isdigit()]
    assert stable[0::2] == ["0 to 62", "143 to 173"]

    lines = summary_lines(lab, "example3", *vary("alpha=0.05,0.1", "cloud.delay=30,160"))
    assert "0.05 *0.07885 0.2278" in lines and "0.1 unstable unstable" in lines

    lines = summary_lines(lab, "example3", *vary("cloud.delay=20:90", "alpha=0.1,0.01"))
    assert "0.1 " + "#" * 9 + "." * 44 + "#" * 11 + "." * 7 in lines

    lines = summary_lines(lab, "example1", *vary("cloud.delay=7,6"))
    assert lines[0] == "No best cell: none is stable."


def test_cells_keep_the_verdict_of_their_result(lab):
    grid = (CASES / "wine-batch1.json", *vary("alpha=0.6,0.2,0.115,0.05"), "--with", "simulate")
    summary, rows = sweep(lab, *grid, "--paths", 20)
    words = ["unstable", "diverged", "unstable in mean square", "stable"]
    assert [row["verdict"] for row in rows] == words
    assert summary["verdicts"] == {"no verdict": 0, **dict.fromkeys(words, 1)}
    assert (summary["stable"], summary["unstable"], summary["best"]) == (1, 3, rows[3])
    assert summary["headline"].endswith(rows[3]["headline"])
    assert [line["verdict"] for line in table_in(lab.folder / "out/sweep.csv")] == words
    assert len((lab.folder / "out/sweep.csv").read_text().splitlines()) == 5
    text = "\n".join(summary_lines(lab, *grid, "--paths", 20))
    assert text.startswith(summary["headline"])
    assert all(f"\n{row['alpha']} {row['verdict']} " in text for row in rows)


def test_a_varied_problem_is_ranked_on_its_loss(lab):
    scenario = regression_on(lab, "all.csv", "some.csv")
    summary, rows = sweep(lab, scenario, *vary("problem.l2=5,0", "alpha=0.001,0.01"))
    assert min(rows, key=lambda row: row["mean_square"])["problem.l2"] == 5
    assert rows[2]["loss"] == pytest.approx(rows[3]["loss"]) and rows[3]["loss"] < rows[1]["loss"]
    assert rows[3]["mean_square"] < rows[2]["mean_square"]
    assert (summary["best_by"], summary["best"]) == ("loss", rows[3])


def test_a_terminal_is_shown_the_time_left(lab):
    screen, terminal = pty.openpty()
    process = lab.start("sweep", *SLOW, *vary("seed=1:1000"), stderr=terminal)
    os.close(terminal)
    shown = b""
    while b" left" not in shown:
        shown += os.read(screen, 4096)
    process.terminate()
    lab.finish(process, 130)
    os.close(screen)
    assert b"of 100000 cells" in shown
