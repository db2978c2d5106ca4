"""Reports and running counts."""

from collections.abc import Collection, Mapping
from typing import Protocol

from domain.records.paging import PageRequest, TimeKey
from domain.records.quality import (
    DocumentCounts,
    DocumentOrder,
    ReplyCounts,
    Report,
    ReportFilter,
    VersionKey,
    Window,
)


class Reports(Protocol):
    def set(self, key: VersionKey, report: Report | None) -> None:
        """Replaces or withdraws the report on one of the caller's answers."""

    def own(self, conversation_ids: Collection[str]) -> dict[VersionKey, tuple[str, ...]]:
        """The cited titles of each report in these conversations of the caller's."""

    def select(
        self, where: ReportFilter, page: PageRequest[TimeKey], *, of_platform: bool
    ) -> list[Report]: ...

    def remove_drawing_on(self, collection_id: str) -> None: ...


class Insights(Protocol):
    def add(
        self,
        day: str,
        assistant_key: str | None,
        counts: ReplyCounts,
        documents: Mapping[str, DocumentCounts],
    ) -> None:
        """`documents` go by their `count_key`. It never waits for another transaction."""

    def by_day(self, window: Window, assistant_key: str | None) -> dict[str, ReplyCounts]: ...

    def by_assistant(self, window: Window) -> dict[str, ReplyCounts]: ...

    def by_document(self, window: Window, order: DocumentOrder, limit: int) -> dict[str, DocumentCounts]:
        """By the file's id, the highest first. Only documents that the caller can read."""
