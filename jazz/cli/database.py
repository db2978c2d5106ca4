"""`jazz migrate` and `jazz backup`."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from jazz.cli.common import Demo, existing_sqlite_file, fail, read_settings, whole_or_nothing


def migrate() -> None:
    """Create the database, or bring it up to date. `serve` does this too."""
    settings = read_settings()
    from jazz.app import open_store

    with open_store(settings):
        print("The database is up to date.")


def backup(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="Where to write the copy.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    demo: Demo = False,
) -> None:
    """Copy the SQLite database, safely, while Jazz runs."""
    settings = read_settings(demo=demo)
    if not settings.uses_sqlite:
        fail("JAZZ_DATABASE_URL names PostgreSQL, which has its own tool for backups: pg_dump.")
    database = existing_sqlite_file(settings)
    from jazz.storage.databases.server_lock import LOCK_SUFFIX

    if file.resolve() in (Path(f"{database}{suffix}") for suffix in ("", "-wal", "-shm", LOCK_SUFFIX)):
        fail(f"{file} is the database itself. Choose another file.")
    if file.exists() and not (force and file.is_file()):
        fail(f"{file} exists. Choose another file, or replace it with --force.")
    if Path(f"{file}-wal").exists():
        fail(f"{file} is a database that is in use. Choose another file.")
    try:
        _copy(database, file)
    except OSError as error:
        fail(f"Cannot write {file}: {error.strerror}.")
    except sqlite3.Error as error:
        fail(f"Cannot copy {database}: {error}.")
    print(f"Copied {database} to {file} ({file.stat().st_size:,} bytes).")


def _copy(database: Path, destination: Path) -> None:
    with whole_or_nothing(destination) as partial, closing(sqlite3.connect(database)) as source:
        # This takes one snapshot without stopping writers. It copies rows, so no deleted text goes along.
        source.execute("VACUUM INTO ?", [str(partial.resolve())])
