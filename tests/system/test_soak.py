"""Memory and descriptors stay flat. With SOAK=1 these go on for a hundred times as long."""
import os
import shutil
from pathlib import Path

import pytest
from harness import SANITIZED, children_of, wait_until

SCALE = 100 if os.environ.get("SOAK") else 1
pytestmark = pytest.mark.skipif(SANITIZED, reason="sanitizers take memory of their own")


def peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def descriptors(pid):
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def test_a_long_run_stays_small(lab):
    quick = ("example3", "mobile.delay=30", "alpha=0.001", "steps=1e10", "log_every=100")
    process, run = lab.start_run(*quick)

    def peaks_after(records):
        size = run.telemetry.stat().st_size
        for lines in range(0, records + 1, 5000):
            wait_until(lambda: run.telemetry.stat().st_size > size + 400 * lines, "more telemetry")
        return list(map(peak_megabytes, [process.pid, *children_of(process.pid).values()]))

    wait_until((run.path / "checkpoint").exists, "a checkpoint, whose code takes memory once")
    early, late = peaks_after(5000), peaks_after(10_000 * SCALE)
    assert len(late) == 3 and max(late) < 20 and descriptors(process.pid) < 25
    assert all(after < before + 2 for before, after in zip(early, late))


def test_one_evaluator_serves_run_after_run(lab):
    lab.call("keygen", "lab.key")
    cloud, address = lab.evaluator("cloud", "--key", "lab.key")
    idle = descriptors(cloud.pid)

    def peak_after(runs):
        for seed in range(runs):
            run = lab.run(
                "example1", f"seed={seed}", options=("--cloud", address, "--key", "lab.key")
            )
            shutil.rmtree(run.path)
        return peak_megabytes(cloud.pid)

    early, late = peak_after(5), peak_after(10 * SCALE)
    assert late < early + 0.5
    wait_until(lambda: descriptors(cloud.pid) == idle, "the links to close")
