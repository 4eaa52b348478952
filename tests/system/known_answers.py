"""Scenarios whose answers were worked out elsewhere, for testing both lagloop and the oracle."""
import json
import random
from pathlib import Path

import pytest
from oracle.answer import Answer

CASES = Path(__file__).parent / "cases/verdicts"


def case(name, **changes):
    return json.loads((CASES / f"{name}.json").read_text()) | changes


def answer_to(name, **changes):
    return Answer(case(name, **changes), CASES)


def printed(text):
    """A number, to the digits given or a millionth of itself."""
    return pytest.approx(float(text), rel=1e-6, abs=0.51 * 10 ** -len(text.partition(".")[2]))


def scalar(delay, std, alpha, **cloud):
    scenario = {"problem": {"type": "linear", "A": -1}, "alpha": alpha, "steps": 2000, "start": 1}
    scenario["cloud"] = {"delay": delay, "noise": {"std": std}, **cloud}
    return scenario | ({"tick": "1ms"} if cloud else {})


def example3(**cloud):
    return {
        "problem": {"type": "linear", "A": [[-0.075, -1], [1, -0.075]]},
        "alpha": 0.05,
        "steps": 4000,
        "start": [10, 0],
        "mobile": {"delay": 0, "noise": {"std": 0.5}},
        "cloud": {"gain": [[0, 0], [0, -0.3]], "noise": {"std": 0.05}, **cloud},
    }


BURSTS = {"values": [1, 8], "transitions": [[0.98, 0.02], [0.1, 0.9]]}
NO_BURSTS = {"values": [1, 8], "weights": [5, 1]}
JITTER = scalar("measured", 0.5, 0.15, latency="8ms 4ms")

# The scenario, its mean_square_growth and its noise_floor.
RANDOM_DELAYS = {
    "uniform 0-4": (scalar({"uniform": [0, 4]}, 1, 0.5), "-0.0600053142", "1.9718631179"),
    "uniform 0-10": (scalar({"uniform": [0, 10]}, 0.5, 0.3), "-0.0158604309", "0.5035610857"),
    "uniform 0-10, faster": (scalar({"uniform": [0, 10]}, 0.5, 0.42), "0.0128211505", None),
    "bursts": (scalar(BURSTS, 0.5, 0.3), "-0.0062163393", "0.2518900243"),
    "bursts, faster": (scalar(BURSTS, 0.5, 0.35), "0.0067969442", None),
    "no bursts": (scalar(NO_BURSTS, 0.5, 0.35), "-0.1145964716", "0.0935975958"),
    "jitter": (JITTER, "-0.0100746638", "0.5934742084"),
}

# Example 3's cloud delay, its mean_square_growth and its noise_floor.
LONG_DELAYS = [
    ([130, 190], "-0.00305520", "0.1757179766"),
    ([40, 160], "-0.00209776", "0.2902902372"),
]


def bursty_trace():
    """Round trips in ms, half a second apart: near 100, but for one burst."""
    draw = random.Random(1)
    return [draw.randint(*((300, 400) if 12 <= i < 20 else (80, 120))) for i in range(30)]
