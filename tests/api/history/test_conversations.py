import re

import pytest

from tests.api.history.person import SCHEMA, ids, scope, turns

FAMILY = "👨‍👩‍👧"


def test_ids_are_prefixed_unguessable_and_fetch_their_node(ada):
    reply = ada.ask("Hello?")
    made = {
        ("conv_", "Conversation"): reply["conversationId"],
        ("proj_", "Project"): ada.create_project()["id"],
        ("msg_", "Message"): reply["messages"][0]["id"],
        ("reply_", "Reply"): reply["id"],
    }
    for (prefix, kind), made_id in made.items():
        assert re.fullmatch(rf"{prefix}[\w-]{{20,}}", made_id)
        assert ada.get("node", id=made_id) == {"__typename": kind, "id": made_id}
    first, second = (ada.create()["id"] for _ in range(2))
    assert sum(a != b for a, b in zip(first, second, strict=True)) > 10


@pytest.mark.either_database
def test_organising_ones_own_history_needs_no_permission(grace):
    project = grace.create_project()
    chat = grace.create("Hello", projectId=project["id"])
    grace.change("conversationRename", chat, title="Plans")
    assert grace.listed(search="plans", projectId=project["id"]) == [chat["id"]]
    grace.do("projectDelete", id=project["id"])
    grace.do("conversationDelete", id=chat["id"])
    assert grace.listed() == []


@pytest.mark.either_database
def test_a_conversation_starts_new_with_the_default_title(ada):
    chat = ada.do("conversationCreate")["conversation"]
    assert chat | {"id": "", "createdAt": "", "updatedAt": ""} == {
        **dict.fromkeys(["id", "createdAt", "updatedAt"], ""),
        **dict.fromkeys(["archivedAt", "project", "scope", "forkedFrom"]),
        "title": "New conversation",
        "state": "NEW",
        "ownerId": "ada",
        "viewerCanEdit": True,
        "pinned": False,
        "messageCount": 0,
    }
    assert ada.reread(chat) == chat
    assert ada.get("conversation", "lastMessage { id }", id=chat["id"]) == {"lastMessage": None}


def test_state_follows_from_the_archive_time_and_the_messages(ada):
    chat = ada.create()
    archived = ada.change("conversationArchive", chat)
    assert (archived["state"], bool(archived["archivedAt"])) == ("ARCHIVED", True)
    restored = ada.change("conversationRestore", chat)
    assert (restored["state"], restored["archivedAt"]) == ("NEW", None)
    assert ada.append(chat, "Hello")["conversation"]["state"] == "ACTIVE"
    assert ada.change("conversationArchive", chat)["state"] == "ARCHIVED"
    assert ada.change("conversationRestore", chat)["state"] == "ACTIVE"


def test_no_input_creates_a_conversation_archived_and_no_mutation_deletes_a_message():
    for name in ("ConversationCreateInput", "ConversationForkInput", "ReplyInput"):
        assert not [each for each in SCHEMA.type_map[name].fields if re.search("archiv|state", each)]
    assert not [each for each in SCHEMA.mutation_type.fields if re.match("message.*Delete", each)]


@pytest.mark.either_database
def test_the_first_question_becomes_a_title_of_up_to_60_whole_characters(ada):
    assert ada.create(" 😀\n" + "a" * 57 + FAMILY)["title"] == "😀 " + "a" * 57


@pytest.mark.either_database
def test_only_the_first_user_message_names_a_conversation(ada):
    chat = ada.create(messages=[{"role": "ASSISTANT", "text": "Welcome"}])
    assert chat["title"] == "New conversation"
    assert ada.append(chat, "First", "Answer", "Second")["conversation"]["title"] == "First"
    assert ada.append(chat, "Third")["conversation"]["title"] == "First"
    asked_in = ada.create()
    ada.ask("What  now?", conversationId=asked_in["id"])
    assert ada.reread(asked_in)["title"] == "What now?"


def test_a_chosen_title_is_never_replaced_even_where_it_reads_like_the_default(ada):
    renamed = ada.change("conversationRename", ada.create(), title="New conversation")
    for chat in (renamed, ada.create(title="New conversation"), ada.create("New conversation")):
        assert ada.append(chat, "Hello")["conversation"]["title"] == "New conversation"


def test_a_conversation_created_in_an_unavailable_project_is_unfiled(ada, grace):
    for project_id in (grace.create_project()["id"], "proj_gone", "\0"):
        assert ada.create(projectId=project_id)["project"] is None


def test_a_move_to_an_unavailable_project_changes_nothing_and_only_an_explicit_null_unfiles(ada):
    chat = ada.create(projectId=ada.create_project()["id"])
    error = ada.refusal("conversationMove", id=chat["id"], projectId="proj_gone")
    assert (error["code"], error["field"]) == ("NOT_FOUND", ["projectId"])
    assert ada.refusal("conversationMove", id=chat["id"])["code"] == "INVALID_INPUT"
    assert ada.reread(chat) == chat
    assert ada.change("conversationMove", chat, projectId=None)["project"] is None


