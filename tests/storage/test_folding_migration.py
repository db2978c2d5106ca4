"""Text that the first release folded is folded again, in the rows and in the index."""

import gzip
import subprocess
import unicodedata
from datetime import UTC, datetime
from pathlib import Path

import pytest
import sqlalchemy as sa

from jazz.storage.databases.database import SearchEntry
from jazz.storage.fragments import owner_tag
from tests.api.governance.backstage import finish_indexing
from tests.storage.record_release import RELEASED, WORKSPACE
from tests.storage.test_migrations import SEARCH, open_database
from tests.storage.test_released_data import DELETE
from tests.storage.test_released_replies import released_tables
from tests.support.postgres import programs_folder
from tests.support.server import eventually

# More messages than the migration reads at once.
TEXTS = [*(f"Łódź{number}." for number in range(450)), "مَدْرَسَة", "It doesn’t **have** one", "co\u00adop"]
TEXTS += ["کتاب ٩٨٧٦"]


@pytest.fixture
def released(database_url):
    database = open_database(database_url)
    name = database.engine.dialect.name
    stored = gzip.decompress((RELEASED / f"0002-{name}.gz").read_bytes())
    if name == "sqlite":
        Path(database.engine.url.database).write_bytes(stored)
    else:
        restore = [programs_folder() / "psql", "--quiet", "--set=ON_ERROR_STOP=1", database_url]
        subprocess.run(restore, input=stored, check=True)
    yield database
    database.engine.dispose()


def folded_then(text):
    letters = (each for each in unicodedata.normalize("NFKD", text) if not "\u0300" <= each <= "\u036f")
    return unicodedata.normalize("NFC", "".join(letters).casefold())


def searchable(text):
    folded = folded_then(text)
    return {"folded": None if folded.encode() == text.encode().lower() else folded}


def add_rows_as_the_release_did(database, connection):
    def copy(name, changes):
        table = sa.Table(name, sa.MetaData(), autoload_with=connection)
        mine = [table.c.owner_id == "ada"] if "owner_id" in table.c else []
        model = connection.execute(table.select().where(*mine).limit(1)).one()._asdict()
        connection.execute(table.insert(), [model | change for change in changes])

    tag = owner_tag(WORKSPACE, "ada")
    plain = {"origin": None, "archived": False, "archived_at": None, "message_count": 0}
    # The newer ones, by id, leave the first for the index to find.
    titles = {"conv_0": "ışık", **{f"conv_{number}": "Filler" for number in range(1, 13)}}
    copy(
        "conversations",
        [{"id": key, "title": title, **searchable(title), **plain} for key, title in titles.items()],
    )
    connection.exec_driver_sql(f"UPDATE conversations SET message_count = {len(TEXTS)} WHERE id = 'conv_0'")
    place = {"conversation_id": "conv_0", "search_tag": tag, "role": "USER", "workspace_id": WORKSPACE}
    numbered = list(enumerate(TEXTS, 1))
    copy(
        "messages",
        [
            {"id": f"msg_{at}", "position": at, "text": text, **searchable(text), **place}
            for at, text in numbered
        ],
    )
    names = ["Łódź", "Lyon", "Lisbon"]
    copy(
        "projects",
        [
            {"id": f"proj_{name}", "name": name, "sort_name": folded_then(name), "origin": None}
            for name in names
        ],
    )
    entries = [SearchEntry(key, 0, folded_then(title)) for key, title in titles.items()]
    database.index(
        connection, tag, entries + [SearchEntry("conv_0", at, folded_then(text)) for at, text in numbered]
    )


def test_released_text_is_found_sorted_and_deleted_by_the_new_rules(released, database_url, start_server):
    with released.migrating() as connection:
        add_rows_as_the_release_did(released, connection)

    server = start_server(database_url, workspace=WORKSPACE)
    api = server.client()
    finish_indexing(server)

    for text in [
        "ISIK",
        "lodz0.",
        "lodz200.",
        "Łódź449",
        "مدرسة",
        '"doesn\'t have one"',
        "coop",
        "كتاب 9876",
    ]:
        assert api.one(SEARCH, text=text)["nodes"] == [{"id": "conv_0"}], text
    names = [project["name"] for project in api.one("{ projects { nodes { name } } }")["nodes"]]
    assert [name for name in names if name[0] in "LŁ"] == ["Lisbon", "Łódź", "Lyon"]

    if released.engine.dialect.name == "sqlite":
        api.mutate(DELETE, ids=["conv_0"])
        eventually(lambda: indexed(released, "odz") == [])
        assert indexed(released, "filler")


def indexed(database, piece):
    with database.engine.connect() as connection:
        connection.exec_driver_sql(
            "CREATE VIRTUAL TABLE IF NOT EXISTS temp.terms USING fts5vocab(main, search_index, row)"
        )
        return connection.exec_driver_sql("SELECT term FROM terms WHERE instr(term, ?)", (piece,)).all()


def test_the_second_releases_hindi_is_found_without_its_nukta_and_its_files_count_in_full(
    database_url, start_server
):
    now, title = datetime.now(UTC), "ज़रूरी फ़ाइल"
    times = dict.fromkeys(("created_at", "updated_at", "retained_from", "last_message_at"), now)
    flags = dict.fromkeys(("title_chosen", "archived", "pinned"), False)
    counts = dict.fromkeys(("size", "character_count", "passage_count", "term_count", "bucket_count"), 0)
    with released_tables(database_url, "0008") as insert:
        insert(
            "conversations",
            id="conv_1",
            owner_id="ada",
            title=title,
            message_count=0,
            search_tag="",
            **times | flags,
        )
        insert(
            "files",
            id="file_1",
            owner_id="ada",
            name="a",
            media_type="image/png",
            created_at=now,
            ready=True,
            **counts,
        )
        insert("file_pieces", file_id="file_1", rendition="ORIGINAL", number=0, data=b"x")
        insert("passages", file_id="file_1", number=0, heading="é", body="word")
        insert("file_buckets", file_id="file_1", number=0, postings=b"12345678")

    api = start_server(database_url, workspace="acme").client()

    assert api.one(SEARCH, text="जरूरी फाइल")["nodes"] == [{"id": "conv_1"}]
    assert api.one("{ viewer { fileBytes } }") == {"fileBytes": 1 + 2 + 4}
