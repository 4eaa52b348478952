"""Cells share the first cell's traces, roots and equilibria only where those are their own too."""
import json
import os

import pytest
from harness import sets

SCENARIO = {
    "parameters": {"c": 1, "d": 2},
    "problem": {"type": "expression", "f": ["c - x0 - x0^3"]},
    "alpha": 0.05,
    "steps": 200,
    "mobile": {"noise": {"std": 0.1, "bias": 0.5}},
    "cloud": {"delay": "d", "weight": "1/(1 + delay)"},
}
TWO_WELLS = ('problem.f=["x0 - x0^3"]', "mobile.noise.bias=0")
FIGURES = ("root", "roots", "equilibrium", "growth", "mean_square", "verdict")


def rows_of(lab, *words, **options):
    lab.call("sweep", *words, "-o", "out", **options)
    return [json.loads(line) for line in (lab.folder / "out/sweep.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("method", [("predict",), ("simulate", "--paths", 2)])
@pytest.mark.parametrize(
    "key, first, second, overrides",
    [
        ("alpha", 0.05, 0.1, ()),
        ("parameters.c", 1, 2, ()),
        ("parameters.d", 2, 5, ()),
        ("cloud.gain", 1, 2, ()),
        ("mobile.noise.bias", 0.5, 1, ()),
        ("cloud.count", 1, 2, ()),
        ("start", -2, 2, TWO_WELLS),
    ],
)
def test_a_later_cell_is_what_the_command_gives(lab, method, key, first, second, overrides):
    words = (lab.write("loop.json", SCENARIO), *sets(*overrides), *method[1:])
    row = rows_of(lab, *words, "--vary", f"{key}={first},{second}", "--with", method[0])[1]
    alone = lab.json(method[0], *words, *sets(f"{key}={second}"))
    assert alone["equilibrium"] and alone["mean_square"]
    assert [row.get(name) for name in FIGURES] == [alone.get(name) for name in FIGURES]


def test_a_trace_is_read_once(lab):
    reader, writer = os.pipe()
    os.write(writer, b"20\n30\n25\n")
    os.close(writer)
    overrides = ("tick=10ms", "cloud.delay=measured", f"cloud.latency.trace=/dev/fd/{reader}")
    words = ("example1", *sets(*overrides), "--vary", "alpha=0.01,0.02,0.03")
    rows = rows_of(lab, *words, pass_fds=[reader])
    os.close(reader)
    assert [row.get("verdict") for row in rows] == ["stable"] * 3
