"""What an evaluator replies, as a weighted list of outcomes, and its linearisation."""
import itertools
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from harness import ROOT

FUNCTIONS = {name: getattr(np, name) for name in ("sin", "cos", "tanh", "exp")}


def stationary(transitions):
    size = len(transitions)
    return np.linalg.solve(np.eye(size) - np.transpose(transitions) + 1, np.ones(size))


def affine(function, theta):
    """[Jacobian | value] at theta, by complex steps, which lose no digits."""
    probes = function(theta + 1e-30j * np.eye(len(theta)))
    return np.moveaxis(np.concatenate([probes.imag * 1e30, probes.real[:1]]), 0, -1)


def find_root(function, theta):
    """Newton's method, with steps halved until they reduce the residual."""
    for _ in range(200):
        local = affine(function, theta)
        step = -np.linalg.solve(local[:, :-1], local[:, -1])
        if np.linalg.norm(step) <= 1e-9 * max(1, np.linalg.norm(theta)):
            return theta + step
        while np.linalg.norm(function((theta + step)[None])) > np.linalg.norm(local[:, -1]):
            step /= 2
        theta = theta + step
    raise ArithmeticError("Newton's method found no root")


@dataclass
class Reply:
    """A linearised reply. Each matrix is p by p + 1, and acts on (theta - equilibrium, 1)."""

    mean: np.ndarray
    white: list = field(default_factory=list)  # each times its own fresh unit noise
    coloured: list = field(default_factory=list)  # each times its own unit AR(1) noise
    correlation: float = 0
    relative: np.ndarray | None = None  # times the norm of theta and that AR(1) noise
    chain: "Td | None" = None  # whose transitions choose among `outcomes`, in place of `mean`
    outcomes: np.ndarray | None = None

    @property
    def exact(self):
        """Whether its second moments close."""
        return not (
            self.relative is not None
            or any(np.abs(each[:, :-1]).max() > 1e-12 for each in self.coloured)
            or (self.chain and self.chain.decay)
        )


class Field:
    """`outcomes` maps a row for each theta to (theta, outcome, component), without added noise."""

    weights = np.ones(1)
    batch = 1
    adds_noise = True

    def __init__(self, evaluator):
        noise = evaluator.get("noise", {})
        self.std, self.relative = noise.get("std", 0), noise.get("relative", 0)
        self.bias, self.correlation = np.array(noise.get("bias", 0)), noise.get("correlation", 0)

    def mean(self, theta):
        return self.weights @ self.outcomes(theta) + self.adds_noise * self.bias

    def scatter(self, deviations):
        """As few matrices as give the covariance of the outcomes."""
        if len(deviations) == 1 or self.batch == "all":
            return []
        flat = deviations.reshape(len(deviations), -1) * np.sqrt(self.weights / self.batch)[:, None]
        return list(np.linalg.qr(flat, mode="r").reshape(-1, *deviations.shape[1:]))

    def linearise(self, theta):
        p = len(theta)
        outcomes, mean = affine(self.outcomes, theta), affine(self.mean, theta)
        deviations = outcomes - np.tensordot(self.weights, outcomes, 1)
        reply = Reply(mean, correlation=self.correlation)
        if self.adds_noise:
            entries = np.eye(p)[:, :, None] * np.eye(p + 1)[p]
            reply.white = self.scatter(deviations)
        else:  # Stein's lemma gives the mean slope in each w
            entries = np.tensordot(self.weights * self.nodes.T, deviations, 1) / (self.spread or 1)
            reply.white = [] if self.correlation or not self.std else self.scatter(deviations)
        if self.std and self.correlation:
            reply.coloured = list(self.std * entries)
        elif self.std and self.adds_noise:
            reply.white += list(self.std * entries)
        if self.relative and self.correlation:
            reply.relative = self.relative * entries[:, :, p]
        elif self.relative:  # in second moments, a norm is a sum over components
            components = np.column_stack([np.eye(p), theta])
            pairs = itertools.product(self.relative * entries[:, :, p], components)
            reply.white += [np.outer(*pair) for pair in pairs]
        return reply


class Linear(Field):
    def __init__(self, problem, evaluator, folder):
        super().__init__(evaluator)
        problem = problem | {key: evaluator[key] for key in ("A", "b") if key in evaluator}
        self.p = len(problem["A"]) if np.ndim(problem["A"]) else problem.get("dimension", 1)
        self.matrix, self.offset = np.dot(problem["A"], np.eye(self.p)), problem.get("b", 0)

    def outcomes(self, theta):
        return (theta @ self.matrix.T + self.offset)[:, None]


