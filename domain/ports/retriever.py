"""The port to ranking: which passages, or which earlier messages, bear on a question."""

from collections.abc import Sequence
from typing import Protocol

from domain.records.callers import Caller
from domain.records.files import File, Found, Query


class Retriever(Protocol):
    """It opens its own transactions, so call it outside any."""

    async def passages(
        self, caller: Caller, files: Sequence[File], queries: Sequence[Query], limit: int
    ) -> list[Found]:
        """The queries take turns to name their best. Nothing outside these files moves a score."""

    async def messages(
        self, caller: Caller, conversation_id: str, last_position: int, queries: Sequence[Query]
    ) -> list[dict[int, float]]:
        """For each query, the scores of the best messages up to that position, by their positions."""
