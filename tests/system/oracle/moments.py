"""The moments of the lifted state, mode by mode.

The state is the error, with momentum the error before, each evaluator's registers, each AR(1)
noise, and the number 1. All but the last two feed back: they are the `core`. A move from one mode
to another is a list of matrices: its mean, and then those that are multiplied by uncorrelated
noises of unit variance. Each matrix has p more rows than columns, for the update that alpha
multiplies.
"""
import itertools
from collections import defaultdict
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from .delays import Schedule
from .problems import Reply, stationary


class Term(NamedTuple):
    gain: np.ndarray
    schedule: Schedule
    reply: Reply


def log_radius(matrix):
    return float(np.log(max(np.abs(np.linalg.eigvals(matrix)).max(), 1e-300)))


def polynomial(coefficients, alpha):
    return sum(alpha**power * each for power, each in enumerate(coefficients))


class Channel:
    """One evaluator's part in a move. Its mode is that of its delay and that of its TD chain."""

    def __init__(self, term, registers, noises, n):
        self.gain, self.schedule, reply = term
        self.registers, self.n, self.p = registers, n, len(self.gain)
        lift = np.eye(n)[[*range(self.p), n - 1]]
        carried = np.zeros((self.p, n))
        for column, entry in zip(noises, reply.coloured):
            carried[:, column] = entry[:, -1]
        chain = reply.chain
        self.transitions = chain.transitions if chain else np.ones((1, 1))
        self.replies = (reply.outcomes if chain else reply.mean[None, None]) @ lift + carried
        self.white = np.reshape(reply.white, (-1, self.p, self.p + 1)) @ lift
        self.states = len(self.transitions)
        first_state = np.eye(self.states)[chain.initial if chain else 0]
        self.initial = np.kron(self.schedule.initial, first_state)

    def wire(self, wiring):
        """The rows of a move, as a function of (the reply, the registers)."""
        blocks = (wiring[:, None, :, None] * np.eye(self.p)[:, None]).reshape(
            -1, len(wiring) * self.p
        )
        rows = np.zeros((self.n + self.p, len(blocks)))
        rows[self.registers], rows[self.n :] = blocks[self.p :], self.gain @ blocks[: self.p]
        return rows

    def moves(self, k):
        """(source, target, chance, mean, deviations) for request k."""
        if k < self.schedule.first:
            idle = np.zeros((1, self.n + self.p, self.n))
            return [(mode, mode, 1, idle[0], idle[:0]) for mode in range(len(self.initial))]
        groups, moves = defaultdict(list), []
        for branch in self.schedule.branches(k):
            groups[branch.source, branch.target].append(branch)
        for (source, target), branches in groups.items():
            chances = np.array([branch.chance for branch in branches])
            weights = (chances / chances.sum())[:, None, None]
            wired = np.array([self.wire(branch.wiring) for branch in branches])
            entry, kept = (
                wired[..., : self.p],
                wired[..., self.p :] @ np.eye(self.n)[self.registers],
            )
            noise = ((np.sqrt(weights) * entry)[:, None] @ self.white).reshape(-1, *kept.shape[1:])
            for (state, following), chance in np.ndenumerate(self.transitions):
                each = kept + entry @ self.replies[state, following]
                mean = (weights * each).sum(0)
                deviations = np.concatenate([np.sqrt(weights) * (each - mean), noise])
                ends = source * self.states + state, target * self.states + following
                moves.append((*ends, chance * chances.sum(), mean, deviations))
        return [move for move in moves if move[2]]


