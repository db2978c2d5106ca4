"""A database that is locked, full or gone gives a retryable error, and the server recovers by itself."""

import sqlite3
from contextlib import closing, contextmanager

import pytest
import sqlalchemy as sa

from tests.support.postgres import Postgres
from tests.support.provider import Gate, Script
from tests.support.server import eventually

CREATE = """mutation($text: String!) {
  conversationCreate(input: {messages: [{role: USER, text: $text}]}) { userErrors { code retryable message } }
}"""
TITLES = "{ conversations { nodes { title } } }"
START = 'mutation { replyStart(input: {question: "Still there?"}) { reply { id } userErrors { code } } }'
STATUS = "query($id: ID!) { reply(id: $id) { status text } }"


@contextmanager
def locked(server, path):
    with closing(sqlite3.connect(path)) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def full(server, path):
    engine, pages = server.services.store.database.engine, 1

    @sa.event.listens_for(engine, "checkout")
    def cap_the_file(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {pages}")

    yield
    pages = 1_000_000


@contextmanager
def gone(server, path):
    moved = path.rename(path.with_name("elsewhere"))
    yield
    moved.rename(path)


def assert_refused_then_recovers(api, outage):
    api.mutate(CREATE, text="before")
    with outage:
        [error] = api.one(CREATE, text=" ".join(map(str, range(1800))))["userErrors"]
    assert (error["code"], error["retryable"]) == ("UNAVAILABLE", True)
    assert "Try again" in error["message"]
    api.mutate(CREATE, text="after")
    assert api.one(TITLES)["nodes"] == [{"title": "after"}, {"title": "before"}]


@pytest.mark.parametrize("outage", [locked, full, gone])
def test_an_outage_of_sqlite_is_retryable_and_loses_nothing(outage, start_server, sqlite_file_url, tmp_path):
    server = start_server(sqlite_file_url)

    assert_refused_then_recovers(server.client(), outage(server, tmp_path / "jazz.db"))


def test_an_outage_of_postgresql_is_retryable_and_an_answer_outlasts_it(postgres, start_server, provider):
    with Postgres() as cluster:
        server = start_server(cluster.create_database(), reply_lease_seconds=120)
        api, gate = server.client(), Gate()
        provider.queue(Script(["Yes,", gate, " still here."]))
        asker = server.client("grace")
        reply = asker.mutate(START)["reply"]
        gate.wait()

        @contextmanager
        def stopped():
            cluster.stop()
            gate.release()
            assert server.http.get("/readyz").status_code == 503
            assert server.http.get("/healthz").status_code == 200
            assert api.execute(TITLES)["errors"][0]["extensions"]["code"] == "UNAVAILABLE"
            yield
            cluster.start()

        assert_refused_then_recovers(api, stopped())
        eventually(
            lambda: asker.one(STATUS, id=reply["id"]) == {"status": "COMPLETED", "text": "Yes, still here."}
        )
        server.close()