def test_every_change_advances_updated_at_even_when_the_clock_stands_still(server, ada):
    server.clock.freeze()
    chat = ada.create()
    times = [
        chat,
        ada.change("conversationRename", chat, title="Plans"),
        ada.change("conversationMove", chat, projectId=ada.create_project()["id"]),
        ada.change("conversationScopeSet", chat, scope=scope()),
        ada.change("conversationArchive", chat),
        ada.change("conversationRestore", chat),
        ada.append(chat, "Hello")["conversation"],
    ]
    updated = [each["updatedAt"] for each in times]
    assert updated == sorted(set(updated))
    assert {each["createdAt"] for each in times} == {chat["createdAt"]}
    assert ada.reread(chat) == times[-1]


def test_archiving_or_restoring_twice_succeeds_and_changes_nothing(ada):
    chat = ada.create("Hello")
    assert ada.change("conversationRestore", chat) == chat
    archived = ada.change("conversationArchive", chat)
    assert ada.change("conversationArchive", chat) == archived == ada.reread(chat)


def test_archive_only_hides(ada):
    chat, project = ada.create("Hello"), ada.create_project()
    archived_at = ada.change("conversationArchive", chat)["archivedAt"]
    ada.append(chat, "More")
    ada.ask("And?", conversationId=chat["id"])
    ada.change("conversationRename", chat, title="Kept")
    moved = ada.change("conversationMove", chat, projectId=project["id"])
    assert (moved["state"], moved["archivedAt"], moved["title"]) == ("ARCHIVED", archived_at, "Kept")
    assert ada.texts(chat) == ["Hello", "More", "And?", "Hello there."]
    assert ada.listed() == []
    assert ada.listed(archived=True) == ada.listed(archived=None) == [chat["id"]]


def test_delete_works_in_every_state_and_takes_the_messages(ada):
    active, archived = ada.create("needle"), ada.change("conversationArchive", ada.create("needle"))
    messages = ada.messages(active) + ada.messages(archived)
    for chat in (ada.create(), active, archived, ada.create(scope=scope())):
        assert ada.do("conversationDelete", id=chat["id"])["deletedId"] == chat["id"]
        assert ada.reread(chat) is None
        assert ada.refusal("conversationRestore", id=chat["id"])["code"] == "NOT_FOUND"
    assert [ada.get("node", id=each) for each in ids(messages)] == [None, None]
    assert ada.listed(archived=None) == ada.listed(archived=None, search="needle") == []


def test_simultaneous_appends_lose_nothing_and_keep_each_calls_turns_adjacent(ada, at_once):
    chat = ada.create()
    calls = at_once(12, lambda person, n: person.append(chat, f"{n} a", f"{n} b", f"{n} c")["messages"])
    stored = ids(ada.messages(chat))
    assert sorted(stored[at : at + 3] for at in range(0, len(stored), 3)) == sorted(map(ids, calls))
    assert ada.reread(chat)["messageCount"] == 36


def test_the_host_marks_the_turns_that_it_applied(ada):
    given = [*turns("Only open ones"), {"role": "ASSISTANT", "text": "Done", "applied": True}]
    given[1]["hostRequestId"] = "host-7"
    chat = ada.create(scope=scope())
    stored = ada.do("messagesAppend", conversationId=chat["id"], messages=given)["messages"]
    assert [(each["applied"], each["hostRequestId"]) for each in stored] == [(False, None), (True, "host-7")]
    assert ada.get("conversation", "lastMessage { id applied }", id=chat["id"])["lastMessage"] == {
        "id": stored[1]["id"],
        "applied": True,
    }


@pytest.mark.either_database
def test_a_title_is_marked_as_truncated_only_while_it_is_a_cut_question(ada):
    def is_truncated(chat):
        return ada.get("conversation", "titleTruncated", id=chat["id"])["titleTruncated"]

    family = "\u200d".join("\U0001f468\U0001f469\U0001f467")
    greeted = [{"role": "ASSISTANT", "text": "Hello"}, {"role": "USER", "text": "word " * 20}]
    cut = [ada.create("a" * 61), ada.create("a" * 59 + family), ada.create(messages=greeted)]
    whole = [
        ada.create("a" * 60),
        ada.create(),
        ada.create("b" * 70, title="a" * 60),
        ada.create(title="a" * 60),
    ]
    assert [is_truncated(chat) for chat in cut + whole] == [True] * 3 + [False] * 4
    assert not is_truncated(ada.change("conversationRename", cut[0], title="c" * 60))
