"""Reading around damage, so that an export has the sound parts of a database and lists the rest."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from domain.ports.store import Damaged

Item = TypeVar("Item")


class Losses(list[str]):
    """Each is a phrase for the owner, such as "Conversation conv_1"."""

    @contextmanager
    def skipping(self, part: str) -> Iterator[None]:
        """If the block meets damage, notes the part and goes on after the block."""
        try:
            yield
        except Damaged:
            self.append(part)


async def sound_pages(
    noun: str,
    losses: Losses,
    id_of: Callable[[Item], str],
    page_after: Callable[[str], Awaitable[list[Item]]],
    ids_after: Callable[[str], Awaitable[list[str]]],
    alone: Callable[[str], Awaitable[Item | None]],
) -> AsyncIterator[list[Item]]:
    """Reads one kind of thing in the order of its ids. A damaged page is read again, an item at a time."""
    after, is_whole = "", True
    while (page := await _unless_damaged(page_after(after))) != []:
        ids = list(map(id_of, page or ()))
        if page and ids == _in_order(ids, after):
            yield page
        else:
            listed = await _unless_damaged(ids_after(after))
            ids = _in_order(listed or [], after)
            is_whole = is_whole and bool(ids) and ids == listed
            if not ids:
                break
            for each in ids:
                if item := await _unless_damaged(alone(each)):
                    yield [item]
                else:
                    losses.append(f"{noun.capitalize()} {each}")
        after = ids[-1]
    if not is_whole:
        losses.append(f"An unknown number of {noun}s")


def _in_order(ids: list[str], after: str) -> list[str]:
    """A damaged index can give ids that go backwards, and following those would never end."""
    return sorted({each for each in ids if each > after})


async def _unless_damaged(reading: Awaitable[Item]) -> Item | None:
    with suppress(Damaged):
        return await reading
    return None
