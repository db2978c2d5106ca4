"""Replies whose instance, database or caller falls silent. A clock that jumps stands for a pause."""

from contextlib import contextmanager
from datetime import timedelta

import psycopg
import pytest
import sqlalchemy as sa

from jazz.storage.tables.replies import LeaseRow
from tests.api.governance.backstage import admit_and_die
from tests.api.replies.asking import (
    START,
    WATCH,
    ask,
    conversation_ids,
    ended,
    fetch,
    joined,
    outcome,
    read_to,
    start,
    start_halfway,
    stored,
    wait_for_text,
)
from tests.support.client import GraphQLFailure
from tests.support.provider import Gate, Script
from tests.support.server import Clock, eventually

INTERRUPTED = ("FAILED", "INTERRUPTED")
RUNNING = "{ replies(status: RUNNING) { nodes { id } } }"


def lease_end(server):
    with server.services.store.database.engine.connect() as connection:
        return connection.scalar(sa.select(LeaseRow.expires_at))


@pytest.fixture
def pair(start_server, database_url):
    return start_server(database_url), start_server(database_url)


def test_another_instance_ends_a_reply_whose_lease_ran_out_and_the_late_one_stores_nothing(pair, provider):
    late, other = pair
    here, there = late.client(), other.client()
    reply, _ = start_halfway(here, provider, idempotencyKey="k")

    with here.sse(WATCH, id=reply["id"]) as near, there.sse(WATCH, id=reply["id"]) as far:
        assert near.event() == far.event()
        other.clock.advance(seconds=60)
        (last,) = far.events()
        assert near.events() == [last]

    interrupted = last["reply"]
    assert (outcome(interrupted), interrupted["error"]["retryable"]) == (INTERRUPTED, True)
    assert (interrupted["question"], interrupted["text"]) == ("Why?", "One")
    assert provider.requests[0].wait_closed()
    assert (fetch(here, reply), conversation_ids(here)) == (interrupted, [])
    assert ask(there, idempotencyKey="k")["id"] != reply["id"]


def test_an_instance_that_was_held_up_past_its_leases_keeps_the_replies_that_nobody_took_over(
    start_server, database_url, provider
):
    server = start_server(database_url)
    api = server.client()
    server.clock.freeze()
    (first, gate), (second, later_gate) = start_halfway(api, provider), start_halfway(api, provider)

    server.clock.advance(seconds=60)
    gate.release()
    assert ended(api, first)["status"] == "COMPLETED"
    eventually(lambda: lease_end(server) == server.clock() + timedelta(seconds=15))
    later_gate.release()

    assert stored(api, ended(api, second)["conversationId"]) == ["Why?", "One two."]


def test_an_instance_ends_the_replies_of_the_dead_and_never_its_own(start_server, sqlite_file_url, provider):
    server = start_server(sqlite_file_url)
    api = server.client()
    reply, gate = start_halfway(api, provider)
    never_renewed = f"WHEN OLD.reply_id = '{reply['id']}' BEGIN SELECT RAISE(IGNORE); END"
    server.run(
        server.services.store.pools.transact(
            lambda db: db.exec_driver_sql(f"CREATE TRIGGER late BEFORE UPDATE ON leases {never_renewed}")
        )
    )
    server.clock.freeze()
    admit_and_die(server, "grace", None)

    server.clock.advance(hours=2)
    eventually(lambda: not server.client("grace").one(RUNNING)["nodes"])
    gate.release()

    assert ended(api, reply)["status"] == "COMPLETED"


def test_a_silent_model_does_not_cost_a_reply_its_lease(start_server, database_url, provider):
    server = start_server(database_url)
    api = server.client()
    server.clock.freeze()
    reply, gate = start_halfway(api, provider)

    for _ in range(2):
        server.clock.advance(seconds=14)
        eventually(lambda: lease_end(server) == server.clock() + timedelta(seconds=15))
    gate.release()

    assert stored(api, ended(api, reply)["conversationId"]) == ["Why?", "One two."]


