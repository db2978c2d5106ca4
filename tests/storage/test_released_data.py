"""Databases and exports that a release wrote open whole. `record_release` adds them; none is replaced."""

import gzip
import json
import subprocess
from datetime import datetime

import pytest
import sqlalchemy as sa

from jazz.setting_types import sqlite_url
from tests.storage.record_release import RELEASED, SETTINGS, WORKSPACE
from tests.support.postgres import programs_folder
from tests.support.server import eventually

DELETE = "mutation($ids: [ID!]!) { conversationsDelete(ids: $ids) { userErrors { code } } }"
BY_LAST_MESSAGE = """{ conversations(first: 50, filter: {archived: null}, orderBy: LAST_MESSAGE_AT) {
  nodes { createdAt lastMessageAt lastMessage { createdAt versions { createdAt } } }
} }"""


def last_written(chat):
    message = chat["lastMessage"] or {"createdAt": "", "versions": []}
    return max(each["createdAt"] for each in [chat, message, *message["versions"]])


def restored(recording, request, tmp_path):
    stored = gzip.decompress(recording.read_bytes())
    if recording.stem.endswith("sqlite"):
        (tmp_path / "jazz.db").write_bytes(stored)
        url = sqlite_url(tmp_path / "jazz.db")
    else:
        url = request.getfixturevalue("postgresql_url")
        restore = [programs_folder() / "psql", "--quiet", "--set=ON_ERROR_STOP=1", url]
        subprocess.run(restore, input=stored, check=True)
    return url


@pytest.mark.parametrize("recording", sorted(RELEASED.glob("0008*.gz")), ids=lambda path: path.stem)
def test_a_file_is_read_again_and_no_citation_opens_other_text(recording, request, tmp_path, start_server):
    url = restored(recording, request, tmp_path)
    database = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)
    with database.begin() as connection:
        connection.execute(sa.text("UPDATE passages SET body = 'Misread.'"))
    query = json.loads(recording.with_suffix(".json").read_bytes())["query"]
    api = start_server(url, workspace=WORKSPACE).client()

    eventually(lambda: "Holidays are 27 days." in json.dumps(api.data(query)["projects"]), 30)

    assert '"citations": [{"number": 1, "passage": null}]' in json.dumps(api.data(query))


@pytest.mark.parametrize("recording", sorted(RELEASED.glob("*.gz")), ids=lambda path: path.stem)
def test_what_a_release_stored_can_be_read_found_and_deleted(recording, request, tmp_path, start_server):
    url = restored(recording, request, tmp_path)
    seen = json.loads(recording.with_suffix(".json").read_bytes())
    server = start_server(url, workspace=WORKSPACE, **SETTINGS)
    if "at" in seen:
        server.clock.set(datetime.fromisoformat(seen["at"]))
    api = server.client()

    assert api.data(seen["query"]) == seen["data"]
    assert all(seen["data"][search]["nodes"] for search in ("folded", "ideograph", "middle"))

    newest_first = api.one(BY_LAST_MESSAGE)["nodes"]
    times = [chat["lastMessageAt"] for chat in newest_first]
    assert len(times) == len(seen["data"]["conversations"]["nodes"])
    assert times == [last_written(chat) for chat in newest_first] == sorted(times, reverse=True)

    api.mutate(DELETE, ids=[each["id"] for each in seen["data"]["conversations"]["nodes"]])
    assert api.data(seen["query"])["conversations"]["nodes"] == []


def contents(data):
    """What an export carries, without the ids, which an import makes anew."""
    chats = [
        (
            [chat[name] for name in ("title", "pinned", "archivedAt", "createdAt", "scope")],
            [
                [message[name] for name in ("role", "text", "versions", "parts", "context")]
                + [citation["number"] for citation in message["citations"]]
                + [file["name"] for file in message["files"]]
                for message in chat["messages"]["nodes"]
            ],
        )
        for chat in data["conversations"]["nodes"]
    ]
    projects = [(each["name"], each["instructions"], each["passages"]) for each in data["projects"]["nodes"]]
    return sorted(chats, key=str), sorted(projects, key=str)


@pytest.mark.parametrize("export", sorted(RELEASED.glob("*.zip")), ids=lambda path: path.stem)
def test_what_a_release_exported_is_imported_whole(export, api):
    seen = json.loads(export.with_suffix(".json").read_bytes())

    api.request("POST", "/import", content=export.read_bytes()).raise_for_status()

    assert contents(api.data(seen["query"])) == contents(seen["data"])
