"""What files hold, in SQL."""

from collections.abc import Collection, Sequence
from functools import cache

import sqlalchemy as sa
from sqlmodel import col, delete, func, select

from domain.records.library.files import File, Passage, Rendition
from jazz.storage.databases.database import Database, RowShape
from jazz.storage.repositories import Repository
from jazz.storage.rows import Statement, as_records, select_record, values_of
from jazz.storage.scope import in_reach, in_workspace
from jazz.storage.session import IDS, CallerSession
from jazz.storage.tables.library import FilePieceRow, FileRow, PassageRow

_OF_FILE: RowShape = {"file": sa.Text(), "number": sa.Integer()}
# How many rows of each table one transaction deletes.
_PURGES = ((FilePieceRow, 4), (PassageRow, 1_000))
_TEXT_WITHOUT_TERMS = sa.case((col(PassageRow.terms).is_(None), col(PassageRow.heading) + PassageRow.body))
TERMS = sa.select(col(PassageRow.file_id), col(PassageRow.terms), _TEXT_WITHOUT_TERMS).order_by(
    col(PassageRow.file_id), col(PassageRow.number)
)
_LOCK_READY = (
    select(FileRow.id)
    .where(in_workspace(FileRow), col(FileRow.id).in_(IDS), col(FileRow.ready))
    .order_by(FileRow.id)
    .with_for_update(read=True, key_share=True)
)


@cache
def _passages(database: Database) -> Statement:
    key = database.rows(_OF_FILE)
    named = (col(PassageRow.file_id) == key.c.file) & (col(PassageRow.number) == key.c.number)
    return select_record(PassageRow).join_from(key, PassageRow, in_reach(PassageRow) & named)


def lock_ready(session: CallerSession, file_ids: Collection[str]) -> set[str]:
    """Those that have not been deleted, and now cannot be until the transaction ends."""
    return {row.id for row in session.rows_by_id(_LOCK_READY, file_ids)}


class SqlContents(Repository):
    def add_piece(self, file: File, rendition: Rendition, number: int, data: bytes) -> None:
        piece = {"file_id": file.id, "rendition": rendition, "number": number, "data": data}
        self._session.insert(FilePieceRow, [piece])

    def add_passages(self, file: File, passages: Sequence[Passage], terms: Sequence[bytes]) -> None:
        pairs = zip(passages, terms, strict=True)
        rows = [values_of(passage) | {"file_id": file.id, "terms": packed} for passage, packed in pairs]
        self._session.insert(PassageRow, rows)

    def piece(self, file: File, rendition: Rendition, number: int) -> bytes | None:
        row = FilePieceRow
        named = (row.file_id == file.id, row.rendition == rendition, row.number == number)
        return self._session.exec(select(row.data).where(in_reach(row), *named)).first()

    def recognized(self, file: File) -> dict[int, str]:
        row = FilePieceRow
        named = (in_workspace(row), row.file_id == file.id, row.rendition == Rendition.RECOGNIZED)
        return {
            page: text.decode()
            for page, text in self._session.exec(select(row.number, row.data).where(*named))
        }

    def passages(self, wanted: Collection[tuple[File, int]]) -> dict[tuple[str, int], Passage]:
        if not wanted:
            return {}
        database = self._session.database
        keys = database.row_parameters(_OF_FILE, [(file.id, number) for file, number in wanted])
        found = as_records(Passage, self._session.rows(_passages(database), **keys))
        return {passage.key: passage for passage in found}

    def whole(self, file: File, page: int | None = None) -> list[Passage]:
        only = [] if page is None else [col(PassageRow.page) == page]
        query = select_record(PassageRow).where(in_reach(PassageRow), col(PassageRow.file_id) == file.id)
        rows = self._session.rows(query.where(*only).order_by(col(PassageRow.page), col(PassageRow.number)))
        return as_records(Passage, rows)

    def terms(self, file: File) -> list[bytes | str]:
        rows = self._session.rows(TERMS.where(in_reach(PassageRow), col(PassageRow.file_id) == file.id))
        return [text if packed is None else packed for _, packed, text in rows]

    def remove_text(self, file: File) -> None:
        self._session.exec(
            delete(PassageRow).where(in_workspace(PassageRow), col(PassageRow.file_id) == file.id)
        )

    def purge_some(self, file: File) -> None:
        for model, at_once in _PURGES:
            its_own = (in_workspace(model), col(model.file_id) == file.id)
            if (last := self._session.exec(select(func.max(model.number)).where(*its_own)).one()) is not None:
                self._session.exec(delete(model).where(*its_own, col(model.number) > last - at_once))
                return
        self._session.exec(delete(FileRow).where(in_workspace(FileRow), col(FileRow.id) == file.id))
