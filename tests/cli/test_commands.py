import gzip
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.cli.operations import ASK
from tests.storage.record_release import RELEASED
from tests.support.postgres import free_port
from tests.support.process import SECRET, run_jazz

SERVABLE = {"jwt_secret": SECRET, "model": "openai/unused"}
TOKEN = ("token", "--workspace", "acme", "--person", "ada")


def only_line(result):
    assert result.returncode != 0
    (line,) = result.stderr.splitlines()
    return line


@pytest.mark.parametrize("arguments", [("--help",), TOKEN])
def test_help_and_token_load_neither_litellm_nor_the_database_layer(tmp_path, arguments):
    result = run_jazz(*arguments, folder=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"}, jwt_secret=SECRET)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert "typer" in loaded
    assert not loaded & {"litellm", "sqlalchemy", "strawberry"}


def test_a_plain_server_has_loaded_nothing_for_what_it_was_not_asked_to_do(launch):
    jazz, api = launch(env={"PYTHONPROFILEIMPORTTIME": "1"})
    api.mutate(ASK, question="Are you there?")
    loaded = {line.rpartition("|")[2].strip() for line in jazz.output.splitlines()}
    assert "litellm.main" in loaded
    unused = {
        *("psycopg", "numpy", "onnxruntime", "tokenizers", "mcp", "opentelemetry.sdk"),
        *("PIL", "pypdfium2", "jsonschema_rs", "math_core", "apsw"),
    }
    assert loaded & unused == set()
    assert not psutil.Process(jazz.pid).children()


def test_a_printed_token_signs_in_with_its_permissions(tmp_path, sqlite_server):
    (tmp_path / ".env").write_text(f"JAZZ_JWT_SECRET='{sqlite_server.settings.jwt_secret}'\nJAZZ_MODLE=x\n")
    result = run_jazz(*TOKEN, "--scope", "ai:use, project:share", folder=tmp_path)
    api = sqlite_server.client_with(result.stdout.strip())
    assert api.one("{ viewer { workspaceId personId permissions } }") == {
        "workspaceId": "acme",
        "personId": "ada",
        "permissions": ["ai:use", "project:share"],
    }
    assert "Did you mean JAZZ_MODEL?" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        ((), {"jwt_secret": None}, "JAZZ_JWT_SECRET or JAZZ_JWKS_URL"),
        ((), {"model": None}, "JAZZ_MODEL"),
        ((), {"answer_seconds": "soon"}, "JAZZ_ANSWER_SECONDS"),
        (("--workers", 2), {}, "needs PostgreSQL"),
    ],
)
def test_serve_will_not_start_without_what_it_needs(tmp_path, arguments, settings, cause):
    assert cause in only_line(run_jazz("serve", *arguments, folder=tmp_path, **SERVABLE | settings))


def test_a_second_server_on_a_sqlite_file_is_refused_until_the_first_is_gone(launch, sqlite_file_url):
    first, _ = launch(database_url=sqlite_file_url)
    options = {"folder": first.folder, "database_url": sqlite_file_url}

    assert "Another Jazz server" in only_line(run_jazz("serve", "--port", 0, **options, **SERVABLE))
    assert run_jazz("backup", "copy.db", **options).returncode == 0
    first.kill()
    assert launch(database_url=sqlite_file_url)[0].is_ready()


def test_a_port_in_use_is_reported_before_any_database_is_made(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in only_line(run_jazz("demo", "--port", port, folder=tmp_path))
    assert not list(tmp_path.rglob("*.db"))


@pytest.mark.parametrize("workers", [1, 2])
def test_an_unreachable_database_gets_one_line_without_its_password(tmp_path, workers):
    url = f"postgres://jazz:hunter2@127.0.0.1:{free_port()}/jazz"
    result = run_jazz(
        "serve", "--port", 0, "--workers", workers, folder=tmp_path, database_url=url, **SERVABLE
    )
    assert "database" in only_line(result)
    assert "hunter2" not in result.stderr


def test_migrate_makes_the_database_and_refuses_a_newer_one_untouched(tmp_path):
    file = tmp_path / "jazz.db"
    assert run_jazz("migrate", folder=tmp_path, database_url="sqlite:///jazz.db").returncode == 0
    with closing(sqlite3.connect(file)) as connection, connection:
        assert connection.execute("UPDATE alembic_version SET version_num = '9999'").rowcount == 1
    before = file.read_bytes()
    assert "newer" in only_line(run_jazz("migrate", folder=tmp_path, database_url="sqlite:///jazz.db"))
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    "command",
    [("import", "chats.json", "--person", "ada"), ("knowledge", "sync", "manual", "--collection", "manual")],
    ids=["import", "sync"],
)
def test_a_command_upgrades_no_database_that_older_servers_may_be_using(tmp_path, command):
    (tmp_path / "jazz.db").write_bytes(gzip.decompress((RELEASED / "0008-sqlite.gz").read_bytes()))
    (tmp_path / "chats.json").write_text("[]")
    (tmp_path / "manual").mkdir()
    (tmp_path / "manual/page.md").write_text("A page.")
    result = run_jazz(*command, "--workspace", "acme", folder=tmp_path, database_url="sqlite:///jazz.db")
    assert (result.returncode, "Upgrade it with `jazz migrate`" in result.stderr) == (1, True)
    with closing(sqlite3.connect(tmp_path / "jazz.db")) as connection:
        assert connection.execute("SELECT * FROM alembic_version").fetchall() == [("0008",)]


@pytest.mark.parametrize("command", [("backup", "copy.db"), ("usage", "--workspace", "acme")])
def test_a_mistyped_database_is_not_taken_for_an_empty_one(tmp_path, command):
    result = run_jazz(*command, folder=tmp_path, database_url="sqlite:///mistyped.db")
    assert "no database" in only_line(result)
    assert list(tmp_path.iterdir()) == []


def test_schema_prints_the_committed_sdl(tmp_path):
    committed = (Path(__file__).parents[2] / "schema.graphql").read_text()
    assert run_jazz("schema", folder=tmp_path).stdout == committed


def test_a_command_that_only_reads_makes_no_tables(tmp_path, postgresql_url):
    for command in (("usage",), ("export", "--person", "ada", "--output", "ada.zip")):
        result = run_jazz(*command, "--workspace", "acme", folder=tmp_path, database_url=postgresql_url)
        assert "none of Jazz's tables" in only_line(result)


def test_a_listen_url_that_leads_to_another_database_stops_the_start(tmp_path, postgres, postgresql_url):
    urls = {"database_url": postgresql_url, "database_listen_url": postgres.url()}
    result = run_jazz("serve", "--port", 0, folder=tmp_path, **urls, **SERVABLE)
    assert "JAZZ_DATABASE_LISTEN_URL" in only_line(result)


def test_a_malformed_port_among_the_options_gets_one_line(tmp_path):
    result = run_jazz("migrate", folder=tmp_path, database_url="postgres:///jazz?host=127.0.0.1&port=abc")
    assert "JAZZ_DATABASE_URL" in only_line(result)
