"""News of committed changes. A signal is a hint that carries ids; the rows are the truth."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import chain
from typing import NamedTuple

from domain.records.callers import Caller, Permission

MAX_PENDING_CHANGES = 500


class ChangeKind(StrEnum):
    CREATED = "CREATED"
    UPDATED = "UPDATED"
    DELETED = "DELETED"
    RESYNC = "RESYNC"


class Change(NamedTuple):
    """What happened to something of one person's, and whether colleagues saw it before and see it now."""

    kind: ChangeKind
    id: str | None
    owner_id: str
    was_shared: bool = False
    is_shared: bool = False

    def as_seen_by(self, person_id: str) -> ChangeKind | None:
        if person_id == self.owner_id:
            return self.kind
        if self.is_shared:
            return self.kind if self.was_shared else ChangeKind.CREATED
        return ChangeKind.DELETED if self.was_shared else None


class CollectionChange(NamedTuple):
    id: str
    # The permission that its readers needed, and need now. Empty if none; None where it does not exist.
    was_read_by: str | None
    is_read_by: str | None
    # True for a platform's collection, which every workspace reads.
    everywhere: bool

    def as_seen_by(self, caller: Caller) -> ChangeKind | None:
        manages = Permission.MANAGE_KNOWLEDGE in caller.permissions
        saw, sees = (
            needed is not None and (not needed or manages or needed in caller.permissions)
            for needed in (self.was_read_by, self.is_read_by)
        )
        if sees:
            return ChangeKind.UPDATED if saw else ChangeKind.CREATED
        return ChangeKind.DELETED if saw else None


class ReplyGrew(NamedTuple):
    id: str


class ReplyWatched(NamedTuple):
    """Repeated by an instance for as long as it follows a reply that runs on another."""

    id: str


class ReplyMustStop(NamedTuple):
    id: str


Signal = Change | CollectionChange | ReplyGrew | ReplyWatched | ReplyMustStop


def condense(signals: Sequence[Signal]) -> Sequence[Signal]:
    """Puts one RESYNC in place of more changes than a client would want one by one."""
    changes = [signal for signal in signals if isinstance(signal, Change)]
    if len(changes) <= MAX_PENDING_CHANGES:
        return signals
    shared = any(change.was_shared or change.is_shared for change in changes)
    owners = {changes[0].owner_id} if shared else {change.owner_id for change in changes}
    resyncs = [Change(ChangeKind.RESYNC, None, owner, shared, shared) for owner in owners]
    return [*resyncs, *(signal for signal in signals if not isinstance(signal, Change))]


class _Inbox:
    """One subscriber's unread changes: the latest for each id, and never more than a fixed number."""

    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self._pending: dict[str | None, ChangeKind] = {}
        self._filled = asyncio.Event()
        self.put(ChangeKind.RESYNC, None)

    def put(self, kind: ChangeKind, node_id: str | None) -> None:
        if kind is ChangeKind.RESYNC or len(self._pending) >= MAX_PENDING_CHANGES:
            self._pending = {None: ChangeKind.RESYNC}
        elif kind is not ChangeKind.UPDATED or node_id not in self._pending:
            self._pending[node_id] = kind
        self._filled.set()

    async def take(self) -> tuple[ChangeKind, str | None]:
        while not self._pending:
            self._filled.clear()
            await self._filled.wait()
        node_id = next(iter(self._pending))
        return self._pending.pop(node_id), node_id


class SignalHub:
    """Hands this instance's and other instances' signals to whoever waits for them, on the event loop."""

    def __init__(self) -> None:
        # By workspace, then person, so that a private change costs nothing for others' subscriptions.
        self._inboxes: dict[str, dict[str, set[_Inbox]]] = {}
        self._listeners: list[Callable[[Signal], None]] = []

    def listen(self, listener: Callable[[Signal], None]) -> None:
        self._listeners.append(listener)

    def deliver(self, workspace_id: str, signals: Sequence[Signal]) -> None:
        for signal in signals:
            for listener in self._listeners:
                listener(signal)
            if isinstance(signal, Change):
                self._post(self._inboxes.get(workspace_id, {}), signal)
            elif isinstance(signal, CollectionChange):
                for inbox in self._inboxes_in(self._inboxes if signal.everywhere else [workspace_id]):
                    if kind := signal.as_seen_by(inbox.caller):
                        inbox.put(kind, signal.id)

    def _inboxes_in(self, workspace_ids: Iterable[str]) -> Iterator[_Inbox]:
        for workspace_id in workspace_ids:
            yield from chain.from_iterable(self._inboxes.get(workspace_id, {}).values())

    @staticmethod
    def _post(people: dict[str, set[_Inbox]], change: Change) -> None:
        for person_id in people if change.was_shared or change.is_shared else [change.owner_id]:
            if kind := change.as_seen_by(person_id):
                for inbox in people.get(person_id, ()):
                    inbox.put(kind, change.id)

    def missed_some(self) -> None:
        for inbox in self._inboxes_in(self._inboxes):
            inbox.put(ChangeKind.RESYNC, None)

    async def changes(self, caller: Caller) -> AsyncGenerator[tuple[ChangeKind, str | None], None]:
        inbox = _Inbox(caller)
        people = self._inboxes.setdefault(caller.workspace_id, {})
        inboxes = people.setdefault(caller.person_id, set())
        inboxes.add(inbox)
        try:
            while True:
                yield await inbox.take()
        finally:
            inboxes.remove(inbox)
            if not inboxes:
                del people[caller.person_id]
            if not people:
                del self._inboxes[caller.workspace_id]
