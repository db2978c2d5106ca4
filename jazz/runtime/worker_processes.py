"""Processes for work that a thread could not be made to stop. Each reads a line of JSON, and writes one."""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from queue import LifoQueue
from typing import Any


class WorkerEnded(Exception):
    """The process ended before it answered."""

    def __init__(self, status: int | None) -> None:
        super().__init__(status)
        self.status = status


class WorkerProcesses:
    def __init__(self, module: str, count: int) -> None:
        self.closed = False
        self._workers = [_Worker(module) for _ in range(count)]
        # Last in, first out: a second process starts only when two are needed at once.
        self._idle: LifoQueue[_Worker] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)

    def ask(self, question: object) -> Any:
        """Blocks until a process has answered. Raises WorkerEnded."""
        worker = self._idle.get()
        try:
            return worker.ask(question)
        finally:
            self._idle.put(worker)

    def close(self) -> None:
        self.closed = True
        for worker in self._workers:
            worker.close()


class _Worker:
    """A process that starts when it is first needed, and again if it has ended."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._in_use = threading.Lock()

    def ask(self, question: object) -> Any:
        with self._in_use:
            if self._process and self._process.poll() is not None:
                self._stop()
            with suppress(OSError, ValueError):
                process = self._process = self._process or (None if self._closed else self._start())
                if process and process.stdin and process.stdout and not self._closed:
                    process.stdin.write(json.dumps(question).encode() + b"\n")
                    process.stdin.flush()
                    return json.loads(process.stdout.readline())
            raise WorkerEnded(self._stop())

    def close(self) -> None:
        self._closed = True
        if process := self._process:
            process.kill()  # The thread that waits for it returns at once.
        with self._in_use:
            self._stop()

    def _start(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", self._module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # A library's error can quote the text.
            start_new_session=True,  # Ctrl-C is for the server, which lets running answers finish.
        )

    def _stop(self) -> int | None:
        process, self._process = self._process, None
        if process is None:
            return None
        with suppress(BrokenPipeError), process:
            process.kill()
        return process.wait()
