"""What an export holds."""

import json
import re
import unicodedata

import pytest
from markdown_it import MarkdownIt

from domain.records.callers import Caller
from jazz.transfer.exporter import export_history
from tests.transfer.helpers import (
    act,
    chat,
    create,
    create_project,
    document,
    exported,
    imported,
    members,
    refusal,
    sample,
)


def markdown(api, conversation_id):
    return api.request("GET", "/export", params={"conversation": conversation_id})


def without_ids(value):
    if isinstance(value, dict):
        return {
            k: without_ids(v)
            for k, v in value.items()
            if k not in ("id", "origin", "projectId", "exportedAt")
        }
    return [without_ids(item) for item in value] if isinstance(value, list) else value


def test_the_json_is_in_the_documented_format(api):
    imported(api, sample("jazz"))
    written = document(exported(api))
    written["conversations"].sort(key=lambda conversation: conversation["origin"])
    assert without_ids(written) == without_ids(json.loads(sample("jazz")))
    assert written["conversations"][0]["projectId"] == written["projects"][0]["id"]


@pytest.mark.either_database
def test_the_markdown_reads_as_the_conversation(api):
    imported(api, sample("jazz"))
    assert members(exported(api))["markdown/2026-03-01 Slogans.md"] == (
        "# Slogans 🎉\n\n- Started: 2026-03-01 09:00 UTC\n- Project: Café\n\n"
        "## User (2026-03-01 09:00 UTC)\n\nA slogan, please\n\n"
        "## Assistant (2026-03-01 09:00 UTC)\n\nWake up here.\n"
    )


def test_an_export_holds_only_the_callers_own_history(server, api):
    bo = server.client("bo")
    shared = create_project(bo, "Shared", shared=True)
    create(bo, "Theirs", projectId=shared)
    create(server.client(workspace=f"{server.workspace}-other"), "Elsewhere")
    assert document(exported(api))["conversations"] == []
    create(api, "Mine", projectId=shared)
    written = document(exported(api))
    assert [(c["title"], c["projectId"]) for c in written["conversations"]] == [("Mine", None)]
    assert written["projects"] == []


def test_file_names_are_safe_and_differ_on_any_file_system(sqlite_server):
    api = sqlite_server.client()
    titles = [
        "../../etc/passwd",
        'a<b>:"c"\\|?*',
        "CON",
        "dot.",
        "Plan",
        "plan",
        "Plan (2)",
        "é",
        "e\u0301",
        "🎉",
        "?",
        "語" * 120,
        "a\n\u202eb",
    ]
    imported(api, [chat(str(n), "Hello", title=title) for n, title in enumerate(titles)])
    names = [
        name.removeprefix("markdown/") for name in members(exported(api)) if name != "conversations.json"
    ]
    assert len({unicodedata.normalize("NFD", name).casefold() for name in names}) == len(titles)
    for name in names:
        assert re.fullmatch(r"2023-11-14[\w ()]*(?<! )\.md", name) and len(name.encode()) < 128, name


@pytest.mark.slow
def test_a_long_history_is_exported_once_while_it_changes(server, api):
    long = [f"Turn {n}" for n in range(1001)]
    imported(api, [chat("long", *long), *(chat(f"c{n}", "Hello") for n in range(210))])
    ids = sorted(conversation["id"] for conversation in document(exported(api))["conversations"])
    download = server.run(export_history(server.services.store, Caller(api.workspace, api.person)))

    async def first():
        return await anext(download.chunks)

    async def rest():
        return b"".join([chunk async for chunk in download.chunks])

    start = server.run(first())
    archive = "mutation($ids: [ID!]!) { conversationsArchive(ids: $ids) { userErrors { message } } }"
    api.mutate(archive, ids=ids[::3])
    file = start + server.run(rest())

    written = document(file)["conversations"]
    assert sorted(conversation["id"] for conversation in written) == ids
    assert 0 < sum(bool(conversation["archivedAt"]) for conversation in written) < len(ids[::3])
    [whole] = [conversation for conversation in written if conversation["title"] == "long"]
    assert [message["text"] for message in whole["messages"]] == long
    text = members(file)["markdown/2023-11-14 long.md"]
    assert re.findall(r"Turn \d+", text) == long
    assert markdown(api, whole["id"]).text.endswith(text[text.index("\n## ") :])


def test_exports_are_in_the_audit_log(api):
    conversation_id = create(api, "Hello")
    exported(api)
    markdown(api, conversation_id)
    events = api.one("{ workspace { auditEvents { nodes { action actorId subjectId } } } }")["auditEvents"][
        "nodes"
    ]
    assert events == [
        {"action": "CONVERSATION_EXPORTED", "actorId": "ada", "subjectId": conversation_id},
        {"action": "HISTORY_EXPORTED", "actorId": "ada", "subjectId": None},
    ]


def test_one_conversations_markdown_is_for_those_who_can_read_it(server, api):
    shared = create_project(api, "Shared", shared=True)
    shown, archived = (create(api, "Hello", projectId=shared) for _ in range(2))
    act(api, "conversationArchive", archived)
    scoped = create(api, "Hello", projectId=shared, scope={"kind": "QUERY", "label": "Q", "subjectId": "1"})
    hidden = [archived, scoped, create(api, "Hello")]
    bo = server.client("bo")
    assert "Hello" in markdown(bo, shown).text
    assert [markdown(api, conversation_id).status_code for conversation_id in hidden] == [200] * 3
    unknown = ["conv_none", "", "\0"]
    assert {refusal(markdown(bo, key)) for key in hidden + unknown} == {
        (404, "NOT_FOUND", "That conversation was not found.")
    }


def test_a_misspelt_parameter_does_not_export_everything(sqlite_server):
    assert sqlite_server.client().request("GET", "/export?conversationId=conv_1").status_code == 400


def test_a_title_stays_text_in_the_downloads_name(sqlite_server):
    api = sqlite_server.client()
    response = markdown(api, create(api, title='Café"\r\nSet-Cookie: a'))
    assert response.headers["content-type"] == "text/markdown; charset=utf-8"
    assert re.fullmatch(
        r"""attachment; filename="[\d-]+ Caf_ Set-Cookie a.md"; """
        r"""filename\*=UTF-8''[\d-]+%20Caf%C3%A9%20Set-Cookie%20a.md""",
        response.headers["content-disposition"],
    )


@pytest.mark.parametrize(
    "text", ["<script>go()</script>", "![](https://example.com/a.png)", "```\nopen", "<!-- open"]
)
def test_text_cannot_run_fetch_or_swallow_the_next_message_in_a_viewer(sqlite_server, text):
    api = sqlite_server.client()
    source = markdown(api, create(api, text, text, "Next", "Use **`<b>`**", title=text)).text
    page = MarkdownIt("commonmark").render(source)
    assert source.count(f"\n{text}\n") == 2 and "<strong><code>" in page
    assert page.count("<h2>") == 4 and not re.search("<script|<img|<!--", page)
