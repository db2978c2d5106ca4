"""Reports on answers, and the counts that insights are made of."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from domain.records.history import Rating

# A conversation's id, an answer's, and the number of one of its versions.
VersionKey = tuple[str, str, int]


@dataclass(frozen=True, slots=True)
class SharedExchange:
    """All that a report shows of its conversation."""

    question: str
    answer: str
    assistant_key: str | None
    model: str | None
    tool_names: tuple[str, ...]
    cited_titles: tuple[str, ...]
    # The answer may quote these, so a reviewer must be able to read them all.
    collection_ids: tuple[str, ...]
    # Whether the platform was among its readers when it was shared.
    for_platform: bool


@dataclass(frozen=True, slots=True)
class Report(SharedExchange):
    workspace_id: str
    id: str
    rating: Rating
    comment: str | None
    created_at: datetime


class ReportFilter(NamedTuple):
    """None selects on nothing."""

    rating: Rating | None = None
    assistant_key: str | None = None
    workspace_id: str | None = None


class Window(NamedTuple):
    """The UTC days that insights cover, oldest first, and whose they are."""

    days: list[str]
    # Every workspace's, and not only the caller's.
    of_platform: bool


@dataclass(frozen=True, slots=True)
class ReplyCounts:
    replies: int = 0
    up: int = 0
    down: int = 0
    failed_tool_calls: int = 0
    searches: int = 0
    searches_without_passage: int = 0


@dataclass(frozen=True, slots=True)
class DocumentCounts:
    sent: int = 0
    cited: int = 0
    rated_down: int = 0


class DocumentOrder(StrEnum):
    SENT = "SENT"
    CITED = "CITED"
    RATED_DOWN = "RATED_DOWN"
