"""Limits on how many streams, uploads, imports or exports a person has under way in this process."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from domain.records.callers import Caller


class AtOnce:
    def __init__(self, limit: int, refusal: Callable[[], Exception]) -> None:
        self.by_person: Counter[tuple[str, str]] = Counter()
        self._limit = limit
        self._refusal = refusal

    @contextmanager
    def one_more(self, caller: Caller) -> Iterator[None]:
        person = caller.workspace_id, caller.person_id
        if self.by_person[person] >= self._limit:
            raise self._refusal()
        self.by_person[person] += 1
        try:
            yield
        finally:
            self.by_person[person] -= 1
            if not self.by_person[person]:
                del self.by_person[person]
