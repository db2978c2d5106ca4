"""Databases that a release wrote open whole. `record_release` adds a release's; none is ever replaced."""

import gzip
import json
import subprocess

import pytest

from jazz.settings import sqlite_url
from tests.storage.record_release import RELEASED, WORKSPACE
from tests.support.postgres import programs_folder

DELETE = "mutation($ids: [ID!]!) { conversationsDelete(ids: $ids) { userErrors { code } } }"


@pytest.mark.parametrize("recording", sorted(RELEASED.glob("*.gz")), ids=lambda path: path.stem)
def test_what_a_release_stored_can_be_read_found_and_deleted(recording, request, tmp_path, start_server):
    stored = gzip.decompress(recording.read_bytes())
    if recording.stem.endswith("sqlite"):
        (tmp_path / "jazz.db").write_bytes(stored)
        url = sqlite_url(tmp_path / "jazz.db")
    else:
        url = request.getfixturevalue("postgresql_url")
        restore = [programs_folder() / "psql", "--quiet", "--set=ON_ERROR_STOP=1", url]
        subprocess.run(restore, input=stored, check=True)
    seen = json.loads(recording.with_suffix(".json").read_bytes())
    api = start_server(url, workspace=WORKSPACE).client()

    assert api.data(seen["query"]) == seen["data"]
    assert all(seen["data"][search]["nodes"] for search in ("folded", "ideograph", "middle"))

    api.mutate(DELETE, ids=[each["id"] for each in seen["data"]["conversations"]["nodes"]])
    assert api.data(seen["query"])["conversations"]["nodes"] == []
