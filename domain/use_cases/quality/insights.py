"""Running counts of answers and their ratings, by day. They hold no text, and name nobody."""

from dataclasses import replace
from datetime import timedelta

from domain.ports import Transaction
from domain.records.callers import EVALUATOR, Permission
from domain.records.errors import invalid
from domain.records.history import AnswerVersion, Rating
from domain.records.inputs import MAX_REFERENCE_LENGTH
from domain.records.library.knowledge import FiledDocument
from domain.records.paging import page_size
from domain.records.quality import DocumentCounts, DocumentOrder, ReplyCounts, Window
from domain.records.replies.parts import ToolCallStatus, calls_in
from domain.records.text import checked
from domain.use_cases.governance.platform import require_operator

MAX_DAYS = 366
_FAILURES = (ToolCallStatus.FAILED, ToolCallStatus.UNKNOWN)


def count_answer(tx: Transaction, version: AnswerVersion) -> AnswerVersion:
    """Gives the version as it is to be stored, with what its ratings will count towards."""
    if tx.caller.person_id == EVALUATOR:
        return version
    sources, cited = version.sources, {each.file_id for each in version.citations}
    sent = {each.file_id for each in sources.passages}
    keys = {key: each.document.count_key for key, each in tx.documents.of_files(sent | cited).items()}
    counts = ReplyCounts(
        replies=1,
        failed_tool_calls=sum(call.status in _FAILURES for call in calls_in(version.parts).values()),
        searches=int(sources.searched),
        searches_without_passage=int(sources.searched and not sent),
    )
    documents = {key: DocumentCounts(int(file in sent), int(file in cited)) for file, key in keys.items()}
    tx.insights.add(version.created_at.date().isoformat(), version.assistant_key, counts, documents)
    return replace(version, counted=tuple(key for file, key in keys.items() if file in cited))


def count_rating(tx: Transaction, before: AnswerVersion, rating: Rating | None) -> None:
    """It counts on its answer's day, where it can be corrected however much later it changes."""
    if before.counted is None or rating is before.rating:
        return
    up, down = ((rating is each) - (before.rating is each) for each in (Rating.UP, Rating.DOWN))
    documents = dict.fromkeys(before.counted if down else (), DocumentCounts(rated_down=down))
    day = before.created_at.date().isoformat()
    tx.insights.add(day, before.assistant_key, ReplyCounts(up=up, down=down), documents)


def window(tx: Transaction, days: int, *, of_platform: bool) -> Window:
    """The functions below take only this, which is how they know that the caller may read them."""
    if of_platform:
        require_operator(tx.caller)
    elif Permission.ADMINISTER not in tx.caller.permissions:
        tx.caller.require(Permission.REVIEW_FEEDBACK, "read the insights")
    if not 1 <= days <= MAX_DAYS:
        raise invalid(f"Insights cover 1 to {MAX_DAYS} days.", ["days"])
    return Window([str(tx.now.date() - timedelta(ago)) for ago in reversed(range(days))], of_platform)


def by_day(tx: Transaction, period: Window, assistant_key: str | None) -> dict[str, ReplyCounts]:
    checked(assistant_key or "", "An assistant's key", MAX_REFERENCE_LENGTH, ["assistant"])
    return dict.fromkeys(period.days, ReplyCounts()) | tx.insights.by_day(period, assistant_key)


def by_document(
    tx: Transaction, period: Window, order: DocumentOrder, first: int
) -> list[tuple[FiledDocument, DocumentCounts]]:
    counts = tx.insights.by_document(period, order, page_size(first, "first"))
    documents = tx.documents.of_files(counts)
    return [(documents[key], each) for key, each in counts.items() if key in documents]
