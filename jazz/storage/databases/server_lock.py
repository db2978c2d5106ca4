"""Keeps a second server off a SQLite file, where neither would hear of the other's changes or replies."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import sqlalchemy as sa

from jazz.storage.databases.sqlite import database_path
from jazz.storage.errors import StorageError

LOCK_SUFFIX = "-server"


@contextmanager
def server_lock(database_url: str) -> Iterator[None]:
    """Raises StorageError where another server holds it. Commands do not take it, and PostgreSQL needs none.

    It is a transaction on an empty database beside the real one. SQLite locks files on every platform, and
    the operating system releases the lock of a process that is killed.
    """
    url = sa.make_url(database_url)
    with ExitStack() as cleanup:
        if url.get_backend_name() == "sqlite":
            path = database_path(url)
            try:
                lock = cleanup.enter_context(closing(sqlite3.connect(f"{path}{LOCK_SUFFIX}", timeout=0)))
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.Error as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise StorageError(f"Cannot lock {path}{LOCK_SUFFIX}: {error}.") from None
                raise StorageError(
                    f"Another Jazz server is using {path}. Stop it first; to run several, use PostgreSQL."
                ) from None
        yield
