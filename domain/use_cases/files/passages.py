"""Finding the passages that best answer a question, and those that an answer cites."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from domain.ports import Store, Transaction
from domain.ports.retriever import Retriever
from domain.records.callers import Caller
from domain.records.files import Citation, File, Found, Query
from domain.records.inputs import MAX_QUESTION_LENGTH
from domain.records.paging import page_size
from domain.records.text import trimmed
from domain.use_cases.files.uses import all_in_project

# Of the question before this one, and of the one before that.
_EARLIER_WEIGHTS = (0.7, 0.4)
_CODE = re.compile(r"(```|~~~).*?(?:\1|\Z)|``[^`\n]*``|`[^`\n]*`", re.DOTALL)
_NUMBERS = re.compile(r"\[(\d{1,3}(?:(?:, ?|[-–])\d{1,3})*)\](?!\()")
_RANGE = re.compile(r"(\d+)(?:[-–](\d+))?")


def queries_for(question: str, earlier_questions: Sequence[str]) -> list[Query]:
    """A follow-up needs the earlier questions for its subject, and a new subject must not drown in them."""
    earlier = dict(zip(reversed(earlier_questions), _EARLIER_WEIGHTS, strict=False))
    return [{**earlier, question: 1}, {question: 1}] if earlier else [{question: 1}]


def distinct(found: Iterable[Found]) -> list[Found]:
    return list({each.passage.key: each for each in found}.values())


def beginnings(tx: Transaction, files: Sequence[File], limit: int) -> list[Found]:
    """Each file's first passage, then each one's second, and so on."""
    in_turn = ((file, number) for number in range(limit) for file in files if number < file.passage_count)
    return read(tx, list(islice(in_turn, limit)))


def read(tx: Transaction, wanted: Sequence[tuple[File, int]]) -> list[Found]:
    stored = tx.contents.passages(wanted)
    return [Found(file, passage) for file, number in wanted if (passage := stored.get((file.id, number)))]


async def in_project(
    store: Store, retriever: Retriever, caller: Caller, project_id: str, question: str, first: int
) -> list[Found]:
    queries = queries_for(trimmed(question, "A question", MAX_QUESTION_LENGTH, ["question"]), [])
    files = await store.read_heavy(caller, all_in_project, project_id)
    return await retriever.passages(caller, files, queries, page_size(first, "first"))


def cited(tx: Transaction, citations: Sequence[Citation]) -> list[Found | None]:
    """None where the file is gone, or the caller cannot read it."""
    files = tx.files.get({citation.file_id for citation in citations})
    wanted = [(files[each.file_id], each.passage) for each in citations if each.file_id in files]
    found = {each.passage.key: each for each in read(tx, wanted)}
    return [found.get((citation.file_id, citation.passage)) for citation in citations]


def citations_in(answer: str, sent: Sequence[Citation]) -> tuple[Citation, ...]:
    """Those whose number stands in square brackets, outside code: [1], [1, 2] or [1-3]."""
    groups = _NUMBERS.findall(_CODE.sub("", answer)) if sent else []
    ranges = {(int(first), int(last or first)) for group in groups for first, last in _RANGE.findall(group)}
    return tuple(each for each in sent if any(first <= each.number <= last for first, last in ranges))
