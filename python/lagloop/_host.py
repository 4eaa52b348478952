"""Answers lagloop with this process's own functions, for as long as one command runs."""
from __future__ import annotations

import json
import os
import shlex
import socket
import sys
import tempfile
import threading
import traceback
from collections.abc import Mapping
from contextlib import suppress

from ._serve import Function, answer_all

RELAY = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_relay.py")


class Host:
    def __init__(self, functions: Mapping[str, Function]) -> None:
        self._functions = functions
        self._turn = threading.Lock()  # the functions may share a model
        self._folder = tempfile.TemporaryDirectory()  # which only this user can enter
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self.raised: list[BaseException] = []
        # The address is not in the commands, which must be the same when a sweep goes on.
        self.variables = {"LAGLOOP_HOST": os.path.join(self._folder.name, "socket")}
        self.commands = {
            option: shlex.join([sys.executable, "-I", "-S", RELAY, option]) for option in functions
        }

    def __enter__(self) -> Host:
        self._listener.bind(self.variables["LAGLOOP_HOST"])
        self._listener.listen(socket.SOMAXCONN)
        self._acceptor.start()
        return self

    def __exit__(self, kind: object, *details: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        self._folder.cleanup()

    def _accept(self) -> None:
        with suppress(OSError):  # it was shut down
            while True:
                relay, _ = self._listener.accept()
                threading.Thread(target=self._answer, args=(relay,), daemon=True).start()

    def _answer(self, relay: socket.socket) -> None:
        with relay, suppress(BrokenPipeError, ConnectionResetError):  # lagloop has ended it
            message, pipes, _, _ = socket.recv_fds(relay, 1 << 16, 2)
            if not pipes:
                return
            option, variables = json.loads(message)
            with open(pipes[0], "rb") as requests, open(pipes[1], "wb") as replies:
                try:
                    answer_all(self._functions[option], variables, requests, replies, self._turn)
                except BrokenPipeError:
                    raise
                except Exception as error:
                    if not self.raised:
                        traceback.print_exc()
                        self.raised.append(error)
                    return
            relay.send(b"\0")
