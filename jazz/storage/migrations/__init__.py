"""Brings a database up to this program's version, with Alembic."""

from pathlib import Path
from typing import Literal

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from jazz.storage.databases.database import Database
from jazz.storage.errors import StorageError

# An upgrade breaks the older servers that still use the database, so only `serve` and `migrate` make one.
Migrating = Literal["always", "if_empty", "never"]


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def latest_revision() -> str | None:
    return ScriptDirectory.from_config(_config()).get_current_head()


def migrate(database: Database, target: str = "head") -> bool:
    """All of it or none. Says whether the database was empty."""
    if _revision(database) == latest_revision():
        return False
    config = _config()
    with database.migrating() as connection:
        # Another instance may have done it while this one waited for the lock.
        was_empty = MigrationContext.configure(connection).get_current_revision() is None
        config.attributes["connection"] = connection
        command.upgrade(config, target)
    return was_empty


def prepare(database: Database, migrating: Migrating) -> bool:
    """Migrates the database, or refuses one that needs it. Says whether it was empty."""
    revision = _revision(database)
    if migrating == "always" or (migrating == "if_empty" and revision is None):
        return migrate(database)
    if revision is None:
        raise StorageError("The database has none of Jazz's tables. Check JAZZ_DATABASE_URL.")
    if revision != latest_revision():
        raise StorageError("The database is older than this version of Jazz. Upgrade it with `jazz migrate`.")
    return False


def _revision(database: Database) -> str | None:
    with database.engine.connect() as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
    known = {script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()}
    if revision is not None and revision not in known:
        raise StorageError(
            f"The database is at revision {revision}, so it is newer than this version of Jazz, or another "
            "program's. Upgrade Jazz, or check JAZZ_DATABASE_URL; the database was not touched."
        )
    return revision
