"""Finding and erasing what mentions someone. It reads everything, since no index covers all of it."""

import asyncio
import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from itertools import groupby
from urllib.parse import unquote

import regex

from domain.ports import Store, Transaction
from domain.records.callers import LIBRARIAN, OPERATOR, Caller
from domain.records.errors import invalid
from domain.records.folding import fold
from domain.records.governance import AuditAction
from domain.records.history import Conversation, Span
from domain.records.library.files import File
from domain.records.library.knowledge import MAX_DOCUMENTS, SET_ASIDE
from domain.records.paging import MAX_PAGE_SIZE, PageRequest, TimeKey
from domain.records.replies.parts import Part, ToolCall, result_ids
from domain.records.search import MAX_SEARCH_LENGTH
from domain.records.text import checked
from domain.use_cases import audit
from domain.use_cases.conversations import writing
from domain.use_cases.files import deleting
from domain.use_cases.governance import removal
from domain.use_cases.jobs import PAUSE_SECONDS

# These scripts do not set a name off with spaces, so each of their characters counts as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"(?V1)[{_UNSPACED}]|[\p{{L}}\p{{M}}\p{{N}}--[{_UNSPACED}]]+")
_JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\[nrtbf"/\\])+')
_HTML_ESCAPE = re.compile(r"&#?\w{1,32};")
# Escaped text can be escaped again, as JSON in an MCP result often is.
_ESCAPE_DEPTH = 3
_AT_ONCE = 20


class Mentions:
    """Whether a text holds a name: its whole words, in their order, folded as search folds them."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = [_WORD.findall(fold(checked(name, "A name", MAX_SEARCH_LENGTH, []))) for name in names]
        if not all(self._names):
            raise invalid("A name needs a letter or a digit.", [])

    def among(self, texts: Iterable[str | None]) -> bool:
        return any(self._in(text, _ESCAPE_DEPTH) for text in texts if text)

    def _in(self, text: str, depth: int) -> bool:
        folded = fold(text)
        if possible := [name for name in self._names if all(word in folded for word in name)]:
            words = " ".join(["", *_WORD.findall(folded), ""])
            if any(" ".join(["", *name, ""]) in words for name in possible):
                return True
        plain = _JSON_ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), unquote(text))
        plain = _HTML_ESCAPE.sub(lambda found: html.unescape(found[0]), plain)
        return depth > 0 and plain != text and self._in(plain, depth - 1)


@dataclass
class Holdings:
    """One person's things that hold the words."""

    conversations: set[str] = field(default_factory=set)
    files: list[str] = field(default_factory=list)
    # A line for each thing that holds them too, but is not erased.
    kept: list[str] = field(default_factory=list)


def find(tx: Transaction, words: Mentions) -> Holdings:
    """Among the caller's own. A read holds no lock, so nobody waits for it however long it takes."""
    found, instructed = Holdings(kept=_own_projects(tx, words)), 0
    for conversation in _own_conversations(tx):
        instructions: set[str | None] = set()
        if words.among(_texts_of_conversation(tx, conversation, instructions)):
            found.conversations.add(conversation.id)
        else:
            instructed += words.among(instructions)
    if instructed:
        found.kept.append(
            f"the instruction, as sent, in {instructed:,} of {tx.caller.person_id}'s conversations"
        )
    for reply_id in tx.replies.own_ids():
        for reply in tx.replies.get([reply_id]).values():
            context = (text for item in reply.options.context for text in astuple(item))
            # The log also has what a failed attempt streamed, which is no longer among the parts.
            streamed = (entry.delta for entry in reply.progress.since(0).entries)
            parts = _texts_of_parts(tx, reply.progress.parts())
            if words.among([reply.question, reply.thread_key, *context, *streamed, *parts]):
                found.conversations.add(reply.conversation_id)
    after: TimeKey | None = None
    while files := tx.files.select_own(PageRequest(MAX_PAGE_SIZE, after)):
        for file in files:
            if words.among([file.name, _text_of(tx, file)]):
                found.files.append(file.id)
        after = files[-1].created_at, files[-1].id
    return found


async def survey(store: Store, workspace_id: str, words: Mentions) -> dict[str, Holdings]:
    """By person. The workspace's own things are the librarian's."""
    librarian = Caller(workspace_id, LIBRARIAN)
    holdings = {LIBRARIAN: Holdings(kept=await store.read_heavy(librarian, _kept_by_workspace, words))}
    async for person in removal.people_in(store, workspace_id):
        if person != librarian:
            holdings[person.person_id] = await store.read_heavy(person, find, words)
    return holdings


async def erase(store: Store, workspace_id: str, holdings: Mapping[str, Holdings]) -> None:
    """If it is cut short, a new survey finds the rest."""
    counts = {
        "conversations": sum(len(each.conversations) for each in holdings.values()),
        "files": sum(len(each.files) for each in holdings.values()),
    }
    operator = Caller(workspace_id, OPERATOR)
    await store.write(operator, audit.record, AuditAction.MENTIONS_ERASED, detail=json.dumps(counts))
    for person_id, found in holdings.items():
        for remove, ids in ((deleting.remove, found.files), (_remove_conversations, [*found.conversations])):
            for start in range(0, len(ids), _AT_ONCE):
                await store.write(Caller(workspace_id, person_id), remove, ids[start : start + _AT_ONCE])
                await asyncio.sleep(PAUSE_SECONDS)
    await removal.purge(store, workspace_id)


def _remove_conversations(tx: Transaction, ids: Sequence[str]) -> None:
    writing.remove_replies(tx, ids)  # A first question that failed or waits has no conversation.
    writing.remove(tx, list(tx.conversations.get(ids).values()))


def _own_conversations(tx: Transaction) -> Iterator[Conversation]:
    last = ""
    while conversations := tx.conversations.own_after(last, MAX_PAGE_SIZE):
        yield from conversations
        last = conversations[-1].id


def _texts_of_conversation(
    tx: Transaction, conversation: Conversation, instructions: set[str | None]
) -> Iterator[str | None]:
    """Its answers' `instructions` are set apart, or a name in the workspace's own would erase everything."""
    yield from (conversation.title, conversation.thread_key)
    yield from astuple(conversation.scope)[1:] if conversation.scope else ()
    for first in range(1, conversation.message_count + 1, _AT_ONCE):
        [messages] = tx.messages.spans([Span(conversation.id, first, first + _AT_ONCE - 1)])
        keys = [message.key for message in messages]
        yield from (message.text for message in messages)
        yield from (
            text for items in tx.contexts.of(keys).values() for item in items for text in astuple(item)
        )
        for version in tx.answers.of(keys):
            instructions.add(version.instruction)
            yield version.comment
            yield from _texts_of_parts(tx, version.parts)
    yield from (title for titles in tx.reports.own([conversation.id]).values() for title in titles)


def _text_of(tx: Transaction, file: File) -> str:
    pages = groupby(tx.contents.whole(file), lambda passage: passage.page)
    return "\n".join("".join(each.body for each in passages) for _, passages in pages)


def _texts_of_parts(tx: Transaction, parts: Sequence[Part]) -> Iterator[str | None]:
    for part in parts:
        yield from (part.arguments, part.result) if isinstance(part, ToolCall) else [part.text]
    yield from tx.answers.results(result_ids(parts), limited=False).values()


def _kept_by_workspace(tx: Transaction, words: Mentions) -> list[str]:
    kept = ["the workspace's instructions"] if words.among([tx.workspace.settings().instructions]) else []
    for collection in tx.collections.own():
        if words.among([collection.name, collection.description]):
            kept.append(f"the name or description of the collection {collection.key}")
        every_version = PageRequest(2 * MAX_DOCUMENTS, after=SET_ASIDE)
        for document, file in tx.documents.select(collection, every_version):
            if words.among([document.path, document.url, file.title, _text_of(tx, file)]):
                kept.append(f"the document {document.path.strip()} in the collection {collection.key}")
    return kept


def _own_projects(tx: Transaction, words: Mentions) -> list[str]:
    return [
        f"the name, description or instructions of {each.owner_id}'s project {each.name} ({each.id})"
        for each in tx.projects.select(PageRequest(2**30), own_only=True)
        if words.among([each.name, each.description, each.instructions])
    ]
