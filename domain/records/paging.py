"""Pages and their cursors. A cursor holds a sort key, so it outlives its row."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import attrgetter
from threading import Lock
from typing import Generic, TypeVar

from domain.records.errors import ErrorCode, JazzError, invalid
from domain.records.text import is_storable

MAX_PAGE_SIZE = 100
# Of stored text that a request or a subscription's event may load. More could not be sent anyway.
MAX_LOADED_BYTES = 32 * 2**20

Item = TypeVar("Item")
Key = TypeVar("Key")
TimeKey = tuple[datetime, str]


class TooMuchToLoad(JazzError):
    def __init__(self) -> None:
        message = (
            f"This would load more than the limit of {MAX_LOADED_BYTES // 2**20} MB. Ask for smaller pages."
        )
        super().__init__(ErrorCode.LIMIT_EXCEEDED, message)


class LoadBudget:
    """Shared by the reads of one request, which can run in several threads."""

    def __init__(self) -> None:
        self._left, self._lock = MAX_LOADED_BYTES, Lock()

    def spend(self, size: int) -> None:
        with self._lock:
            if size > self._left:
                raise TooMuchToLoad
            self._left -= size

    def refund(self, size: int) -> None:
        with self._lock:
            self._left += size


@dataclass(frozen=True, slots=True)
class Page(Generic[Item]):
    items: Sequence[Item]
    cursor_of: Callable[[Item], str]
    has_next: bool
    has_previous: bool


@dataclass(frozen=True, slots=True)
class PageRequest(Generic[Key]):
    size: int
    after: Key | None = None

    @property
    def rows(self) -> int:
        """One more than the page, to learn whether another follows."""
        return self.size + 1

    def page(self, rows: Sequence[Item], cursor_of: Callable[[Item], str]) -> Page[Item]:
        return Page(rows[: self.size], cursor_of, len(rows) > self.size, self.after is not None)


@dataclass(frozen=True, slots=True)
class Cursors(Generic[Key]):
    """The cursors of one kind of list. Those of another kind are refused."""

    kind: str
    parse: Callable[[str], Key]

    def encode(self, *parts: object) -> str:
        return urlsafe_b64encode("|".join(map(str, (self.kind, *parts))).encode()).decode()

    def decode(self, cursor: str, argument: str) -> Key:
        try:
            kind, key = urlsafe_b64decode(cursor).decode().split("|", 1)
            if kind == self.kind and is_storable(key):
                return self.parse(key)
        except (ValueError, OverflowError):
            pass
        raise invalid("That cursor did not come from this list.", [argument])

    def request(self, first: int, after: str | None) -> PageRequest[Key]:
        return PageRequest(page_size(first, "first"), None if after is None else self.decode(after, "after"))


def newest_first(
    kind: str, first: int, after: str | None, select: Callable[[PageRequest[TimeKey]], Sequence[Item]]
) -> Page[Item]:
    """A page of records that have a `created_at` and an `id`."""
    cursors, key_of = Cursors(kind, time_and_id), attrgetter("created_at", "id")
    request = cursors.request(first, after)
    return request.page(select(request), lambda item: cursors.encode(*key_of(item)))


def all_pages(read: Callable[[int, str | None], Page[Item]]) -> list[Item]:
    page = read(MAX_PAGE_SIZE, None)
    items = list(page.items)
    while page.has_next:
        page = read(MAX_PAGE_SIZE, page.cursor_of(items[-1]))
        items += page.items
    return items


def page_size(size: int, argument: str) -> int:
    if not 1 <= size <= MAX_PAGE_SIZE:
        raise invalid(f"A page has 1 to {MAX_PAGE_SIZE} items.", [argument])
    return size


def text_and_id(key: str) -> tuple[str, str]:
    text, row_id = key.rsplit("|", 1)
    return text, row_id


def time_and_id(key: str) -> TimeKey:
    time, row_id = text_and_id(key)
    return datetime.fromisoformat(time).astimezone(UTC), row_id
