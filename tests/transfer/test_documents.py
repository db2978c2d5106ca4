"""Documents, emails, pasted text, links and projects, in the shapes that ChatGPT and Claude export."""

import json

import pytest

from domain.records.incoming import MAX_MESSAGE_LENGTH, Skip
from domain.records.inputs import MAX_INSTRUCTIONS_LENGTH
from tests.transfer.helpers import (
    chat,
    document,
    exported,
    history,
    imported,
    jazz_file,
    projects,
    refusal,
    sample,
    texts,
    upload,
    zipped,
)

PROJECT = {
    "uuid": "p-1",
    "name": "Café",
    "description": "The opening",
    "prompt_template": "Be brief.",
    "created_at": "2025-01-01T00:00:00Z",
    "docs": [{"filename": "menu.md", "content": "Tea"}],
}


@pytest.fixture
def person(sqlite_server):
    """For what depends on the file alone, and not on the database."""
    return sqlite_server.client()


def texts_by_title(api):
    return {conversation["title"]: texts(conversation) for conversation in history(api)}


def claude_chat(*messages, **fields):
    turns = [{"sender": ("human", "assistant")[n % 2], **message} for n, message in enumerate(messages)]
    return {"uuid": "one", "name": "One", "chat_messages": turns, **fields}


@pytest.mark.either_database
def test_chatgpts_links_canvas_drafts_and_reports_are_kept(api):
    assert imported(api, sample("chatgpt-documents"))["skipped"] == {Skip.CITATIONS: 1, Skip.NOT_SHOWN: 1}
    assert {title: found[1:] for title, found in texts_by_title(api).items()} == {
        "Prices": [
            r"Beans 🎉 cost more ([Beans \[2025\]](https://example.com/beans_%28green%29)), and milk less."
            " See the menu [File: menu.pdf]."
        ],
        "Till script": [
            "[Document: till]\n\n```python\nprint(1)\n```",
            "Make it two, then three",
            "[Document: till]\n\n```python\nprint(2)\n```",
            "[Edit: till]\n\n```diff\n- 2\n+ 3\n```",
            "Done.",
        ],
        "Supplier": [
            'Here it is.\n\n**To:** bo@example.com\n\n**Subject:** Late "green" beans\n\nDear Bo,\n\n'
            'Where are they?\n\nThe markup is:\n\n```\n:::writing{variant="email"}\n:::\n```'
        ],
        "Rents": [
            "# Rents\n\nThey rose. ([Survey](https://example.com/survey))"
            " They will again. ([Outlook](https://example.com/outlook))"
        ],
    }


@pytest.mark.either_database
def test_claudes_artifacts_files_drafts_and_pasted_text_are_kept_without_its_thinking(api):
    assert imported(api, sample("claude-documents"))["skipped"] == {Skip.STEPS: 3, Skip.NOT_SHOWN: 1}
    assert texts_by_title(api) == {
        "Rota query": [
            "What is <antThinking>this</antThinking>?",
            "Certainly.\n\n[Document: Gaps > 1 & more]\n\n```sql\nselect 1\n```\n\n"
            "It was in an `<antArtifact>` tag.",
            "As a note",
            "[Document: Note]\n\n# Friday\n\nStopped he",
            "Go on",
        ],
        "Opening": [
            "Plan from this\n\n[Pasted text]\n\n```\nWe open in May.\n```",
            "[Document: plan.md]\n\n# Plan\n\n[Document: count.py]\n\n```py\nprint(1)\n```\n\n"
            "[Edit: count.py]\n\n```diff\n- 1\n+ 2\n```",
            "Tell Bo",
            "May is dry. ([example.com](https://example.com/rain)) Write this:\n\n[Draft: Warm]\n\n"
            "**Subject:** Come in May\n\nDear Bo, do come.\n\n[Draft: Short]\n\nMay. Come.",
            "A poster and a recipe",
            "[Document: Poster]\n\nOpen!\n\n[Document: Poster]\n\nNow open!\n\n"
            "[Edit: Poster]\n\n```diff\n- Now\n+ Soon\n```\n\n[Card]\n\n- Mocha\n- 20, g, cocoa",
        ],
    }


@pytest.mark.parametrize("starts", [(2, 15), (3, 16), (40, 90)], ids=["code points", "UTF-16", "neither"])
def test_a_citation_finds_its_marker_however_it_counts_and_links_only_to_the_web(person, starts):
    file = chat("one", "Hello", "🎉 【1†source】 b 【2†source】")
    urls = ["https://example.com/a b", "javascript:go()"]
    file["mapping"]["n1"]["message"]["metadata"] = {
        "citations": [
            {"start_ix": start, "metadata": {"title": "A", "url": url}}
            for start, url in zip(starts, urls, strict=True)
        ]
    }
    assert imported(person, [file])["skipped"] == {Skip.CITATIONS: 1}
    assert texts(history(person)[0])[1] == "🎉 ([A](https://example.com/a%20b)) b "


