"""A function for each command."""
from __future__ import annotations

import json
import os
import time
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Optional, Union

from ._arguments import to_json, words_for
from ._child import execute
from ._errors import BadInput, Error
from ._result import Result
from ._tables import Folder

Scenario = Union[str, "os.PathLike[str]", Mapping[str, Any]]
Settings = Optional[Mapping[str, Any]]
BAD_INPUT, INTERRUPTED = 2, 130


def _call(command: str, operands: list[str], options: dict[str, Any], document: str = "") -> Result:
    functions = {key: options[key] for key in ("program", "evaluate") if callable(options.get(key))}
    variables: dict[str, str] = {}
    raised: list[BaseException] = []
    with ExitStack() as stack:
        if functions:
            from ._host import Host  # most calls need no sockets or threads

            host = stack.enter_context(Host(functions))
            options, variables, raised = {**options, **host.commands}, host.variables, host.raised
        words = [command, "--json", *words_for(options), "--", *operands]
        status, output, message = execute(words, document, variables)
    result = None
    if output:
        fields = json.loads(output)
        own = operands[0] if command in ("resume", "replay") else None
        result = Result(fields, options.get("output") or fields.get("folder") or own)
    if status == 0 and result is not None:
        return result
    if status == INTERRUPTED:
        raise KeyboardInterrupt(message)
    error = (BadInput if status == BAD_INPUT else Error)(message or f"it ended with {status}")
    error.result = result
    raise error from (raised[0] if raised else None)


def _answer(command: str, source: Scenario, settings: Settings, options: dict[str, Any]) -> Result:
    options = {"set_": settings, **options}
    if isinstance(source, Mapping):
        return _call(command, ["-"], options, to_json(source))
    return _call(command, [os.fspath(source)], options)


def predict(scenario: Scenario, settings: Settings = None, **options: Any) -> Result:
    """The verdict, the noise floor and the stable delays, from theory."""
    return _answer("predict", scenario, settings, options)


def simulate(scenario: Scenario, settings: Settings = None, **options: Any) -> Result:
    """Many sample paths, on a virtual clock. Give `output` a folder to keep their series."""
    return _answer("simulate", scenario, settings, options)


def run(scenario: Scenario, settings: Settings = None, **options: Any) -> Result:
    """One path on real processes. Its folder is `output`, or a new one under runs/."""
    if not options.get("output"):
        options["output"] = f"runs/{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
    return _answer("run", scenario, settings, options)


def sweep(scenario: Scenario, settings: Settings = None, **options: Any) -> Result:
    """Any of those over a grid, as in vary={"alpha": [0.01, 0.1]}, with_="simulate"."""
    return _answer("sweep", scenario, settings, options)


def tune(scenario: Scenario, settings: Settings = None, **options: Any) -> Result:
    """The best values of some keys, as in free={"alpha": (0.001, 0.1)}."""
    return _answer("tune", scenario, settings, options)


def resume(folder: Folder, **options: Any) -> Result:
    """Continues a run that did not finish."""
    return _call("resume", [os.fspath(folder)], options)


def replay(folder: Folder, **options: Any) -> Result:
    """Recomputes a run, and raises Error if any bit differs."""
    return _call("replay", [os.fspath(folder)], options)


def report(*folders: Folder, **options: Any) -> Result:
    """Writes one page for these results or folders."""
    return _call("report", [os.fspath(folder) for folder in folders], options)


def scenario(name: str) -> dict[str, Any]:
    """A built-in scenario, to start from."""
    return dict(_call("scenarios", [name], {}))
