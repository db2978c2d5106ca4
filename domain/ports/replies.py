"""The rows behind replies and safe retries."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from domain.records.governance import Reservation
from domain.records.paging import PageRequest, TimeKey
from domain.records.replies.reply import Lease, Reply
from domain.records.replies.states import ReplyStatus, Trigger


class Replies(Protocol):
    """The caller's own."""

    def get(self, ids: Collection[str]) -> dict[str, Reply]: ...

    def select(self, status: ReplyStatus | None, page: PageRequest[TimeKey]) -> list[Reply]: ...

    def running(self) -> list[Reply]: ...

    def waiting(self, conversation_ids: Collection[str]) -> list[Reply]: ...

    def unended_in_thread(self, thread_key: str) -> list[Reply]: ...

    def own_ids(self) -> list[str]: ...

    def waiting_conversation_ids(self) -> list[str]:
        """Where each waiting reply is."""

    def awaited_file_ids(self) -> set[str]:
        """The files of questions that are still being answered, which are not attached yet."""

    def conversation_ids(self, among: Collection[str]) -> set[str]:
        """Those that any reply belongs to."""

    def add(self, reply: Reply) -> None: ...

    def save(self, reply: Reply) -> None:
        """Without its progress."""

    def compact_progress(self, reply: Reply) -> None:
        """Stores all of its progress as one chunk, in place of its checkpoints."""

    def trigger_everyones(self, trigger: Trigger) -> list[str]:
        """Moves each of the workspace's replies that the trigger applies to. Gives their ids."""

    def delete(self, conversation_ids: Collection[str] | None) -> list[str]:
        """Those in these conversations, or all. Gives their ids."""


class Leases(Protocol):
    """While a lease is locked, no checkpoint writes to its reply."""

    def lock(self, reply_id: str) -> Lease | None: ...

    def lock_own(self, conversation_ids: Collection[str] | None) -> list[str]:
        """The caller's in these conversations, or all. Gives their replies' ids."""

    def own_conversation_ids(self) -> list[str]:
        """Where each of the caller's running replies is."""

    def add(self, lease: Lease) -> None: ...

    def release(self, reply_id: str) -> None: ...

    def forget_person(self) -> None: ...


class Reservations(Protocol):
    def of_subject(self, subject_id: str) -> Reservation | None:
        """That of the model call under way."""

    def add(self, reservation: Reservation) -> None: ...

    def release(self, request_id: str) -> None: ...

    def forget_person(self) -> None: ...


class KeyUse(NamedTuple):
    fingerprint: str
    result: Sequence[str]
    created_at: datetime


class IdempotencyKeys(Protocol):
    """The caller's own, by digest."""

    def get(self, digest: str) -> KeyUse | None: ...

    def save(self, digest: str, use: KeyUse) -> None: ...

    def free(self, digest: str) -> None: ...

    def free_all(self) -> None: ...
