import re
import shlex
from pathlib import Path

import pytest

from jazz.setting_types import sqlite_url
from jazz.sync.folder import ASSETS
from tests.api.knowledge.keeping import READER, REFUNDS, SALARIES, create, documents, listed, texts
from tests.support.process import run_jazz
from tests.support.provider import Script
from tests.support.server import ALL_PERMISSIONS

MANUAL = (Path(__file__).parents[2] / "docs" / "knowledge.md").read_text(encoding="utf-8")


@pytest.fixture
def folder(tmp_path):
    pages = {
        "billing/refunds 1.md": REFUNDS,
        "pay.md": SALARIES,
        "logo.svg": "<svg/>",
        ".git/x": "x",
        ".env": "x",
    }
    for path, content in pages.items():
        (tmp_path / "docs" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "docs" / path).write_text(content)
    return tmp_path / "docs"


def syncing(server, folder, way, workspace=None, **token_options):
    def sync(*options, source=folder):
        arguments = ["knowledge", "sync", source, "--workspace", server.workspace, "--collection", "manual"]
        if way == "database":
            settings = {"database_url": server.settings.database_url}
        else:
            settings = {"token": server.token(workspace=workspace, **token_options)}
            arguments += ["--server", server.url]
        return run_jazz(*arguments, *options, folder=folder.parent, **settings)

    return sync


@pytest.mark.parametrize("way", ["database", "server"])
def test_sync_makes_a_collection_match_a_folder_and_names_what_it_could_not_read(sqlite_server, folder, way):
    api, sync = sqlite_server.client(), syncing(sqlite_server, folder, way)

    def saves():
        events = api.one("{ workspace { auditEvents { nodes { action } } } }")["auditEvents"]["nodes"]
        return events.count({"action": "DOCUMENT_SAVED"})

    first = sync("--url-prefix", "/help")
    assert (first.returncode, first.stdout.split(", ")[0]) == (0, "2 added"), first.stderr
    [manual] = listed(api)
    shown = [(each["path"], each["url"], each["status"]) for each in documents(api, manual["id"])]
    assert shown == [
        ("billing/refunds 1.md", "/help/billing/refunds%201.md", "READY"),
        ("pay.md", "/help/pay.md", "READY"),
    ]
    assert ("2 unchanged" in sync("--url-prefix", "/help/").stdout, saves()) == (True, 2)

    (folder / "billing/refunds 1.md").write_bytes(b"%PDF-1.7 broken")
    (folder / "pay.md").rename(folder / "wages.md")
    (folder / "gone.md").symlink_to("nowhere")
    broken = sync("--delete", "--url-prefix", "/help", "--url-extension", ".html")
    assert broken.returncode == 1
    assert "billing/refunds 1.md: The file is damaged" in broken.stderr
    assert "gone.md: No such file" in broken.stderr
    assert [each["url"] for each in documents(api, manual["id"])][1:] == ["/help/wages.html"]
    assert texts(api, "refund within 30 days") == [REFUNDS]

    (folder / "empty").mkdir()
    for source, cause in (("empty", "no documents"), ("missing", "not a folder")):
        refused = sync("--delete", source=folder / source)
        assert (refused.returncode, cause in refused.stderr) == (1, True)
    assert listed(api)[0]["documentCount"] == 2


def test_the_console_skips_the_same_kinds_of_file_as_sync():
    script = (Path(__file__).parents[2] / "jazz/console/views/knowledge/document-actions.js").read_text()
    assert set(re.search(r"HIDDEN_OR_ASSET = .*\((.*)\)\$/i;", script)[1].split("|")) == ASSETS


def test_sync_refuses_a_token_or_an_audience_that_does_not_fit(sqlite_server, folder):
    create(sqlite_server.client())
    for sync, options, cause in [
        (syncing(sqlite_server, folder, "server", permissions=READER), [], "knowledge:manage"),
        (syncing(sqlite_server, folder, "server", workspace="other"), [], "for the workspace 'other'"),
        (syncing(sqlite_server, folder, "server"), ["--everyone"], "without --everyone"),
        (syncing(sqlite_server, folder, "database"), ["--everyone"], "JAZZ_PLATFORM_WORKSPACE"),
    ]:
        refused = sync(*options)
        assert (refused.returncode, cause in refused.stderr) == (1, True), refused.stderr
        assert "Traceback" not in refused.stderr
    assert listed(sqlite_server.client())[0]["documentCount"] == 0


def test_the_manuals_examples_work_together_and_a_backup_has_the_collections(
    start_server, sqlite_file_url, folder, provider
):
    server = start_server(sqlite_file_url, platform_workspace="vendor")
    command = re.search(r"^jazz (knowledge sync .*?)\n```", MANUAL, re.MULTILINE | re.DOTALL)[1]
    arguments = shlex.split(command.replace("\\\n", "").replace("https://jazz.example.com", server.url))
    token = server.token(workspace="vendor", permissions=["platform:admin"])
    synced = run_jazz(*arguments, folder=folder.parent, token=token)
    assert synced.returncode == 0, synced.stderr

    backup = folder.parent / "backup.db"
    assert run_jazz("backup", backup, folder=folder.parent, database_url=sqlite_file_url).returncode == 0
    server = start_server(sqlite_url(backup), platform_workspace="vendor")

    ask, create_one, try_question = re.findall(r"```graphql\n(.*?)```", MANUAL, re.DOTALL)
    api = server.client(permissions=[*ALL_PERMISSIONS, "hr:read"])
    provider.queue(Script(["30 days [1]."]))
    [citation] = api.one(ask)["reply"]["messages"][-1]["citations"]
    assert citation["passage"] == {"title": "Refunds", "url": "https://help.example.com/billing/refunds%201"}
    api.mutate(create_one)
    route = re.search(r'"\$JAZZ(/collections/.*?)"', MANUAL)[1]
    assert api.request("PUT", route, content="Everyone gets 27 days of leave.").status_code == 201
    assert [each["title"] for each in api.one(try_question)] == ["Leave"]
