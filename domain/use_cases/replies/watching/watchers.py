"""The two ways to read a reply's progress: as text from a position, and as parts from a cursor."""

from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from domain.records.errors import invalid
from domain.records.paging import Cursors
from domain.records.replies.parts import TextPart
from domain.records.replies.progress import Progress, ProgressEntry
from domain.records.replies.reply import Reply

Event = TypeVar("Event")


class Watcher(Protocol[Event]):
    """Knows how far one subscriber has read. A slow one gets bigger deltas, not a longer queue."""

    def is_behind(self, reply: Reply) -> bool: ...

    def catch_up(self, reply: Reply) -> list[Event]: ...

    def finish(self, reply: Reply) -> list[Event]:
        """The rest. The last event carries the reply."""


@dataclass(frozen=True, slots=True)
class TextEvent:
    progress: Progress
    delta: str
    position: int
    reply: Reply | None = None

    def text_so_far(self) -> str:
        return self.progress.text()[: self.position]


class TextWatcher:
    def __init__(self, after: int) -> None:
        if after < 0:
            raise invalid("A position is 0 or more.", ["after"])
        self._position = after

    def is_behind(self, reply: Reply) -> bool:
        return reply.progress.text_length > self._position

    def catch_up(self, reply: Reply) -> list[TextEvent]:
        return [self._read(reply.progress)]

    def finish(self, reply: Reply) -> list[TextEvent]:
        return [self._read(reply.progress, reply)]

    def _read(self, progress: Progress, reply: Reply | None = None) -> TextEvent:
        delta, self._position = progress.text(self._position), progress.text_length
        return TextEvent(progress, delta, self._position, reply)


@dataclass(frozen=True, slots=True)
class PartEvent:
    progress: Progress
    entry: ProgressEntry
    # Just past the entry.
    offset: int
    cursor: str
    reply: Reply | None = None

    def text_so_far(self) -> str | None:
        """Of the part that this event is about, if that is a text part."""
        part = None if self.entry.index is None else self.progress.parts(self.offset)[self.entry.index]
        return part.text if isinstance(part, TextPart) else None


class PartWatcher:
    def __init__(self, reply_id: str, after: str | None) -> None:
        self._cursors = Cursors(reply_id, _parse_offset)
        self._offset = 0 if after is None else self._cursors.decode(after, "after")
        # The offset of the latest wait that the subscriber was told of.
        self._told_wait: int | None = None

    def is_behind(self, reply: Reply) -> bool:
        return reply.progress.size > self._offset or self._is_new_wait(reply)

    def catch_up(self, reply: Reply) -> list[PartEvent]:
        events, progress = [], reply.progress
        for entry in progress.since(self._offset).entries:
            self._offset += entry.size
            events.append(PartEvent(progress, entry, self._offset, self._cursors.encode(self._offset)))
        if self._is_new_wait(reply):
            self._told_wait = progress.size
            events.append(self._with_reply(replace(reply, progress=progress.copy())))
        return events

    def finish(self, reply: Reply) -> list[PartEvent]:
        return [*self.catch_up(reply), self._with_reply(reply)]

    def _is_new_wait(self, reply: Reply) -> bool:
        size = reply.progress.size
        return reply.waits and size >= self._offset and size != self._told_wait

    def _with_reply(self, reply: Reply) -> PartEvent:
        progress, size = reply.progress, reply.progress.size
        return PartEvent(
            progress, ProgressEntry(progress.part_count), size, self._cursors.encode(size), reply
        )


def _parse_offset(text: str) -> int:
    if not text.isdecimal():
        raise ValueError(text)
    return int(text)
