"""What predict computes, by plain dense methods on the companion matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from oracle.delays import weight_of
from oracle.loop import evaluators
from scipy.linalg import block_diag, solve_discrete_lyapunov

Array = NDArray[Any]
Scenario = dict[str, Any]


def matrices(scenario: Scenario) -> tuple[Array, list[Array]]:
    """The Jacobian, and each evaluator's gain times its weight."""
    jacobian = np.array(scenario["problem"]["A"], dtype=float)
    identity = np.eye(len(jacobian))
    gains = [
        weight_of(each)(each["delay"]) * np.dot(each.get("gain", 1), identity)
        for each in evaluators(scenario)
    ]
    return jacobian, gains


def companion(scenario: Scenario, alpha: float) -> Array:
    """The step from (θ[n], …, θ[n − d]) to the same at n + 1."""
    jacobian, gains = matrices(scenario)
    p = len(jacobian)
    momentum = scenario.get("momentum", 0)
    step = np.eye(p * (max(1, *(each["delay"] for each in evaluators(scenario))) + 1), k=-p)
    step[:p, : 2 * p] = np.kron([1 + momentum, -momentum], np.eye(p))
    for each, gain in zip(evaluators(scenario), gains):
        step[:p, p * each["delay"] + np.arange(p)] += alpha * gain @ jacobian
    return step


def spectral_radius(scenario: Scenario, alpha: float) -> float:
    return float(np.abs(np.linalg.eigvals(companion(scenario, alpha))).max())


def dde_abscissa(scenario: Scenario, alpha: float, delays: list[float], nodes: int = 36) -> float:
    """The largest real part of the DDE's roots, by Chebyshev collocation of its generator."""
    jacobian, gains = matrices(scenario)
    jacobian = jacobian / (1 - scenario.get("momentum", 0))
    p, span = len(jacobian), alpha * max(delays)
    if span == 0:
        return float(np.linalg.eigvals(sum(gains) @ jacobian).real.max())
    grid = np.cos(np.pi * np.arange(nodes + 1) / nodes)
    to_series = np.linalg.inv(np.polynomial.chebyshev.chebvander(grid, nodes))
    slopes = np.polynomial.chebyshev.chebval(grid, np.polynomial.chebyshev.chebder(to_series))
    generator = np.kron(slopes.T * 2 / span, np.eye(p))
    generator[:p] = sum(
        np.kron(
            np.polynomial.chebyshev.chebval(1 - 2 * alpha * delay / span, to_series),
            gain @ jacobian,
        )
        for delay, gain in zip(delays, gains)
    )
    return float(np.linalg.eigvals(generator).real.max())


class Moments:
    """The state is the delayed errors, then each evaluator's unit AR(1) noise."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        jacobian, self.gains = matrices(scenario)
        self.p = len(jacobian)
        self.root = -np.linalg.solve(jacobian, scenario["problem"].get("b", np.zeros(self.p)))
        self.noises = [each.get("noise", {}) for each in evaluators(scenario)]
        self.rho = np.repeat([noise.get("correlation", 0) for noise in self.noises], self.p)
        self.size = len(companion(scenario, 0))
        self.bias = sum(
            gain @ np.broadcast_to(noise.get("bias", 0), self.p)
            for gain, noise in zip(self.gains, self.noises)
        )
        self.renewal = block_diag(np.zeros((self.size, self.size)), np.diag(1 - self.rho**2))

    def transition(self, alpha: float) -> Array:
        step: Array = block_diag(companion(self.scenario, alpha), np.diag(self.rho))
        entries = [gain * noise.get("std", 0) for gain, noise in zip(self.gains, self.noises)]
        step[: self.p, np.arange(self.size, len(step))] = alpha * np.hstack(entries)
        return step

    def noise_floor(self) -> float:
        """Without relative noise."""
        alpha, p = self.scenario["alpha"], self.p
        step = self.transition(alpha)
        push = np.pad(alpha * self.bias, (0, len(step) - p))
        mean = np.linalg.solve(np.eye(len(step)) - step, push)[:p]
        covariance = solve_discrete_lyapunov(step, self.renewal)
        return float(mean @ mean + np.trace(covariance[:p, :p]))

    def alpha_at(self, n: int) -> float:
        alpha = self.scenario["alpha"]
        if isinstance(alpha, dict):
            return float(alpha["scale"] / (n + alpha["offset"]) ** alpha["power"])
        return float(alpha)

    def relative_noise(self, mean: Array, covariance: Array) -> Array:
        total = np.zeros((self.p, self.p))
        for each, gain, noise in zip(evaluators(self.scenario), self.gains, self.noises):
            part = self.p * each["delay"] + np.arange(self.p)
            square = np.sum((mean[part] + self.root) ** 2) + covariance[part, part].sum()
            total += noise.get("relative", 0) ** 2 * square * gain @ gain.T
        return total

    def mean_square(self) -> float:
        p, start, spread = self.p, self.scenario["start"], 0.0
        if isinstance(start, dict):
            start, spread = np.mean(start["uniform"]), np.ptp(start["uniform"]) ** 2 / 12
        mean = np.pad(np.tile(start - self.root, self.size // p), (0, len(self.rho)))
        covariance = block_diag(spread * np.eye(self.size), np.eye(len(self.rho)))
        squares = []
        for n in range(self.scenario["steps"]):
            alpha = self.alpha_at(n)
            step, relative = self.transition(alpha), self.relative_noise(mean, covariance)
            mean, covariance = step @ mean, step @ covariance @ step.T + self.renewal
            mean[:p] += alpha * self.bias
            covariance[:p, :p] += alpha**2 * relative
            squares.append(mean[:p] @ mean[:p] + np.trace(covariance[:p, :p]))
        half = len(squares) // 2
        return float(np.mean(squares[half:]))
