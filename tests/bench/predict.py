"""predict's speed beside dense eigenvalue problems in NumPy.

    /usr/bin/python3 tests/bench/predict.py [--no-peer]
"""
import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))
from dense_theory import spectral_radius  # noqa: E402
from harness import BIN  # noqa: E402


def predict(*args, repeats):
    """The result, the median wall and processor seconds, and the peak memory in MB."""
    walls, processors = [], []
    for _ in range(repeats):
        began = time.perf_counter()
        # A forked child starts with Python's memory on its account, so GNU time measures it.
        command = ["/usr/bin/time", "-f", "%M", BIN / "lagloop", "predict", *args, "--json"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(command, capture_output=True, check=True)
        walls.append(time.perf_counter() - began)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        processors.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    megabytes = int(done.stderr) / 1024
    return (
        json.loads(done.stdout),
        statistics.median(walls),
        statistics.median(processors),
        megabytes,
    )


def report(name, target, *args, repeats=3):
    result, wall, processor, megabytes = predict(*args, repeats=repeats)
    assert "inaccurate" not in json.dumps(result)
    times = f"{1000 * wall:7.1f} ms ({1000 * processor:.1f} on the processor)"
    print(f"{name:44}{times}, {megabytes:.0f} MB; target {target}")
    return result


def dense_scenario(strength):
    """A and the cloud's gain do not commute, so all 50 components stay coupled."""
    first, second = np.random.default_rng(1).normal(size=(2, 50, 50)) / np.sqrt(50)
    gain = strength * (np.eye(50) + second)
    return {
        "problem": {"type": "linear", "A": (first / 2 - np.eye(50)).tolist()},
        "alpha": 0.004,
        "steps": 4000,
        "start": 1,
        "mobile": {"noise": {"std": 0.5}},
        "cloud": {"delay": 200, "gain": gain.tolist(), "noise": {"std": 0.05}},
    }


def report_peer(expected):
    scenario = {
        "problem": {"A": [[-0.075, -1], [1, -0.075]]},
        "mobile": {"delay": 0},
        "cloud": {"gain": [[0, 0], [0, -0.3]]},
    }
    began, stable = time.perf_counter(), []
    for delay in range(301):
        scenario["cloud"]["delay"] = delay
        if spectral_radius(scenario, 0.05) < 1:
            stable.append(delay)
    assert stable == [delay for low, high in expected for delay in range(low, high + 1)]
    print(f"{'NumPy: Example 3, delays 0 to 300':44}{1000 * (time.perf_counter() - began):7.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peer", action="store_true", help="leave out NumPy's half minute")
    options = parser.parse_args()
    example = report("Example 3", "20 ms", "example3", repeats=21)
    far = ("--set", "alpha=0.0001", "--up-to", "1000000")
    report("Delays to 1,000,000 at alpha 0.0001", "1 s, 100 MB", "example3", *far)
    with tempfile.TemporaryDirectory() as folder:
        for name, strength in (("stable at every delay", 0.3), ("with windows", 1)):
            path = Path(folder, "dense.json")
            path.write_text(json.dumps(dense_scenario(strength)))
            report(f"50x50 at delay 200, {name}", "5 s", path)
    root, cell = map(float, subprocess.check_output([BIN / "bench_predict_roots"]).split())
    print(f"{'One rightmost DDE root, in process':44}{root:7.1f} us; target 80 us")
    print(f"{'One cell of a 200 x 300 sweep, in process':44}{cell:7.1f} us")
    if not options.no_peer:
        report_peer(example["stable_delays"])


if __name__ == "__main__":
    main()
