"""Signals between instances, over PostgreSQL's LISTEN and NOTIFY."""

import json
import logging
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg

from domain.signals import Change, ChangeKind, ReplyGrew, ReplyMustStop, Signal
from jazz.storage.database import LOCK_WAIT_SECONDS, Deliver

logger = logging.getLogger(__name__)

_MAX_PAYLOAD_BYTES = 7_900
_RECONNECT_SECONDS = 0.25
_WAKE_SECONDS = 0.5
_READERS: dict[str, Callable[..., Signal]] = {
    Change.__name__: lambda kind, *rest: Change(ChangeKind(kind), *rest),
    ReplyGrew.__name__: ReplyGrew,
    ReplyMustStop.__name__: ReplyMustStop,
}


class Notifications:
    CHANNEL = "jazz"

    def __init__(self, connect_arguments: Mapping[str, Any]) -> None:
        self._connect_arguments = connect_arguments
        # An instance hands its own signals over directly, and skips them when they come back.
        self._sender = secrets.token_hex(8)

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
    def listening(self, deliver: Deliver, missed_some: Callable[[], None]) -> Iterator[None]:
        connected, closing = threading.Event(), threading.Event()

        def keep_listening() -> None:
            warned = False
            while not closing.is_set():
                try:
                    with psycopg.connect(**self._connect_arguments, autocommit=True) as connection:
                        connection.execute(f"LISTEN {self.CHANNEL}")
                        missed_some()
                        connected.set()
                        warned = False
                        while not closing.is_set():
                            for notification in connection.notifies(timeout=_WAKE_SECONDS):
                                self._read(notification.payload, deliver)
                except psycopg.Error:
                    if not warned and not closing.is_set():
                        logger.warning(
                            "The LISTEN connection is down; other instances' changes wait until it is back"
                        )
                    warned = True
                    closing.wait(_RECONNECT_SECONDS)

        threading.Thread(target=keep_listening, name="jazz-listen", daemon=True).start()
        connected.wait(LOCK_WAIT_SECONDS)
        try:
            yield
        finally:
            closing.set()

    def _read(self, payload: str, deliver: Deliver) -> None:
        sender, *lines = payload.split("\n")
        if sender == self._sender:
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
