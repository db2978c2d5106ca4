"""A database that is locked, full or gone gives a retryable error, and the server recovers by itself."""

import sqlite3
from contextlib import closing, contextmanager

import psycopg
import pytest
import sqlalchemy as sa

from jazz.app import open_store
from jazz.settings import Settings
from jazz.storage.errors import Cause, StorageError
from tests.api.governance.actions import attempt, create, refused
from tests.cli.test_observability import METRICS_TOKEN, scrape
from tests.support.damage import GARBLED, garble_a_text, overwrite_a_page
from tests.support.postgres import Postgres
from tests.support.provider import Gate, Script
from tests.support.server import eventually
from tests.transfer.helpers import document, exported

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


@contextmanager
def read_only(server, url):
    def set_read_only(value):
        with psycopg.connect(url, autocommit=True, options="-c default_transaction_read_only=off") as admin:
            admin.execute(f'ALTER DATABASE "{admin.info.dbname}" SET default_transaction_read_only = {value}')

    set_read_only("on")
    engine = server.services.store.database.engine
    old_pool = engine.pool
    engine.dispose()  # Only new connections take the setting.
    yield
    old_pool.dispose()  # A job may have been using one of its connections.
    set_read_only("off")


def assert_refused_then_recovers(api, outage, reason):
    api.mutate(CREATE, text="before")
    with outage:
        [error] = api.one(CREATE, text=" ".join(map(str, range(1800))))["userErrors"]
    assert (error["code"], error["retryable"]) == ("UNAVAILABLE", True)
    assert "Try again" in error["message"]
    assert reason in error["message"]
    api.mutate(CREATE, text="after")
    assert api.one(TITLES)["nodes"] == [{"title": "after"}, {"title": "before"}]


@pytest.mark.parametrize(
    ("outage", "reason", "cause"),
    [(locked, "busy", "busy"), (full, "disk is full", "full"), (gone, "cannot be reached", "unreachable")],
)
def test_an_outage_of_sqlite_is_retryable_and_loses_nothing(
    outage, reason, cause, start_server, sqlite_file_url, tmp_path
):
    server = start_server(sqlite_file_url, metrics_token=METRICS_TOKEN)

    assert_refused_then_recovers(server.client(), outage(server, tmp_path / "jazz.db"), reason)

    samples = scrape(server.client())
    assert [each for each in Cause if samples["jazz_database_errors_total", each]] == [cause]


def test_a_full_disk_stops_no_export(start_server, sqlite_file_url, tmp_path, caplog):
    server = start_server(sqlite_file_url)
    api = server.client()
    create(api, title="Before")

    with full(server, tmp_path / "jazz.db"):
        for _ in range(500):  # The first audit events still find room in their pages.
            archive = exported(api)
            if "could not be audited" in caplog.text:
                break

    assert "could not be audited" in caplog.text
    assert [each["title"] for each in document(archive)["conversations"]] == ["Before"]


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

        assert_refused_then_recovers(api, stopped(), "cannot be reached")
        eventually(
            lambda: asker.one(STATUS, id=reply["id"]) == {"status": "COMPLETED", "text": "Yes, still here."}
        )
        server.close()


def test_a_read_only_postgresql_serves_reads_and_takes_writes_again_without_a_restart(
    start_server, postgresql_url
):
    server = start_server(postgresql_url, metrics_token=METRICS_TOKEN)
    api = server.client()
    chat = create(api, title="Before")

    with read_only(server, postgresql_url):
        error = refused(api, "conversationRename", id=chat, title="During")
        assert (error["code"], error["retryable"]) == ("UNAVAILABLE", True)
        assert "read-only" in error["message"]
        assert api.one(TITLES)["nodes"] == [{"title": "Before"}]
        assert server.http.get("/readyz").status_code == 200
        assert scrape(api)["jazz_database_errors_total", Cause.READ_ONLY]
        assert [each["title"] for each in document(exported(api))["conversations"]] == ["Before"]

    # Each connection that was opened meanwhile fails once more, and is then replaced.
    eventually(lambda: not attempt(api, "conversationRename", id=chat, title="After")["userErrors"])


@pytest.mark.parametrize("damage", [overwrite_a_page, garble_a_text])
def test_a_damaged_file_is_named_and_its_sound_parts_are_served(
    damage, start_server, sqlite_file_url, tmp_path, caplog
):
    server = start_server(sqlite_file_url)
    create(server.client(), GARBLED, title="Sound")
    server.close()
    damage(tmp_path / "jazz.db")
    api = start_server(sqlite_file_url, metrics_token=METRICS_TOKEN).client()

    [error] = api.execute("{ conversations { nodes { lastMessage { text } } } }")["errors"]

    assert (error["extensions"]["code"], "damaged" in error["message"]) == ("UNAVAILABLE", True)
    assert "(damaged)" in caplog.text
    assert scrape(api)["jazz_database_errors_total", Cause.DAMAGED]
    assert "private" not in caplog.text
    assert api.one(TITLES)["nodes"] == [{"title": "Sound"}]


def test_a_sqlite_that_is_too_old_is_refused_by_its_version(sqlite_file_url, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))

    with pytest.raises(StorageError, match=r"needs SQLite 3\.35\.\d or later, and this is 3\.34\.1"):
        open_store(Settings(database_url=sqlite_file_url))
    assert list(tmp_path.iterdir()) == []
