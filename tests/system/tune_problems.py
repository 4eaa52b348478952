"""Seeded problems on which `tune` is held to a sweep."""
import numpy as np

OBJECTIVES = {
    "mean_square": "mean_square",
    "noise_floor": "noise_floor",
    "growth": "mean_square_growth",
}


def problem(seed):
    """A scenario, its free keys' ranges and an objective. Rotations make stable islands."""
    rng = np.random.default_rng(seed)
    size = 1 + seed % 3
    turn = np.triu(rng.uniform(0.5, 1.5, (size, size)), 1)
    matrix = turn - turn.T + np.diag(rng.uniform(-0.3, 0.1, size))
    gain = np.zeros((size, size))
    gain[-1, -1] = -0.3 if size > 1 else 1
    if size == 1:
        matrix = -rng.uniform(0.5, 2, (1, 1))
    scenario = {
        "problem": {"type": "linear", "A": matrix.round(3).tolist()},
        "alpha": 0.1,
        "momentum": 0.3 * (seed % 5 == 0),
        "steps": int(rng.integers(200, 800)),
        "start": round(rng.uniform(0.5, 5), 2),
        "mobile": {"gain": 0.2 if size == 1 else 1, "noise": {"std": 0.5}},
        "cloud": {
            "delay": int(rng.integers(2, 30)),
            "gain": gain.tolist(),
            "noise": {"std": round(rng.uniform(0.02, 0.5), 2)},
        },
    }
    least = int(rng.integers(0, 20))
    ranges = {
        "alpha": (0.01, round(rng.uniform(0.1, 0.4), 2)),
        f"cloud.gain.{size - 1}.{size - 1}": (-1, round(rng.uniform(0.5, 2), 1)),
        "cloud.delay": (least, least + int(rng.integers(20, 60))),
    }
    if seed % 4:
        del ranges[list(ranges)[seed % 4 - 1]]
    return scenario, ranges, list(OBJECTIVES)[seed // 3 % 3]


def free(ranges):
    return [word for key, (lo, hi) in ranges.items() for word in ("--free", f"{key}={lo}:{hi}")]


def grid(ranges, cells):
    """A sweep's options, for about so many cells."""
    count, words = round(cells ** (1 / len(ranges))), []
    for key, (lo, hi) in ranges.items():
        values = (np.geomspace if key == "alpha" else np.linspace)(lo, hi, count)
        values = np.unique(values.round().astype(int)) if key == "cloud.delay" else values
        words += ["--vary", f"{key}={','.join(map(str, values))}"]
    return words


def spectral_radius(scenario):
    """Of the companion matrix."""
    matrix, cloud = np.array(scenario["problem"]["A"]), scenario["cloud"]
    size, alpha, momentum = len(matrix), scenario["alpha"], scenario["momentum"]
    lags = np.zeros((max(cloud["delay"], 1) + 1, size, size))
    lags[0] = (1 + momentum) * np.eye(size) + alpha * scenario["mobile"]["gain"] * matrix
    lags[1] -= momentum * np.eye(size)
    lags[cloud["delay"]] += alpha * np.array(cloud["gain"]) @ matrix
    companion = np.eye(len(lags) * size, k=-size)
    companion[:size] = np.hstack(lags)
    return max(abs(np.linalg.eigvals(companion)))


def with_settings(scenario, settings):
    for key, value in settings.items():
        *path, last = [int(name) if name.isdigit() else name for name in key.split(".")]
        parent = scenario
        for name in path:
            parent = parent[name]
        parent[last] = value
    return scenario


def bursty_trace(count=688):
    """Round trips in ms: mostly 100, with spells of 350 to 500 and a rare one of 920."""
    rng = np.random.default_rng(3)
    spells = rng.choice(
        [100, 200, 350, 420, 500, 920], count, p=[0.75, 0.03, 0.05, 0.1, 0.06, 0.01]
    )
    return "".join(f"{rtt}\n" for rtt in np.repeat(spells, 5)[:count])
