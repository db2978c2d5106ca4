"""Corpora in SQL. A corpus's row is locked by its new version, so versions follow the order of commits."""

from collections.abc import Collection

import sqlalchemy as sa
from sqlmodel import col, delete, select

from domain.records.callers import NOBODY, Permission
from domain.records.corpora import Corpus
from domain.records.files import File
from jazz.storage.rows import by_name, select_record, table_of
from jazz.storage.scope import WORKSPACE, in_workspace
from jazz.storage.session import CallerSession
from jazz.storage.tables import CorpusFileRow, CorpusRow, FileRow

_CORPORA, _MEMBERS = table_of(CorpusRow), table_of(CorpusFileRow)


class SqlCorpora:
    def __init__(self, session: CallerSession) -> None:
        self._session = session

    def add(self, corpus: Corpus, file: File, title: str, replacing: str | None = None) -> None:
        caller = self._session.caller
        if replacing:
            self.remove(corpus.holder_id, [replacing])
        person_id = caller.person_id if Permission.USE_AI in caller.permissions else None
        member = {
            "holder_id": corpus.holder_id,
            "file_id": file.id,
            "version": self._next_version(corpus.holder_id),
            "title": title,
            "payer_id": NOBODY if corpus.is_collection else person_id,
            "model": "",
            "error": None,
        }
        self._session.upsert(CorpusFileRow, [member])

    def remove(self, holder_id: str, file_ids: Collection[str]) -> None:
        self._next_version(holder_id)
        named = (_MEMBERS.c.holder_id == holder_id, _MEMBERS.c.file_id.in_(file_ids))
        self._session.run(delete(CorpusFileRow).where(in_workspace(CorpusFileRow), *named))

    def remove_everywhere(self, file_ids: Collection[str]) -> None:
        for holder_id in self._holders(file_ids):
            self.remove(holder_id, file_ids)

    def drop(self, holder_ids: Collection[str]) -> None:
        for model in (CorpusRow, CorpusFileRow):
            self._session.run(delete(model).where(in_workspace(model), col(model.holder_id).in_(holder_ids)))

    def files(self, corpus: Corpus) -> list[File]:
        its = (FileRow.workspace_id == _MEMBERS.c.workspace_id) & (FileRow.id == _MEMBERS.c.file_id)
        named = (_MEMBERS.c.workspace_id == corpus.workspace_id, _MEMBERS.c.holder_id == corpus.holder_id)
        query = select_record(FileRow).join_from(_MEMBERS, FileRow, its).where(*named)
        return [File(**values) for values in by_name(self._session.rows(query.order_by(sa.desc("version"))))]

    def _holders(self, file_ids: Collection[str]) -> list[str]:
        query = select(_MEMBERS.c.holder_id).where(
            in_workspace(CorpusFileRow), _MEMBERS.c.file_id.in_(file_ids)
        )
        return sorted(set(self._session.run(query).scalars()))

    def _next_version(self, holder_id: str) -> int:
        insert = self._session.database.insert(_CORPORA)
        first = insert.values(workspace_id=WORKSPACE, holder_id=holder_id, version=1)
        upsert = first.on_conflict_do_update(
            index_elements=list(_CORPORA.primary_key), set_={"version": _CORPORA.c.version + 1}
        )
        return int(self._session.run(upsert.returning(_CORPORA.c.version)).scalar_one())
