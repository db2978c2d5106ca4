"""What the API does not show: the tables, the transactions, and an instance's death."""

from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import sqlalchemy as sa

from domain.ports.model import ModelProfile
from domain.records.callers import Caller, Permission
from domain.records.replies.parts import TextPart
from domain.records.replies.progress import Progress
from domain.records.replies.reply import Checkpoint
from domain.use_cases.replies.admitting import admission
from domain.use_cases.replies.generating import steps
from domain.use_cases.replies.generating.planner import CallPlanner
from domain.use_cases.replies.tools.toolbox import NO_TOOLS
from jazz.storage.tables.history import MessageRow
from jazz.storage.tables.replies import IdempotencyKeyRow
from tests.api.governance.actions import FIRST_WORDS, LEASE_SECONDS, MODEL
from tests.support.server import eventually


def tables_holding(server, *needles):
    """The tables in which any of these texts stands, in any column of any row."""
    with server.services.store.database.engine.connect() as connection:
        contents = {
            table: repr(connection.exec_driver_sql(f'SELECT * FROM "{table}"').all())
            for table in sa.inspect(connection).get_table_names()
            if table != "search_index"  # It can be read only through its own tables, which are listed too.
        }
    return {table for table, rows in contents.items() if any(needle in rows for needle in needles)}


def awaiting_index(server):
    """How many of the workspace's messages the search index does not have yet."""
    waiting = (MessageRow.workspace_id == server.workspace) & ~MessageRow.in_index
    with server.services.store.database.engine.connect() as connection:
        return connection.scalar(sa.select(sa.func.count()).where(waiting))


def finish_indexing(server):
    server.clock.advance(seconds=5)
    eventually(lambda: not awaiting_index(server))


@contextmanager
def commits_counted(servers, *needles):
    """Gives a list that grows with each commit in which a statement, or its values, held one of the texts."""
    commits, matched = [], set()

    def on_statement(connection, _cursor, statement, parameters, *_):
        if any(needle in f"{statement} {parameters}" for needle in needles):
            matched.add(connection)

    def on_commit(connection):
        if connection in matched:
            commits.append(connection)

    listeners = [
        (server.services.store.database.engine, *listener)
        for server in set(servers)
        for listener in [("before_cursor_execute", on_statement), ("commit", on_commit)]
    ]
    for listener in listeners:
        sa.event.listen(*listener)
    try:
        yield commits
    finally:
        for listener in listeners:
            sa.event.remove(*listener)


def key_rows(server):
    with server.services.store.database.engine.connect() as connection:
        mine = IdempotencyKeyRow.workspace_id == server.workspace
        return connection.execute(sa.select(IdempotencyKeyRow).where(mine)).all()


def reservation_of(server, reply_id):
    store = server.services.store
    return server.run(
        store.read(Caller(server.workspace, "ada"), lambda tx: tx.reservations.of_subject(reply_id))
    )


def take_over(server, reply_id):
    """Does what another instance would, had this one stood still for longer than a lease."""

    def recover_later(tx):
        lease = tx.leases.lock(reply_id)
        tx.leases.release(reply_id)
        tx.leases.add(replace(lease, expires_at=tx.now))
        assert steps.recover(tx, reply_id, SimpleNamespace(price=lambda *_: None))

    server.run(server.services.store.write(Caller(server.workspace, "ada"), recover_later))


def admit_and_die(server, person, conversation_id):
    """Leaves what a dead instance does: an admission and one checkpoint. Gives the prompt's estimate."""
    store, caller = server.services.store, Caller(server.workspace, person, frozenset(Permission))
    question, policy = admission.Question("Hi", conversation_id), server.services.replies.policy
    (draft, sources, _), _ = server.run(store.read(caller, admission.draft, question, "key", policy))
    planner = CallPlanner("Hi", sources, NO_TOOLS, [ModelProfile(MODEL)], policy.max_output_tokens, False)
    planned = planner.next_step((), ())
    reply, _, call = server.run(
        store.write(caller, admission.admit, question, "key", draft.reply, planned, policy)
    )
    progress = Progress()
    progress.add_text(progress.begin(TextPart("")), FIRST_WORDS)
    checkpoint = Checkpoint(
        server.workspace, reply.id, progress.since(0), call.request_id, call.prompt.tokens, 10
    )
    assert server.run(store.upkeep.checkpoint([checkpoint], LEASE_SECONDS)).written
    return call.prompt.tokens
