"""The indexes that this process keeps, within one budget. Each is brought up to date before it is used."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from threading import Lock
from weakref import WeakValueDictionary

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from domain.ports import Transaction
from domain.records.history import Span
from domain.records.library.files import File
from domain.records.library.knowledge import Corpus, Indexed, Member
from jazz.ranking.index import Index, build, join, keep
from jazz.ranking.matching import Searched
from jazz.ranking.terms import packed_terms

_FILES_AT_ONCE = 100
_MESSAGES_AT_ONCE = 1_000
_LONGEST_MESSAGE = 8_000
# A conversation's latest messages are indexed for each question, until there are this many.
_MAX_LATEST_MESSAGES = 32
_BYTES_A_MEMBER = 200
_BYTES_AN_INDEX = 2_000


@dataclass(frozen=True, slots=True)
class Kept:
    index: Index
    version: int
    # A corpus's files, and the place of each one's first passage, with the index's size last.
    members: Sequence[Member] = ()
    starts: NDArray[np.int64] = field(default_factory=lambda: np.zeros(1, np.int64))

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in self.index) + _BYTES_A_MEMBER * len(self.members) + _BYTES_AN_INDEX

    def passage_at(self, place: int) -> tuple[Member, int]:
        at = int(self.starts.searchsorted(place, side="right")) - 1
        return self.members[at], place - int(self.starts[at])

    def searched(self, corpus: Corpus, without: Collection[str]) -> Searched:
        found = (at for at, each in enumerate(self.members if without else ()) if each.file_id in without)
        return Searched(self.index, [slice(*self.starts[at : at + 2]) for at in found], corpus.is_collection)


_EMPTY = Kept(build([]), 0)


class Indexes:
    def __init__(self, budget: int, model: str | None) -> None:
        self._model = model
        # One that is over the whole budget is kept alone, or each question would have to build it.
        self._kept: LRUCache[Hashable, Kept] = LRUCache(budget, lambda kept: min(kept.nbytes, budget))
        self._lock = Lock()
        self._building: WeakValueDictionary[Corpus, Lock] = WeakValueDictionary()

    def of_corpora(self, tx: Transaction, corpora: Sequence[Corpus]) -> list[Kept]:
        versions = tx.corpora.versions(corpora)
        return [self._current(tx, *each) for each in zip(corpora, versions, strict=True)]

    def of_conversation(self, tx: Transaction, conversation_id: str, last: int) -> list[Searched]:
        """Of its messages up to that position, in order."""
        key = (tx.caller.workspace_id, conversation_id)
        # The last message is not kept, as another version can take its place. The others never change.
        older = self._get(key).index
        older = keep(older, np.arange(older.size) < last - 1)
        if last - older.size > _MAX_LATEST_MESSAGES:
            older = join([older, build(_messages(tx, conversation_id, older.size + 1, last - 1))])
            self._put(key, Kept(older, 0))
        return [Searched(older), Searched(build(_messages(tx, conversation_id, older.size + 1, last)))]

    def of_file(self, tx: Transaction, file: File) -> Searched:
        key = (file.id, file.passage_count, file.stored_bytes)  # These change if it is read again.
        if (kept := self._get(key)) is _EMPTY:
            passages = _passages(Indexed(file.name, tx.contents.terms(file), []), is_document=False)
            kept = self._put(key, Kept(build(passages), 0))
        return Searched(kept.index)

    def _current(self, tx: Transaction, corpus: Corpus, version: int) -> Kept:
        with self._lock:
            building = self._building.setdefault(corpus, Lock())
        with building:
            kept = self._get(corpus)
            if kept.version == version:
                return kept
            is_whole = False
            while not is_whole:
                kept, is_whole = self._updated(tx, corpus, kept, version)
            return self._put(corpus, kept)

    def _updated(self, tx: Transaction, corpus: Corpus, old: Kept, version: int) -> tuple[Kept, bool]:
        """Reads only the files that have changed. It is not whole if some changed again meanwhile."""
        wanted = tx.corpora.members(corpus)
        unchanged = set(wanted).intersection(old.members)
        stays, sizes = np.array([each in unchanged for each in old.members], bool), np.diff(old.starts)
        members, counts = [each for each in old.members if each in unchanged], sizes[stays].tolist()
        changed = [each for each in wanted if each not in unchanged]

        def new_passages() -> Iterator[tuple[bytes, bytes]]:
            for first in range(0, len(changed), _FILES_AT_ONCE):
                some = changed[first : first + _FILES_AT_ONCE]
                found = tx.corpora.indexed(corpus, some, self._model)
                for member in some:
                    if file := found.get(member.file_id):
                        members.append(member)
                        counts.append(len(file.terms))
                        yield from _passages(file, is_document=corpus.is_collection)

        index = join([keep(old.index, np.repeat(stays, sizes)), build(new_passages())])
        return Kept(index, version, members, np.cumsum([0, *counts])), len(members) == len(wanted)

    def _get(self, key: Hashable) -> Kept:
        with self._lock:
            return self._kept.get(key, _EMPTY)

    def _put(self, key: Hashable, kept: Kept) -> Kept:
        with self._lock:
            self._kept[key] = kept
        return kept


def _passages(file: Indexed, *, is_document: bool) -> Iterator[tuple[bytes, bytes]]:
    """A document's title counts for all of its passages. Another file's name finds its beginning."""
    title = packed_terms(file.title)
    for terms, vector in zip_longest(file.terms, file.vectors, fillvalue=b""):
        yield title + (packed_terms(terms) if isinstance(terms, str) else terms), vector
        title = title if is_document else b""


def _messages(tx: Transaction, conversation_id: str, first: int, last: int) -> Iterator[tuple[bytes, bytes]]:
    for start in range(first, last + 1, _MESSAGES_AT_ONCE):
        [messages] = tx.messages.spans(
            [Span(conversation_id, start, min(last, start + _MESSAGES_AT_ONCE - 1))]
        )
        yield from ((packed_terms(each.text[:_LONGEST_MESSAGE]), b"") for each in messages)
