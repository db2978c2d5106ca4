"""The passages that best answer the question, from the collections and the project's files."""

from collections.abc import Sequence
from functools import partial
from typing import Self

from domain.ports import Transaction
from domain.records.inputs import MAX_QUESTION_LENGTH
from domain.records.library.files import File, Found, Query
from domain.records.library.knowledge import Collection, Corpus
from domain.records.replies.tools import ToolResult
from domain.records.text import trimmed
from domain.use_cases.files import passages
from domain.use_cases.files.uses import all_in_project, has_files
from domain.use_cases.replies.dependencies import Dependencies
from domain.use_cases.replies.prompting.draft import Draft, collections_for
from domain.use_cases.replies.prompting.numbering import fitting, tokens_of_passage
from domain.use_cases.replies.prompting.prompt import FILES_FRAME_TOKENS, NextCall, Prompt, Source
from domain.use_cases.replies.prompting.quoting import as_name
from domain.use_cases.replies.prompting.tokens import tokens_of_text
from domain.use_cases.replies.tools.own_tools import OwnTool

MAX_PASSAGES = 8
# A model with so little room is small and slow: more passages confuse it, and take it a minute to read.
_SMALL_LIMIT, _FEW_PASSAGES = 1_500, 2
_MAX_NAMES = 30
_SEARCH = (
    "Searches these documents, and gives the best passages: {}. Use it when the passages that you have do "
    "not answer the question, with the words that the documents are likely to use."
)


class Knowledge(Source):
    _best: Sequence[Found] = ()
    _listing: Sequence[str] = ()

    def __init__(self, draft: Draft, project: Corpus | None) -> None:
        super().__init__(draft)
        self._project = project

    @classmethod
    def read(cls, tx: Transaction, draft: Draft) -> Self | None:
        if draft.project and has_files(tx, draft.project.id):
            return cls(draft, Corpus(draft.caller.workspace_id, draft.project.id))
        return cls(draft, None) if draft.collections else None

    async def gather(self, dependencies: Dependencies, limit: int | None) -> None:
        draft = self.draft
        attached = {file.id for file in draft.attached_files}
        self._best = await self._best_for(dependencies, draft.collections, draft.queries, attached)
        if self._project is None:
            return
        files = await dependencies.store.read_heavy(draft.caller, all_in_project, self._project.holder_id)
        if files := [file for file in files if file.id not in attached]:
            self._listing = [f"The project's files, of which only some passages are given: {_names(files)}"]
        if scans := [file for file in files if file.ocr_pages_left]:
            self._listing = [
                *self._listing,
                f"The scanned pages of these are still being read: {_names(scans)}",
            ]

    async def _best_for(
        self,
        dependencies: Dependencies,
        collections: Sequence[Collection],
        queries: Sequence[Query],
        without: set[str],
    ) -> list[Found]:
        corpora = [*filter(None, [self._project]), *(each.corpus for each in collections)]
        store, retriever, caller = dependencies.store, dependencies.retriever, self.draft.caller
        with dependencies.telemetry.tracer.search("knowledge", queries) as record:
            best = await passages.best_for(store, retriever, caller, corpora, queries, MAX_PASSAGES, without)
            if record:
                record(best)
        return best

    def tools(self, dependencies: Dependencies) -> Sequence[OwnTool]:
        searched = filter(
            None, ["the project's files" if self._project else "", _names(self.draft.collections)]
        )
        description = _SEARCH.format("; ".join(searched))
        search = partial(self._search, dependencies)
        return [OwnTool("search_knowledge", "Search the documents", description, "query", search)]

    async def _search(self, dependencies: Dependencies, query: str) -> ToolResult:
        draft, store, numbers = self.draft, dependencies.store, self.draft.numbers
        query = trimmed(query, "A query", MAX_QUESTION_LENGTH, ["query"])
        # Since the draft, the conversation may have been shared, or a permission set.
        collections = await store.read(draft.caller, collections_for, draft.reply, draft.assistant)
        best = await self._best_for(dependencies, collections, [{query: 1}], set())
        citations = tuple(map(numbers.cite, best))
        numbers.results.update(zip(citations, best, strict=True))

        # What was found earlier may have been replaced since, and a prompt must not have two versions.
        file_ids = {each.file.id for each in (*self._best, *numbers.results.values())}
        files = await store.read(draft.caller, lambda tx: tx.files.get(file_ids))
        allowed = {None, *(each.id for each in collections)}
        gone = file_ids - {file.id for file in files.values() if file.collection_id in allowed}
        self._best = [each for each in self._best if each.file.id not in gone]
        numbers.results = {key: each for key, each in numbers.results.items() if each.file.id not in gone}
        if not best:
            return ToolResult("Nothing was found. Other words may find something.")
        return ToolResult(f"Found {', '.join(f'[{each.number}]' for each in citations)}.", passages=citations)

    @property
    def has_records(self) -> bool:
        return bool(self._listing or self._best)

    def share(self, room: int, call: NextCall) -> int:
        return min(FILES_FRAME_TOKENS + sum(map(tokens_of_passage, self._best)), room // 3)

    def add_to(self, prompt: Prompt, room: int, call: NextCall) -> Prompt:
        most = _FEW_PASSAGES if call.limit and call.limit < _SMALL_LIMIT else None
        chosen = fitting(self._best, room - FILES_FRAME_TOKENS)[:most]
        room -= FILES_FRAME_TOKENS + sum(map(tokens_of_passage, chosen))
        return prompt.with_sources(searched=True).with_files(
            self.draft, self._listing if tokens_of_text(*self._listing) <= room else [], chosen
        )


def _names(named: Sequence[File | Collection]) -> str:
    more = f"; and {len(named) - _MAX_NAMES} more" if len(named) > _MAX_NAMES else ""
    return "; ".join(as_name(each.name) for each in named[:_MAX_NAMES]) + more
