"""The passages of the project's files that best answer the question."""

from collections.abc import Sequence
from typing import Self

from domain.ports import Transaction
from domain.records.corpora import Corpus
from domain.records.files import Found
from domain.use_cases.files import passages
from domain.use_cases.files.uses import all_in_project, has_files
from domain.use_cases.replies.dependencies import Dependencies
from domain.use_cases.replies.prompting.draft import Draft
from domain.use_cases.replies.prompting.numbering import fitting, tokens_of_passage
from domain.use_cases.replies.prompting.prompt import FILES_FRAME_TOKENS, NextCall, Prompt, Source
from domain.use_cases.replies.prompting.quoting import as_name
from domain.use_cases.replies.prompting.tokens import tokens_of_text

MAX_PASSAGES = 8
_MAX_NAMES = 30


class Knowledge(Source):
    _best: Sequence[Found] = ()
    _listing: Sequence[str] = ()

    @classmethod
    def read(cls, tx: Transaction, draft: Draft) -> Self | None:
        return cls(draft) if draft.project and has_files(tx, draft.project.id) else None

    async def gather(self, dependencies: Dependencies, limit: int | None) -> None:
        draft = self.draft
        assert draft.project
        attached = {file.id for file in draft.attached_files}
        files = await dependencies.store.read_heavy(draft.caller, all_in_project, draft.project.id)
        files = [file for file in files if file.id not in attached]
        store, retriever = dependencies.store, dependencies.retriever
        corpora = [Corpus(draft.caller.workspace_id, draft.project.id)]
        self._best = await passages.best_for(
            store, retriever, draft.caller, corpora, draft.queries, MAX_PASSAGES, attached
        )
        if files:
            names = "; ".join(as_name(file.name) for file in files[:_MAX_NAMES])
            more = f"; and {len(files) - _MAX_NAMES} more" if len(files) > _MAX_NAMES else ""
            self._listing = [f"The project's files, of which only some passages are given: {names}{more}"]

    @property
    def has_records(self) -> bool:
        return bool(self._listing)

    def share(self, room: int, call: NextCall) -> int:
        return min(FILES_FRAME_TOKENS + sum(map(tokens_of_passage, self._best)), room // 3)

    def add_to(self, prompt: Prompt, room: int, call: NextCall) -> Prompt:
        chosen = fitting(self._best, room - FILES_FRAME_TOKENS)
        room -= FILES_FRAME_TOKENS + sum(map(tokens_of_passage, chosen))
        return prompt.with_files(
            self.draft, self._listing if tokens_of_text(*self._listing) <= room else [], chosen
        )
