"""The statements that serve all of an instance's running replies at once, whatever their workspaces."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import cache

import sqlalchemy as sa
from sqlmodel import col, select, update

from domain.records.replies.progress import ProgressChunk
from domain.records.replies.reply import Bookmark, Checkpoint, CheckpointResult, Reply
from domain.records.replies.states import ReplyState
from domain.records.signals import Signal
from jazz.storage.columns import dump_chunk, load_chunks
from jazz.storage.databases.database import Database, RowShape
from jazz.storage.repositories.replies import chunks_past, load_reply
from jazz.storage.rows import Statement, select_record, table_of
from jazz.storage.session import IDS
from jazz.storage.tables.replies import LeaseRow, ProgressRow, ReplyRow, ReservationRow

_BOOKMARK: RowShape = {"workspace": sa.Text(), "reply": sa.Text(), "start": sa.Integer()}
_CHUNK: RowShape = {**_BOOKMARK, "stop": sa.Integer(), "chunk": sa.Text()}
_ESTIMATE: RowShape = {
    "workspace": sa.Text(),
    "request": sa.Text(),
    "input": sa.Integer(),
    "output": sa.Integer(),
}

_LEASED = col(LeaseRow.reply_id).in_(IDS)
# A lease that another transaction has locked is left for the next tick, so this one never waits or deadlocks.
_UNLOCKED = select(LeaseRow.reply_id).where(_LEASED).with_for_update(skip_locked=True).correlate(None)
_RENEW = (
    update(LeaseRow)
    .where(col(LeaseRow.reply_id).in_(_UNLOCKED))
    .values(expires_at=sa.bindparam("until"))
    .returning(col(LeaseRow.reply_id))
)
_STATES = (
    select(ReplyRow.id, ReplyRow.state)
    .join_from(
        LeaseRow,
        ReplyRow,
        (col(ReplyRow.workspace_id) == LeaseRow.workspace_id) & (col(ReplyRow.id) == LeaseRow.reply_id),
    )
    .where(_LEASED)
)


def write_checkpoints(
    database: Database,
    connection: sa.Connection,
    checkpoints: Sequence[Checkpoint],
    now: datetime,
    lease_seconds: float,
) -> CheckpointResult:
    ids = [checkpoint.reply_id for checkpoint in checkpoints]
    leased, until = {"ids": ids}, now + timedelta(seconds=lease_seconds)
    renewed = set(connection.execute(_RENEW, leased | {"until": until}).scalars())
    # Read once the leases are locked, so a reply that is found here cannot be deleted before the commit.
    states = {row.id: row.state for row in connection.execute(_STATES, leased)}

    estimates = [
        (each.workspace_id, each.request_id, each.input_estimate, each.output_estimate)
        for each in checkpoints
        if each.reply_id in renewed
    ]
    connection.execute(_update_estimates(database), database.row_parameters(_ESTIMATE, estimates))
    written = renewed & states.keys()
    if grown := [each for each in checkpoints if each.reply_id in written and each.chunk.entries]:
        _append_progress(database, connection, grown)
    return CheckpointResult(written, {each for each in ids if states.get(each) is not ReplyState.GENERATING})


def read_past_bookmarks(
    database: Database, connection: sa.Connection, bookmarks: Sequence[Bookmark]
) -> dict[str, tuple[Reply, list[ProgressChunk]]]:
    rows = connection.execute(_past_bookmarks(database), database.row_parameters(_BOOKMARK, bookmarks))
    return {row.id: (load_reply(row, []), load_chunks(row.progress)) for row in rows}


def signal_each(
    database: Database,
    connection: sa.Connection,
    kind: Callable[[str], Signal],
    replies: Sequence[Bookmark | Checkpoint],
) -> None:
    signals: dict[str, list[Signal]] = {}
    for each in replies:
        signals.setdefault(each.workspace_id, []).append(kind(each.reply_id))
    database.broadcast(connection, signals)


def _append_progress(database: Database, connection: sa.Connection, grown: Sequence[Checkpoint]) -> None:
    chunks = [
        (each.workspace_id, each.reply_id, each.chunk.start, each.chunk.stop, dump_chunk(each.chunk))
        for each in grown
    ]
    connection.execute(_insert_chunks(database), database.row_parameters(_CHUNK, chunks))


@cache
def _update_estimates(database: Database) -> sa.Update:
    row = database.rows(_ESTIMATE)
    return (
        update(ReservationRow)
        .where(
            col(ReservationRow.workspace_id) == row.c.workspace,
            col(ReservationRow.request_id) == row.c.request,
            (col(ReservationRow.input_estimate) != row.c.input)
            | (col(ReservationRow.output_estimate) != row.c.output),
        )
        .values(input_estimate=row.c.input, output_estimate=row.c.output)
    )


@cache
def _insert_chunks(database: Database) -> sa.Insert:
    """A chunk can be written twice, by a retry or by a step's own commit. The longer one is kept."""
    row, table = database.rows(_CHUNK), table_of(ProgressRow)
    # SQLite can tell the upsert's ON from a join's only after a WHERE.
    chunks = sa.select(row.c.workspace, row.c.reply, row.c.start, row.c.stop, row.c.chunk).where(sa.true())
    insert = database.insert(table).from_select(
        ["workspace_id", "reply_id", "start", "stop", "chunk"], chunks
    )
    return insert.on_conflict_do_update(
        index_elements=list(table.primary_key),
        set_={"stop": insert.excluded.stop, "chunk": insert.excluded.chunk},
        where=table.c.stop < insert.excluded.stop,
    )


@cache
def _past_bookmarks(database: Database) -> Statement:
    row = database.rows(_BOOKMARK)
    return select_record(ReplyRow, progress=chunks_past(row.c.start)).join_from(
        row, ReplyRow, (col(ReplyRow.workspace_id) == row.c.workspace) & (col(ReplyRow.id) == row.c.reply)
    )