def test_an_instance_that_stops_interrupts_its_replies_with_their_text_so_far(pair, provider):
    stopping, there = pair[0], pair[1].client()
    provider.queue(Script(["One", Gate()]))
    reply = start(stopping.client())
    wait_for_text(there, reply, "One")

    with there.sse(WATCH, id=reply["id"]) as stream:
        stopping.close()
        events = stream.events()

    assert (joined(events), outcome(events[-1]["reply"])) == ("One", INTERRUPTED)
    assert provider.requests[0].wait_closed()


@contextmanager
def database_out_of_reach(postgres, url):
    name = url.rpartition("/")[2]
    with psycopg.connect(postgres.url(), autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute(
            "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = %s", [name]
        )
        yield
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


def test_an_answer_that_ends_during_a_short_outage_of_the_database_is_stored_after_it(
    start_server, postgres, postgresql_url, provider
):
    api = start_server(postgresql_url, reply_lease_seconds=120).client()
    reply, gate = start_halfway(api, provider)

    with api.sse(WATCH, id=reply["id"]) as stream:
        with database_out_of_reach(postgres, postgresql_url):
            gate.release()
            assert joined(read_to(stream, 8)) == "One two."
            provider.requests[0].wait_closed()
            assert api.execute("{ replies { nodes { id } } }")["errors"]
        assert stream.events()[-1]["reply"]["status"] == "COMPLETED"

    assert stored(api, reply["conversationId"]) == ["Why?", "One two."]


def test_an_outage_longer_than_the_lease_is_an_error_for_watchers_everywhere_and_never_a_success(
    start_server, postgres, postgresql_url, provider
):
    clock = Clock()
    clock.freeze()
    here, there = (
        start_server(postgresql_url, reply_lease_seconds=1, clock=clock).client() for _ in range(2)
    )
    reply, gate = start_halfway(here, provider)

    with here.sse(WATCH, id=reply["id"]) as near, there.sse(WATCH, id=reply["id"]) as far:
        assert near.event() == far.event()
        with database_out_of_reach(postgres, postgresql_url):
            gate.release()
            for stream in (near, far):
                with pytest.raises(GraphQLFailure) as failure:
                    stream.events()
                assert failure.value.code == "UNAVAILABLE"
    clock.advance(seconds=1)

    assert (outcome(ended(here, reply)), conversation_ids(here)) == (INTERRUPTED, [])


def test_a_reply_runs_although_its_caller_gave_up_while_it_was_being_admitted(start_server, postgresql_url):
    api = start_server(postgresql_url).client()
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'model_requests'::regclass"

    with psycopg.connect(postgresql_url) as admin, api.socket() as socket:
        admin.execute("LOCK TABLE model_requests")
        with socket.subscribe(START, input={"question": "Why?"}):
            eventually(lambda: admin.execute(waiting).fetchone()[0])
        assert socket.subscribe("{ __typename }").event() == "Query"

    (conversation,) = eventually(lambda: conversation_ids(api))
    assert stored(api, conversation) == ["Why?", "Hello there."]


def test_leases_go_by_the_databases_clock_not_by_an_instances_own(start_server, postgresql_url, provider):
    """The database's clock is an hour behind this machine's, as if each instance's ran ahead."""
    with psycopg.connect(postgresql_url, autocommit=True) as admin:
        admin.execute(
            "CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql"
            " AS $$ SELECT pg_catalog.clock_timestamp() - interval '1 hour' $$"
        )
        admin.execute(f"ALTER DATABASE {admin.info.dbname} SET search_path = public, pg_catalog")
        api = start_server(postgresql_url, real_clock=True).client()
        reply, gate = start_halfway(api, provider)
        [(left,)] = admin.execute("SELECT expires_at - public.clock_timestamp() FROM leases")

    assert timedelta(0) < left < timedelta(seconds=16)
    gate.release()
    assert ended(api, reply)["status"] == "COMPLETED"
