"""Python's values as the words of a command line."""
from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

RANGES = ("along", "free", "robust")  # the options that take KEY=LO:HI


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):  # NumPy, pandas and PyTorch, without importing them
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"a scenario cannot hold a {type(value).__name__}: use numbers, text or lists")


def to_json(value: Any) -> str:
    return json.dumps(value, default=_plain, separators=(",", ":"))


def _word(value: Any) -> str:
    return str(os.fspath(value)) if isinstance(value, (str, os.PathLike)) else to_json(value)


def _values(option: str, value: Any) -> str:
    if isinstance(value, (str, Mapping)) or not isinstance(value, Iterable):
        return _word(value)
    if option == "vary":
        return ",".join(map(to_json, value))
    return ":".join(map(_word, value)) if option in RANGES else _word(value)


def words_for(options: Mapping[str, Any]) -> Iterator[str]:
    """A dict gives the option once for each KEY=VALUE, and a list once for each item."""
    for keyword, value in options.items():
        option = keyword.rstrip("_").replace("_", "-")
        if value is True:
            yield f"--{option}"
        elif isinstance(value, Mapping):
            yield from (f"--{option}={key}={_values(option, each)}" for key, each in value.items())
        elif isinstance(value, (list, tuple)):
            yield from (f"--{option}={_word(each)}" for each in value)
        elif value is not None and value is not False:
            yield f"--{option}={_word(value)}"