class Expression(Field):
    """With `relative` noise, a formula must be linear in w, and either add it or be free of it at
    the equilibrium. Otherwise the loop has more than one linearisation."""

    def __init__(self, problem, evaluator, folder):
        super().__init__(evaluator)
        self.p = len(problem["f"])
        self.formulas = [compile(text.replace("^", "**"), "f", "eval") for text in problem["f"]]
        inputs = 1 + max(map(int, re.findall(r"w(\d+)", " ".join(problem["f"]))), default=-1)
        self.adds_noise = not inputs
        nodes, weights = np.polynomial.hermite_e.hermegauss(12 if inputs == 1 else 4)
        self.nodes = np.array(list(itertools.product(nodes, repeat=inputs)))
        self.weights = np.prod(list(itertools.product(weights / weights.sum(), repeat=inputs)), 1)
        self.spread = self.std or float(self.relative > 0)  # which shows the slope in w
        self.noise = [] if self.adds_noise else (self.bias + self.spread * self.nodes).T

    def outcomes(self, theta):
        names = {f"x{i}": theta[:, i, None] for i in range(self.p)}
        names |= {f"w{i}": values for i, values in enumerate(self.noise)}
        result = np.empty((len(theta), len(self.weights), self.p), theta.dtype)
        for i, formula in enumerate(self.formulas):
            result[:, :, i] = eval(formula, FUNCTIONS, names)
        return result


class Regression(Field):
    """On a table of numbers under a header, with the target last."""

    def __init__(self, problem, evaluator, folder):
        super().__init__(evaluator)
        wine = problem["data"] == "builtin:wine"
        path = next(ROOT.glob("common/**/wine.csv")) if wine else Path(folder, problem["data"])
        lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
        table = np.array([line.split(",") for line in lines[1:]], dtype=float)
        features, target = table[:, :-1], table[:, -1:]
        if problem.get("standardize", True):
            features = (features - features.mean(0)) / features.std(0)
        self.loss, self.l2 = problem.get("loss", "squared"), problem.get("l2", 0)
        first, last = evaluator.get("rows", (1, len(table)))
        rows, copy, count = (
            np.arange(first - 1, last),
            evaluator.get("copy"),
            evaluator.get("count", 1),
        )
        if evaluator.get("split") == "even":
            rows = rows[copy::count]
        elif evaluator.get("split") == "by_label":
            rows = np.array_split(rows[np.argsort(target[rows, 0], kind="stable")], count)[copy]
        classes = 1.0 * (target == np.unique(target))
        target = {"squared": target, "logistic": classes[:, 1:], "softmax": classes}[self.loss]
        self.features = np.column_stack([features, np.ones(len(table))])[rows]
        self.target = target[rows]
        self.weights = np.full(len(self.target), 1 / len(self.target))
        self.batch = evaluator.get("batch", 1)
        self.p = self.features.shape[1] * self.target.shape[1]

    def outcomes(self, theta):
        fit = self.features @ theta.reshape(len(theta), self.target.shape[1], -1).swapaxes(1, 2)
        if self.loss == "logistic":
            fit = (1 + np.tanh(fit / 2)) / 2
        elif self.loss == "softmax":
            fit = np.exp(fit - fit.real.max(2, keepdims=True))
            fit /= fit.sum(2, keepdims=True)
        pull = (self.target - fit)[..., None] * self.features[:, None]
        return pull.reshape(len(theta), -1, self.p) - self.l2 * theta[:, None]


class Td(Field):
    """A finite chain with linear features. An outcome is a transition, with its mean trace."""

    def __init__(self, problem, evaluator, folder):
        super().__init__(evaluator)
        self.transitions = np.array(problem["transitions"], dtype=float)
        self.features = np.array(problem["features"], dtype=float)
        self.initial = problem.get("initial", 0)
        self.decay = problem["discount"] * problem.get("lambda", 0)
        states, self.p = self.features.shape
        shares = stationary(self.transitions)[:, None]
        self.weights = (shares * self.transitions).ravel()
        memory = np.eye(states) - self.decay * self.transitions.T
        self.traces = np.repeat(np.linalg.solve(memory, shares * self.features) / shares, states, 0)
        cost = np.array(problem.get("cost", 0), dtype=float)
        self.cost = np.broadcast_to(cost.T, (states, states)).T.ravel()
        self.slopes = problem["discount"] * self.features - self.features[:, None]

    def outcomes(self, theta):
        return (self.cost + theta @ self.slopes.reshape(-1, self.p).T)[..., None] * self.traces

    def scatter(self, deviations):
        return []  # transitions are not independent: they are modes of the lifted state

    def linearise(self, theta):
        reply = super().linearise(theta)
        outcomes = affine(lambda theta: self.outcomes(theta) + self.bias, theta)
        reply.chain = self
        reply.outcomes = outcomes.reshape(*self.transitions.shape, *reply.mean.shape)
        return reply


def field_of(problem, evaluator, folder):
    types = {"linear": Linear, "expression": Expression, "regression": Regression, "td": Td}
    return types[problem["type"]](problem, evaluator, folder)
