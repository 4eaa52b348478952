"""Sample paths, for what second moments cannot tell."""
import numpy as np


def choose(random, cumulative):
    """An index from each row of cumulative chances."""
    return (cumulative[:, :-1] <= random.random((len(cumulative), 1))).sum(1)


class Link:
    """A schedule, played on many paths at once."""

    def __init__(self, schedule, p, paths, random):
        self.schedule, self.random, self.tables = schedule, random, {}
        self.mode = random.choice(schedule.modes, paths, p=schedule.initial)
        self.held = np.zeros((paths, schedule.size + 1, p))

    def table(self, branches):
        if id(branches) not in self.tables:
            sources, targets, chances, wirings = map(np.array, zip(*branches))
            leaving = sources == np.arange(self.schedule.modes)[:, None]
            self.tables[id(branches)] = np.cumsum(leaving * chances, 1), targets, wirings
        return self.tables[id(branches)]

    def used(self, k, replies):
        """Takes the replies to request k, and gives what step k uses."""
        if k >= self.schedule.first:
            cumulative, targets, wirings = self.table(self.schedule.branches(k))
            taken = choose(self.random, cumulative[self.mode]) if len(targets) > 1 else 0
            self.held[:, 0] = replies
            self.mode[:], self.held = targets[taken], wirings[taken] @ self.held
        return self.held[:, 0]


def noise_free_peaks(loop, alphas, draw_start, random):
    """The largest norm of theta on each path of the true mean replies. `draw_start` gives a row for
    each path."""
    theta = before = draw_start()
    links = [Link(each, loop.p, len(theta), random) for each in loop.schedules]
    peaks = np.zeros(len(theta))
    with np.errstate(all="ignore"):
        for k in range(
            min(-bool(loop.momentum), *(each.first for each in loop.schedules)), len(alphas)
        ):
            parts = zip(links, loop.fields, loop.gains)
            update = sum(link.used(k, field.mean(theta)) @ gain.T for link, field, gain in parts)
            update = loop.momentum * (theta - before) + alphas[max(k, 0)] * update
            theta, before = theta + update if k >= 0 else draw_start(), theta
            peaks = np.maximum(peaks, (theta * theta).sum(1))
    return np.sqrt(np.where(np.isnan(peaks), np.inf, peaks))


class Evaluator:
    """The part of a linearised reply that grows with the error, sampled on many paths."""

    def __init__(self, term, paths, random):
        self.gain, self.reply, self.random = term.gain, term.reply, random
        p = len(self.gain)
        self.link = Link(term.schedule, p, paths, random)
        for k in range(term.schedule.first, 1):  # so that cycles are in phase
            self.link.used(k, 0)
        self.white = np.reshape(self.reply.white, (-1, p, p + 1))[..., :p]
        self.white = self.white[np.abs(self.white).max((1, 2)) > 0]
        self.coloured = np.reshape(self.reply.coloured, (-1, p, p + 1))[..., :p]
        relative = self.reply.relative
        inputs = len(self.coloured) if relative is None else len(relative)
        self.noise = random.standard_normal((paths, inputs))
        self.state, self.trace = np.zeros(paths, int), np.zeros((paths, p))

    def temporal_difference(self, error):
        chain, state = self.reply.chain, self.state
        self.state = choose(self.random, np.cumsum(chain.transitions, 1)[state])
        self.trace = chain.decay * self.trace + chain.features[state]
        return self.trace * (chain.slopes[state, self.state] * error).sum(1, keepdims=True)

    def update(self, error):
        reply, normal = self.reply, self.random.standard_normal
        y = self.temporal_difference(error) if reply.chain else error @ reply.mean[:, :-1].T
        if self.noise.size:
            self.noise *= reply.correlation
            self.noise += np.sqrt(1 - reply.correlation**2) * normal(self.noise.shape)
        if len(self.white):
            y += np.einsum("jab,nb,nj->na", self.white, error, normal((len(y), len(self.white))))
        if len(self.coloured):
            y += np.einsum("jab,nb,nj->na", self.coloured, error, self.noise)
        if reply.relative is not None:
            y += np.linalg.norm(error, axis=1, keepdims=True) * self.noise @ reply.relative
        return self.link.used(1, y) @ self.gain.T

    def keep(self, paths, norms):
        self.link.held = (self.link.held / norms[:, None, None])[paths]
        self.link.mode, self.noise = self.link.mode[paths], self.noise[paths]
        self.state, self.trace = self.state[paths], self.trace[paths]


def sampled_growth(terms, alpha, mean_square, paths, steps, momentum=0):
    """The log growth a step of a typical path or of the rms, and its standard error.

    A plain mean of squares misses the rare paths that carry it. So for the rms, paths are copied
    and dropped as they go, in proportion to their squares.
    """
    random, stride = np.random.default_rng(1), 4
    evaluators = [Evaluator(term, paths, random) for term in terms]
    error, logs = random.standard_normal((paths, len(terms[0].gain))), []
    before = error
    for _ in range(steps // stride):
        for _ in range(stride):
            update = alpha * sum(each.update(error) for each in evaluators)
            error, before = error + momentum * (error - before) + update, error
        squares = (error**2).sum(1) + momentum * (before**2).sum(1) + 1e-200
        squares += alpha**2 * sum((each.link.held[:, 1:] ** 2).sum((1, 2)) for each in evaluators)
        kept = np.arange(paths)
        if mean_square:
            kept = np.searchsorted(
                np.cumsum(squares / squares.sum()), (kept + random.random()) / paths
            )
        logs.append(np.log(squares.mean() if mean_square else squares))
        error, before = ((each / np.sqrt(squares)[:, None])[kept] for each in (error, before))
        for each in evaluators:
            each.keep(kept, np.sqrt(squares))
    rates = np.array(logs[len(logs) // 4 :]) / (2 * stride)
    samples = [part.mean() for part in np.array_split(rates, 8)] if mean_square else rates.mean(0)
    return float(rates.mean()), float(np.std(samples, ddof=1) / np.sqrt(len(samples)))
