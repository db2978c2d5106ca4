"""Lists of conversations and pages of messages. Those that take many keys serve a whole page at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from domain.ports import Transaction
from domain.ports.history import Listed
from domain.records.errors import invalid
from domain.records.history import Conversation, ConversationFilter, ConversationOrder, Message, Span
from domain.records.inputs import MAX_REFERENCE_LENGTH
from domain.records.paging import Cursors, Page, PageRequest, TimeKey, page_size, time_and_id
from domain.records.search import SearchMatch, Terms, locate
from domain.records.text import checked
from domain.use_cases.conversations.writing import DERIVED_TITLE_LENGTH, title_from

DEFAULT_MESSAGE_PAGE = 50
# A title is never cut inside an emoji, so it can be shorter than the limit by this many code points.
_LONGEST_EMOJI = 15

CONVERSATION_CURSORS = {
    ConversationOrder.UPDATED_AT: Cursors("conversation", time_and_id),
    ConversationOrder.LAST_MESSAGE_AT: Cursors("last-message", time_and_id),
}
_MESSAGE_CURSORS = Cursors("message", int)
# Clamped, so that a made-up cursor cannot overflow the database's integers.
_MATCH_CURSORS = Cursors("match", lambda position: min(max(int(position), 0), 2**31 - 1))


class Entry(NamedTuple):
    conversation: Conversation
    match: SearchMatch | None
    has_running_reply: bool


def select(tx: Transaction, where: ConversationFilter, request: PageRequest[TimeKey]) -> Page[Entry]:
    checked(where.subject_id or "", "A subject id", MAX_REFERENCE_LENGTH, ["subject_id"])
    checked(where.draft_key or "", "A draft key", MAX_REFERENCE_LENGTH, ["draft_key"])
    checked(where.assistant_key or "", "An assistant's key", MAX_REFERENCE_LENGTH, ["assistant"])
    checked(where.thread_key or "", "A thread key", MAX_REFERENCE_LENGTH, ["thread_key"])
    entries = _entries(tx, tx.conversations.select(where, request), where.terms)
    return request.page(entries, partial(_entry_cursor, where.order))


def select_in_projects(
    tx: Transaction,
    project_ids: Sequence[str],
    terms: Terms,
    order: ConversationOrder,
    request: PageRequest[TimeKey],
) -> dict[str, Page[Entry]]:
    entries: dict[str | None, list[Entry]] = {project_id: [] for project_id in project_ids}
    for entry in _entries(tx, tx.conversations.select_in_projects(project_ids, terms, order, request), terms):
        entries[entry.conversation.project_id].append(entry)
    cursor_of = partial(_entry_cursor, order)
    return {project_id: request.page(entries[project_id], cursor_of) for project_id in project_ids}


def _entries(tx: Transaction, listed: Sequence[Listed], terms: Terms) -> list[Entry]:
    replying = tx.leases.own_conversation_ids()
    spans = [Span(conversation.id, position, position) for conversation, position in listed if position]
    hits = {message.conversation_id: message for found in tx.messages.spans(spans) for message in found}
    entries = []
    for conversation, _ in listed:
        hit = hits.get(conversation.id)
        match = locate(terms, hit.text if hit else conversation.title, hit) if terms else None
        entries.append(Entry(conversation, match, conversation.id in replying))
    return entries


def matches(
    tx: Transaction, conversation_id: str, terms: Terms, first: int, after: str | None
) -> Page[SearchMatch]:
    request = _MATCH_CURSORS.request(first, after)
    messages = tx.messages.matching(conversation_id, terms, request) if terms else []
    found = [match for message in messages if (match := locate(terms, message.text, message))]
    return request.page(found, lambda match: _MATCH_CURSORS.encode(match.message and match.message.position))


def _entry_cursor(order: ConversationOrder, entry: Entry) -> str:
    return CONVERSATION_CURSORS[order].encode(*entry.conversation.sort_key(order))


def possible_title_sources(conversation: Conversation) -> list[Span]:
    """The first two messages, since a greeting can precede the question. None for a short title."""
    if not 0 <= DERIVED_TITLE_LENGTH - len(conversation.title) <= _LONGEST_EMOJI:
        return []
    return [Span(conversation.id, position, position) for position in (1, 2)[: conversation.message_count]]


def is_cut_from(title: str, question: str) -> bool:
    return title == title_from(question) != " ".join(question.split(maxsplit=DERIVED_TITLE_LENGTH))


@dataclass(frozen=True, slots=True)
class MessageWindow:
    """The paging arguments of a conversation's messages."""

    first: int | None = None
    after: str | None = None
    last: int | None = None
    before: str | None = None

    def span(self, conversation: Conversation, around: Message | None) -> Span:
        if self.first is not None and self.last is not None:
            raise invalid("Give first or last, not both.", ["last"])
        size = DEFAULT_MESSAGE_PAGE
        if self.first is not None:
            size = page_size(self.first, "first")
        if self.last is not None:
            size = page_size(self.last, "last")

        low, high = 1, conversation.message_count
        if self.after is not None:
            low = min(max(low, _MESSAGE_CURSORS.decode(self.after, "after") + 1), high + 1)
        if self.before is not None:
            high = max(min(high, _MESSAGE_CURSORS.decode(self.before, "before") - 1), 0)

        if around is not None:
            low = max(low, min(around.position - size // 2, high - size + 1))
        elif self.last is not None or (self.first is None and self.after is None):
            low = max(low, high - size + 1)
        return Span(conversation.id, low, min(high, low + size - 1))


def message_cursor(message: Message) -> str:
    return _MESSAGE_CURSORS.encode(message.position)


def message_page(conversation: Conversation, span: Span, messages: Sequence[Message]) -> Page[Message]:
    return Page(messages, message_cursor, span.last < conversation.message_count, span.first > 1)
