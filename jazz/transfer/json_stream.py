"""Cuts a JSON document of any size into values, for `json` to parse one at a time.

Not ijson: its C parser reads half a surrogate pair as "?" or as another letter, or fails; its Python one
alone takes an import's whole time budget; and neither can go on after one bad or oversized value.
"""

import codecs
import json
import re
from collections.abc import Callable, Container, Iterator
from typing import IO, Any

from domain.records.errors import JazzError
from domain.records.incoming import Skip, Skipped
from jazz.transfer.limits import Limits, damaged_file

_CHUNK_BYTES = 256 * 1024
_SPACE = re.compile(rb"[ \t\r\n]*+")
_SCALAR = re.compile(rb"[^,\]}]*+")
_INSIDE_STRING = re.compile(rb'[^"\\]*+(?:\\.[^"\\]*+)*+', re.DOTALL)
# Stops at a bracket, at a string that the buffer does not hold whole, or at the buffer's end.
_TO_BRACKET = re.compile(rb'[^"\[\]{}]*+(?:"%s"[^"\[\]{}]*+)*+(.?)' % _INSIDE_STRING.pattern, re.DOTALL)


def parse(value: bytes | None) -> Any:
    """Parses what `JsonStream.value` gave."""
    if value is None:
        raise Skipped(Skip.TOO_LARGE)
    try:
        # Python refuses very long integers, and no field that is read needs an exact one.
        return json.loads(value.decode(), strict=False, parse_int=float)
    except UnicodeDecodeError:
        raise Skipped(Skip.NOT_UTF8) from None
    except ValueError:
        raise Skipped(Skip.DAMAGED) from None


class JsonStream:
    def __init__(
        self, read: Callable[[int], bytes], limits: Limits, overflow: IO[bytes] | None = None
    ) -> None:
        """A value that is too large to be given is written to `overflow`, in place of the last such."""
        self._overflow = overflow
        self._overflowing = False
        self._read = read
        self._limits = limits
        self._buffer = read(_CHUNK_BYTES).removeprefix(codecs.BOM_UTF8)
        self._at = 0
        self._passed = 0
        # The earlier chunks of the value being cut, and where it starts in this one.
        self._kept: bytearray | None = None
        self._start = 0

    @property
    def position(self) -> int:
        return self._passed + self._at

    def peek(self) -> bytes:
        """The next byte that is not white space; empty at the end."""
        while not self._pass(_SPACE):
            if not self._refill():
                return b""
        return self._buffer[self._at : self._at + 1]

    def items(self) -> Iterator[bytes | None]:
        for _ in self._entries(b"[", b"]"):
            yield self.value()

    def members(self, wanted: Container[str]) -> Iterator[str]:
        """Yields an object's wanted keys. The caller reads each one's value before it asks for the next."""
        for _ in self._entries(b"{", b"}"):
            if self.peek() != b'"':
                raise self._unexpected()
            try:
                key = parse(self.value())
            except Skipped:
                raise self._unexpected() from None
            self._take(b":")
            if key in wanted:
                yield key
            else:
                self.value(keep=False)

    def value(self, *, keep: bool = True) -> bytes | None:
        """The next value's text, or None if it is too large, too deep or not to be kept."""
        first = self.peek()
        if first in b",]}":
            raise self._unexpected()
        self._kept, self._start = bytearray() if keep else None, self._at
        if first in b"[{":
            self._pass_container()
        elif first == b'"':
            self._at += 1
            self._pass_string()
        else:
            while not self._pass(_SCALAR):
                self._require_more()
        self._keep()
        kept, self._kept, self._overflowing = self._kept, None, False
        return None if kept is None else bytes(kept)

    def end(self) -> None:
        if self.peek():
            raise self._unexpected()

    def _entries(self, opening: bytes, closing: bytes) -> Iterator[None]:
        self._take(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._take(b",")
        self._take(closing)

    def _take(self, expected: bytes) -> None:
        if self.peek() != expected:
            raise self._unexpected()
        self._at += 1

    def _pass(self, pattern: re.Pattern[bytes]) -> bool:
        """Moves past the pattern, and says whether the buffer goes on after it."""
        if match := pattern.match(self._buffer, self._at):
            self._at = match.end()
        return self._at < len(self._buffer)

    def _pass_string(self) -> None:
        # A backslash that ends the buffer stays, to be read with the byte that it escapes.
        while not self._pass(_INSIDE_STRING) or self._buffer.startswith(b"\\", self._at):
            self._require_more()
        self._at += 1

    def _pass_container(self) -> None:
        depth = containers = 0
        while True:
            for match in _TO_BRACKET.finditer(self._buffer, self._at):
                stop = match[1]
                if stop in (b"{", b"["):
                    depth += 1
                    containers += 1
                    if depth > self._limits.nesting:
                        self._give_up()
                elif stop in (b"}", b"]") and depth > 1:
                    depth -= 1
                else:
                    self._at = match.end()
                    break
            if containers > self._limits.conversation_containers:
                self._give_up()
            if stop == b'"':
                self._pass_string()
            elif stop:
                return
            else:
                self._require_more()

    def _keep(self) -> None:
        if self._kept is not None:
            self._kept += self._buffer[self._start : self._at]
            if len(self._kept) > self._limits.conversation_bytes:
                self._give_up()
        elif self._overflow and self._overflowing:
            self._overflow.write(self._buffer[self._start : self._at])

    def _give_up(self) -> None:
        if self._overflow and self._kept is not None:
            self._overflow.seek(0)
            self._overflow.write(self._kept)
            self._overflow.truncate()
            self._overflowing = True
        self._kept = None

    def _refill(self) -> bool:
        self._keep()
        chunk = self._read(_CHUNK_BYTES)
        self._buffer = self._buffer[self._at :] + chunk
        self._passed += self._at
        self._at = self._start = 0
        return bool(chunk)

    def _require_more(self) -> None:
        if not self._refill():
            raise _cut_short()

    def _unexpected(self) -> JazzError:
        if not self.peek():
            return _cut_short()
        return damaged_file(f"The file is not valid JSON at byte {self.position + 1:,}.")


def _cut_short() -> JazzError:
    return damaged_file("The JSON ends early, so the file is incomplete.")
