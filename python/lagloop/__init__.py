"""lagloop from a script or a notebook.

    lagloop.simulate("example3", {"cloud.delay": 100}, paths=10000)

A scenario is a built-in name, a path or a dict. Settings are those of --set, and each keyword is
the option of that name: `best_by` is --best-by, and `with_` is --with.
"""
from ._commands import predict, replay, report, resume, run, scenario, simulate, sweep, tune
from ._errors import BadInput, Error, NotInstalled
from ._result import Result
from ._serve import Request, serve
from ._tables import table

__all__ = [
    "BadInput",
    "Error",
    "NotInstalled",
    "Request",
    "Result",
    "predict",
    "replay",
    "report",
    "resume",
    "run",
    "scenario",
    "serve",
    "simulate",
    "sweep",
    "table",
    "tune",
]