def test_a_document_that_cannot_be_read_is_counted(person):
    file = chat("one", "Hello", '{"updates": [{"pattern"', "Well?", "")
    file["mapping"]["n1"]["message"]["recipient"] = "canmore.update_textdoc"
    file["mapping"]["n3"]["message"]["metadata"] = {"chatgpt_sdk": {"widget_state": '{"report_m'}}
    assert imported(person, [file])["skipped"][Skip.DAMAGED_DOCUMENT] == 2


@pytest.mark.parametrize(
    "file",
    [
        zipped({"conversations.json": "[]", "projects.json": json.dumps([PROJECT])}),
        zipped({"projects/p-1.json": json.dumps(PROJECT), "__MACOSX/projects/._p-1.json": b"\0"}),
        [PROJECT],
        PROJECT,
    ],
    ids=["projects.json", "a zip of projects", "a bare list", "a bare project"],
)
def test_claudes_projects_are_created_once(person, file):
    summary = imported(person, file)
    assert (summary["format"], summary["skipped"]) == ("claude", {Skip.PROJECT_CONTENTS: 1})
    assert imported(person, file)["skipped"] == {Skip.PRESENT_PROJECT: 1}
    assert [(p["name"], p["description"], p["shared"]) for p in projects(person)] == [
        ("Café", "The opening", False)
    ]


@pytest.mark.parametrize("excess", [0, 1])
def test_a_claude_project_keeps_its_instructions_and_a_cut_is_reported(person, excess):
    instructions = "x" * (MAX_INSTRUCTIONS_LENGTH + excess)

    summary = imported(person, PROJECT | {"docs": [], "prompt_template": instructions})

    [project] = person.one("{ projects { nodes { instructions } } }")["nodes"]
    assert project["instructions"] == instructions[:MAX_INSTRUCTIONS_LENGTH]
    assert summary["skipped"].get(Skip.PROJECT_CONTENTS, 0) == excess


def test_a_conversation_that_names_its_project_is_filed_there(api):
    conversations = json.dumps([claude_chat({"text": "Hello"}, project_uuid="p-1")])
    listed = json.dumps([PROJECT, {"uuid": "p-2", "name": "How to", "is_starter_project": True}])
    summary = imported(api, zipped({"conversations.json": conversations, "projects.json": listed}))
    assert (summary["projects"], summary["skipped"][Skip.SAMPLE_PROJECT]) == (1, 1)
    assert history(api)[0]["project"]["name"] == "Café"


def test_damaged_projects_do_not_stop_the_conversations_nor_good_ones_hide_their_damage(person):
    summary = imported(person, zipped({"conversations.json": sample("claude"), "projects.json": "[{"}))
    assert summary["conversations"] == 2 and any("projects.json" in why for why in summary["skipped"])
    file = zipped({"conversations.json": "[{", "projects.json": json.dumps([PROJECT])})
    assert "ends early" in refusal(upload(person, file))[2]


def test_claudes_manifest_is_told_which_zips_to_download(person):
    names = ["memories-000.zip", "projects-000.zip", "conversations-000.zip"]
    files = [{"filename": name, "export_url": "https://example.com/secret"} for name in names]
    status, _, message = refusal(upload(person, {"version": "1.0", "data_files": files}))
    assert status == 400 and "download conversations-000.zip and projects-000.zip" in message
    assert "secret" not in message


@pytest.mark.either_database
def test_a_message_past_the_limit_is_cut_and_its_conversation_is_named(api):
    full = "x" * MAX_MESSAGE_LENGTH
    pasted = {"text": "Sum this up", "attachments": [{"extracted_content": full}]}
    file = [claude_chat(pasted, {"text": "It is all x."}), chat("fits", full)]
    [row] = upload(api, file).json()["skipped"]
    assert (row["reason"], row["count"], row["conversations"][0]["title"]) == (Skip.CUT, 1, "One")
    found = {conversation["title"]: conversation["messages"] for conversation in history(api)}
    question, answer = found["One"]
    assert question["text"].startswith("Sum this up") and len(question["text"]) == MAX_MESSAGE_LENGTH
    assert (question["truncated"], answer["text"]) == (True, "It is all x.")
    assert [(m["text"], m["truncated"]) for m in found["fits"]] == [(full, False)]
    assert imported(api, file)["skipped"] == {Skip.PRESENT: 2}


def test_a_jazz_export_with_longer_versions_still_imports_and_none_ends_inside_an_emoji(person):
    head = "x" * (MAX_MESSAGE_LENGTH - 1)
    versions = [{"version": 1, "text": "Short"}, {"version": 2, "text": head + "👨‍👩‍👧"}]
    file = jazz_file({"messages": [{"role": "ASSISTANT", "text": "Short", "versions": versions}]})
    assert imported(person, file)["skipped"] == {Skip.CUT: 1}
    [answer] = document(exported(person))["conversations"][0]["messages"]
    assert [(v["text"], v["truncated"]) for v in answer["versions"]] == [("Short", False), (head, True)]
