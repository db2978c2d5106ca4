"""A history that arrives in parts ends up as if it had come whole."""

import io
import json
import tracemalloc

import pytest

from domain.records.callers import Caller, Permission
from domain.records.incoming import Skip
from domain.use_cases.governance import platform
from jazz.transfer.importer import import_history
from jazz.transfer.limits import Limits
from jazz.transfer.reader import ExportReader
from tests.api.files import making
from tests.api.governance import actions
from tests.api.replies.asking import ask
from tests.support.provider import Script
from tests.transfer.helpers import (
    act,
    create,
    create_project,
    document,
    exported,
    history,
    imported,
    jazz_file,
    members,
    zipped,
)
from tests.transfer.test_documents import PROJECT, claude_chat

SMALL = Limits(conversation_bytes=64_000)


def import_with(server, person, file):
    services, caller = server.services, Caller(server.workspace, person)
    source = io.BytesIO(file if isinstance(file, bytes) else json.dumps(file).encode())
    importing = import_history(services.store, services.files, caller, source, SMALL, lambda *_: None)
    return server.run(importing)[1]


def filing(api):
    return {each["title"]: each["project"] and each["project"]["name"] for each in history(api)}


def with_tool_results(exchanges):
    call = {"kind": "tool_call", "name": "find", "status": "SUCCEEDED", "result": "row " * 1_000}
    messages = []
    for number in range(exchanges):
        text = f"Answer {number}"
        version = {"version": 1, "text": text, "parts": [call, {"kind": "text", "text": text}]}
        messages += [
            {"role": "USER", "text": f"Question {number}"},
            {"role": "USER", "text": " "},
            {"role": "ASSISTANT", "text": text, "versions": [version]},
        ]
    return {
        "id": "conv_1",
        "messages": messages,
        "title": "Invoices",
        "pinned": True,
        "createdAt": "2026-01-01",
    }


def contents(api):
    return [
        (
            each["title"],
            each["pinned"],
            message["text"],
            [part.get("result") for part in version.get("parts", [])],
        )
        for each in sorted(document(exported(api))["conversations"], key=lambda each: each["title"])
        for message in each["messages"]
        for version in message["versions"] or [{}]
    ]


def test_jazzs_own_conversation_of_any_size_is_imported_whole_and_once(server, api):
    imported(api, jazz_file(with_tool_results(40), {"id": "conv_2", "title": "Next"}))
    grace, export = server.client("grace"), exported(api)

    start = import_with(server, "grace", jazz_file(with_tool_results(25)))
    rest, again = (import_with(server, "grace", export) for _ in range(2))

    assert (start.conversations, start.messages, start.skipped) == (1, 50, {Skip.NOT_SHOWN: 25})
    assert (rest.conversations, rest.messages, rest.skipped) == (1, 31, {})
    assert (again.messages, again.skipped) == (0, {Skip.PRESENT: 2})
    assert contents(grace) == contents(api)


def test_a_large_conversation_that_differs_or_has_one_impossible_message_is_named(sqlite_server):
    imported(sqlite_server.client(), jazz_file({"id": "conv_1", "title": "Mine"}))
    large = with_tool_results(40)
    assert import_with(sqlite_server, "ada", jazz_file(large)).skipped[Skip.DIVERGED] == 1

    large["messages"][60]["text"] = "x" * SMALL.conversation_bytes
    report = import_with(sqlite_server, "grace", jazz_file(large, {"id": "conv_2"}))

    assert (report.conversations, report.messages) == (2, 41)
    assert report.skipped[f"{Skip.TOO_LARGE}: 'Invoices', from message 41 on"] == 1


def test_reading_a_large_conversation_takes_memory_for_a_piece_of_it():
    file = io.BytesIO(json.dumps(jazz_file(with_tool_results(1_500))).encode())
    tracemalloc.start()
    try:
        pieces = ExportReader(file, Limits(conversation_bytes=500_000)).entries()
        length = max(piece.messages_before + len(piece.messages) for piece in pieces)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert length == 3_000 and peak < len(file.getvalue()) / 2


@pytest.mark.parametrize("projects_first", [True, False])
@pytest.mark.either_database
def test_claudes_conversations_are_filed_whichever_zip_comes_first(server, api, projects_first):
    chats = zipped({"conversations.json": json.dumps([claude_chat({"text": "Hi"}, project_uuid="p-1")])})
    projects, grace = zipped({"projects.json": json.dumps([PROJECT])}), server.client("grace")
    assert imported(grace, chats)["skipped"] == {Skip.NO_PROJECT: 1}

    for file in (projects, chats) if projects_first else (chats, projects):
        imported(api, file)

    assert (list(filing(api).values()), list(filing(grace).values())) == (["Café"], [None])
    imported(grace, projects)
    assert list(filing(grace).values()) == ["Café"]


def test_ones_own_export_refills_a_deleted_project_and_undoes_no_move(api):
    deleted, kept = create_project(api, "Deleted"), create_project(api, "Kept")
    continued, moved = (create(api, title, projectId=deleted) for title in ("Continued", "Moved"))
    create(api, "Untouched", projectId=deleted)
    taken_out = create(api, "Taken out", projectId=kept)
    export = exported(api)
    actions.do(api, "messagesAppend", conversationId=continued, messages=actions.turns("More"))
    actions.do(api, "conversationMove", id=moved, projectId=kept)
    actions.do(api, "conversationMove", id=taken_out, projectId=None)
    act(api, "projectDelete", deleted)

    imported(api, export)

    assert filing(api) == {"Continued": "Deleted", "Untouched": "Deleted", "Moved": "Kept", "Taken out": None}


@pytest.fixture
def with_files(api, provider):
    """A conversation with two attachments and a citation, and its export."""
    provider.queue(Script(["Five days [1]."]))
    project = making.project_with(api, "Refunds take five days.")
    attached = [making.upload(api, f"Notes, {name}. " * 20, f"{name}.txt") for name in ("first", "second")]
    chat = ask(api, "Refunds?", projectId=project, fileIds=attached)["conversationId"]
    return [(each["files"], each["citations"]) for each in making.messages(api, chat)], exported(api)


def files_and_citations(api):
    return [(each["files"], each["citations"]) for each in making.messages(api, actions.listed(api)[0])]


def test_files_that_found_no_room_are_attached_and_cited_by_the_next_import(server, with_files):
    expected, export = with_files
    grace, operator = server.client("grace"), Caller("vendor", "billing", frozenset(Permission))

    def set_plan(changes):
        server.run(platform.set_plan(server.services.store, operator, server.workspace, changes, []))

    set_plan({"file_bytes": 1})
    assert "files" not in imported(grace, export)
    assert files_and_citations(grace) != expected
    set_plan(None)

    assert imported(grace, export)["files"] == 3

    assert files_and_citations(grace) == expected


def test_a_later_import_attaches_nothing_where_colleagues_would_see_it(server, with_files):
    grace, (_, export) = server.client("grace"), with_files
    imported(grace, members(export)["conversations.json"].encode())
    [chat] = actions.listed(grace)
    actions.do(grace, "conversationMove", id=chat, projectId=create_project(grace, "Ours", shared=True))

    assert imported(grace, export)["skipped"][Skip.DIVERGED] == 1

    assert files_and_citations(grace)[0][0] == []
