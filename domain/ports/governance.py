"""The rows that govern the caller's workspace, and its reports and running counts."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Protocol

from domain.records.governance import (
    AuditEvent,
    AuditFilter,
    Balance,
    ModelRequest,
    ModelRequestPurpose,
    Month,
    Period,
    UsageGrouping,
    UsageKey,
    UsageOrder,
    UsageRow,
    WorkspaceSettings,
    WorkspaceUsage,
)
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


class Workspace(Protocol):
    def settings(self) -> WorkspaceSettings: ...

    def settings_and_has_collections(self) -> tuple[WorkspaceSettings, bool]:
        """In one statement, so that collections cost nothing where there are none."""

    def save(self, settings: WorkspaceSettings) -> None: ...

    def is_known(self) -> bool:
        """Whether anything at all is stored for it."""

    def person_after(self, person_id: str) -> str | None:
        """The next id, in order, that any of its rows names."""


class Platform(Protocol):
    """Every workspace's totals and plan."""

    def usage(self, period: Period, page: PageRequest[str]) -> list[WorkspaceUsage]: ...


class Ledger(Protocol):
    def lock_allowance(self) -> None:
        """Keeps colleagues' admissions and uploads waiting until this transaction ends."""

    def balances(self, month: Month) -> tuple[Balance, Balance]:
        """The workspace's and the caller's, as of one moment."""

    def charge(self, month: Month, person_id: str | None, tokens: int) -> None: ...

    def spent_on(self, subject_id: str, since: datetime) -> tuple[int, Decimal | None]:
        """Tokens, and US dollars if every call that used any has a price."""

    def admission_time(self, since: datetime, nth_newest: int) -> datetime | None:
        """Of the caller's replies admitted after `since`, if there are that many."""

    def get(self, request_id: str) -> ModelRequest: ...

    def add(self, request: ModelRequest) -> None: ...

    def save(self, request: ModelRequest) -> None: ...

    def select(self, purpose: ModelRequestPurpose, page: PageRequest[TimeKey]) -> list[ModelRequest]: ...

    def report(
        self, month: Month, grouping: UsageGrouping, order: UsageOrder, page: PageRequest[UsageKey]
    ) -> list[UsageRow]: ...

    def forget_person(self, limit: int) -> int:
        """Removes the caller's id from up to `limit` rows, and returns how many."""


class AuditLog(Protocol):
    def add(self, events: Sequence[AuditEvent]) -> None: ...

    def set_detail(self, event_id: str, detail: str) -> None: ...

    def select(
        self, where: AuditFilter, page: PageRequest[TimeKey], *, group_expiries: bool
    ) -> list[AuditEvent]:
        """A UTC day's expiries are listed at the time of its first, so that cursors stay valid."""

    def forget_person(self, limit: int) -> int: ...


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
