from __future__ import annotations

import html
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._tables import Folder, table

if TYPE_CHECKING:
    import pandas

    from ._serve import Vector


class Result(Mapping[str, Any]):
    """What a command prints with --json. It stands for its folder wherever a path is wanted."""

    def __init__(self, fields: Mapping[str, Any], folder: Folder | None = None) -> None:
        self._fields = fields
        self.folder = Path(folder).absolute() if folder else None

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __fspath__(self) -> str:
        if not self.folder:
            raise ValueError("this result has no files: give its command output=FOLDER")
        return os.fspath(self.folder)

    def __repr__(self) -> str:
        return str(self.get("headline") or self._fields)

    def _repr_html_(self) -> str:
        if "headline" not in self:
            return f"<pre>{html.escape(repr(self))}</pre>"
        first, *rest = html.escape(self["headline"]).splitlines()
        rows = "".join(
            f"<tr><th>{html.escape(key)}</th><td>{html.escape(str(value))}</td></tr>"
            for key, value in self.items()
            if key != "headline"
        )
        lines = "<br>".join([f"<b>{first}</b>", *rest])
        return f"<p>{lines}</p><details><summary>Fields</summary><table>{rows}</table></details>"

    def table(self, name: str | None = None) -> pandas.DataFrame:
        """One of its folder's tables: see lagloop.table."""
        return table(self, name)

    def theta(self) -> Vector:
        """A run's last theta, of any length."""
        import numpy

        if "theta" in self:
            return numpy.array(self["theta"], dtype=numpy.float64)
        if "paths" in self or "cells" in self:
            raise ValueError("only a run keeps a long theta: use lagloop.run")
        return numpy.fromfile(Path(self) / "theta.f64", dtype="<f8")
