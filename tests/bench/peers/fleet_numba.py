"""A fleet in Numba, with a Generator on each thread: p = 2, and each device has its own noise and
its own delay, drawn from LOW to HIGH at each step. Compilation is not timed."""
import argparse
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

ALPHA = 0.005


@numba.njit(nogil=True, fastmath=True)
def block(rng, paths, steps, devices, low, high):
    total, depth = 0.0, high + 1
    for _ in range(paths):
        a, b, ring = 1.0, 1.0, np.zeros((depth, devices, 2))
        for n in range(-high, steps):
            now = (n + depth) % depth
            fa, fb, z = -a + 0.5 * b, -0.5 * a - b, rng.standard_normal((devices, 2))
            for i in range(devices):
                ring[now, i, 0], ring[now, i, 1] = fa + z[i, 0], fb + z[i, 1]
            if n < 0:
                continue
            sa, sb = 0.0, 0.0
            for i in range(devices):
                slot = now - (low + int(rng.random() * (depth - low)) if low < high else low)
                slot += depth if slot < 0 else 0
                sa, sb = sa + ring[slot, i, 0], sb + ring[slot, i, 1]
            a, b = a + ALPHA * sa / devices, b + ALPHA * sb / devices
            total += a * a + b * b if 2 * n >= steps else 0.0
    return total / paths / (steps // 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "paths", "steps", "devices", "low", "high", "threads":
        parser.add_argument(name, type=int)
    given = parser.parse_args()
    fleet = given.devices, given.low, given.high
    generators = [np.random.Generator(np.random.SFC64(seed)) for seed in range(given.threads)]
    block(generators[0], 1, 2, *fleet)
    share, began = given.paths // given.threads, time.perf_counter()
    with ThreadPoolExecutor(given.threads) as pool:
        squares = list(pool.map(lambda rng: block(rng, share, given.steps, *fleet), generators))
    rate = given.paths * given.steps * given.devices / (time.perf_counter() - began)
    print("mean square", np.mean(squares), "replies a second", rate)
