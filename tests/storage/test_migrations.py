from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from multiprocessing import get_context

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from jazz.settings import Settings
from jazz.storage import fragments, tables
from jazz.storage.errors import StorageError
from jazz.storage.migrations import latest_revision, migrate
from jazz.storage.store import connect
from jazz.storage.tables.history import ConversationRow, MessageRow

SEARCH = "query($text: String) { conversations(filter: {search: $text}) { nodes { id } } }"


def open_database(url):
    return connect(Settings(database_url=url).database_url)


@pytest.fixture
def database(database_url):
    opened = open_database(database_url)
    yield opened
    opened.engine.dispose()


def is_modelled(name, kind, _parents):
    """The search index and its tables are particular to each database."""
    return kind not in ("table", "index") or not name.startswith("search_")


def test_the_migrations_produce_exactly_the_models_tables(database):
    migrate(database)

    with database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_modelled})
        assert compare_metadata(context, tables.metadata) == []
        inspector = sa.inspect(connection)
        for table in tables.metadata.tables.values():
            key = inspector.get_pk_constraint(table.name)["constrained_columns"]
            assert key == [column.name for column in table.primary_key]
            assert key[0] == "workspace_id"


def migrate_in_a_process(url):
    return migrate(open_database(url))


@pytest.mark.slow
def test_instances_that_start_at_once_migrate_once(database, database_url):
    with ProcessPoolExecutor(3, get_context("spawn")) as processes:
        found_it_empty = list(processes.map(migrate_in_a_process, [database_url] * 3))

    assert sorted(found_it_empty) == [False, False, True]
    with database.engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT * FROM alembic_version").all() == [(latest_revision(),)]


def test_a_database_newer_than_the_program_is_refused_untouched(database):
    with database.engine.connect() as connection:
        connection.exec_driver_sql("CREATE TABLE alembic_version AS SELECT '9999' AS version_num")

    with pytest.raises(StorageError, match="newer than this version"):
        migrate(database)

    assert sa.inspect(database.engine).get_table_names() == ["alembic_version"]


def store_unindexed(connection, number, title, text):
    time = datetime(2026, 1, 1 + number, tzinfo=UTC)
    row = {"workspace_id": "w", "search_tag": fragments.owner_tag("w", "ada"), "created_at": time}
    flags = dict.fromkeys(("archived", "pinned", "applied", "truncated", "title_chosen"), False)
    conversation = {"id": f"conv_{number}", "owner_id": "ada", "title": title, "message_count": 1}
    times = {"updated_at": time, "retained_from": time, "folded": fragments.folded_column(title)}
    connection.execute(sa.insert(ConversationRow), row | flags | conversation | times)
    message = {"id": f"msg_{number}", "conversation_id": f"conv_{number}", "position": 1, "role": "USER"}
    content = {"text": text, "folded": fragments.folded_column(text), "version": 1, "version_count": 1}
    connection.execute(sa.insert(MessageRow), row | flags | message | content)


def test_a_migration_builds_the_search_index_for_existing_text(database, database_url, start_server):
    migrate(database, "0001")
    with database.migrating() as connection:
        store_unindexed(connection, 0, "Plain", "Die Große Straße, 東京都")
        store_unindexed(connection, 1, "Quarterly Forecast", "Nothing")
        # So many newer ones that only the index can find the first two.
        for number in range(2, 25):
            store_unindexed(connection, number, "Filler", "Filler")

    api = start_server(database_url).client(workspace="w")

    for text, found in {"strasse": "conv_0", "京": "conv_0", "terly fore": "conv_1"}.items():
        assert api.one(SEARCH, text=text)["nodes"] == [{"id": found}]


def test_a_role_that_may_create_no_extension_gets_the_same_index(postgres, postgresql_url):
    name = postgresql_url.rpartition("/")[2]
    admin, modest = open_database(postgresql_url), open_database(postgresql_url.replace("jazz@", f"{name}@"))
    with admin.engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE ROLE {name} LOGIN; GRANT CREATE ON SCHEMA public TO {name}")

    migrate(modest)

    assert "search_messages" in [index["name"] for index in sa.inspect(modest.engine).get_indexes("messages")]
    admin.engine.dispose()
    modest.engine.dispose()
