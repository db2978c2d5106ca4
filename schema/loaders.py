"""The batched reads behind nested fields: a result for each key, in a fixed number of statements."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from domain.ports import Transaction
from domain.ports.store import Result
from domain.records.history import ConversationOrder, Message, ProjectCounts, Span
from domain.records.library.files import File
from domain.records.library.knowledge import Collection
from domain.records.paging import Page, PageRequest, TimeKey
from domain.records.replies.options import ContextItem
from domain.records.replies.reply import Reply
from domain.records.search import Terms
from domain.use_cases.conversations import reading
from schema.context import Fetch

Missing = TypeVar("Missing")


class ProjectPage(NamedTuple):
    project_id: str
    terms: Terms
    order: ConversationOrder
    request: PageRequest[TimeKey]


def _by_id(
    get: Callable[[Transaction, list[str]], Mapping[str, Result]], missing: Missing
) -> Fetch[str, Result | Missing]:
    def fetch(tx: Transaction, ids: list[str]) -> list[Result | Missing]:
        found = get(tx, ids)
        return [found.get(each, missing) for each in ids]

    return fetch


conversations = _by_id(lambda tx, ids: tx.conversations.get(ids), None)
projects = _by_id(lambda tx, ids: tx.projects.get(ids), None)
messages = _by_id(lambda tx, ids: tx.messages.get(ids), None)
replies = _by_id(lambda tx, ids: tx.replies.get(ids), None)
files = _by_id(lambda tx, ids: tx.files.get(ids), None)
collections = _by_id(lambda tx, _: {each.id: each for each in tx.collections.listed()}, None)
documents = _by_id(lambda tx, file_ids: tx.documents.of_files(file_ids), None)
structured_results = _by_id(lambda tx, ids: tx.answers.results(ids), None)
files_in_use = _by_id(lambda tx, ids: dict.fromkeys(tx.files.in_use(ids), True), False)
file_counts = _by_id(lambda tx, ids: tx.files.count_in_projects(ids), 0)
conversation_counts = _by_id(lambda tx, ids: tx.conversations.count_in_projects(ids), ProjectCounts())


def attached_files(tx: Transaction, questions: list[Message]) -> list[list[File]]:
    found = tx.files.of_messages([question.key for question in questions])
    return [found.get(question.id, []) for question in questions]


def document_counts(tx: Transaction, wanted: list[Collection]) -> list[int]:
    counts = {each: tx.documents.count(each) for each in set(wanted)}
    return [counts[each] for each in wanted]


def draw_on_restricted(tx: Transaction, holder_ids: list[str]) -> list[bool]:
    restricted = [each.id for each in tx.collections.own() if each.permission]
    return [bool(restricted) and tx.collections.any_drawn_on(restricted, each) for each in holder_ids]


def spans(tx: Transaction, wanted: list[Span]) -> list[list[Message]]:
    distinct = list(set(wanted))
    found = dict(zip(distinct, tx.messages.spans(distinct, limited=True), strict=True))
    return [found[span] for span in wanted]


def message_ids(tx: Transaction, wanted: list[Span]) -> list[list[str]]:
    return tx.messages.ids(wanted)


def running_replies(tx: Transaction, conversation_ids: list[str]) -> list[list[Reply]]:
    running = tx.replies.running()
    return [[reply for reply in running if reply.conversation_id == each] for each in conversation_ids]


def waiting_replies(tx: Transaction, conversation_ids: list[str]) -> list[list[Reply]]:
    waiting = tx.replies.waiting(conversation_ids)
    return [[reply for reply in waiting if reply.conversation_id == each] for each in conversation_ids]


def project_pages(tx: Transaction, wanted: list[ProjectPage]) -> list[Page[reading.Entry]]:
    project_ids: dict[tuple[Terms, ConversationOrder, PageRequest[TimeKey]], set[str]] = defaultdict(set)
    for each in wanted:
        project_ids[each.terms, each.order, each.request].add(each.project_id)
    pages = {how: reading.select_in_projects(tx, list(ids), *how) for how, ids in project_ids.items()}
    return [pages[each.terms, each.order, each.request][each.project_id] for each in wanted]


def contexts(tx: Transaction, questions: list[Message]) -> list[tuple[ContextItem, ...]]:
    found = tx.contexts.of([question.key for question in questions], limited=True)
    return [found.get(question.id, ()) for question in questions]
