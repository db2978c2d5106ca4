"""A reply's progress: a log that only grows. Its parts, its text and both subscriptions are views of it.

An offset counts each character of a delta, and every other entry as one. So it names the same place on
every instance, however the deltas were joined on the way there.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from io import StringIO
from itertools import groupby
from typing import NamedTuple

from domain.records.replies.parts import TEXT_SEPARATOR, Part, TextPart, ToolCall

# Tokens are joined as they come, so that a long answer is not a great many small objects.
_JOIN_BELOW_LENGTH = 256


@dataclass(frozen=True, slots=True)
class ProgressEntry:
    """Drops the parts from `part_count` on, then puts `part` at `index` or adds `delta` to the one there."""

    part_count: int
    index: int | None = None
    part: Part | None = None
    delta: str = ""

    @property
    def size(self) -> int:
        return len(self.delta) or 1


class ProgressChunk(NamedTuple):
    """The entries from one offset on."""

    start: int
    entries: Sequence[ProgressEntry]

    @property
    def stop(self) -> int:
        return self.start + sum(entry.size for entry in self.entries)


class Progress:
    def __init__(self, chunks: Iterable[ProgressChunk] = ()) -> None:
        self.size = 0
        self.text_length = 0
        self._entries: list[ProgressEntry] = []
        self._starts: list[int] = []
        self._part_types: list[type[Part]] = []
        self._text = StringIO(newline="")
        self.extend(chunks)

    @property
    def part_count(self) -> int:
        return len(self._part_types)

    def begin(self, part: Part) -> int:
        """Adds a part at the end, and gives its index."""
        index = self.part_count
        self._append(ProgressEntry(index + 1, index, part))
        return index

    def add_text(self, index: int, delta: str) -> None:
        self._append(ProgressEntry(self.part_count, index, None, delta))

    def update(self, index: int, call: ToolCall) -> None:
        self._append(ProgressEntry(self.part_count, index, call))

    def take_back(self, part_count: int) -> None:
        """Drops the later parts. None of them may be text, which `replyStream` could not take back."""
        if part_count < self.part_count:
            self._append(ProgressEntry(part_count))

    def extend(self, chunks: Iterable[ProgressChunk]) -> None:
        """Adds what is new in them. They may overlap each other and what is here."""
        for start, entries in sorted(chunks, key=lambda chunk: chunk.start):
            for entry in entries:
                if start + entry.size > self.size:
                    self._append(replace(entry, delta=entry.delta[self.size - start :]))
                start += entry.size

    def since(self, offset: int) -> ProgressChunk:
        """In as few entries as can say it."""
        if offset >= self.size:
            return ProgressChunk(offset, [])
        at = bisect_right(self._starts, offset) - 1
        first, *later = self._entries[at:]
        first = replace(first, delta=first.delta[offset - self._starts[at] :])
        joined: list[ProgressEntry] = []
        for growing, run in groupby([first, *later], key=lambda entry: entry.index if entry.delta else None):
            entries = list(run)
            if growing is not None:
                entries = [replace(entries[0], delta="".join(entry.delta for entry in entries))]
            joined += entries
        return ProgressChunk(offset, joined)

    def copy(self) -> "Progress":
        return Progress([self.since(0)])

    def text(self, after: int = 0) -> str:
        """The text parts, joined."""
        self._text.seek(after)
        return self._text.read()

    def parts(self, until: int | None = None) -> tuple[Part, ...]:
        """As they are now, or as they were at an offset."""
        until = self.size if until is None else until
        growing: list[tuple[Part, list[str]]] = []
        for start, entry in zip(self._starts, self._entries, strict=True):
            if start >= until:
                break
            del growing[entry.part_count :]
            if entry.index is None:
                continue
            if entry.part:
                growing[entry.index : entry.index + 1] = [(entry.part, [])]
            growing[entry.index][1].append(entry.delta[: until - start])
        return tuple(
            part if isinstance(part, ToolCall) else replace(part, text="".join([part.text, *pieces]))
            for part, pieces in growing
        )

    def _append(self, entry: ProgressEntry) -> None:
        last = self._entries[-1] if self._entries else None
        if last and entry.delta and last.index == entry.index and 0 < len(last.delta) < _JOIN_BELOW_LENGTH:
            self._entries[-1] = ProgressEntry(entry.part_count, entry.index, None, last.delta + entry.delta)
        else:
            self._entries.append(entry)
            self._starts.append(self.size)
        self.size += entry.size

        del self._part_types[entry.part_count :]
        if entry.index is None:
            return
        text = entry.delta
        if entry.part:
            self._part_types[entry.index : entry.index + 1] = [type(entry.part)]
        if isinstance(entry.part, TextPart):
            text = (TEXT_SEPARATOR if self.text_length else "") + entry.part.text
        if self._part_types[entry.index] is TextPart:
            self._text.seek(self.text_length)
            self.text_length += self._text.write(text)
