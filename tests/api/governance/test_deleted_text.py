"""Deleted text is unfindable at once, and in time leaves SQLite's files."""

import subprocess
import sys

import pytest

from tests.api.governance.actions import (
    attempt,
    configure,
    conversation,
    create,
    create_long,
    create_project,
    do,
    erase,
    listed,
    regenerate,
)
from tests.api.governance.backstage import commits_counted, tables_holding
from tests.api.replies.asking import ask
from tests.support.provider import Script
from tests.support.server import eventually

# The index stores a word in lower case, without the start that it shares with the entry before it.
SECRET = "ЖЩЮЯФЦ"
FRAGMENT = "щюяфц"

# Closing a file drops every lock that the process has on it, so the server's own process must not read it.
_HOLDING = """import pathlib, sys
files, needles = pathlib.Path(sys.argv[1]).iterdir(), [line.encode() for line in sys.stdin.read().split()]
content = b"".join(file.read_bytes() for file in files)
print(*(needle.decode() for needle in needles if needle in content))"""


def in_files(folder, *needles):
    command = [sys.executable, "-X", "utf8", "-S", "-c", _HOLDING, folder]
    return subprocess.check_output(command, input=" ".join(needles), encoding="utf-8").split()


def test_deleted_text_is_unfindable_at_once(api):
    chat, twin = create(api, "A needle", title="Haystack"), create(api, "A needle", title="Haystack")
    do(api, "conversationDelete", id=chat)
    assert listed(api, search="needle") == listed(api, search="haystack") == [twin]
    do(api, "conversationDelete", id=twin)
    create(api, "Stored where they were")
    assert listed(api, search="needle") == listed(api, search="haystack") == []


@pytest.mark.slow
def test_a_long_conversation_is_gone_for_everyone_at_once_and_its_rows_follow_in_steps(instances, api):
    server, grace = instances[0], instances[0].client("grace")
    project, chats = create_project(api, shared=True), [create(api, "Short turn"), create_long(api, 7)]
    kept = create(api, "One more turn", projectId=project)
    do(api, "conversationsMove", ids=chats, projectId=project)

    with commits_counted(instances, "DELETE FROM messages", "DELETE FROM conversations") as steps:
        do(api, "conversationsDelete", ids=chats)
        for person in (api, grace):
            assert conversation(person, chats[1]) is None
            assert (
                listed(person, projectId=project)
                == listed(person, projectId=project, search="turn")
                == [kept]
            )
        assert (
            attempt(api, "conversationRename", id=chats[1], title="Back")["userErrors"][0]["code"]
            == "NOT_FOUND"
        )
        eventually(lambda: tables_holding(server, *chats) == {"audit_events"})

    assert len(steps) >= 1 + 4
    assert listed(api, search="turn") == [kept]


@pytest.mark.parametrize("how", ["delete", "erase", "retention"])
def test_on_sqlite_deleted_text_leaves_the_files_within_five_minutes_and_the_index_within_a_day(
    start_server, sqlite_file_url, tmp_path, provider, how
):
    server = start_server(sqlite_file_url)
    ada, grace = server.client(), server.client("grace")
    provider.default = Script([f"{SECRET} " * 2000])
    reply = ask(ada, SECRET, idempotencyKey="key")
    regenerate(ada, reply["messages"][1]["id"])
    do(ada, "messageFeedbackSet", id=reply["messages"][1]["id"], rating="UP", comment=SECRET)
    server.clock.advance(days=2 if how == "retention" else 0)
    kept = create(grace, "Neighbourly words")
    assert in_files(tmp_path, SECRET, FRAGMENT) == [SECRET, FRAGMENT]

    if how == "delete":
        do(ada, "conversationDelete", id=reply["conversationId"])
    elif how == "erase":
        erase(grace, "ada")
    else:
        configure(grace, retentionDays=1)
        server.clock.advance(minutes=1)
        eventually(lambda: not listed(ada))

    def is_gone(needle):
        server.clock.advance(seconds=2)  # A round that met a reader is made up for by the next.
        return not in_files(tmp_path, needle)

    server.clock.advance(minutes=3)
    eventually(lambda: is_gone(SECRET))
    server.clock.advance(hours=23)
    eventually(lambda: is_gone(FRAGMENT))
    assert in_files(tmp_path, "Neighbourly") == ["Neighbourly"]
    assert listed(grace, search="neighbourly") == [kept]