class Lifted:
    def __init__(self, terms, momentum=0):
        self.p = p = len(terms[0].gain)
        sizes = [p * term.schedule.size for term in terms]
        sizes += [len(term.reply.coloured) for term in terms]
        edges = p * (1 + bool(momentum)) + np.cumsum([0, *sizes])
        places = [np.arange(*ends) for ends in zip(edges, edges[1:])]
        self.core, self.n = edges[len(terms)], edges[-1] + 1
        n, noises = self.n, places[len(terms) :]
        self.channels = [Channel(*each, n) for each in zip(terms, places, noises)]
        self.first = min(-bool(momentum), *(term.schedule.first for term in terms))
        self.initial = reduce(np.kron, [channel.initial for channel in self.channels])

        self.common = np.zeros((n - self.core, n + p, n))
        self.common[0, :p, :p], self.common[0, n - 1, n - 1] = np.eye(p), 1
        if momentum:
            self.common[0, : 2 * p, : 2 * p] = np.kron(
                [[1 + momentum, -momentum], [1, 0]], np.eye(p)
            )
        for term, place in zip(terms, noises):
            rho = term.reply.correlation
            self.common[0, place, place] = rho
            self.common[1 + place - self.core, place, n - 1] = np.sqrt(1 - rho**2)

        # Two cycles never meet in some pairs of positions, and those must not set the rate.
        self.live = list(np.flatnonzero(reduce(np.kron, map(self.modes_at_step_1, self.channels))))
        for mode in self.live:
            self.live += [to for at, to, _, _ in self.steady if at == mode and to not in self.live]

        self.row, self.column = np.triu_indices(n)  # a symmetric matrix is kept as its triangle
        self.in_core = np.tile(self.column < self.core, len(self.live))

    @staticmethod
    def modes_at_step_1(channel):
        schedule = channel.schedule
        modes = set(np.flatnonzero(schedule.initial))
        for k in range(schedule.first, 1):
            modes = {branch.target for branch in schedule.branches(k) if branch.source in modes}
        return np.repeat([mode in modes for mode in range(schedule.modes)], channel.states)

    def moves(self, k):
        """(source, target, chance, matrices) for request k."""
        shape, moves = [len(channel.initial) for channel in self.channels], []
        for parts in itertools.product(*(channel.moves(k) for channel in self.channels)):
            sources, targets, chances, means, deviations = zip(*parts)
            matrices = np.concatenate([self.common, *deviations])
            matrices[0] += sum(means)
            ends = np.ravel_multi_index(np.transpose([sources, targets]), shape)
            moves.append((*ends, np.prod(chances), matrices))
        return moves

    @cached_property
    def steady(self):
        return self.moves(1)

    def assemble(self, blocks):
        """The matrices over all live modes, from `blocks` of each move: one a power of alpha."""
        whole, count = None, len(self.live)
        for source, target, chance, matrices in self.steady:
            if source in self.live:
                block = blocks(matrices)
                if whole is None:
                    whole = np.zeros((len(block), count, block.shape[1], count, block.shape[2]))
                whole[:, self.live.index(target), :, self.live.index(source)] += chance * block
        return whole.reshape(len(whole), count * whole.shape[2], -1)

    @cached_property
    def first_moments(self):
        def blocks(matrices):
            block = np.zeros((2, self.core, self.core))
            block[0] = matrices[0, : self.core, : self.core]
            block[1, : self.p] = matrices[0, self.n :, : self.core]
            return block

        return self.assemble(blocks)

    @cached_property
    def second_moments(self):
        n, p, i, j = self.n, self.p, self.row, self.column

        def blocks(matrices):
            products = np.tensordot(matrices, matrices, (0, 0)).swapaxes(1, 2)
            products = products[:, :, i, j] + (i != j) * products[:, :, j, i]
            block = np.zeros((3, len(i), len(i)))
            block[0] = products[i, j]
            block[1, i < p] += products[n + i[i < p], j[i < p]]
            block[1, j < p] += products[i[j < p], n + j[j < p]]
            block[2, j < p] = products[n + i[j < p], n + j[j < p]]
            return block

        return self.assemble(blocks)

    @cached_property
    def feedback(self):
        return self.second_moments[:, self.in_core][:, :, self.in_core]

    def mean_growth(self, alpha):
        return log_radius(polynomial(self.first_moments, alpha))

    def mean_square_growth(self, alpha):
        return log_radius(polynomial(self.feedback, alpha)) / 2

    def mean_square_stable(self, alpha):
        """Lyapunov's test, which is much quicker than eigenvalues."""
        step = polynomial(self.feedback, alpha)
        diagonal = np.tile(self.row == self.column, len(self.live))[self.in_core]
        solution = np.linalg.solve(np.eye(len(step)) - step, 1.0 * diagonal)
        moments = np.zeros((len(self.live), self.core, self.core))
        row, column = np.triu_indices(self.core)
        moments[:, row, column] = solution.reshape(len(self.live), -1)
        return np.linalg.eigvalsh(moments, "U").min() > 0

    def distance(self, offset):
        """The row that turns second moments into the mean of |error + offset|^2."""
        rows = np.eye(self.p, self.n)
        rows[:, -1] = offset
        form = (rows.T @ rows)[self.row, self.column] * (1 + (self.row != self.column))
        return np.tile(form, len(self.live))

    def noise_floor(self, alpha, offset):
        step = polynomial(self.second_moments, alpha)
        row, column = np.tile(self.row, len(self.live)), np.tile(self.column, len(self.live))
        chances = row == self.n - 1
        moments = np.zeros(len(step))
        moments[chances] = stationary(step[np.ix_(chances, chances)].T)
        # Part by part, since each drives only the later ones, and their scales can be far apart.
        noise, core = (row >= self.core) & ~chances, row < self.core
        last = column == self.n - 1
        for part in noise, core & last, core & ~last & ~self.in_core, self.in_core:
            closed = np.eye(part.sum()) - step[np.ix_(part, part)]
            moments[part] = np.linalg.solve(closed, step[part] @ moments)
        return float(self.distance(offset) @ moments)

    def squared_errors(self, alphas, start, variance, offset):
        """The mean of |error + offset|^2 after each step. Up to step 0, each error is drawn afresh
        round `start`."""
        n, p = self.n, self.p
        moments = self.initial[:, None, None] * np.diag(np.arange(n) >= self.core)
        draw = np.diag(1.0 * (np.arange(n) >= p))
        draw[:p, -1] = start
        for k in range(self.first, 1):
            moments = draw @ moments @ draw.T
            moments[:, :p, :p] += variance * np.eye(p) * moments[:, -1:, -1:]
            following = np.zeros_like(moments)
            for source, target, chance, matrices in self.moves(k):
                if moments[source, -1, -1]:
                    step = matrices[:, :n].copy()
                    step[:, :p] += (k == 0) * alphas[0] * matrices[:, n:]
                    following[target] += chance * (
                        step @ moments[source] @ step.swapaxes(1, 2)
                    ).sum(0)
            moments = following
        history = [moments[self.live][:, self.row, self.column].ravel()]
        constant = polynomial(self.second_moments, alphas[0]) if np.ptp(alphas) == 0 else None
        for alpha in alphas[1:]:
            if constant is None:
                history.append(polynomial(self.second_moments @ history[-1], alpha))
            else:
                history.append(constant @ history[-1])
        return np.array(history) @ self.distance(offset)
