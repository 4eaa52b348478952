"""Runs the lagloop program."""
from __future__ import annotations

import errno
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ._errors import BadInput, NotInstalled

INSTALL = (
    "the lagloop program was not found. In its checkout, run: "
    "deploy/setup.sh && sudo cmake --install build. Or set LAGLOOP to the program's path"
)


class Outcome(NamedTuple):
    status: int
    output: bytes
    message: str


def _pass_on(lines: Iterable[bytes], message: list[str]) -> None:
    """Shows notices as they come, in a notebook too, and keeps lagloop's own last words."""
    for line in (raw.decode(errors="replace") for raw in lines):
        if own := re.match(r"lagloop( \w+)?: ", line):
            message.append(line[own.end() :])
        elif not line.startswith(("Try `lagloop", "information.")):
            sys.stderr.write(line)


def execute(words: list[str], document: str, variables: Mapping[str, str]) -> Outcome:
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as output:
        source.write(document.encode())
        source.seek(0)
        try:
            child = subprocess.Popen(
                ["lagloop", *words],
                executable=os.environ.get("LAGLOOP") or None,
                stdin=source,
                stdout=output,
                stderr=subprocess.PIPE,
                env={**os.environ, **variables} if variables else None,
            )
        except (FileNotFoundError, PermissionError):
            raise NotInstalled(INSTALL) from None
        except OSError as error:
            if error.errno != errno.E2BIG:
                raise
            raise BadInput("a setting is too long: put it in the scenario's dict") from None
        message: list[str] = []
        with child:
            assert child.stderr
            try:
                _pass_on(child.stderr, message)
                child.wait()
            except BaseException:
                child.terminate()  # as good as Ctrl-C: a run ends its files, and can be resumed
                try:
                    _pass_on(child.stderr, message)
                    child.wait()
                finally:
                    child.kill()  # after a second Ctrl-C
                raise
        output.seek(0)
        return Outcome(child.returncode, output.read(), "".join(message).strip())
