"""Every kind of delay, as a row of registers that a Markov chain rewires at each request.

A wiring maps (the reply to request k, the registers) to (what step k uses, the registers). The
registers hold whole replies, so one that is used twice brings the same noise twice. `weigh` gives
the weight of a reply that is used at some age.
"""
import re
from typing import NamedTuple

import numpy as np

from .problems import stationary


class Branch(NamedTuple):
    source: int
    target: int
    chance: float
    wiring: np.ndarray


class Schedule:
    """The chain is in the modes `initial` before request `first`. From request 1 on it takes the
    branches `steady`. `share` is the mean of all the weight that a step gives replies."""

    def __init__(self, size, first, initial, steady, share=1.0, opening=None):
        self.size, self.first, self.initial, self.share = size, first, initial, share
        self.steady, self.opening = steady, opening or {}
        self.modes = len(initial)
        self.random = len(steady) > self.modes

    def branches(self, k):
        return self.opening.get(k, self.steady)

    def mean_weight(self):
        """What a step uses in the long run if every reply is 1."""
        moves, inner = np.zeros((self.modes,) * 2), np.zeros((self.modes, self.size) * 2)
        fed = np.zeros((self.modes, self.size))
        for source, target, chance, _ in self.steady:
            moves[source, target] += chance
        chances = stationary(moves)
        for source, target, chance, wiring in self.steady:
            inner[target, :, source] += chance * wiring[1:, 1:]
            fed[target] += chance * chances[source] * wiring[1:, 0]
        held = np.linalg.solve(np.eye(fed.size) - inner.reshape(fed.size, fed.size), fed.ravel())
        inputs = np.column_stack([chances, held.reshape(fed.shape)])
        return sum(each.chance * each.wiring[0] @ inputs[each.source] for each in self.steady)


def looking_back(size, delay, weigh):
    """The registers are the last replies, and the step takes one of them."""
    wiring = np.eye(size + 1, k=-1)
    if delay is not None:
        wiring[0, delay] = weigh(delay)
    return wiring


def looking_ahead(size, delay, each, weigh):
    """The registers are what the next steps will use, as far as is known."""
    wiring = np.eye(size + 1, k=1)
    if each and delay is not None:
        wiring[delay, 0] = weigh(delay)
    elif not each:
        wiring[delay:] = 0
        wiring[delay:, 0] = [weigh(age) for age in range(delay, size + 1)]
    return wiring


def drawn(delay, each, weigh):
    if not isinstance(delay, dict):
        delay = {"values": [delay]}
    elif "uniform" in delay:
        delay = {"values": range(delay["uniform"][0], delay["uniform"][1] + 1)}
    values = delay.get("values") or delay["cycle"]
    hi, count = max(value for value in values if value is not None), len(values)
    wirings = [
        looking_ahead(hi, d, each, weigh) if each else looking_back(hi, d, weigh) for d in values
    ]
    if "cycle" in delay:
        shares, initial = np.full(count, 1 / count), np.eye(count)[-hi % count]
        steady = [Branch(i, (i + 1) % count, 1, wirings[i]) for i in range(count)]
    elif "transitions" in delay:
        shares = initial = stationary(delay["transitions"])
        chances = np.ndenumerate(delay["transitions"])
        steady = [Branch(i, j, chance, wirings[j]) for (i, j), chance in chances if chance]
    else:
        weights = np.array(delay.get("weights", np.ones(count)))
        shares, initial = weights / weights.sum(), np.ones(1)
        steady = [Branch(0, 0, chance, wiring) for chance, wiring in zip(shares, wirings)]
    return Schedule(hi, -hi, initial, steady, shares @ [value is not None for value in values])


def microseconds(text):
    number, unit = re.fullmatch(r"([\d.]+)(us|ms|s)", text).groups()
    return float(number) * {"us": 1, "ms": 1e3, "s": 1e6}[unit]


def whole_ticks(latency, tick):
    """The chance of each floor(round trip / tick), under uniform jitter."""
    centre, jitter, *_ = [microseconds(word) / microseconds(tick) for word in latency.split()] + [0]
    if not jitter:
        return {int(centre): 1.0}
    low, high = centre - jitter, centre + jitter
    spans = {d: min(d + 1, high) - max(d, low) for d in range(int(low), int(high) + 1)}
    return {d: span / (2 * jitter) for d, span in spans.items() if span > 1e-12}


def clocked(delay, each, ticks, weigh):
    """Replies in order, for a loop that never waits. The mode is how many ticks the last took."""
    lo, hi = (0, np.inf) if delay == "measured" else delay
    least, most = min(ticks), max(ticks)
    assert lo + most <= hi, "the loop would wait"
    size = max(most, lo) + (lo > 0)

    def branches(elapsed, wiring):
        return [
            Branch(before - least, taken - least, chance, wiring(taken))
            for before in ticks
            for own, chance in ticks.items()
            for taken in [max(own, before - elapsed)]
        ]

    def early(k, taken):
        """Requests up to 0 all leave at time 0, so no step passes between them."""
        wiring = np.diag(np.arange(size + 1) > 0) * 1.0
        slot = 1 + max(taken, k + lo)
        if each:
            wiring[slot, 0] = weigh(slot - 1 - k)
        else:
            wiring[slot:] = 0
            wiring[slot:, 0] = [weigh(step - k) for step in range(slot - 1, size)]
        return wiring

    def timely(taken):
        return looking_ahead(size, max(taken, lo), each, weigh)

    opening = {k: branches(0, lambda taken: early(k, taken)) for k in range(-lo, 0)}
    opening[0] = branches(0, timely)
    return Schedule(size, -lo, np.eye(len(ticks))[0], branches(1, timely), opening=opening)


def follows_the_clock(evaluator):
    return isinstance(evaluator.get("delay"), (str, list))


def weight_of(evaluator):
    formula = compile(str(evaluator.get("weight", 1)).replace("^", "**"), "weight", "eval")
    return lambda delay: eval(formula, {"sqrt": np.sqrt, "exp": np.exp}, {"delay": delay})


def schedule_of(evaluator, tick):
    delay, each = evaluator.get("delay", 0), evaluator.get("use") == "each"
    if follows_the_clock(evaluator):
        ticks = whole_ticks(evaluator.get("latency", "0s"), tick)
        schedule = clocked(delay, each, ticks, weight_of(evaluator))
    else:
        schedule = drawn(delay, each, weight_of(evaluator))
    if "weight" in evaluator:
        schedule.share = schedule.mean_weight()
    return schedule
