"""One person's backlog holds up nobody else. A use case that waits for the test stands for a heavy one."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
import sqlalchemy as sa

from domain.records.callers import Caller
from domain.records.errors import Unavailable
from domain.records.history import Span
from jazz.runtime.scheduler import MAX_WAITING
from jazz.storage.databases.pools import Pools
from tests.api.governance.actions import (
    attempt,
    conversation,
    create,
    create_long,
    create_project,
    do,
    refused,
)
from tests.support.client import TIMEOUT_SECONDS
from tests.support.server import eventually


@pytest.fixture
def postgresql_server(shared_postgresql_server):
    return shared_postgresql_server


def caller_of(api):
    return Caller(api.workspace, api.person)


def queue(server, *writes):
    """Returns once all are waiting, with a function that waits for their results."""

    async def begin():
        gathered = asyncio.gather(*writes)
        await asyncio.sleep(0)
        return gathered

    async def finish():
        return await gathered

    gathered = server.run(begin())
    return lambda: server.run(finish())


@contextmanager
def writing(server, api):
    """The person is in the middle of a write. It fails if the block waits until the database ends it."""
    began, release = threading.Event(), threading.Event()

    def hold_the_lock(tx):
        tx.workspace.settings()
        began.set()
        return release.wait(TIMEOUT_SECONDS)

    results = queue(server, server.services.store.write(caller_of(api), hold_the_lock))
    try:
        assert began.wait(TIMEOUT_SECONDS)
        yield
    finally:
        release.set()
    assert results() == [True]


def test_a_full_backlog_is_refused_and_an_urgent_write_overtakes_it(server, api):
    store, ada, order = server.services.store, caller_of(api), []

    with writing(server, api):
        backlog = [store.write(ada, lambda _: order.append("backlog")) for _ in range(MAX_WAITING)]
        results = queue(server, *backlog, store.write_urgent(ada, lambda _: order.append("urgent")))
        error = refused(api, "conversationCreate", input={})
    results()

    assert (error["code"], error["retryable"], error["retryAfterSeconds"]) == ("RATE_LIMITED", True, 1)
    assert order == ["urgent", *["backlog"] * MAX_WAITING]
    assert create(api)


def test_someone_elses_write_goes_before_a_backlog_on_sqlite(sqlite_server):
    store, api, order = sqlite_server.services.store, sqlite_server.client(), []

    with writing(sqlite_server, api):
        backlog = [store.write(caller_of(api), lambda _: order.append("backlog")) for _ in range(16)]
        other = store.write(Caller(f"not {api.workspace}", "grace"), lambda _: order.append("other"))
        results = queue(sqlite_server, *backlog, other)
    results()

    assert order[0] == "other"


def test_a_backlog_takes_no_thread_from_a_colleague_on_postgresql(postgresql_server):
    store, api = postgresql_server.services.store, postgresql_server.client()

    with writing(postgresql_server, api):
        ways = (store.write, store.write_urgent) * 10
        results = queue(postgresql_server, *(way(caller_of(api), lambda tx: tx.now) for way in ways))
        assert create(postgresql_server.client("grace"))
    results()


def test_only_the_owner_of_a_shared_project_takes_the_workspaces_lock(postgresql_server):
    owner, stranger, colleague = map(postgresql_server.client, ("owner", "stranger", "colleague"))
    shared, private = create_project(owner, shared=True), create_project(owner)
    filed = create(colleague, projectId=shared)

    with ThreadPoolExecutor(1) as thread:
        with writing(postgresql_server, colleague):
            for project, code in ((shared, "FORBIDDEN"), (private, "NOT_FOUND")):
                assert refused(stranger, "projectDelete", id=project)["code"] == code
                assert refused(stranger, "projectUpdate", id=project, input={"shared": False})["code"] == code
            do(owner, "projectUpdate", id=shared, input={"shared": True, "name": "Renamed"})
            do(owner, "projectDelete", id=private)

            deleting = thread.submit(attempt, owner, "projectDelete", id=shared)
            eventually(lambda: waiting_for_locks(postgresql_server))
        assert deleting.result()["userErrors"] == []
    assert conversation(colleague, filed, "project { id }") == {"project": None}


def waiting_for_locks(server):
    with server.services.store.database.engine.connect() as connection:
        return connection.exec_driver_sql("SELECT count(*) FROM pg_locks WHERE NOT granted").scalar()


def test_long_messages_are_deleted_in_smaller_batches_than_short_ones(server, api):
    engine, batches = server.services.store.database.engine, []
    short, long = create_long(api, 1), create(api, *["long " * 1_599] * 100)

    def note_batch(_connection, _cursor, statement, parameters, *_):
        if statement.startswith("DELETE FROM messages") and long in str(parameters):
            values = parameters.values() if isinstance(parameters, dict) else parameters
            batches.append([position for position in values if isinstance(position, int)])

    def stored():
        with engine.connect() as connection:
            counting = f"SELECT count(*) FROM messages WHERE workspace_id = '{api.workspace}'"
            return connection.exec_driver_sql(counting).scalar()

    sa.event.listen(engine, "after_cursor_execute", note_batch)
    try:
        do(api, "conversationsDelete", ids=[short, long])
        assert stored() <= 100
        assert conversation(api, long) is None
        eventually(lambda: stored() == 0)
    finally:
        sa.event.remove(engine, "after_cursor_execute", note_batch)
    assert batches[0] == [41, 100]


@pytest.mark.parametrize(("reads", "queries"), [(1, True), (30, False)])
def test_a_slow_sqlite_read_or_a_burst_of_reads_leaves_the_event_loop(sqlite_server, reads, queries):
    store, api = sqlite_server.services.store, sqlite_server.client()
    spans = [Span(create_long(api, 1), 1, 100)]

    def read_slowly(tx):
        time.sleep(store.database.inline_read_seconds * 1.1)
        assert not queries or len(tx.messages.spans(spans)[0]) == 100
        return threading.current_thread().name

    threads = queue(sqlite_server, *(store.read(caller_of(api), read_slowly) for _ in range(reads)))()

    assert threads[-1].startswith("jazz-read")
    assert queries or not threads[0].startswith("jazz-read")


@pytest.mark.parametrize("stalled", [False, True])
def test_waiting_writes_give_up_only_when_the_queue_stands_still(sqlite_server, stalled):
    seconds, queued = 0, threading.Event()

    def take_ten_seconds(_connection):
        nonlocal seconds
        queued.wait(TIMEOUT_SECONDS)
        seconds += 10
        if stalled:
            raise Unavailable("Locked")

    async def queue_four(pools):
        writes = asyncio.gather(
            *(pools.write(None, take_ten_seconds) for _ in range(4)), return_exceptions=True
        )
        await asyncio.sleep(0)
        queued.set()
        await writes

    with closing(Pools(sqlite_server.services.store.database, lambda: seconds)) as pools:
        asyncio.run(queue_four(pools))

    assert seconds == (20 if stalled else 40)
