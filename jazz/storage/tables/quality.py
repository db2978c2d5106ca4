"""Reported answers, and the daily counts behind insights."""

from datetime import datetime

import sqlalchemy as sa

from domain.records.history import Rating
from jazz.storage.columns import KEY, Json, Time, one_of
from jazz.storage.tables.base import InWorkspace, column, index, part_of


class ReportRow(InWorkspace, table=True):
    __tablename__ = "reports"
    __table_args__ = (
        part_of("conversation"),
        index("reports_by_time", "created_at", "id"),
        sa.Index("reports_for_platform", "for_platform", "created_at", "id"),
    )

    conversation_id: str = column(KEY, key=True, internal=True)
    message_id: str = column(KEY, key=True, internal=True)
    version: int = column(sa.Integer, key=True, internal=True)
    id: str = column(KEY)
    for_platform: bool
    rating: Rating = column(one_of(Rating))
    created_at: datetime = column(Time)
    assistant_key: str | None = column(KEY)
    collection_ids: tuple[str, ...] | None = column(Json(tuple[str, ...], ()))
    model: str | None = column(sa.Text)
    tool_names: tuple[str, ...] | None = column(Json(tuple[str, ...], ()))
    cited_titles: tuple[str, ...] | None = column(Json(tuple[str, ...], ()))
    comment: str | None = column(sa.Text)
    question: str = column(sa.Text)
    answer: str = column(sa.Text)


class DailyCounts(InWorkspace):
    """Each writer adds to rows of its own, so none waits for another. Only their sum means anything."""

    day: str = column(KEY, key=True)
    writer: int = column(sa.Integer, key=True)


class ReplyCountRow(DailyCounts, table=True):
    __tablename__ = "reply_counts"
    __table_args__ = (sa.Index("reply_counts_by_day", "day"),)

    # Empty for the one assistant of a server that names none.
    assistant_key: str = column(KEY, key=True)
    replies: int
    up: int
    down: int
    failed_tool_calls: int
    searches: int
    searches_without_passage: int


class DocumentCountRow(DailyCounts, table=True):
    __tablename__ = "document_counts"
    __table_args__ = (sa.Index("document_counts_by_day", "day"),)

    count_key: str = column(KEY, key=True)
    sent: int
    cited: int
    rated_down: int
