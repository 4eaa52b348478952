"""`tune` beside a sweep and SciPy, in processor time. TRACE names a file of round trips in ms."""
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from race import BIN, ROOT, output_of, race
from scipy.optimize import differential_evolution
from sweep import processor_time

sys.path.append(str(ROOT / "tests/system"))
from tune_problems import bursty_trace, spectral_radius  # noqa: E402

STEP, GAIN = "--free=alpha=0.004:0.06", "--free=cloud.gain.1.1=-0.9:-0.05"
BOX = ("example3", STEP, GAIN, "--free=cloud.delay=100:300")
GRID = ("alpha=0.004:0.06:0.002", "cloud.gain.1.1=-0.9:-0.05:0.05", "cloud.delay=100:300:2")
MEASURED = ("--set=cloud.delay=measured",)
PATIENCE = 60  # seconds that SciPy may have


def timed(*words):
    with tempfile.TemporaryDirectory() as folder:
        began = processor_time()
        result = json.loads(output_of(BIN / "lagloop", *words, "--json", cwd=folder))
        return processor_time() - began, result


def growth(point):
    alpha, gain, delay = point
    scenario = {
        "problem": {"A": [[-0.075, -1], [1, -0.075]]},
        "alpha": alpha,
        "momentum": 0,
        "mobile": {"gain": 1},
        "cloud": {"delay": round(delay), "gain": [[0, 0], [0, gain]]},
    }
    return np.log(spectral_radius(scenario))


def by_scipy():
    began = time.process_time()
    found = differential_evolution(
        growth,
        [(0.004, 0.06), (-0.9, -0.05), (100, 300)],
        integrality=[False, False, True],
        seed=1,
        polish=False,
        callback=lambda *_, **__: time.process_time() - began > PATIENCE,
    )
    return time.process_time() - began, found


def show(name, seconds, value):
    print(f"| {name} | {seconds:.2f} s | {value:.6g} |", flush=True)


if __name__ == "__main__":
    commands = {"tune": BOX, "sweep": ("example3", *[f"--vary={axis}" for axis in GRID])}
    results = {}

    def contender(name):
        seconds, results[name] = timed(name, *commands[name])
        return seconds

    times = race(**{name: lambda name=name: contender(name) for name in commands})
    show("the box, tune", times["tune"], results["tune"]["value"])
    show(
        "the box, a sweep of 52,722 cells", times["sweep"], results["sweep"]["best"]["mean_square"]
    )

    seconds, result = timed("tune", *BOX, "--for=growth")
    show("its least growth, tune", seconds, result["value"])
    seconds, found = by_scipy()
    show(f"its least growth, SciPy, {found.nfev} trials: {found.message}", seconds, found.fun)

    jitter = (*MEASURED, "--set=tick=1ms", "--set=cloud.latency=160ms 5ms")
    seconds, result = timed("tune", *BOX[:3], *jitter, "--free=cloud.latency=100ms:300ms")
    show("three keys under jitter", seconds, result["value"])

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rtt.txt").write_text(bursty_trace())
        trace = os.path.abspath(os.environ.get("TRACE", f"{folder}/rtt.txt"))
        seconds, result = timed(
            "tune",
            ROOT / "tests/system/cases/verdicts/oscillator.json",
            *(*MEASURED, "--set=tick=5ms", f"--set=cloud.latency.trace={trace}"),
            "--set=cloud.latency.interval=1s",
            *(
                "--free=alpha=0.001:0.06",
                "--free=cloud.gain.1.1=-2:0",
                "--free=cloud.gain.0.0=-1:1",
            ),
        )
    show("three keys on a trace", seconds, result["value"])
