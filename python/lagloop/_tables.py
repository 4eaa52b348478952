"""A folder's series, as pandas tables."""
from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

if TYPE_CHECKING:
    import pandas

Folder = Union[str, "os.PathLike[str]"]
RECORDS = {"steps": "step", "metrics": "metrics", "events": "event"}
MAIN_TABLES = ("sweep", "steps", "moments", "trajectory")


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    """The last line of a file that is still being written may be torn."""
    with path.open(encoding="utf-8") as lines:
        yield from (json.loads(line) for line in lines if line.endswith("\n"))


def _names(folder: Path) -> list[str]:
    names = [path.stem for path in sorted(folder.glob("*.csv"))]
    names += RECORDS if (folder / "telemetry.jsonl").exists() else []
    return names + ["sweep"] * ("sweep" not in names and (folder / "sweep.jsonl").exists())


def _records(folder: Path, kind: str) -> Iterator[dict[str, Any]]:
    for record in _lines(folder / "telemetry.jsonl"):
        if record.pop("type") == kind:
            theta = record.pop("theta", [])
            yield {**record, **{f"theta_{j}": value for j, value in enumerate(theta)}}


def _of_cells(folder: Path, name: str) -> Iterator[pandas.DataFrame]:
    keys = [axis["key"] for axis in json.loads((folder / "sweep.json").read_bytes())["vary"]]
    for row in _lines(folder / "sweep.jsonl"):
        cell = folder / "cells" / str(row["cell"])
        seeds = sorted(int(path.name[len("seed-") :]) for path in cell.glob("seed-*"))
        for path, seed in [(cell / f"seed-{n}", {"seed": n}) for n in seeds] or [(cell, {})]:
            if name in _names(path):
                part = table(path, name)
                labels = {key: row[key] for key in ("cell", *keys)} | seed
                yield part.assign(**{key: [value] * len(part) for key, value in labels.items()})


def table(source: Folder, name: str | None = None) -> pandas.DataFrame:
    """A table from a result or a folder; with no name, its main one.

    A run has "steps", "metrics" and "events", a sweep has "sweep", and each CSV file goes by its
    name. For a sweep, any other name gives its cells' tables in one, with their keys and seeds.
    """
    import pandas

    folder = Path(source)
    names = _names(folder)
    name = name or next((each for each in MAIN_TABLES if each in names), None)
    if name and name not in names and "sweep" in names:
        if parts := list(_of_cells(folder, name)):
            return pandas.concat(parts, ignore_index=True)
        raise ValueError(f'{folder}: no cell has a table "{name}": simulated ones need keep=')
    if name not in names:
        others = f"use one of: {', '.join(names)}" if names else "name a folder of results"
        raise ValueError(f"{folder}: has no such table: {others}")
    if name == "sweep":
        return pandas.json_normalize(list(_lines(folder / "sweep.jsonl")))
    if (folder / f"{name}.csv").exists():
        return pandas.read_csv(folder / f"{name}.csv", float_precision="round_trip")
    return pandas.json_normalize(list(_records(folder, RECORDS[str(name)])))
