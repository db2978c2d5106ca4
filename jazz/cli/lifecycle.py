"""A server process from its start to its exit. Each worker builds its own application here."""

import asyncio
import logging
import multiprocessing
import os
import re
import signal
import threading
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import NoReturn

from starlette.types import Message, Receive, Scope, Send

from jazz.app import create_app
from jazz.cli.common import warn
from jazz.cli.workers import DrainBarrier
from jazz.gateway.library import load_litellm
from jazz.observability.logs import configure_logging
from jazz.runtime.process import configure_process, freeze_heap_after
from jazz.settings import Settings
from jazz.storage.errors import StorageError

logger = logging.getLogger("jazz.server")

# After the replies' own 25 s, these keep the whole stop under an orchestrator's usual 30 s.
OTHER_WORKERS_SECONDS = 2
LAST_EVENT_SECONDS = 0.5
CLOSE_SECONDS = 1
FLUSH_SECONDS = 0.1
EXIT_SECONDS = 4.5
CTRL_C_STATUS = 130


class ServedApp:
    """Jazz as uvicorn runs it: drained before uvicorn hears of a signal.

    uvicorn closes sockets first and ends the lifespan last, so watchers would miss their last event.
    """

    def __init__(
        self,
        settings: Settings,
        demo: bool,
        on_ready: Callable[[], None],
        clean_up: Callable[[], None] | None,
        workers_lock: Path | None,
    ) -> None:
        configure_process()
        configure_logging(settings)
        logging.getLogger("uvicorn.error").addFilter(_is_unexpected)
        self._settings = settings
        self._on_ready = on_ready
        self._clean_up = clean_up
        self._barrier = workers_lock and DrainBarrier(workers_lock)
        self._app = create_app(settings, demo=demo)
        self._loading: threading.Thread | None = None
        self._stopping: asyncio.Task[None] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._lifespan(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _lifespan(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def observed_send(message: Message) -> None:
            if message["type"] == "lifespan.startup.complete":
                self._started()
            if message["type"] == "lifespan.shutdown.complete":
                await self._exit_if_loading()
            # Without its "message", which is a traceback that quotes the exception.
            await send({"type": message["type"]})

        try:
            await self._app(scope, receive, observed_send)
        except StorageError as error:
            warn(str(error))
        except Exception:
            logger.exception("Jazz failed to start or stop")

    def _started(self) -> None:
        loop = asyncio.get_running_loop()
        stop_uvicorn = signal.getsignal(signal.SIGTERM)
        assert callable(stop_uvicorn)

        def begin_stopping() -> None:
            self._stopping = self._stopping or loop.create_task(self._stop(stop_uvicorn))

        def on_signal(number: int, frame: FrameType | None) -> None:
            if self._stopping and number == signal.SIGINT:
                exit_now(CTRL_C_STATUS, self._clean_up)  # A second Ctrl-C. The replies' leases will run out.
            loop.call_soon_threadsafe(begin_stopping)

        signal.signal(signal.SIGTERM, on_signal)
        signal.signal(signal.SIGINT, on_signal)
        if parent := multiprocessing.parent_process():
            # A worker whose parent was killed would otherwise hold the port for ever.
            def stop_with_parent() -> None:
                parent.join()
                loop.call_soon_threadsafe(begin_stopping)

            threading.Thread(target=stop_with_parent, daemon=True).start()
        self._loading = freeze_heap_after(load_litellm)
        self._on_ready()

    async def _stop(self, stop_uvicorn: Callable[[int, FrameType | None], object]) -> None:
        logger.info("Stopping: running replies get %g s to finish", self._settings.drain_seconds)
        drained_at = asyncio.get_running_loop().time() + self._settings.drain_seconds
        watchdog = threading.Timer(self._settings.drain_seconds + EXIT_SECONDS, self._give_up)
        watchdog.name, watchdog.daemon = "jazz-watchdog", True
        watchdog.start()
        try:
            await self._app.state.services.replies.runner.drain()
            if self._barrier:
                await self._barrier.arrive(drained_at + OTHER_WORKERS_SECONDS)
            await asyncio.sleep(LAST_EVENT_SECONDS)
        finally:
            self._app.state.closing.set()
            stop_uvicorn(signal.SIGTERM, None)

    async def _exit_if_loading(self) -> None:
        """Python's own exit would wait for LiteLLM's import, which on a busy machine takes half a minute."""
        if self._loading and self._loading.is_alive():
            await asyncio.sleep(FLUSH_SECONDS)
            exit_now(0, self._clean_up)

    def _give_up(self) -> None:
        """Exits although a thread is stuck, such as one that waits on a dead database or on a download."""
        logger.warning("Stopping took too long; exiting now")
        exit_now(1, self._clean_up)


def exit_now(status: int, clean_up: Callable[[], None] | None) -> NoReturn:
    """Waits for no thread, and does not finalize Python, which a thread in native code may not survive."""
    if clean_up:
        clean_up()
    os._exit(status)


def _is_unexpected(record: logging.LogRecord) -> bool:
    """Cutting off slow requests is part of a stop, and a failed start was explained already."""
    if record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError):
        return False
    return not re.match(r"Cancel \d+ running task|Application startup failed", record.getMessage())
