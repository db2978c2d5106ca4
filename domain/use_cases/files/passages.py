"""Finding the passages that best answer a question, and those that an answer cites."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from domain.ports import Store, Transaction
from domain.ports.retriever import Retriever
from domain.records.callers import Caller
from domain.records.folding import fold
from domain.records.history import AnswerVersion
from domain.records.inputs import MAX_QUESTION_LENGTH
from domain.records.library.files import Citation, File, Found, Query
from domain.records.library.knowledge import Corpus
from domain.records.paging import page_size
from domain.records.text import trimmed
from domain.use_cases.files.uses import all_in_project

# How much the previous question counts in ranking, and the one before that.
_EARLIER_WEIGHTS = (0.7, 0.4)
_PAGE = re.compile(
    r"\b(?:pages?|pp?\.|seite|pagina|slide)\s*(\d{1,4})(?:\s*(?:[-–]|to|and)\s*(\d{1,4}))?|(\d{1,4})\s*[页頁]"
)
_SUMMARY = re.compile(r"summar|overview|about\W*$|zusammenfass|uberblick|resum|总结|概述|要約")
_ALL_FILES = re.compile(r"do[ck]ument|files?\b|project|datei|fichier|archivo|文件|文档")
_MAX_NAMED_PAGES = 5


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


def on_named_pages(tx: Transaction, files: Sequence[File], question: str) -> list[Found]:
    """The passages of "page 4", in the files that the question names, or else in the first few."""
    asked = _PAGE.search(fold(question))
    if asked is None:
        return []
    first = int(asked[1] or asked[3])
    pages = range(first, int(asked[2] or first) + 1)
    paged = [file for file in _named(files, question) or files if file.page_count]
    wanted = islice(((file, page) for file in paged for page in pages), _MAX_NAMED_PAGES)
    return [Found(file, passage) for file, page in wanted for passage in tx.contents.whole(file, page)]


async def best_for(
    store: Store,
    retriever: Retriever,
    caller: Caller,
    corpora: Sequence[Corpus],
    queries: Sequence[Query],
    limit: int,
    without: Collection[str] = (),
) -> list[Found]:
    """The best passages, after a project's that the question asks for by place, which no ranking finds."""
    [question] = queries[-1]
    best = await retriever.passages(caller, corpora, queries, limit, without)
    asked, projects = fold(question), [each.holder_id for each in corpora if not each.is_collection]

    def placed(tx: Transaction) -> list[Found]:
        files = [file for each in projects for file in all_in_project(tx, each) if file.id not in without]
        if _PAGE.search(asked):
            return on_named_pages(tx, files, question)
        if (named := _named(files, question)) or _ALL_FILES.search(asked) or not best:
            # A quarter of the places stay with the matches, for "Summarize what the files say about refunds".
            return beginnings(tx, named or files, limit - min(len(best), limit // 4))
        return []

    if projects and (_PAGE.search(asked) or _SUMMARY.search(asked)):
        return distinct([*await store.read_heavy(caller, placed), *best])[:limit]
    return best


def _named(files: Sequence[File], question: str) -> Sequence[File]:
    """Those whose name, without its extension, is in the question."""
    words = f" {_words(question)} "
    return [file for file in files if f" {_words(file.name.rsplit('.', 1)[0])} " in words]


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", fold(text)))


async def search(
    store: Store, retriever: Retriever, caller: Caller, corpora: Sequence[Corpus], question: str, first: int
) -> list[Found]:
    queries = queries_for(trimmed(question, "A question", MAX_QUESTION_LENGTH, ["question"]), [])
    return await best_for(store, retriever, caller, corpora, queries, page_size(first, "first"))


def cited(tx: Transaction, citations: Sequence[Citation]) -> list[Found | None]:
    """None where the file or that text of it is gone, or the caller cannot read it."""
    files = tx.files.get({citation.file_id for citation in citations})
    wanted = [(files[each.file_id], each.passage) for each in citations if each.file_id in files]
    found = {each.passage.key: each for each in read(tx, wanted)}
    at_place = ((each, found.get((each.file_id, each.passage))) for each in citations)
    return [there if there and citation.opens(there) else None for citation, there in at_place]


def cited_by(tx: Transaction, versions: Sequence[AnswerVersion]) -> dict[str, dict[int, Found]]:
    """By message id and number."""
    citations = [(version.message_id, each) for version in versions for each in version.citations]
    sources: dict[str, dict[int, Found]] = {}
    for (message_id, citation), found in zip(
        citations, cited(tx, [each for _, each in citations]), strict=True
    ):
        if found:
            sources.setdefault(message_id, {})[citation.number] = found
    return sources
