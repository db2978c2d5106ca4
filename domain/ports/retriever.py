"""The port to ranking: which passages, or which earlier messages, bear on a question."""

from collections.abc import Collection, Sequence
from typing import Protocol

from domain.records.callers import Caller
from domain.records.library import knowledge as records
from domain.records.library.files import File, Found, Query
from domain.records.library.knowledge import Corpus


class Retriever(Protocol):
    """It opens its own transactions, so call it outside any."""

    async def passages(
        self,
        caller: Caller,
        corpora: Sequence[Corpus],
        queries: Sequence[Query],
        limit: int,
        without: Collection[str] = (),
    ) -> list[Found]:
        """The corpora are ranked as one, and nothing outside them moves a score. `without` has file ids."""

    async def attached(
        self, caller: Caller, files: Sequence[File], queries: Sequence[Query], limit: int
    ) -> list[Found]:
        """The best passages of these files, by words alone."""

    async def backlog(self, caller: Caller, collection: records.Collection) -> dict[str, str | None]:
        """The files that lack text or vectors, by id, each with the reason if its last attempt failed."""

    async def messages(
        self, caller: Caller, conversation_id: str, last_position: int, queries: Sequence[Query]
    ) -> list[dict[int, float]]:
        """For each query, the scores of the best messages up to that position, by their positions."""
