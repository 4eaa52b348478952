from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._result import Result


class Error(RuntimeError):
    """lagloop failed. If it had a result all the same, as a run that stops has, that is here."""

    result: Result | None = None


class BadInput(Error, ValueError):
    """lagloop refused the scenario or an option."""


class NotInstalled(Error):
    """The lagloop program was not found."""
