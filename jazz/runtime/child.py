"""A child process, the messages that it exchanges with the server, and the caps on it.

A message is a list of values, each bytes or JSON. It is never a pickle, which would let a child that a
hostile file has taken over run code in the server.
"""

import faulthandler
import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import IO, Any, NoReturn


class ChildProcess:
    """The server's side. `send` and `receive` block, and raise OSError or ValueError once it has ended."""

    # Once it is stopped: the error that kept it from starting, or from importing a library.
    fault = ""

    def __init__(
        self,
        *arguments: str,
        environment: Mapping[str, str],
        quiet: bool = True,
        stdin: int = subprocess.PIPE,
    ) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", *arguments],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if quiet else None,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the server, which lets running answers finish.
        )

    def send(self, message: Iterable[object]) -> None:
        assert self.process.stdin
        write_message(self.process.stdin, message)

    def receive(self) -> list[Any]:
        assert self.process.stdout
        return read_message(self.process.stdout)

    def is_ready(self) -> bool:
        return self.process.poll() is None

    def forget(self) -> int:
        """Ends the process that has seen the questions, and gives its exit status."""
        return self.stop()

    def kill(self) -> None:
        self.process.kill()

    def stop(self) -> int:
        with suppress(BrokenPipeError), self.process:
            self.kill()
            if self.process.stderr and not self.process.stderr.closed:
                errors = re.findall(rb"(?m)^[\w.]*(?:Error|Exception)\b.{0,300}", self.process.stderr.read())
                self.fault = errors[-1].decode(errors="replace") if errors else ""
        return self.process.wait()


def write_message(stream: IO[bytes], message: Iterable[object]) -> None:
    """Each value follows a line with its kind and size. An empty line ends the message."""
    for value in message:
        kind, body = (b"B", value) if isinstance(value, bytes) else (b"J", json.dumps(value).encode())
        stream.writelines([b"%b%d\n" % (kind, len(body)), body])
    stream.write(b"\n")
    stream.flush()


def read_message(stream: IO[bytes]) -> list[Any]:
    message = []
    while (line := stream.readline()) != b"\n":
        body = stream.read(int(line[1:]))
        message.append(body if line.startswith(b"B") else json.loads(body))
    return message


def take_output() -> IO[bytes]:
    """The child's stream to the server. From now on, what a library prints goes nowhere."""
    output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    silence(sys.stdout)
    return output


def silence(stream: IO[str]) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def serve(
    answer: Callable[..., Iterable[object]], *, megabytes: int, cpu_seconds: float, seconds: float
) -> NoReturn:
    """The child's side: calls `answer` with each message's values, until the server has gone.

    Native code cannot be interrupted, so an answer that passes a cap ends the process. Windows enforces
    only `seconds`, and macOS does not cap memory.
    """
    output, errors = take_output(), os.dup(sys.stderr.fileno())
    silence(sys.stderr)  # A library's error can quote people's text.
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (megabytes * 2**20, megabytes * 2**20))
    try:
        while True:
            question = read_message(sys.stdin.buffer)
            faulthandler.dump_traceback_later(seconds, exit=True)
            if sys.platform != "win32":
                signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
            write_message(output, answer(*question))
            faulthandler.cancel_dump_traceback_later()
    except ImportError as error:
        os.write(errors, f"ImportError: {error}\n".encode())
    finally:
        os._exit(1)  # Tidying up would keep the server waiting.
