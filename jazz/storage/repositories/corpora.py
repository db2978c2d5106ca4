"""Corpora and their vectors in SQL. A new version locks its corpus, so versions are in commit order."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from functools import cache

import sqlalchemy as sa

from domain.records.callers import NOBODY, OPERATOR, Permission
from domain.records.jobs import EMBED, Job
from domain.records.library.files import File, Found, Passage
from domain.records.library.knowledge import Corpus, Indexed, Member
from jazz.storage.databases.database import Database, RowShape
from jazz.storage.repositories import Repository
from jazz.storage.repositories.contents import TERMS, lock_ready
from jazz.storage.rows import Statement, by_name, select_record, table_of
from jazz.storage.scope import PERSON, WORKSPACE, Condition
from jazz.storage.session import IDS, CallerSession
from jazz.storage.tables.library import CorpusFileRow, CorpusRow, FileRow, PassageRow, VectorRow

_CORPORA, _MEMBERS, _VECTORS = table_of(CorpusRow), table_of(CorpusFileRow), table_of(VectorRow)
_FILES, _PASSAGES = table_of(FileRow), table_of(PassageRow)
_PASSAGE_FIELDS = [field.name for field in fields(Passage)]
_HIT: RowShape = {
    **dict.fromkeys(("workspace", "holder", "file"), sa.Text()),
    **dict.fromkeys(("version", "number"), sa.Integer()),
}
_ITS_FILE = (_FILES.c.workspace_id == _MEMBERS.c.workspace_id) & (_FILES.c.id == _MEMBERS.c.file_id)
_VERSIONS = sa.select(_CORPORA.c.holder_id, _CORPORA.c.version).where(
    _CORPORA.c.workspace_id.in_(sa.bindparam("workspaces", expanding=True)), _CORPORA.c.holder_id.in_(IDS)
)


def _in(holder_id: str, workspace: object = WORKSPACE) -> Condition:
    return (_MEMBERS.c.workspace_id == workspace) & (_MEMBERS.c.holder_id == holder_id)


def _of(table: sa.Table, file_ids: Collection[str], workspace: object = WORKSPACE) -> Condition:
    return (table.c.workspace_id == workspace) & table.c.file_id.in_(file_ids)


def awaits(model: str) -> Condition:
    """Written as two ranges, which an index can serve."""
    return ((_MEMBERS.c.model < model) | (_MEMBERS.c.model > model)) & _MEMBERS.c.payer_id.is_not(None)


@cache
def _hits(database: Database) -> Statement:
    """One statement, so that a passage is read only while its file is in the corpus."""
    hit, member, passage = database.rows(_HIT), _MEMBERS.c, _PASSAGES.c
    is_member = (
        (member.workspace_id == hit.c.workspace)
        & (member.holder_id == hit.c.holder)
        & (member.file_id == hit.c.file)
        & (member.version == hit.c.version)
    )
    is_passage = (passage.workspace_id == hit.c.workspace) & (passage.file_id == hit.c.file)
    return (
        select_record(FileRow, **{name: passage[name] for name in _PASSAGE_FIELDS})
        .join_from(hit, _MEMBERS, is_member)
        .join(_FILES, _ITS_FILE)
        .join(_PASSAGES, is_passage & (passage.number == hit.c.number))
    )


def _next_version(session: CallerSession, holder_id: str) -> int:
    first = session.database.insert(_CORPORA).values(workspace_id=WORKSPACE, holder_id=holder_id, version=1)
    later = {"version": _CORPORA.c.version + 1}
    upsert = first.on_conflict_do_update(index_elements=list(_CORPORA.primary_key), set_=later)
    return int(session.run(upsert.returning(_CORPORA.c.version)).scalar_one())


class SqlCorpora(Repository):
    def add(self, corpus: Corpus, file: File) -> None:
        caller = self._session.caller
        person_id = caller.person_id if Permission.USE_AI in caller.permissions else None
        payer_id = NOBODY if corpus.is_collection else person_id
        member = {"holder_id": corpus.holder_id, "file_id": file.id, "title": file.label, "model": ""}
        state = {"version": _next_version(self._session, corpus.holder_id), "payer_id": payer_id}
        self._session.upsert(CorpusFileRow, [member | state | {"digests": None, "error": None}])
        if payer_id is not None:
            self._session.added_jobs.add(Job(caller.workspace_id, payer_id, EMBED, corpus.holder_id))

    def renew(self, file_id: str) -> None:
        for holder_id in self._holders([file_id]):
            member = sa.update(_MEMBERS).where(_in(holder_id), _MEMBERS.c.file_id == file_id)
            self._session.run(member.values(version=_next_version(self._session, holder_id), model=""))

    def remove(self, holder_id: str, file_ids: Collection[str]) -> None:
        _next_version(self._session, holder_id)
        self._session.run(sa.delete(_MEMBERS).where(_in(holder_id), _MEMBERS.c.file_id.in_(file_ids)))

    def remove_everywhere(self, file_ids: Collection[str]) -> None:
        for holder_id in self._holders(file_ids):
            self.remove(holder_id, file_ids)

    def drop(self, holder_ids: Collection[str]) -> None:
        for table in (_CORPORA, _MEMBERS):
            theirs = (table.c.workspace_id == WORKSPACE, table.c.holder_id.in_(holder_ids))
            self._session.run(sa.delete(table).where(*theirs))

    def versions(self, corpora: Sequence[Corpus]) -> list[int]:
        workspaces, ids = list({each.workspace_id for each in corpora}), [each.holder_id for each in corpora]
        found = {row[0]: row[1] for row in self._session.rows(_VERSIONS, workspaces=workspaces, ids=ids)}
        return [found.get(each, 0) for each in ids]

    def members(self, corpus: Corpus) -> list[Member]:
        query = sa.select(_MEMBERS.c.file_id, _MEMBERS.c.version).where(
            _in(corpus.holder_id, corpus.workspace_id)
        )
        return list(map(Member._make, self._session.rows(query.order_by(_MEMBERS.c.version))))

    def indexed(self, corpus: Corpus, members: Sequence[Member], model: str | None) -> dict[str, Indexed]:
        rows, versions, workspace = self._session.rows, dict(members), corpus.workspace_id
        ids, terms = list(versions), defaultdict(list)
        for file_id, packed, text in rows(TERMS.where(_of(_PASSAGES, ids, workspace))):
            terms[file_id].append(text if packed is None else packed)
        query = sa.select(_VECTORS.c.digest, _VECTORS.c.vector).where(_of(_VECTORS, ids, workspace))
        vectors = {digest: vector for digest, vector in rows(query)} if model else {}  # noqa: C416
        # Read last: a file that still has its version had it while its rows were read.
        still_there = sa.select(_MEMBERS).where(_in(corpus.holder_id, workspace), _MEMBERS.c.file_id.in_(ids))
        return {
            row.file_id: Indexed(
                row.title,
                terms[row.file_id],
                [vectors.get(each, b"") for each in row.digests.split()] if row.model == model else [],
            )
            for row in rows(still_there)
            if row.version == versions[row.file_id]
        }

    def passages(self, wanted: Sequence[tuple[Corpus, Member, int]]) -> list[Found]:
        database, found = self._session.database, {}
        keys = [(corpus.workspace_id, corpus.holder_id, *member, number) for corpus, member, number in wanted]
        for values in by_name(self._session.rows(_hits(database), **database.row_parameters(_HIT, keys))):
            passage = Passage(*map(values.pop, _PASSAGE_FIELDS))
            found[passage.key] = Found(File(**values), passage)
        return [found[key] for _, member, number in wanted if (key := (member.file_id, number)) in found]

    def _holders(self, file_ids: Collection[str]) -> list[str]:
        query = sa.select(_MEMBERS.c.holder_id).where(_of(_MEMBERS, file_ids))
        return sorted(set(self._session.run(query).scalars()))


class SqlVectors(Repository):
    def backlog(self, corpus: Corpus, model: str) -> dict[str, str | None]:
        query = sa.select(_MEMBERS.c.file_id, _MEMBERS.c.error)
        rows = self._session.rows(query.where(_in(corpus.holder_id, corpus.workspace_id), awaits(model)))
        return {row.file_id: row.error for row in rows}

    def waiting(self, holder_id: str, model: str, limit: int) -> list[tuple[Member, File]]:
        query = select_record(FileRow, version=_MEMBERS.c.version).join_from(_MEMBERS, _FILES, _ITS_FILE)
        query = query.where(self._waiting(holder_id, model))
        rows = self._session.rows(query.where(_MEMBERS.c.error.is_(None)).limit(limit))
        # At random, so that a file which the model always refuses does not keep the rest waiting.
        rows = rows or self._session.rows(query.order_by(sa.func.random()).limit(1))
        return [(Member(each["id"], each.pop("version")), File(**each)) for each in by_name(rows)]

    def hand_over(self, old_file_id: str, file_id: str) -> None:
        old = sa.select(WORKSPACE, sa.literal(file_id), _VECTORS.c.digest, _VECTORS.c.vector)
        copy = self._session.database.insert(_VECTORS).on_conflict_do_nothing()
        self._session.run(copy.from_select(_VECTORS.c.keys(), old.where(_of(_VECTORS, [old_file_id]))))

    def digests(self, file_id: str) -> set[str]:
        return set(self._session.run(sa.select(_VECTORS.c.digest).where(_of(_VECTORS, [file_id]))).scalars())

    def add(self, vectors: Mapping[tuple[str, str], bytes]) -> None:
        there = lock_ready(self._session, [file_id for file_id, _ in vectors])
        rows = ({"file_id": key[0], "digest": key[1], "vector": each} for key, each in vectors.items())
        self._session.upsert(VectorRow, [row for row in rows if row["file_id"] in there])

    def finish(self, holder_id: str, member: Member, model: str, digests: Sequence[str]) -> None:
        run = self._session.run
        named = (_CORPORA.c.workspace_id == WORKSPACE, _CORPORA.c.holder_id == holder_id)
        later = sa.update(_CORPORA).where(*named).values(version=_CORPORA.c.version + 1)
        version = run(later.returning(_CORPORA.c.version)).scalar() or 0
        same = (_in(holder_id), _MEMBERS.c.file_id == member.file_id, _MEMBERS.c.version == member.version)
        done = {"version": version, "model": model, "digests": " ".join(digests), "error": None}
        # The operator pays for embedding it again. A scan without text yet has not been paid for once.
        payer_id = OPERATOR if digests else PERSON
        if run(sa.update(_MEMBERS).where(*same).values(**done, payer_id=payer_id)).rowcount:
            run(sa.delete(_VECTORS).where(_of(_VECTORS, [member.file_id]), _VECTORS.c.digest.not_in(digests)))

    def fail(self, holder_id: str, model: str, error: str) -> None:
        unmarked = self._waiting(holder_id, model) & _MEMBERS.c.error.is_distinct_from(error)
        self._session.run(sa.update(_MEMBERS).where(unmarked).values(error=error))

    def _waiting(self, holder_id: str, model: str) -> Condition:
        return _in(holder_id) & awaits(model) & (_MEMBERS.c.payer_id == PERSON)
