"""What a Numba user would write for two evaluators, the second one delayed.

Each returns every path's mean of |theta - root|^2 over the second half of the steps.
"""
import numba
import numpy as np

compiled = numba.njit(fastmath=True, error_model="numpy")
inlined = numba.njit(fastmath=True, error_model="numpy", inline="always")


@inlined
def advance(theta, alpha, near, late, slot, root):
    square = 0.0
    for j in range(len(theta)):
        theta[j] += alpha * (near[0, j] + late[slot, j])
        square += (theta[j] - root[j]) ** 2
    return square


@inlined
def batch_direction(rng, x, y, l2, theta, batch, out, slot):
    for j in range(len(theta)):
        out[slot, j] = -l2 * theta[j]
    for _ in range(batch):
        row, score = np.uint32(rng.random() * len(y)), 0.0
        for j in range(len(theta)):
            score += x[row, j] * theta[j]
        residual = (y[row] - 1 / (1 + np.exp(-score))) / batch
        for j in range(len(theta)):
            out[slot, j] += residual * x[row, j]


@compiled
def logistic_paths(rng, x, y, l2, root, alpha, small, large, delay, steps, paths):
    squares = np.zeros(paths)
    near, late = np.zeros((1, len(root))), np.zeros((delay + 1, len(root)))
    for path in range(paths):
        theta, slot = np.zeros(len(root)), 0
        for n in range(-delay, steps):
            batch_direction(rng, x, y, l2, theta, large, late, slot)
            slot = slot + 1 if slot < delay else 0
            if n >= 0:
                batch_direction(rng, x, y, l2, theta, small, near, 0)
                square = advance(theta, alpha, near, late, slot, root)
                squares[path] += square if n >= steps // 2 else 0
    return squares / (steps - steps // 2)


@inlined
def td_direction(rng, bounds, cost, features, discount, decay, theta, state, trace, out, slot):
    draw, low, count = rng.random(), 0, len(cost)
    while count > 1:  # a binary search with no branch to mispredict
        half = count // 2
        low += half * (bounds[state, low + half - 1] < draw)
        count -= half
    difference = cost[state]
    for j in range(len(theta)):
        difference += theta[j] * (discount * features[low, j] - features[state, j])
    for j in range(len(theta)):
        trace[j] = discount * decay * trace[j] + features[state, j]
        out[slot, j] = difference * trace[j]
    return low


@compiled
def td_paths(rng, bounds, cost, features, discount, decay, root, alpha, delay, steps, paths):
    squares, p = np.zeros(paths), len(root)
    near, late = np.zeros((1, p)), np.zeros((delay + 1, p))
    for path in range(paths):
        theta, near_trace, late_trace = np.zeros(p), np.zeros(p), np.zeros(p)
        here, there, slot = 0, 0, 0
        for n in range(-delay, steps):
            there = td_direction(
                rng, bounds, cost, features, discount, decay, theta, there, late_trace, late, slot
            )
            slot = slot + 1 if slot < delay else 0
            if n >= 0:
                here = td_direction(
                    rng, bounds, cost, features, discount, decay, theta, here, near_trace, near, 0
                )
                square = advance(theta, alpha, near, late, slot, root)
                squares[path] += square if n >= steps // 2 else 0
    return squares / (steps - steps // 2)
