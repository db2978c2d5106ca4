"""Signals between instances, over PostgreSQL's LISTEN and NOTIFY."""

import json
import logging
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg

from domain.records.signals import (
    Change,
    ChangeKind,
    CollectionChange,
    ReplyGrew,
    ReplyMustStop,
    ReplyWatched,
    Signal,
)
from jazz.storage.databases.database import Deliver
from jazz.storage.errors import StorageError

logger = logging.getLogger(__name__)

_MAX_PAYLOAD_BYTES = 7_900
_RECONNECT_SECONDS = 0.25
_WAKE_SECONDS = 0.1
_STOP_SECONDS = 1
# A little longer than the time-out for connecting.
_START_SECONDS = 6
_PROBE_SECONDS = 0.05
_READERS: dict[str, Callable[..., Signal]] = {
    Change.__name__: lambda kind, *rest: Change(ChangeKind(kind), *rest),
    CollectionChange.__name__: CollectionChange,
    ReplyGrew.__name__: ReplyGrew,
    ReplyWatched.__name__: ReplyWatched,
    ReplyMustStop.__name__: ReplyMustStop,
}


class Notifications:
    CHANNEL = "jazz"

    def __init__(self, connect_arguments: Mapping[str, Any]) -> None:
        self._connect_arguments = connect_arguments
        # An instance hands its own signals over directly, and skips them when they come back.
        self._sender = secrets.token_hex(8)
        self._heard_itself = threading.Event()

    def payloads(self, signals: Mapping[str, Sequence[Signal]]) -> list[str]:
        """The sender, then a signal a line."""
        payloads: list[str] = []
        for workspace_id, batch in signals.items():
            for signal in batch:
                line = "\n" + json.dumps([workspace_id, type(signal).__name__, *signal])
                if not payloads or len(payloads[-1]) + len(line) > _MAX_PAYLOAD_BYTES:
                    payloads.append(self._sender)
                payloads[-1] += line
        return payloads

    @contextmanager
    def listening(
        self, deliver: Deliver, missed_some: Callable[[], None], send: Callable[[list[str]], None]
    ) -> Iterator[None]:
        """Raises StorageError where what `send` sends is not heard."""
        closing = threading.Event()

        def keep_listening() -> None:
            warned = False
            while not closing.is_set():
                try:
                    with psycopg.connect(**self._connect_arguments, autocommit=True) as connection:
                        connection.execute(f"LISTEN {self.CHANNEL}")
                        missed_some()
                        warned = False
                        while not closing.is_set():
                            for notification in connection.notifies(timeout=_WAKE_SECONDS):
                                self._read(notification.payload, deliver)
                except psycopg.Error:
                    if not warned and self._heard_itself.is_set() and not closing.is_set():
                        logger.warning(
                            "The LISTEN connection is down; other instances' changes wait until it is back"
                        )
                    warned = True
                    closing.wait(_RECONNECT_SECONDS)

        thread = threading.Thread(target=keep_listening, name="jazz-listen", daemon=True)
        thread.start()
        try:
            self._prove_listening(send)
            yield
        finally:
            closing.set()
            # Python can crash if it exits while the thread is busy in libpq, so let the thread stop first.
            thread.join(_STOP_SECONDS)

    def _prove_listening(self, send: Callable[[list[str]], None]) -> None:
        for _ in range(round(_START_SECONDS / _PROBE_SECONDS)):
            send([self._sender])
            if self._heard_itself.wait(_PROBE_SECONDS):
                return
        raise StorageError(
            "Jazz cannot hear its own NOTIFY. JAZZ_DATABASE_LISTEN_URL must lead straight to the database of "
            "JAZZ_DATABASE_URL, and is needed where that goes through a transaction pooler."
        )

    def _read(self, payload: str, deliver: Deliver) -> None:
        sender, *lines = payload.split("\n")
        if sender == self._sender:
            self._heard_itself.set()
            return
        batches: dict[str, list[Signal]] = {}
        try:
            for line in lines:
                workspace_id, kind, *values = json.loads(line)
                batches.setdefault(workspace_id, []).append(_READERS[kind](*values))
        except (ValueError, TypeError, KeyError):
            logger.warning("Ignored a notification in a form that this version does not know")
        for workspace_id, batch in batches.items():
            deliver(workspace_id, batch)
