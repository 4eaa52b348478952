"""The three processes: how they start, stall and end."""
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import BIN, children_of, is_running, wait_until
from relay import free_address

ENDLESS = ("example3", "tick=1ms", "steps=1e6")


def start_endless(lab, *overrides, **popen):
    process, run = lab.start_run(*ENDLESS, *overrides, **popen)
    run.wait_for_lines(20)
    children = children_of(process.pid)
    assert set(children) == {"lagloop-mobile", "lagloop-cloud"}
    return process, run, children


def assert_whole(lab, run, outcome):
    end = run.end
    assert end["outcome"] == outcome and end["theta"] == run.theta
    assert [step["n"] for step in run.records("step")] == list(range(end["steps"] + 1))
    assert lab.json("replay", run.path)["identical"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_ctrl_c_ends_the_files_cleanly(lab, stop):
    process, run, children = start_endless(lab, start_new_session=True)
    os.killpg(process.pid, stop)
    output, _ = lab.finish(process, status=130)
    assert "lagloop resume" in output and not any(map(is_running, children.values()))
    assert_whole(lab, run, "interrupted")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_ends_the_evaluators_too_is_an_interruption(lab, stop):
    """As from Slurm or systemd, or to the group before an evaluator has left it."""
    process, run, children = start_endless(lab)
    process.send_signal(signal.SIGSTOP)
    for pid in children.values():
        os.kill(pid, stop)
    wait_until(lambda: not any(map(is_running, children.values())), "the evaluators to end")
    process.send_signal(stop)
    process.send_signal(signal.SIGCONT)
    lab.finish(process, status=130)
    assert_whole(lab, run, "interrupted")


def test_sigterm_to_the_group_as_the_evaluators_start_is_an_interruption(lab):
    for _ in range(20):
        process, _ = lab.start_run(*ENDLESS, start_new_session=True)
        while not children_of(process.pid):
            assert process.poll() is None
        os.killpg(process.pid, signal.SIGTERM)
        lab.finish(process, status=130)


def test_more_signals_do_not_cost_an_interrupted_run_its_report(lab):
    process, run, _ = start_endless(lab)
    while process.poll() is None:
        process.send_signal(signal.SIGINT)
        time.sleep(0.0002)
    lab.finish(process, status=130)
    assert (run.path / "report.html").read_text().rstrip().endswith("</html>")


def test_a_run_under_nohup_outlasts_a_hang_up(lab):
    process, run, _ = start_endless(lab, "steps=500", prefix=["nohup"])
    process.send_signal(signal.SIGHUP)
    lab.finish(process)
    assert run.end["outcome"] == "finished"


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_standard_streams_may_be_closed(lab, closed):
    shell, short = ["sh", "-c", f'exec "$@" {closed}', "sh"], ("example3", "steps=50")
    address = free_address()
    cloud = lab.start("--connect", address, program="lagloop-cloud", prefix=shell)
    process, run = lab.start_run(
        *short, options=("--listen", address, "--mobile", "local"), prefix=shell
    )
    lab.finish(process)
    lab.finish(cloud)
    assert_whole(lab, run, "finished")
    assert run.bits == lab.run(*short).bits


def test_a_killed_run_leaves_no_process_even_a_stopped_one(lab):
    process, _, children = start_endless(lab)
    os.kill(children["lagloop-cloud"], signal.SIGSTOP)
    process.kill()
    wait_until(lambda: not any(map(is_running, children.values())), "the evaluators to end")


@pytest.mark.parametrize("role", ["mobile", "cloud"])
@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_lost_evaluator_gives_an_error_and_whole_telemetry(lab, role, fault):
    process, run, children = start_endless(lab, "timeout=1s")
    os.kill(children[f"lagloop-{role}"], fault)
    _, errors = lab.finish(process, status=1)
    assert f"the {role} evaluator" in errors and not any(map(is_running, children.values()))
    assert_whole(lab, run, "failed")
    assert "link_lost" in run.events()


def test_a_stalled_evaluator_stops_the_loop_at_its_bound(lab):
    process, run, children = start_endless(lab, "steps=1500", "cloud.delay=measured")
    os.kill(children["lagloop-cloud"], signal.SIGSTOP)
    time.sleep(0.7)
    os.kill(children["lagloop-cloud"], signal.SIGCONT)
    lab.finish(process)
    assert run.end["cloud"]["delay"]["max"] == run.records("start")[0]["bounds"]["cloud"][1]
    assert {"stalled", "clock_reset"} <= set(run.events())


def test_the_coordinators_own_pause_is_not_held_against_the_evaluators(lab):
    process, run, _ = start_endless(lab, "steps=1000", "timeout=1s")
    process.send_signal(signal.SIGSTOP)
    time.sleep(1.5)
    process.send_signal(signal.SIGCONT)
    lab.finish(process)
    assert_whole(lab, run, "finished")


def test_a_local_run_has_two_loopback_links_and_nothing_to_join(lab):
    process, _, children = start_endless(lab)
    owned = {
        os.readlink(fd)
        for pid in (process.pid, *children.values())
        for fd in Path(f"/proc/{pid}/fd").iterdir()
        if fd.is_socket()
    }
    rows = [row.split() for row in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    rows = {row[9]: row for row in rows if f"socket:[{row[9]}]" in owned}.values()
    established, loopback = "01", "0100007F"
    assert len(owned) == len(rows) == 4
    assert {(row[3], row[1][:8], row[2][:8]) for row in rows} == {(established, loopback, loopback)}


def test_progress_shows_on_a_terminal(lab):
    reader, terminal = pty.openpty()
    lab.call("run", "example3", "--set", "tick=1ms", "--set", "steps=400", stderr=terminal)
    os.close(terminal)
    assert b" of 400 steps" in os.read(reader, 4096)
    os.close(reader)


def test_the_installed_programs_work_with_no_checkout(lab):
    prefix = lab.folder / "prefix"
    subprocess.run(["cmake", "--install", BIN.parent, "--prefix", prefix], check=True)
    output, _ = lab.call("run", "example3", program=prefix / "bin/lagloop")
    assert output.startswith("Stable")
    (prefix / "bin/lagloop-cloud").unlink()
    _, errors = lab.call("run", "example3", program=prefix / "bin/lagloop", status=1)
    assert "lagloop-cloud" in errors
