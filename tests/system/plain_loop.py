"""A loop with fixed delays in NumPy. A term is (delay, f) or (delay, matrix), gain included."""
import numpy as np


def path(terms, alpha, start, steps):
    """theta[0] to theta[steps], with no noise."""
    thetas = [np.array(start, dtype=float, ndmin=1)]
    for n in range(steps):
        thetas.append(thetas[n] + alpha * sum(f(thetas[max(n - d, 0)]) for d, f in terms))
    return np.array(thetas)


def companion(terms, alpha):
    p, depth = len(terms[0][1]), 1 + max(d for d, _ in terms)
    matrix = np.eye(p * depth, k=-p)
    matrix[:p, :p] += np.eye(p)
    for d, slope in terms:
        matrix[:p, d * p : (d + 1) * p] += alpha * np.array(slope)
    return matrix


def growth(terms, alpha, neutral=0):
    """Without the `neutral` multipliers nearest to 1."""
    multipliers = np.linalg.eigvals(companion(terms, alpha))
    return np.log(abs(multipliers[np.argsort(abs(multipliers - 1))[neutral:]]).max())


def floor(terms, alpha, covariance):
    """The stationary mean square, when each step's replies add noise with this covariance."""
    matrix, p = companion(terms, alpha), len(covariance)
    second = np.zeros_like(matrix)
    second[:p, :p] = alpha**2 * np.array(covariance)
    for _ in range(30):
        second, matrix = second + matrix @ second @ matrix.T, matrix @ matrix
    return np.trace(second[:p, :p])
