"""A scenario's loop, linearised at its equilibrium. Alpha and the steps play no part yet."""
from functools import cached_property

import numpy as np

from .delays import schedule_of
from .moments import Lifted, Term
from .problems import Reply, field_of, find_root


def groups(scenario):
    """By name, in lagloop's order."""
    mobile, cloud = ({r: scenario[r]} if r in scenario else {} for r in ("mobile", "cloud"))
    return mobile | scenario.get("evaluators", {}) | cloud


def evaluators(scenario):
    """Every copy."""
    everyone = groups(scenario).values()
    return [each | {"copy": c} for each in everyone for c in range(each.get("count", 1))]


def start_of(scenario, p):
    """The mean of the start, and half the width of the interval that it is drawn from."""
    start = scenario.get("start", 0)
    lo, hi = start["uniform"] if isinstance(start, dict) else (start, start)
    return np.add(lo, hi) / 2 * np.ones(p), float(np.max(np.subtract(hi, lo))) / 2


def first_boundary(stable, alpha, precision):
    """Where `stable` first fails above alpha, or None if it fails there already or never."""
    if not stable(alpha):
        return None
    lo, hi = alpha, 2 * alpha
    while stable(hi):
        lo, hi = hi, 2 * hi
        if hi > 1e6 * alpha:
            return None
    while hi > lo * (1 + precision):
        middle = np.sqrt(lo * hi)
        lo, hi = (middle, hi) if stable(middle) else (lo, middle)
    return float(np.sqrt(lo * hi))


class Loop:
    def __init__(self, scenario, folder="."):
        self.problem, self.folder = scenario["problem"], folder
        self.evaluators, self.momentum = evaluators(scenario), scenario.get("momentum", 0)
        self.fields = [field_of(self.problem, each, folder) for each in self.evaluators]
        self.schedules = [schedule_of(each, scenario.get("tick")) for each in self.evaluators]
        self.p = self.fields[0].p
        self.gains = [np.dot(each.get("gain", 1), np.eye(self.p)) for each in self.evaluators]
        self.guess = start_of(scenario, self.p)[0]
        self.fixed = all(isinstance(each.get("delay", 0), int) for each in self.evaluators)
        self.random = any(schedule.random for schedule in self.schedules)

    def mean_update(self, theta):
        parts = zip(self.schedules, self.fields, self.gains)
        return sum(schedule.share * field.mean(theta) @ gain.T for schedule, field, gain in parts)

    @cached_property
    def equilibrium(self):
        return find_root(self.mean_update, self.guess)

    @cached_property
    def root(self):
        """What `error` is measured from. For linear TD, lambda = 1 gives the minimiser of J*."""
        if self.problem["type"] == "linear" and "A" not in self.problem:
            return self.equilibrium
        noise = {"std": self.fields[0].std}
        field = field_of(self.problem | {"lambda": 1}, {"noise": noise}, self.folder)
        return find_root(field.mean, self.equilibrium)

    @cached_property
    def terms(self):
        replies = [field.linearise(self.equilibrium) for field in self.fields]
        return [Term(*each) for each in zip(self.gains, self.schedules, replies)]

    @cached_property
    def noise_free_terms(self):
        return [term._replace(reply=Reply(term.reply.mean)) for term in self.terms]

    @cached_property
    def exact(self):
        """Whether `noisy` is the truth. If not, only samples can tell of the mean square."""
        return all(term.reply.exact for term in self.terms)

    @cached_property
    def noisy(self):
        return Lifted(self.terms, self.momentum)

    @cached_property
    def noise_free(self):
        return Lifted(self.noise_free_terms, self.momentum)

    @cached_property
    def jacobian(self):
        """Of the mean update."""
        return sum(t.schedule.share * t.gain @ t.reply.mean[:, :-1] for t in self.terms)

    def boundary(self, mean_square, precision=0.01):
        """The end of the first stable interval of alpha, for the mean or the mean square."""

        def stable(alpha):
            if mean_square:
                return self.noisy.mean_square_stable(alpha)
            return self.noise_free.mean_growth(alpha) < 0

        return first_boundary(
            stable, 0.004 * (1 - self.momentum) / np.linalg.norm(self.jacobian, 2), precision
        )
