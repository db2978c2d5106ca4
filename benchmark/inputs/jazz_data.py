"""Loads histories with `jazz import`, so that any commit's rows and search index are its real ones."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import orjson
import psycopg

from benchmark.inputs.cache import copy_contents, scratch_folder
from benchmark.inputs.corpus import History
from benchmark.reporting.results import System
from benchmark.servers.jazz_server import WORKSPACE
from benchmark.servers.processes import clean_environment
from jazz.setting_types import sqlite_url
from tests.support.postgres import Postgres

# Below this the index grows row by row, as in use, so that the database's size is a true one.
BULK_BYTES = 200_000_000
_SQLITE_FILE = "jazz.db"
_SIZE_FILE = "bytes"


def stored_bytes(folder: Path) -> int:
    return int((folder / _SIZE_FILE).read_text())


@contextmanager
def served_database(database: System, folder: Path) -> Iterator[str]:
    """The address of the database in `folder`, with its default, durable settings."""
    if database is System.SQLITE:
        yield sqlite_url(folder / _SQLITE_FILE)
    else:
        with Postgres(folder, durable=True) as cluster:
            yield cluster.create_database("jazz")


def write_export(history: History, path: Path) -> None:
    with path.open("wb") as file:
        file.write(b'{"format": "jazz-export", "version": 1, "projects": [], "conversations": [')
        for number, chat in enumerate(history.oldest_first()):
            messages = [
                {"role": ("USER", "ASSISTANT")[index % 2], "text": text, "createdAt": chat.time_of(index)}
                for index, text in enumerate(chat.texts)
            ]
            times = {"createdAt": chat.time_of(0), "updatedAt": chat.updated_at}
            conversation = {"id": f"conv_{number}", "title": chat.title, **times, "messages": messages}
            file.write(b"," * bool(number) + orjson.dumps(conversation))
        file.write(b"]}")


def load_jazz(source: Path, exports: dict[str, Path], database: System, folder: Path) -> None:
    """Has the Jazz in `source` import each person's export into a new database in `folder`."""
    # PostgreSQL's user may not be able to reach the cache.
    with scratch_folder() as scratch:
        with served_database(database, scratch) as url:

            def jazz(*arguments: str | Path) -> None:
                environment = clean_environment(scratch, source) | {"JAZZ_DATABASE_URL": url}
                command = [sys.executable, "-m", "jazz", *arguments]
                subprocess.run(command, cwd=scratch, env=environment, stdout=sys.stderr, check=True)

            on_postgresql = database is System.POSTGRESQL
            bulk = on_postgresql and sum(path.stat().st_size for path in exports.values()) > BULK_BYTES
            if bulk:
                jazz("migrate")
            with _search_indexes_rebuilt(url) if bulk else nullcontext():
                for person, path in exports.items():
                    jazz("import", path, "--workspace", WORKSPACE, "--person", person)
            files = scratch.glob(f"{_SQLITE_FILE}*")
            size = _vacuumed_size(url) if on_postgresql else sum(file.stat().st_size for file in files)
        copy_contents(scratch, folder)
    (folder / _SIZE_FILE).write_text(str(size))


def _vacuumed_size(url: str) -> int:
    with psycopg.connect(url, autocommit=True) as connection:
        # As autovacuum would have left it, so that it does not start in the middle of a run.
        connection.execute("VACUUM (ANALYZE, FREEZE)")
        [(size,)] = connection.execute("SELECT pg_database_size(current_database())")
    return int(size)


@contextmanager
def _search_indexes_rebuilt(url: str) -> Iterator[None]:
    with psycopg.connect(url, autocommit=True) as connection:
        indexes = connection.execute(
            "SELECT quote_ident(indexname), indexdef FROM pg_indexes WHERE indexdef LIKE '% USING gin %'"
        ).fetchall()
        for name, _ in indexes:
            connection.execute(f"DROP INDEX {name}")
        yield
        connection.execute("SET maintenance_work_mem = '1GB'")
        for _, definition in indexes:
            connection.execute(definition)
