"""A pool of capped processes, for work that a thread could not be made to stop. Callers take turns."""

import logging
import os
import signal
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from domain.records.callers import Caller
from domain.records.errors import Unavailable, restarting
from jazz.runtime.child import ChildProcess
from jazz.runtime.scheduler import MAX_WAITING, Scheduler
from jazz.runtime.template import CAN_FORK, TemplateProcess

logger = logging.getLogger("jazz.workers")

# A worker gets these variables alone, so it has none of the server's secrets.
_KEPT_VARIABLES = ("PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "SYSTEMROOT")


class WorkerEnded(Exception):
    """The process ended before it answered. Unless there is an `outage`, the question passed a cap."""

    def __init__(self, outage: Unavailable | None) -> None:
        super().__init__()
        self.outage = outage


class Workers:
    """`module` runs `child.serve`. With `single_use`, a process is replaced after one answer.

    With `forks` as well, the module calls `template.fork_for_each_use` first, which makes replacing cheap.
    """

    def __init__(
        self,
        module: str,
        count: int,
        *,
        single_use: bool = False,
        forks: bool = False,
        per_workspace: int | None = None,
        max_waiting: int = MAX_WAITING,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self._module = module
        self._count = count
        self._variables = {"OPENBLAS_NUM_THREADS": "1", **(variables or {})}
        self._single_use = single_use
        self._kind = TemplateProcess if forks and CAN_FORK else ChildProcess
        self._scheduler = Scheduler(module, count, per_workspace=per_workspace, max_waiting=max_waiting)
        self._lock = threading.Lock()
        self._idle: list[ChildProcess] = []
        self._busy: set[ChildProcess] = set()
        # A single-use process that waits for more of the batch that it has begun.
        self._kept: dict[str, ChildProcess] = {}
        self._closed = False

    def start(self) -> None:
        """Starts a process ahead of the first question."""
        with self._lock, suppress(OSError):
            self._idle.append(self._start())

    async def ask(
        self, caller: Caller | None, question: Iterable[object], batch: str | None = None
    ) -> list[Any]:
        """`question` is iterated in a thread. Raises WorkerEnded, and what `Scheduler.run` does.

        Questions with the same `batch` may share a single-use process.
        """
        return await self._scheduler.run(caller, lambda: self._ask(question, batch))

    def close(self) -> None:
        self._scheduler.close(wait=False)
        with self._lock:
            self._closed = True
            for child in self._busy:
                child.kill()  # The thread that waits for its answer tidies up.
                child.process.wait()
            while self._idle:
                self._idle.pop().stop()
            while self._kept:
                self._kept.popitem()[1].stop()

    def _ask(self, question: Iterable[object], batch: str | None) -> list[Any]:
        child, answer = self._take(batch), None
        with suppress(OSError, ValueError):
            child.send(question)
            answer = child.receive()
        status = child.forget() if answer is None or (self._single_use and not batch) else None
        with self._lock, suppress(OSError):  # If none can start now, the next question tries again.
            self._busy.remove(child)
            if self._closed:
                child.stop()
            elif status is None and batch:
                self._keep(batch, child)
            elif answer is not None and child.is_ready():
                self._idle.append(child)
            else:
                child.stop()
                if self._single_use:
                    self._idle.append(self._start())
        if answer is None and child.fault:
            logger.error("%s cannot run. Install Jazz again. %s", self._module, child.fault)
            raise WorkerEnded(Unavailable("Part of this server cannot run. Its log says why."))
        if answer is None:
            raise WorkerEnded(restarting() if self._closed or status == -signal.SIGTERM else None)
        return answer

    def _keep(self, batch: str, child: ChildProcess) -> None:
        if batch in self._kept or len(self._kept) >= self._count:
            replaced = self._kept.pop(batch if batch in self._kept else next(iter(self._kept)))
            replaced.forget()
            self._idle.append(replaced)  # If that has ended it, `_take` passes it over.
        self._kept[batch] = child

    def _take(self, batch: str | None) -> ChildProcess:
        with self._lock:
            if batch in self._kept:
                self._idle.append(self._kept.pop(batch))
            while self._idle and not self._idle[-1].is_ready():
                self._idle.pop().stop()
            try:
                if not self._closed:
                    self._busy.add(child := self._idle.pop() if self._idle else self._start())
                    return child
            except OSError:
                pass  # The computer is out of processes or memory, which is no fault of the question.
            raise WorkerEnded(restarting())

    def _start(self) -> ChildProcess:
        variables = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        return self._kind("-m", self._module, environment=variables | self._variables)
