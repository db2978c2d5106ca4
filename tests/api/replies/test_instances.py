"""Two instances that share nothing but one PostgreSQL."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Barrier

import psycopg
import pytest
import sqlalchemy as sa

from domain.use_cases.replies.generating.checkpoints import HEARTBEAT_SECONDS
from tests.api.replies.asking import (
    CANCEL,
    CHANGES,
    RESYNC,
    WATCH,
    act,
    ask,
    create,
    create_project,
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
from tests.support.migrated import migrated_postgresql_url
from tests.support.provider import Gate, Script
from tests.support.server import Server, eventually, new_workspace


@pytest.fixture(scope="module")
def instances(postgres, shared_provider):
    url = migrated_postgresql_url(postgres)
    with Server(url, shared_provider) as one, Server(url, shared_provider) as other:
        yield one, other
    postgres.drop_database(url)


@pytest.fixture
def workspace():
    return new_workspace()


@pytest.fixture
def here(instances, workspace, provider):
    """Ada, at the instance that runs her replies."""
    return instances[0].client(workspace=workspace)


@pytest.fixture
def there(instances, workspace):
    return instances[1].client(workspace=workspace)


def test_a_reply_can_be_watched_and_resumed_from_the_other_instance(here, there, provider, transport):
    first, second = Gate(), Gate()
    provider.queue(Script(['🎷 "One"', first, "\r\n🎹 two\\", second, " three"]))
    reply = start(here)

    with there.stream(transport, WATCH, id=reply["id"]) as stream:
        events = read_to(stream, 7)
        first.release()
        events += read_to(stream, 15)
    assert fetch(there, reply)["text"] == joined(events) == '🎷 "One"\r\n🎹 two\\'
    with there.stream(transport, WATCH, id=reply["id"], after=14) as stream:
        rest = [stream.event()]
        second.release()
        rest += stream.events()

    assert (joined(rest), rest[-1]["position"]) == ("\\ three", 21)
    assert rest[-1]["reply"] == ended(here, reply)


def test_a_position_from_one_instance_is_good_on_the_other_at_once(here, there, provider):
    provider.queue(script := Script([f" 🎷{number}" for number in range(150)], pace=0.004))
    reply, events = start(here), [{"delta": "", "position": 0, "reply": None}]

    while not events[-1]["reply"]:
        api = (here, there)[len(events) % 2]
        with api.sse(WATCH, id=reply["id"], after=events[-1]["position"]) as stream:
            events.append(stream.event())

    assert joined(events) == script.text.strip()


@pytest.mark.parametrize("keep", [True, False])
def test_a_reply_can_be_cancelled_from_the_other_instance(here, there, provider, keep):
    reply, _ = start_halfway(here, provider)

    cancelled = there.mutate(CANCEL, id=reply["id"], keep=keep)["reply"]

    assert (cancelled["status"], cancelled["text"], ended(here, reply)) == ("CANCELLED", "One", cancelled)
    assert stored(there, reply["conversationId"]) == (["Why?", "One"] if keep else None)
    assert provider.requests[0].wait_closed()


def test_a_delete_on_the_other_instance_stops_the_reply_and_tells_watchers_on_both(here, there, provider):
    reply, _ = start_halfway(here, provider, conversationId=create(here))

    with here.ws(WATCH, id=reply["id"]) as near, there.ws(WATCH, id=reply["id"]) as far:
        assert near.event() == far.event()
        act(there, "conversationDelete", reply["conversationId"])
        (last,) = far.events()
        assert (outcome(last["reply"]), near.events()) == (("FAILED", "NOT_FOUND"), [last])
    assert provider.requests[0].wait_closed()


def test_changes_come_once_from_either_instance(here, there, provider, transport):
    with there.stream(transport, CHANGES) as changes:
        assert changes.event() == RESYNC
        reply, gate = start_halfway(here, provider)
        assert changes.event() == {"kind": "CREATED", "id": reply["id"]}
        gate.release()
        assert [changes.event()["id"] for _ in range(2)] == [reply["conversationId"], reply["id"]]
        for api in (there, here, there):
            project = create_project(api)
            assert changes.event() == {"kind": "CREATED", "id": project}


def test_more_changes_than_one_notification_holds_all_arrive_whatever_the_callers_name(instances):
    here, there = (each.client("🎷" * 200, workspace="\n\"'" + "🎹" * 197) for each in instances)
    ids = [create(here) for _ in range(5)]

    with there.sse(CHANGES) as changes:
        changes.event()
        here.mutate(
            "mutation($ids: [ID!]!) { conversationsDelete(ids: $ids) { userErrors { code } } }", ids=ids
        )
        assert [changes.event() for _ in ids] == [{"kind": "DELETED", "id": each} for each in ids]


def test_the_same_key_at_the_same_moment_on_both_gives_one_exchange_and_one_model_call(here, there, provider):
    conversation, together = create(here), Barrier(4)

    def press(api, key):
        together.wait()
        return ask(api, conversationId=conversation, idempotencyKey=key)

    with ThreadPoolExecutor(4) as pool:
        for key in "abcde":
            first, *others = pool.map(press, [here, there] * 2, key * 4)
            assert others == [first] * 3

    assert (len(provider.requests), stored(there, conversation)) == (5, ["Why?", "Hello there."] * 5)


@contextmanager
def counting_updates(server):
    """For each statement that appends progress, the number of replies that it wrote."""
    engine, written = server.services.store.database.engine, []

    def record(_connection, cursor, statement, *_):
        if statement.startswith("INSERT INTO reply_progress"):
            written.append(cursor.rowcount)

    sa.event.listen(engine, "after_cursor_execute", record)
    yield written
    sa.event.remove(engine, "after_cursor_execute", record)


def test_running_replies_are_written_together_once_a_tick_not_once_a_token(instances, here, there, provider):
    go, finish = Gate(), Gate()
    provider.default = script = Script([go, *["la"] * 200, finish], pace=0.002)
    replies = [start(here) for _ in range(4)]
    go.wait(4)

    began = time.monotonic()
    with counting_updates(instances[0]) as written:
        go.release()
        for reply in replies:
            wait_for_text(there, reply, script.text)
    ticks = (time.monotonic() - began) / HEARTBEAT_SECONDS

    assert max(written) == 4
    assert len(written) <= ticks + 2
    finish.release()
    assert [ended(there, reply)["text"] for reply in replies] == [script.text] * 4


def test_only_a_reply_that_the_other_instance_watches_is_written_between_heartbeats(
    instances, here, there, provider
):
    provider.default = Script(["la"], repeat=3000, pace=0.01, finish="length")
    watched, other = start(here), start(here)

    with there.sse(WATCH, id=watched["id"]) as stream, counting_updates(instances[0]) as written:
        while written.count(2) < 4:
            assert stream.event()["reply"] is None
    for reply in (watched, other):
        there.mutate(CANCEL, id=reply["id"])

    assert written.count(1) >= 2


def test_nothing_is_missed_while_the_listen_connection_is_down_and_it_comes_back(
    start_server, postgresql_url, provider
):
    role = f"listener_{secrets.token_hex(4)}"
    with psycopg.connect(postgresql_url, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {role} LOGIN")
        listen_url = postgresql_url.replace("//jazz@", f"//{role}@")
        here, there = (
            start_server(postgresql_url, database_listen_url=listen_url).client() for _ in range(2)
        )
        (watched, gate), (cancelled, _) = start_halfway(here, provider), start_halfway(here, provider)

        with there.sse(WATCH, id=watched["id"]) as stream, there.sse(CHANGES) as changes:
            events = [stream.event()]
            admin.execute(f"ALTER ROLE {role} NOLOGIN")
            terminate = "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE usename = %s"
            assert admin.execute(terminate, [role]).fetchall() == [(True,), (True,)]

            gate.release()
            assert joined(events + stream.events()) == "One two."
            assert there.mutate(CANCEL, id=cancelled["id"])["reply"]["status"] == "CANCELLED"
            assert changes.event() == RESYNC

            admin.execute(f"ALTER ROLE {role} LOGIN")
            while changes.event() != RESYNC:
                pass
            project = create_project(here)
            eventually(lambda: changes.event() == {"kind": "CREATED", "id": project})
