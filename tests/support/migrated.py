"""Copies of a migrated database, since migrating is most of a server's start."""

import tempfile
from functools import cache
from pathlib import Path

import psycopg

from jazz.setting_types import sqlite_url
from jazz.storage.migrations import migrate
from jazz.storage.store import connect

_IS_USED = """SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'public') OR EXISTS (
  SELECT FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid())"""


def migrated_sqlite_url(path):
    """A file that is there already is kept."""
    if not path.exists():
        path.write_bytes(_sqlite_template())
    return sqlite_url(path)


def migrated_postgresql_url(postgres, url=None):
    """A new database, or the one at `url`, which is kept if it is in use."""
    if url:
        with psycopg.connect(url) as connection:
            if connection.execute(_IS_USED).fetchone()[0]:
                return url
        postgres.drop_database(url)
    return postgres.create_database(url and url.rpartition("/")[2], _postgresql_template(postgres))


@cache
def _sqlite_template():
    with tempfile.TemporaryDirectory() as folder:
        _migrate(sqlite_url(path := Path(folder, "jazz.db")))
        return path.read_bytes()


@cache
def _postgresql_template(postgres):
    _migrate(postgres.create_database("migrated"))
    return "migrated"


def _migrate(url):
    database = connect(url)
    migrate(database)
    database.engine.dispose()
