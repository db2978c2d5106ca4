"""A child process that has loaded its libraries, and is never sent a question: a fork of it answers.

A fork starts in milliseconds, and has nothing of the one before it, not even its connection to the server.
"""

import gc
import os
import signal
import socket
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from jazz.runtime.child import ChildProcess, read_message, write_message

# Windows cannot fork, and on macOS the system's libraries may not survive it.
CAN_FORK = sys.platform == "linux"
_FLAG = "--template"


class TemplateProcess(ChildProcess):
    """The server's side. The first `send` starts a fork, which answers until `forget`."""

    def __init__(self, *arguments: str, environment: Mapping[str, str]) -> None:
        self._control, theirs = socket.socketpair()
        self._fork: socket.socket | None = None
        with theirs:
            try:
                super().__init__(*arguments, _FLAG, environment=environment, stdin=theirs.fileno())
            except OSError:
                self._control.close()
                raise

    def send(self, message: Iterable[object]) -> None:
        if not self._fork:
            self._fork, theirs = socket.socketpair()
            with theirs:
                socket.send_fds(self._control, [b"."], [theirs.fileno()])
        with self._fork.makefile("wb") as stream:
            write_message(stream, message)

    def receive(self) -> list[Any]:
        assert self._fork
        with self._fork.makefile("rb") as stream:
            return read_message(stream)

    def is_ready(self) -> bool:
        if self._fork:
            with suppress(OSError):  # It is silent between answers, unless it has ended.
                self._fork.recv(1, socket.MSG_DONTWAIT)
                self.forget()
        return super().is_ready()

    def forget(self) -> int:
        if self._fork:
            self._fork.close()
            self._fork = None
            with suppress(OSError):
                self._control.send(b".")
                if status := self._control.recv(1):
                    return int.from_bytes(status, signed=True)
        return self.stop()

    def kill(self) -> None:
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)

    def stop(self) -> int:
        for connection in filter(None, (self._fork, self._control)):
            connection.close()
        return super().stop()


def fork_for_each_use() -> None:
    """The child's side, before `serve`. In a template it returns only in the forks."""
    if _FLAG not in sys.argv:
        return
    gc.freeze()  # Or each fork's collections would copy the template's memory.
    with socket.socket(fileno=os.dup(0)) as control:
        while connections := socket.recv_fds(control, 1, 1)[1]:
            try:
                fork = os.fork()
            except OSError:  # Ending as in a shutdown tells the server that the question is not at fault.
                signal.raise_signal(signal.SIGTERM)
            if not fork:
                os.dup2(connections[0], 0)
                os.dup2(connections[0], 1)
                os.close(connections[0])
                return
            os.close(connections[0])
            control.recv(1)  # The server has done with the fork, or has gone.
            os.kill(fork, signal.SIGKILL)
            status = os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
            control.send(min(status, 127).to_bytes(signed=True))
    os._exit(0)
