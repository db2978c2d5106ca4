"""Rating an answer, which is private, and sharing it as a report."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import chain

from domain.ports import Transaction
from domain.records.callers import Permission
from domain.records.errors import ErrorCode, JazzError, invalid
from domain.records.history import AnswerVersion, Bulk, Message, Rating, Role, Span
from domain.records.ids import IdKind, new_id
from domain.records.inputs import MAX_COMMENT_LENGTH, MAX_REFERENCE_LENGTH
from domain.records.library.knowledge import Collection
from domain.records.paging import Page, newest_first
from domain.records.quality import Report, ReportFilter, SharedExchange, VersionKey
from domain.records.replies.parts import calls_in
from domain.records.signals import Change, ChangeKind
from domain.records.text import checked, trimmed_or_none
from domain.use_cases.access import own_message
from domain.use_cases.conversations.answers import Wanted, read_versions, require_answer, version_of
from domain.use_cases.governance.platform import require_operator
from domain.use_cases.quality import insights


def set_feedback(
    tx: Transaction,
    message_id: str,
    version: int | None,
    rating: Rating | None,
    comment: str | None,
    share: bool,
    with_platform: bool,
) -> Message:
    comment = trimmed_or_none(comment, "A comment", MAX_COMMENT_LENGTH, ["comment"])
    if rating is None and (comment or share):
        raise invalid(f"A {'comment' if comment else 'report'} needs a rating.", ["rating"])
    message, rated = _own_answer(tx, message_id, version)
    tx.answers.save([replace(rated, rating=rating, comment=comment)])
    insights.count_rating(tx, rated, rating)
    report = None
    if share and rating:
        shared, _ = _exchange(tx, message, rated)
        report = Report(
            **asdict(replace(shared, for_platform=shared.for_platform and with_platform)),
            workspace_id=tx.caller.workspace_id,
            id=new_id(IdKind.REPORT),
            rating=rating,
            comment=comment,
            created_at=tx.now,
        )
    tx.reports.set((*message.key, rated.version), report)
    # Colleagues are not told: the feedback is the owner's alone.
    tx.announce(Change(ChangeKind.UPDATED, message.conversation_id, tx.caller.person_id))
    return message


def preview(tx: Transaction, message_id: str, version: int | None) -> tuple[SharedExchange, list[str]] | None:
    """What a report would hold, and the permissions that a colleague would need to read it."""
    try:
        return _exchange(tx, *_own_answer(tx, message_id, version))
    except JazzError as error:
        if error.code in (ErrorCode.NOT_FOUND, ErrorCode.FORBIDDEN):
            return None
        raise


def are_shared(tx: Transaction, keys: Sequence[VersionKey]) -> list[bool]:
    reported = tx.reports.own({conversation_id for conversation_id, _, _ in keys})
    return [key in reported for key in keys]


def reports(
    tx: Transaction, first: int, after: str | None, where: ReportFilter, *, of_platform: bool
) -> Page[Report]:
    if of_platform:
        require_operator(tx.caller)
    else:
        tx.caller.require(Permission.REVIEW_FEEDBACK, "read reports")
    checked(where.assistant_key or "", "An assistant's key", MAX_REFERENCE_LENGTH, ["assistant"])
    return newest_first("report", first, after, partial(tx.reports.select, where, of_platform=of_platform))


def _own_answer(tx: Transaction, message_id: str, version: int | None) -> tuple[Message, AnswerVersion]:
    _, message = own_message(tx, message_id)
    require_answer(message)
    return message, version_of(tx, message, version)


def _exchange(tx: Transaction, message: Message, version: AnswerVersion) -> tuple[SharedExchange, list[str]]:
    [before] = tx.messages.spans([Span(message.conversation_id, message.position - 1, message.position - 1)])
    collections = _drawn_on(tx, version)
    needed = {each.permission for each in collections if each.permission}
    files = tx.files.get({each.file_id for each in version.citations})
    cited = (files[key] for key in dict.fromkeys(each.file_id for each in version.citations) if key in files)
    # A colleague's file is not named: its name is not the caller's to share, and must go with its owner.
    named = (file for file in cited if file.collection_id or file.owner_id == tx.caller.person_id)
    exchange = SharedExchange(
        question="".join(each.text for each in before if each.role is Role.USER),
        answer=version.text,
        assistant_key=version.assistant_key,
        model=version.model,
        tool_names=tuple(dict.fromkeys(call.name for call in calls_in(version.parts).values())),
        cited_titles=tuple(file.label for file in named),
        collection_ids=tuple(each.id for each in collections),
        for_platform=tx.workspace.settings().share_feedback_with_platform and not needed,
    )
    return exchange, [Permission.REVIEW_FEEDBACK, *sorted(needed - {Permission.REVIEW_FEEDBACK})]


def _drawn_on(tx: Transaction, version: AnswerVersion) -> list[Collection]:
    """An answer may quote its own passages, and repeat the earlier answers that its model was given."""
    sent = (each for each in chain(*tx.messages.spans(version.sent)) if each.role is Role.ASSISTANT)
    earlier = read_versions(tx, [Wanted(each, each.version, Bulk.NONE) for each in sent])
    answers = version, *filter(None, earlier)
    ids = {each.collection_id for one in answers for each in (*one.citations, *one.sources.passages)} - {None}
    if any(one.counted is None for one in answers):  # A fork's or an import's does not say what it was sent.
        ids |= {each.id for each in tx.collections.readable() if each.permission}
    found = {each.id: each for each in (*tx.collections.own(), *tx.collections.listed()) if each.id in ids}
    if len(found) < len(ids):
        raise invalid("This answer cannot be shared, since it drew on a deleted collection.", ["share"])
    return list(found.values())
