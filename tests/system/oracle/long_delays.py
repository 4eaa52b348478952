"""Second moments step by step, for a linear f whose cloud delay is too long for a dense operator.

The mobile has no delay. The state is the error and a ring of the cloud's replies, so a step
rewrites only two rows and columns of the moments.
"""
import numpy as np

from .loop import Loop, start_of


def ages(trace, interval, tick, steps, first=0):
    """The delay at each step, with replies in order, or -1 before the first. The trace is played
    from its value `first`. Times are whole numbers in one unit."""
    requests = np.arange(steps)
    trips = np.take(trace, first + requests * tick // interval, mode="wrap")
    usable = np.maximum.accumulate(requests + trips // tick)
    newest = np.searchsorted(usable, requests, "right") - 1
    return np.where(newest < 0, -1, requests - newest)


def parts(scenario):
    """The step without the cloud, what it makes of a cloud reply, and the Jacobian."""
    loop = Loop(scenario | {"cloud": scenario["cloud"] | {"delay": 0}})
    assert len(loop.gains) == 2 and np.allclose(loop.equilibrium, 0)
    alpha, jacobian = scenario["alpha"], loop.fields[0].matrix
    now, late = (alpha * gain for gain in loop.gains)
    noises = (loop.fields[0].std ** 2 * now @ now.T, loop.fields[1].std ** 2 * np.eye(loop.p))
    return np.eye(loop.p) + now @ jacobian, late, jacobian, noises


def squared_errors(scenario, delays):
    """The mean of error^2 after each step, by copy of the loop. At step n, copy c draws one of
    `delays[n, c]` with equal chances. Requests go out from 0."""
    now, late, jacobian, (mobile_noise, cloud_noise) = parts(scenario)
    p, copies, depth = len(now), np.arange(delays.shape[1])[:, None], delays.max() + 1
    size = depth + 2  # the error, the ring, and a place that stays zero for "no reply"
    moments = np.zeros((len(copies), size, p, size, p))
    start, history = start_of(scenario, p)[0], []
    moments[:, 0, :, 0] = np.outer(start, start)

    def times(matrix, rows):
        return (matrix @ rows.reshape(len(rows), p, -1)).reshape(rows.shape)

    def rewrite(place, rows, corner):
        rows[:, :, place] = corner
        moments[:, place], moments[:, :, :, place] = rows, rows.transpose(0, 2, 3, 1)

    for n, drawn in enumerate(delays):
        reply = times(jacobian, moments[:, 0])
        rewrite(1 + n % depth, reply, reply[:, :, 0] @ jacobian.T + cloud_noise)
        places = np.where(drawn < 0, size - 1, 1 + (n - drawn) % depth)
        kept, added = times(now, moments[:, 0]), times(late, moments[copies, places].mean(1))
        cross = added[:, :, 0] @ now.T
        square = late @ moments[copies, places, :, places].mean(1) @ late.T
        corner = kept[:, :, 0] @ now.T + cross + cross.swapaxes(1, 2) + square + mobile_noise
        rewrite(0, kept + added, (corner + corner.swapaxes(1, 2)) / 2)
        history.append(np.trace(corner, axis1=1, axis2=2))
    return np.array(history)


def periodic_growth(scenario, delays):
    """The log growth a step under delays that repeat, from the matrix of a whole period."""
    now, late, jacobian, _ = parts(scenario)
    basis = np.eye((delays.max() + 1) * len(now))
    errors = list(basis.reshape(-1, len(now), len(basis)))
    for delay in delays:
        errors = [now @ errors[0] + late @ jacobian @ errors[delay], *errors[:-1]]
    return float(np.log(np.abs(np.linalg.eigvals(np.concatenate(errors))).max()) / len(delays))
