"""A Python function as a --program or an --evaluate command."""
from __future__ import annotations

import json
import math
import os
import struct
import sys
import zlib
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

    Vector = NDArray[numpy.float64]

Function = Callable[..., Any]
SCORING_ROLE = "coordinator"  # no evaluator may have this name


class Request(NamedTuple):
    """Who is asked, and for which step."""

    k: int
    role: str
    copy: int
    copies: int
    seed: int
    path: int

    def rng(self) -> numpy.random.Generator:
        """Random numbers of this request's own, so that resume and replay get the same."""
        import numpy

        role = zlib.crc32(self.role.encode())
        return numpy.random.default_rng([role, self.copy, self.path, self.k % 2**64, self.seed])


def _takes_request(f: Function) -> bool:
    import inspect

    try:
        inspect.signature(f).bind(None)
    except TypeError:
        return True
    except ValueError:  # a built-in that does not tell
        pass
    return False


def _reply(answer: Any, dimension: int) -> bytes:
    import numpy

    is_pair = isinstance(answer, tuple) and len(answer) == 2 and numpy.ndim(answer[0]) > 0
    f, loss = answer if is_pair else (answer, math.nan)
    if f is None or isinstance(f, Mapping):
        raise TypeError("a program must return f(theta), or f(theta) and the loss")
    vector = numpy.asarray(f, dtype="<f8")
    if vector.size != dimension:
        raise ValueError(f"f(theta) has {vector.size} numbers, and the dimension is {dimension}")
    return vector.tobytes() + struct.pack("<d", float(loss))


def _line(answer: Any) -> bytes:
    if not isinstance(answer, Mapping):
        raise TypeError('evaluate must return a dict of numbers, such as {"accuracy": 0.9}')
    numbers = {name: math.nan if value is None else float(value) for name, value in answer.items()}
    known = {name: value if math.isfinite(value) else None for name, value in numbers.items()}
    return json.dumps(known).encode() + b"\n"


def answer_all(
    f: Function,
    variables: Mapping[str, str],
    requests: BinaryIO,
    replies: BinaryIO,
    turn: AbstractContextManager[Any],
) -> None:
    """Answers until the requests end, and calls f only within `turn`."""
    import numpy

    role, dimension = variables["LAGLOOP_ROLE"], int(variables["LAGLOOP_DIMENSION"])
    who = [int(variables[f"LAGLOOP_{name}"]) for name in ("COPY", "COUNT", "SEED", "PATH")]
    takes_request, size = _takes_request(f), 8 + 8 * dimension
    while len(data := requests.read(size)) == size:
        theta = numpy.frombuffer(data, dtype="<f8", offset=8).copy()
        request = Request(struct.unpack_from("<q", data)[0], role, *who)
        with turn:
            answer = f(theta, request) if takes_request else f(theta)
            reply = _line(answer) if role == SCORING_ROLE else _reply(answer, dimension)
        replies.write(reply)
        replies.flush()


def serve(f: Function, evaluate: Function | None = None) -> None:
    """Makes this script a command for --program, for --evaluate or, given two functions, for both.

    Each takes theta, or theta and a Request. For --program it returns f(theta), which for training
    is minus the gradient, or that and the loss. For --evaluate it returns a dict of numbers.
    What they print goes to standard error.
    """
    if "LAGLOOP_DIMENSION" not in os.environ:
        raise SystemExit(
            "lagloop starts this script: give its command to --program or --evaluate. "
            "In a notebook, pass the function itself, as in lagloop.run(..., program=f)"
        )
    chosen = evaluate if evaluate and os.environ["LAGLOOP_ROLE"] == SCORING_ROLE else f
    with open(os.dup(1), "wb") as replies:
        os.dup2(2, 1)
        answer_all(chosen, os.environ, sys.stdin.buffer, replies, nullcontext())
