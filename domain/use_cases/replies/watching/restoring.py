"""Stored messages with their parts and the passages that they cite, for a client with no other way to ask."""

from collections.abc import Sequence
from typing import NamedTuple

from domain.ports import Transaction
from domain.records.history import AnswerVersion, Bulk, Message, Span
from domain.records.library.files import Found
from domain.records.paging import TooMuchToLoad
from domain.records.replies.reply import Reply
from domain.use_cases.conversations.answers import Wanted, read_versions
from domain.use_cases.files.passages import cited_by


class Restored(NamedTuple):
    message: Message
    version: AnswerVersion
    # By number, while they can be read.
    cited: dict[int, Found]


def restore(tx: Transaction, messages: Sequence[Message], bulk: Bulk = Bulk.PARTS) -> list[Restored]:
    """Where they are too large to load together, the latest of them."""
    try:
        found = read_versions(tx, [Wanted(each, each.version, bulk) for each in messages])
    except TooMuchToLoad:
        return restore(tx, messages[len(messages) // 2 :], bulk)
    versions = list(filter(None, found))
    cited = cited_by(tx, versions)
    return [Restored(*pair, cited.get(pair[0].id, {})) for pair in zip(messages, versions, strict=True)]


def answer_of(tx: Transaction, reply: Reply) -> Restored | None:
    if (position := reply.answer_position) is None:
        return None
    [answers] = tx.messages.spans([Span(reply.conversation_id, position, position)])
    return next(iter(restore(tx, answers, Bulk.NONE)), None)
