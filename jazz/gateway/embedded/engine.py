"""Starting, asking and stopping the embedded model's process.

In a process of its own the model cannot hold up the server's threads, and can be stopped at any moment.
"""

import asyncio
import itertools
import logging
import os
import sys
from collections.abc import AsyncGenerator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from domain.ports.model import FailureKind, ModelFailure
from jazz.runtime.child import ChildProcess

logger = logging.getLogger("jazz.gateway")

Event = dict[str, Any]

_WORKER = Path(__file__).with_name("worker.py")
_CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
_DEFAULT_ENVIRONMENT = {
    "HF_HUB_VERBOSITY": "error",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # The model's threads spin while they wait for each other, so it all but stops if one has no core.
    "RAYON_NUM_THREADS": str(min(4, max(1, _CORES // 2))),
}
_ADVICE = {
    "import": "The embedded model cannot run on this computer. Set JAZZ_MODEL to another model.",
    "download": (
        "The embedded model could not be downloaded. Check its name, the connection to huggingface.co and"
        " the free disk space, then try again; or set JAZZ_MODEL to another model."
    ),
    "load": (
        "The embedded model could not be loaded. Check that it is a chat model in safetensors format and"
        " that there is memory for it, then try again; or set JAZZ_MODEL to another model."
    ),
}


class Engine:
    def __init__(self, source: str) -> None:
        self._source = source
        self._numbers = itertools.count()
        self._answers: dict[int, asyncio.Queue[Event]] = {}
        self._ready: ChildProcess | None = None
        self._sender = ThreadPoolExecutor(1)  # One thread keeps the requests in order.
        self._start()

    async def wait_until_ready(self) -> None:
        """Starts again after a failed download or a crash."""
        if self._running.done():
            self._start()
        if failure := await asyncio.shield(self._started):
            raise failure

    async def answer(
        self, messages: Sequence[object], max_prompt_tokens: int, max_tokens: int
    ) -> AsyncGenerator[Event]:
        """The worker's events for one answer, without end. Closing this stops the answer."""
        number = next(self._numbers)
        events = self._answers[number] = asyncio.Queue()
        try:
            if not self._send(
                id=number, messages=messages, max_prompt_tokens=max_prompt_tokens, max_tokens=max_tokens
            ):
                events.put_nowait({"error": "stopped"})
            while True:
                yield await events.get()
        finally:
            del self._answers[number]
            self._send(id=number)

    async def close(self) -> None:
        self._running.cancel()
        await asyncio.wait([self._running])
        self._sender.shutdown()

    def _start(self) -> None:
        self._started: asyncio.Future[ModelFailure | None] = asyncio.get_running_loop().create_future()
        self._running = asyncio.create_task(self._run())

    def _send(self, **request: object) -> bool:
        if self._ready:
            self._sender.submit(self._ready.send, [request])
        return self._ready is not None

    async def _run(self) -> None:
        ending: Event = {"step": "load", "error": "its process ended"}
        try:
            ending = await self._supervise() or ending
        except OSError as error:
            ending["error"] = type(error).__name__
        finally:
            for events in self._answers.values():
                events.put_nowait({"error": "stopped"})
        if self._started.done():
            logger.error("The embedded model's process ended. The next reply starts it again.")
            return
        advice = _ADVICE[ending["step"]]
        logger.error("%s (%s)", advice, ending["error"])
        reason = f"the embedded model's {ending['step']} failed"
        self._started.set_result(ModelFailure(FailureKind.PERMANENT, reason, advice=advice))

    async def _supervise(self) -> Event | None:
        """Runs the worker until it ends, and gives its account of a failed start."""
        environment = {**_DEFAULT_ENVIRONMENT, **os.environ}
        child = ChildProcess(str(_WORKER), self._source, environment=environment, quiet=False)
        try:
            while True:
                [event] = await asyncio.to_thread(child.receive)
                match event:
                    case {"id": number} if number in self._answers:
                        self._answers[number].put_nowait(event)
                    case {"state": "downloading"} if not sys.stderr.isatty():  # A terminal has the bar.
                        logger.warning("Downloading %s, once. Replies wait for it.", self._source)
                    case {"state": "ready"}:
                        self._ready = child
                        self._started.set_result(None)
                    case {"state": "failed"}:
                        return dict(event)
        except ValueError:
            return None
        finally:
            self._ready = None
            await asyncio.to_thread(child.stop)
