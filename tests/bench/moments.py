"""predict under random delays, as whole processes, beside NumPy on the lifted state.

    python tests/bench/moments.py
"""
import json
import math
import subprocess
import sys
import tempfile
import time
from typing import Any

from race import BIN, ROOT, output_of, race

UNIFORM = 'cloud.delay={"uniform":[130,190]}'
MEASURED = "tick=1ms", "cloud.delay=measured"


def timed(*command: object) -> tuple[Any, float, float]:
    """A process's JSON output, its seconds and its peak memory in MB."""
    began = time.perf_counter()
    words = ["/usr/bin/time", "-f", "%M", *map(str, command)]
    done = subprocess.run(words, capture_output=True, check=True)
    return json.loads(done.stdout), time.perf_counter() - began, int(done.stderr) / 1024


def predict(*overrides: str) -> tuple[Any, float, float]:
    sets = [word for override in overrides for word in ("--set", override)]
    result, seconds, megabytes = timed(BIN / "lagloop", "predict", "example3", "--json", *sets)
    assert result["method"] == "exact" and result["noise_floor"] is not None
    return result, seconds, megabytes


def beside_numpy() -> None:
    peer = sys.executable, "-B", ROOT / "tests/bench/peers/moments_numpy.py"
    ours, theirs = predict(UNIFORM, "cloud.noise.std=0")[0], timed(*peer)[0]
    # The peer's growth is only a line through 2,000 steps.
    for key, tolerance in ("noise_floor", 1e-8), ("mean_square_growth", 1e-2):
        assert math.isclose(ours[key], theirs[key], rel_tol=tolerance), "the two answers differ"
    seconds = race(ours=lambda: predict(UNIFORM)[1], numpy=lambda: timed(*peer)[1])
    print(
        f"uniform 130-190: {1000 * seconds['ours']:.0f} ms, NumPy {seconds['numpy']:.2f} s:"
        f" {seconds['numpy'] / seconds['ours']:.0f}x; target 50 ms"
    )


def jitter(latency: str, target: str) -> None:
    overrides = *MEASURED, f"cloud.latency={latency}"
    seconds = race(ours=lambda: predict(*overrides)[1])["ours"]
    print(f"{latency}: {seconds:.2f} s, {predict(*overrides)[2]:.0f} MB; target {target}")


def sweep() -> None:
    with tempfile.TemporaryDirectory() as folder:
        sets = [word for key in (*MEASURED, "cloud.latency=160ms") for word in ("--set", key)]
        grid = "cloud.latency.delay=130ms:187ms:3ms", "cloud.latency.jitter=1ms:10ms:1ms"
        varied = [word for key in grid for word in ("--vary", key)]
        began = time.perf_counter()
        output_of(BIN / "lagloop", "sweep", "example3", *sets, *varied, "-o", f"{folder}/sweep")
        print(f"20 latencies by 10 jitters: {time.perf_counter() - began:.1f} s; target 120 s")


if __name__ == "__main__":
    beside_numpy()
    jitter("160ms 5ms", "0.5 s")
    jitter("160ms 10ms distribution normal", "5 s, 500 MB")
    sweep()
