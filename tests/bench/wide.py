"""Every command with every type of problem, and shapes that nobody tuned for.

Each row is a whole process at a small size, a usual one and ten times that. The last column is the
third time over the second: well over 10 means that time grows faster than the job.
"""
import contextlib
import json
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from race import BIN, ROOT, listening_evaluators, workload

SIZES = (0.01, 1, 10)
PROGRAM = ("--program", f"{sys.executable} {ROOT / 'examples/rosenbrock.py'}")
DATA = ("--data", "builtin:wine")
# A scenario, its options, and a usual number of steps
PROBLEMS = {
    "linear": ("example3", (), 10000),
    "expression": ("theorem3", (), 10000),
    "regression": ("finetune", (), 4000),
    "td": ("theorem4", (), 10000),
    "program": (ROOT / "examples/rosenbrock.json", PROGRAM, 2000),
}


def timed(*words):
    """Seconds, and the megabytes of the largest process."""
    command = ["/usr/bin/time", "-o", "peak", "-f", "%M", BIN / "lagloop", *words]
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began, int(Path("peak").read_text()) / 1024


def row(name, measure):
    results = []
    for size in SIZES:
        shutil.rmtree("out", ignore_errors=True)
        results.append(measure(size))
    cells = " | ".join(f"{1e3 * seconds:,.0f} ms, {peak:.0f} MB" for seconds, peak in results)
    print(f"| {name} | {cells} | {results[2][0] / results[1][0]:.1f} |", flush=True)


def killed_at_once(*words):
    with subprocess.Popen(list(map(str, (BIN / "lagloop", *words)))) as process:
        telemetry = Path("out/telemetry.jsonl")
        while not telemetry.exists() or b"\n" not in telemetry.read_bytes():
            time.sleep(0.001)
        process.send_signal(signal.SIGKILL)


def commands(kind, scenario, options, usual):
    def words(size):
        return scenario, "--set", f"steps={round(usual * size)}", *options

    def after_run(command, *more):
        return lambda size: timed("run", *words(size), "-o", "out") and timed(command, "out", *more)

    def resume(size):
        killed_at_once("run", *words(size), "-o", "out")
        return timed("resume", "out", *options)

    paths = ("--paths", 2 if options else 256)
    grid = ("--vary", "seed=1:8", "--with", "simulate", "-o", "out")
    row(f"{kind}: run", lambda size: timed("run", *words(size), "-o", "out"))
    with listening_evaluators(True, *(DATA if kind == "regression" else options)) as tls:
        named = (*tls[:2], *tls[4:])  # the key and the cloud, which every scenario has
        row(f"{kind}: run over TLS", lambda size: timed("run", *words(size), *named, "-o", "out"))
    row(f"{kind}: resume", resume)
    row(f"{kind}: replay", after_run("replay", *options))
    row(f"{kind}: report", after_run("report", "-o", "out/again"))
    if not options:
        row(f"{kind}: predict", lambda size: timed("predict", *words(size)))
    row(f"{kind}: simulate", lambda size: timed("simulate", *words(size), *paths))
    row(f"{kind}: sweep", lambda size: timed("sweep", *words(size), *paths, *grid))


def dense(p):
    matrix = np.random.default_rng(1).normal(size=(p, p)) / (2 * np.sqrt(p)) - np.eye(p)
    return {"problem": {"type": "linear", "A": matrix.round(6).tolist()}}


def cloud(**keys):
    return {"tick": "50us", "cloud": {"noise": {"std": 1}, **keys}}


QUIET = {"mobile": {}, "cloud": {"delay": 3}, "alpha": 0.2}
# p, the cloud's delay, usual steps, usual paths, and changes to the workload
SHAPES = {
    "p = 7": (7, 80, 10000, 256, {}),
    "p = 1,001": (1001, 16, 2000, 8, {}),
    "13 paths": (2, 80, 200000, 13, {}),
    "one long path": (2, 80, 2000000, 1, {}),
    "delay 100,000": (2, 100000, 200000, 32, {"alpha": 1e-6}),
    "dense p = 500": (500, 16, 1000, 16, dense(500)),
    "each, with jitter": (2, 0, 10000, 256, cloud(delay="measured", use="each", latency="2ms 1ms")),
    "subnormal numbers": (2, 0, 100000, 32, QUIET),
}


def shape(name, p, delay, usual, paths, changes):
    def saved(size, steps=usual):
        scenario = {**workload(p, 4, delay, round(steps * size), log_every=100), **changes}
        Path("shape.json").write_text(json.dumps(scenario))
        return "shape.json"

    row(f"{name}: simulate", lambda size: timed("simulate", saved(size), "--paths", paths))
    if "path" not in name:
        row(f"{name}: run", lambda size: timed("run", saved(size, min(usual, 20000)), "-o", "out"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        print("| what | small | usual | ten times | ratio |")
        for kind, problem in PROBLEMS.items():
            commands(kind, *problem)
        for name, parts in SHAPES.items():
            shape(name, *parts)
