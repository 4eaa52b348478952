import hashlib
import resource
import runpy
import signal
import subprocess

import pytest
from harness import ROOT, RunFolder, wait_until

FIXED = (
    "example3",
    "steps=4000",
    "mobile.noise.correlation=0.8",
    'cloud.delay={"uniform":[150,170]}',
)
TICK = "tick=500us"


def interrupt(lab, process, run, lines):
    run.wait_for_lines(lines)
    process.send_signal(signal.SIGINT)
    lab.finish(process, status=130)


def assert_as_if_undisturbed(lab, run):
    expected = lab.run(*FIXED)
    assert run.bits == expected.bits
    for key in "outcome", "mean_square", "max_error", "growth":
        assert run.end[key] == expected.end[key]
    assert run.end["cloud"]["delay"] == expected.end["cloud"]["delay"]
    assert [step["n"] for step in run.records("step")] == list(range(4001))
    assert len(run.records("start")) == len(run.records("end")) == 1
    assert not (run.path / "checkpoint").exists()


def test_a_run_interrupted_twice_ends_as_if_undisturbed(lab):
    process, run = lab.start_run(*FIXED, TICK)
    interrupt(lab, process, run, 100)
    interrupt(lab, lab.start("resume", run.path), run, max(2100, run.end["steps"] + 50))
    end = lab.json("resume", run.path)
    assert_as_if_undisturbed(lab, run)
    assert run.events().count("resumed") == 2

    before = run.telemetry.read_bytes()
    assert lab.json("resume", run.path) == end and run.telemetry.read_bytes() == before


@pytest.mark.parametrize("has_checkpoint", [False, True])
def test_a_killed_run_with_a_torn_line_goes_on(lab, has_checkpoint):
    process, run = lab.start_run(*FIXED, TICK)
    run.wait_for_lines(10)
    wait_until(lambda: not has_checkpoint or (run.path / "checkpoint").exists(), "a checkpoint")
    process.kill()
    process.wait()
    with run.telemetry.open("a") as telemetry:
        telemetry.write('{"type":"step","n":99')
    assert lab.json("replay", run.path)["identical"]
    lab.call("resume", run.path)
    assert_as_if_undisturbed(lab, run)


def test_a_run_goes_on_after_its_timeout(lab):
    cloud, address = lab.evaluator("cloud")
    process, run = lab.start_run(*FIXED, TICK, "timeout=1s", options=("--cloud", address))
    run.wait_for_lines(10)
    cloud.kill()
    assert "raise `timeout`" in lab.finish(process, status=1)[1]
    lab.call("resume", run.path)
    assert_as_if_undisturbed(lab, run)


def test_a_resumed_run_with_varying_delays_still_replays(lab):
    varying = ("cloud.delay=measured", "cloud.use=each", "cloud.latency=10ms 4ms 50%")
    process, run = lab.start_run(*FIXED, TICK, "steps=1500", "log_every=100", *varying)
    interrupt(lab, process, run, 50)
    lab.call("resume", run.path)
    assert lab.json("replay", run.path)["identical"] and run.end["outcome"] == "finished"


def test_a_folder_in_use_is_locked(lab):
    _, run = lab.start_run("example3", "tick=1ms", "steps=1e6")
    run.wait_for_lines(2)
    assert "in use" in lab.refusal("resume", run.path)


def test_theta_goes_on_without_diagnostics_and_past_unknown_ones(lab):
    protoc = ["protoc", f"--python_out={lab.folder}", "checkpoint.proto"]
    subprocess.run(protoc, cwd=ROOT / "proto", check=True)
    message = runpy.run_path(lab.folder / "checkpoint_pb2.py")["Checkpoint"]()
    process, run = lab.start_run(*FIXED, TICK)
    interrupt(lab, process, run, 100)
    message.ParseFromString((run.path / "checkpoint").read_bytes()[:-32])

    def save():
        data = message.SerializeToString()
        (run.path / "checkpoint").write_bytes(data + hashlib.sha256(data).digest())

    for section in message.sections:
        if section.is_diagnostic:
            section.name += " of another release"
    needed = message.sections.add(name="novelty", arrays=[{"name": "x", "reals": [1]}])
    save()
    assert "does not fit this run (at novelty/x)" in lab.refusal("resume", run.path)
    needed.is_diagnostic = True
    save()
    lab.call("resume", run.path)
    assert run.bits == lab.run(*FIXED).bits


def test_changed_or_damaged_files_are_refused_and_nothing_is_lost(lab):
    trace = lab.write("link.txt", "1\n2\n")
    process, run = lab.start_run(*FIXED, TICK, f"cloud.latency.trace={trace}")
    interrupt(lab, process, run, 100)
    checkpoint = run.path / "checkpoint"
    for path, damage, cause in (
        (trace, lambda text: text + b"3\n", "link.txt: has changed"),
        (checkpoint, lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:], "is damaged"),
        (run.telemetry, lambda text: text[: len(text) // 2], "shorter than its checkpoint"),
    ):
        whole = path.read_bytes()
        path.write_bytes(damage(whole))
        before = run.telemetry.read_bytes()
        assert cause in lab.refusal("resume", run.path)
        assert run.telemetry.read_bytes() == before
        path.write_bytes(whole)
    lab.call("resume", run.path)
    assert_as_if_undisturbed(lab, run)


def test_a_full_disk_is_an_error_and_what_was_written_stays_readable(lab):
    def shrink_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    process, run = lab.start_run(*FIXED, preexec_fn=shrink_disk)
    assert "telemetry.jsonl: File too large" in lab.finish(process, status=1)[1]
    assert 199_000 < run.telemetry.stat().st_size and run.records()[-1]["type"] == "step"
    lab.call("resume", run.path)
    assert_as_if_undisturbed(lab, run)


def test_a_remote_evaluator_is_not_silently_replaced_by_a_local_one(lab):
    remote = ("--cloud", lab.evaluator("cloud")[1])
    process, run = lab.start_run(*FIXED, TICK, "steps=1500", "cloud.delay=measured", options=remote)
    run.wait_for_lines(10)
    process.send_signal(signal.SIGINT)
    advice = lab.finish(process, status=130)[0].partition("lagloop resume ")[2].split()
    assert "ran elsewhere" in lab.refusal("resume", run.path)
    assert advice == [str(run.path), *remote]
    lab.call("resume", *advice)


def test_ctrl_c_in_a_sweep_ends_the_running_cell_cleanly(lab):
    grid = ("--vary", "seed=1,2", "--with", "run", "-o", "out")
    process = lab.start("sweep", "example3", "--set", "tick=1ms", "--set", "steps=1e5", *grid)
    cell = RunFolder(lab.folder / "out/cells/0")
    cell.wait_for_lines(10)
    process.send_signal(signal.SIGINT)
    assert "same command" in lab.finish(process, status=130)[1]
    assert cell.end["outcome"] == "interrupted"
