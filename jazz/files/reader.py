"""Each file is read by a new process, which has caps on memory and time, and none of the server's secrets."""

import os
import subprocess
import sys
from base64 import b64decode
from contextlib import suppress
from threading import Lock
from typing import IO

import orjson

from domain.records.callers import Caller
from domain.records.errors import ErrorCode, JazzError, restarting
from domain.records.files import FileContents, Passage, TermIndex
from jazz.files.document import TOO_DEMANDING
from jazz.runtime.scheduler import Scheduler

_PROCESSES = 2
_SECONDS_A_FILE = 120
_KEPT_VARIABLES = ("PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "SYSTEMROOT")


class ProcessFileReader:
    def __init__(self) -> None:
        self._scheduler = Scheduler("jazz-files", _PROCESSES)
        self._running: set[subprocess.Popen[bytes]] = set()
        # Starting takes as long as reading 200 pages, so each read starts the next one's process.
        self._spare: subprocess.Popen[bytes] | None = None
        self._starting = Lock()
        self._closed = False

    async def read(self, caller: Caller, name: str, file: IO[bytes]) -> FileContents:
        return await self._scheduler.run(caller, lambda: _contents(self._output(name, file)))

    def close(self) -> None:
        with self._starting:
            spare, self._spare, self._closed = self._spare, None, True
        if spare:
            with spare:
                spare.kill()
        for process in list(self._running):
            process.kill()
        self._scheduler.close(wait=False)

    def _output(self, name: str, file: IO[bytes]) -> bytes:
        file.seek(0)
        request = b"\n".join([orjson.dumps(name), file.read()])
        with self._take_process() as process:
            self._running.add(process)
            try:
                output, _ = process.communicate(request, timeout=_SECONDS_A_FILE)
            except subprocess.TimeoutExpired:
                process.kill()
            finally:
                self._running.discard(process)
        with self._starting:
            if self._closed:
                raise restarting()
            with suppress(OSError):  # This file has been read; the next read can try again.
                self._spare = self._spare or _start_process()
        if process.returncode:
            raise JazzError(ErrorCode.LIMIT_EXCEEDED, TOO_DEMANDING)
        return output

    def _take_process(self) -> subprocess.Popen[bytes]:
        with self._starting:
            spare, self._spare = self._spare, None
        if spare and spare.poll() is None:
            return spare
        if spare:
            spare.communicate()  # Something ended it while it waited.
        return _start_process()


def _start_process() -> subprocess.Popen[bytes]:
    variables = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "jazz.files.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # A library's error can quote the file.
        env=variables | {"OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,
    )


def _contents(output: bytes) -> FileContents:
    """A line at a time, so that other threads get their turn."""
    first, *lines = output.splitlines()
    head = orjson.loads(first)
    if "code" in head:
        raise JazzError(ErrorCode(head["code"]), head["message"])
    count = head["passage_count"]
    passages = [Passage("", number, *orjson.loads(line)) for number, line in enumerate(lines[:count])]
    image, *buckets = map(b64decode, lines[count:])
    terms = TermIndex(head["term_count"], buckets)
    return FileContents(head["media_type"], head["page_count"], passages, terms, image)
