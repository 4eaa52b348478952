"""The figures and the verdict that a scenario should get."""
from functools import cached_property

import numpy as np

from .loop import Loop, start_of
from .sampling import noise_free_peaks, sampled_growth

STABLE, UNSTABLE, DIVERGED = "stable", "unstable", "diverged"
UNSTABLE_IN_MEAN_SQUARE = "unstable in mean square"


def signs(value, doubt):
    """What `value > 0` may be."""
    return {value + doubt > 0, value - doubt > 0}


class Answer:
    """A figure with no exact value is None. Where samples leave a question open, the answer is the
    set of all that they allow."""

    def __init__(self, scenario, folder=".", loop=None):
        self.loop = loop or Loop(scenario, folder)
        self.equilibrium, self.steps = self.loop.equilibrium, scenario["steps"]
        self.start, self.half_width = start_of(scenario, self.loop.p)
        self.alpha = alpha = scenario["alpha"]
        self.decreasing = isinstance(alpha, dict)
        if self.decreasing:
            assert alpha.get("power", 1) <= 1, "theta would stop short of the root"
            n = np.arange(self.steps) + alpha.get("offset", 1.0)
            self.alphas = alpha["scale"] / n ** alpha.get("power", 1)
        else:
            self.alphas = np.full(self.steps, alpha)
        self.bound = 1e12 * max(1, np.linalg.norm(self.start), np.linalg.norm(self.equilibrium))

    @cached_property
    def growth(self):
        if not (self.decreasing or self.loop.random):
            return self.loop.noise_free.mean_growth(self.alpha)

    @cached_property
    def mean_square_growth(self):
        if self.loop.exact and not self.decreasing:
            return self.loop.noisy.mean_square_growth(self.alpha)

    @cached_property
    def growth_range(self):
        """The middle and the half width of what a typical noise-free path's growth may be."""
        if not self.loop.random:
            return self.growth, 1e-8
        rate, error = sampled_growth(
            self.loop.noise_free_terms, self.alpha, False, 32, 160, self.loop.momentum
        )
        return rate, 5 * error + 0.015  # a slow mode may not have taken over yet

    @cached_property
    def mean_square_growth_range(self):
        if self.loop.exact:
            return self.mean_square_growth, 1e-8
        rate, error = sampled_growth(
            self.loop.terms, self.alpha, True, 256, 320, self.loop.momentum
        )
        # Few paths see too few bursts, so the part that the noise adds is the less sure.
        added = max(0, rate - self.loop.noise_free.mean_growth(self.alpha))
        return rate, added / 6 + 5 * error + 0.015

    @cached_property
    def grows(self):
        """Whether a typical path of the noise-free linearised loop grows."""
        if self.decreasing:
            return {np.linalg.eigvals(self.loop.jacobian).real.max() > 0}
        if self.loop.random and self.loop.noise_free.mean_square_stable(self.alpha):
            return {False}
        return signs(*self.growth_range)

    @cached_property
    def grows_in_mean_square(self):
        return self.grows if self.decreasing else signs(*self.mean_square_growth_range)

    def verdicts(self, diverged=False):
        """The first that applies."""
        allowed = {UNSTABLE} if True in self.grows else set()
        if diverged and (self.decreasing or False in self.grows):
            return {DIVERGED} if self.decreasing else allowed | {DIVERGED}
        if False in self.grows:
            names = {True: UNSTABLE_IN_MEAN_SQUARE, False: STABLE}
            allowed |= {names[grows] for grows in self.grows_in_mean_square}
        return allowed

    @cached_property
    def noise_free_path_diverges(self):
        """With a random start or random delays there is no one such path, so only what holds from
        much nearer and from much farther counts."""
        random = np.random.default_rng(1)
        one_path = not (self.loop.random or self.half_width)
        stretch = np.array([0.9, 1, 1.1] if one_path else [1 / 30, 1, 30] * 8)[:, None]

        def draw_start():
            scatter = self.half_width * random.uniform(-1, 1, (len(stretch), self.loop.p))
            scatter[:3] = 0
            return self.equilibrium + stretch * (self.start + scatter - self.equilibrium)

        return set(noise_free_peaks(self.loop, self.alphas, draw_start, random) > self.bound)

    @cached_property
    def offset(self):
        return self.equilibrium - self.loop.root

    @cached_property
    def noise_floor(self):
        if self.loop.exact and self.grows_in_mean_square == {False}:
            if self.decreasing:
                return float(self.offset @ self.offset)
            return self.loop.noisy.noise_floor(self.alpha, self.offset)

    @cached_property
    def squared_errors(self):
        """The mean of error^2 at steps 1, 2, … of the linearised loop."""
        if self.loop.exact:
            start, variance = self.start - self.equilibrium, self.half_width**2 / 3
            with np.errstate(all="ignore"):
                return self.loop.noisy.squared_errors(self.alphas, start, variance, self.offset)

    @property
    def mean_square(self):
        if self.loop.exact:
            return float(self.squared_errors[self.steps // 2 :].mean())
