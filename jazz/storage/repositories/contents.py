"""What files hold, and the indexes of their passages and of conversations' older messages, in SQL."""

from collections.abc import Collection, Sequence
from functools import cache

import sqlalchemy as sa
from sqlmodel import col, delete, func, select

from domain.records.files import File, Passage, Rendition, TermIndex
from jazz.storage.databases.database import Database, RowShape
from jazz.storage.rows import Statement, by_name, select_record, values_of
from jazz.storage.scope import in_reach, in_workspace
from jazz.storage.session import CallerSession
from jazz.storage.tables import (
    FileBucketRow,
    FilePieceRow,
    FileRow,
    PassageRow,
    RecallBlockRow,
    RecallBucketRow,
)

_OF_FILE: RowShape = {"place": sa.Integer(), "file": sa.Text(), "number": sa.Integer()}
_OF_BLOCK: RowShape = {"place": sa.Integer(), "block": sa.Integer(), "number": sa.Integer()}
_CONVERSATION = sa.bindparam("conversation", type_=sa.Text)
_BLOCKS = (in_workspace(RecallBlockRow), col(RecallBlockRow.conversation_id) == _CONVERSATION)
_BLOCK_COUNT = select(func.count()).where(*_BLOCKS)
_BLOCK_SHAPES = select(RecallBlockRow.term_count, RecallBlockRow.bucket_count).where(*_BLOCKS)
_BLOCK_SHAPES = _BLOCK_SHAPES.order_by(col(RecallBlockRow.block))
# How many rows of each table one transaction deletes.
_PURGES = ((FilePieceRow, 4), (PassageRow, 1_000), (FileBucketRow, 2_000))


# Each bucket is a subquery, so that both planners look it up by its key.
@cache
def _file_buckets(database: Database) -> Statement:
    key, row = database.rows(_OF_FILE), FileBucketRow
    bucket = select(row.postings).where(in_reach(row), row.file_id == key.c.file, row.number == key.c.number)
    return sa.select(key.c.place, bucket.scalar_subquery())


@cache
def _recall_buckets(database: Database) -> Statement:
    key, row = database.rows(_OF_BLOCK), RecallBucketRow
    named = (row.conversation_id == _CONVERSATION, row.block == key.c.block, row.number == key.c.number)
    return sa.select(key.c.place, select(row.postings).where(in_workspace(row), *named).scalar_subquery())


@cache
def _passages(database: Database) -> Statement:
    key = database.rows(_OF_FILE)
    named = (col(PassageRow.file_id) == key.c.file) & (col(PassageRow.number) == key.c.number)
    return select_record(PassageRow).join_from(key, PassageRow, in_reach(PassageRow) & named)


def _read_buckets(
    session: CallerSession,
    statement: Statement,
    shape: RowShape,
    keys: Sequence[Sequence[object]],
    **others: object,
) -> list[bytes]:
    """In the order of `keys`, which are numbered. A bucket that has been deleted meanwhile is empty."""
    parameters = session.database.row_parameters(shape, keys)
    buckets = [b""] * len(keys)
    for place, postings in session.rows(statement, **parameters, **others):
        buckets[place] = postings or b""
    return buckets


class SqlContents:
    def __init__(self, session: CallerSession) -> None:
        self._session = session

    def add_piece(self, file: File, rendition: Rendition, number: int, data: bytes) -> None:
        piece = {"file_id": file.id, "rendition": rendition, "number": number, "data": data}
        self._session.insert(FilePieceRow, [piece])

    def add_passages(self, file: File, passages: Sequence[Passage]) -> None:
        self._session.insert(PassageRow, [values_of(each) | {"file_id": file.id} for each in passages])

    def add_buckets(self, file: File, first: int, buckets: Sequence[bytes]) -> None:
        rows = [
            {"file_id": file.id, "number": at, "postings": each} for at, each in enumerate(buckets, first)
        ]
        self._session.insert(FileBucketRow, rows)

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
        keys = database.row_parameters(_OF_FILE, [(0, file.id, number) for file, number in wanted])
        found = (Passage(**values) for values in by_name(self._session.rows(_passages(database), **keys)))
        return {passage.key: passage for passage in found}

    def whole(self, file: File) -> list[Passage]:
        return self._passages_of(file)

    def on_page(self, file: File, page: int) -> list[Passage]:
        return self._passages_of(file, col(PassageRow.page) == page)

    def _passages_of(self, file: File, *only: sa.ColumnElement[bool]) -> list[Passage]:
        query = select_record(PassageRow).where(in_reach(PassageRow), col(PassageRow.file_id) == file.id)
        rows = self._session.rows(query.where(*only).order_by(col(PassageRow.page), col(PassageRow.number)))
        return [Passage(**values) for values in by_name(rows)]

    def buckets(self, wanted: Sequence[tuple[File, int]]) -> list[bytes]:
        keys = [(place, file.id, number) for place, (file, number) in enumerate(wanted)]
        return _read_buckets(self._session, _file_buckets(self._session.database), _OF_FILE, keys)

    def remove_text(self, file: File) -> None:
        for model in (PassageRow, FileBucketRow):
            self._session.exec(delete(model).where(in_workspace(model), col(model.file_id) == file.id))

    def purge_some(self, file: File) -> None:
        for model, at_once in _PURGES:
            its_own = (in_workspace(model), col(model.file_id) == file.id)
            if (last := self._session.exec(select(func.max(model.number)).where(*its_own)).one()) is not None:
                self._session.exec(delete(model).where(*its_own, col(model.number) > last - at_once))
                return
        self._session.exec(delete(FileRow).where(in_workspace(FileRow), col(FileRow.id) == file.id))


class SqlRecallIndex:
    def __init__(self, session: CallerSession) -> None:
        self._session = session

    def block_count(self, conversation_id: str) -> int:
        return int(self._session.run(_BLOCK_COUNT, conversation=conversation_id).scalar_one())

    def add_block(self, conversation_id: str, block: int, index: TermIndex) -> None:
        term_count, buckets = index
        key = {"conversation_id": conversation_id, "block": block}
        self._session.insert(RecallBlockRow, [key | {"term_count": term_count, "bucket_count": len(buckets)}])
        rows = [key | {"number": number, "postings": each} for number, each in enumerate(buckets)]
        self._session.insert(RecallBucketRow, rows)

    def block_sizes(self, conversation_id: str) -> list[tuple[int, int]]:
        rows = self._session.rows(_BLOCK_SHAPES, conversation=conversation_id)
        return [(row.term_count, row.bucket_count) for row in rows]

    def buckets(self, conversation_id: str, wanted: Sequence[tuple[int, int]]) -> list[bytes]:
        statement, keys = (
            _recall_buckets(self._session.database),
            [(at, *key) for at, key in enumerate(wanted)],
        )
        return _read_buckets(self._session, statement, _OF_BLOCK, keys, conversation=conversation_id)
