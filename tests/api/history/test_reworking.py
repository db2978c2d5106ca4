"""Forks, pins, and work on several conversations at once."""

import pytest

from tests.api.history.person import ids, scope
from tests.support.provider import Script

BULK = ["conversationsArchive", "conversationsRestore", "conversationsMove", "conversationsDelete"]


def test_a_fork_copies_up_to_a_message_says_where_it_came_from_and_leaves_the_original(ada):
    project = ada.create_project()
    original = ada.create("One", "Two needle", "Three", "Four", projectId=project["id"], title="Plans")
    original = ada.change("conversationPin", original)
    messages = ada.messages(original)
    fork = ada.fork(messages[1])
    assert (fork["title"], fork["project"], fork["pinned"]) == ("Plans", {"id": project["id"]}, False)
    assert fork["forkedFrom"] == {
        "conversationId": original["id"],
        "messageId": messages[1]["id"],
        "conversation": {"id": original["id"]},
    }
    copies = ada.messages(fork)
    assert [each | {"id": ""} for each in copies] == [each | {"id": ""} for each in messages[:2]]
    assert not set(ids(copies)) & set(ids(messages))
    ada.append(fork, "Five")
    assert (ada.reread(original), ada.messages(original)) == (original, messages)

    ada.do("conversationDelete", id=original["id"])
    assert ada.reread(fork)["forkedFrom"] == fork["forkedFrom"] | {"conversation": None}
    assert (ada.texts(fork), ada.listed(search="needle")) == (["One", "Two needle", "Five"], [fork["id"]])


def test_a_question_is_edited_by_forking_just_before_it(ada, provider):
    messages = ada.messages(ada.create("One", "Two", "Three", "Four"))
    fork = ada.fork(messages[2], includeMessage=False, title="Second try")
    ada.ask("Three, better", conversationId=fork["id"])
    assert [text for _, text in provider.requests[0].turns[1:]] == ["One", "Two", "Three, better"]
    assert ada.reread(fork)["title"] == "Second try"

    empty = ada.fork(messages[0], includeMessage=False)
    assert (empty["state"], empty["title"]) == ("NEW", "New conversation")
    assert ada.append(empty, "One, better")["conversation"]["title"] == "One, better"


def test_a_fork_is_never_scoped_or_archived(ada):
    project = ada.create_project()
    original = ada.change("conversationArchive", ada.create("Hello", scope=scope(), projectId=project["id"]))
    fork = ada.fork(ada.messages(original)[0])
    assert (fork["scope"], fork["state"], fork["project"]) == (None, "ACTIVE", {"id": project["id"]})


def test_a_fork_shows_colleagues_nothing_that_a_shared_project_was_hiding(ada, grace):
    filed = {"projectId": ada.create_project(shared=True)["id"]}
    archived = ada.change("conversationArchive", ada.create("Secret", **filed))
    for hidden in (archived, ada.create("Secret", scope=scope(), **filed)):
        assert ada.fork(ada.messages(hidden)[0])["project"] is None
    assert grace.listed(**filed) == []


def test_a_colleague_forks_the_chosen_answer_from_a_shared_project_without_its_other_versions(
    ada, grace, provider
):
    project = ada.create_project(shared=True)
    provider.queue(Script(["First"]), Script(["Second"]))
    answer = ada.ask("Why?", projectId=project["id"])["messages"][1]
    again = ada.do("replyRegenerate", input={"messageId": answer["id"]})["reply"]
    with ada.client.sse(
        "subscription($id: ID!) { replyStream(id: $id) { position } }", id=again["id"]
    ) as stream:
        stream.events()
    ada.do("messageFeedbackSet", id=answer["id"], rating="UP")

    fork = grace.fork(answer)
    assert (fork["ownerId"], fork["viewerCanEdit"], fork["project"]) == ("grace", True, {"id": project["id"]})
    private = "lastMessage { version versionCount versions { text } feedback { rating } evidence { model } }"
    assert grace.get("conversation", private, id=fork["id"])["lastMessage"] == {
        "version": 1,
        "versionCount": 1,
        "versions": [{"text": "Second"}],
        "feedback": None,
        "evidence": None,
    }
    assert grace.listed(search="second") == [fork["id"]]


def test_a_long_conversation_is_forked_whole(ada):
    original = ada.create()
    for hundred in range(6):
        ada.append(original, *(f"{hundred}-{number}" for number in range(100)))
    messages = ada.messages(original)
    assert ada.texts(ada.fork(messages[550])) == [each["text"] for each in messages[:551]]


def test_pinning_is_a_filter_and_leaves_the_order_as_it_is(ada):
    old, new = ada.create(), ada.create()
    for _ in range(2):
        assert ada.change("conversationPin", old) == old | {"pinned": True}
    assert (ada.listed(), ada.listed(pinned=True), ada.listed(pinned=False)) == (
        ids([new, old]),
        [old["id"]],
        [new["id"]],
    )
    ada.change("conversationArchive", old)
    assert (ada.listed(pinned=True), ada.listed(pinned=True, archived=True)) == ([], [old["id"]])
    assert ada.change("conversationUnpin", old)["pinned"] is False
    assert ada.listed(pinned=True, archived=None) == []


def test_a_pin_is_its_owners_alone(ada, grace):
    filed = {"projectId": ada.create_project(shared=True)["id"]}
    chat, hers = ada.create("needle", **filed), grace.create("needle", **filed)
    with grace.client.sse("subscription { changes { kind id } }") as changes:
        assert changes.event()["kind"] == "RESYNC"
        ada.change("conversationPin", chat)
        grace.change("conversationPin", hers)
        assert changes.event() == {"kind": "UPDATED", "id": hers["id"]}
    assert grace.reread(chat)["pinned"] is False
    for search in (None, "needle"):
        assert grace.listed(pinned=True, search=search, **filed) == [hers["id"]]
        assert grace.listed(pinned=False, search=search, **filed) == [chat["id"]]


@pytest.mark.slow
def test_bulk_work_takes_100_ids_and_answers_in_their_order(ada):
    project, untouched = ada.create_project(), ada.create()
    many = ids([ada.create() for _ in range(100)])

    def changed(name, field, **arguments):
        conversations = ada.do(name, ids=many, **arguments)["conversations"]
        assert ids(conversations) == many
        return {str(each[field]) for each in conversations}

    assert changed("conversationsMove", "project", projectId=project["id"]) == {str({"id": project["id"]})}
    assert ada.reread(project)["conversationCount"] == 100
    assert changed("conversationsArchive", "state") == {"ARCHIVED"}
    assert (ada.listed(), ada.reread(project)["conversationCount"]) == ([untouched["id"]], 0)
    assert changed("conversationsRestore", "state") == {"NEW"}
    assert changed("conversationsMove", "project", projectId=None) == {"None"}
    assert ada.do("conversationsDelete", ids=many)["deletedIds"] == many
    assert ada.get("conversations", filter={"archived": None})["nodes"] == [untouched]


@pytest.mark.parametrize("name", BULK)
@pytest.mark.either_database
def test_bulk_work_is_all_or_none(ada, grace, name):
    shared = grace.create(projectId=ada.create_project(shared=True)["id"])
    own = ids([ada.create(), ada.change("conversationArchive", ada.create())])
    more = {"projectId": ada.create_project()["id"]} if name == "conversationsMove" else {}
    before = ada.everything(), grace.everything()
    for given, code in [
        ([*own, "conv_gone"], "NOT_FOUND"),
        ([*own, shared["id"]], "FORBIDDEN"),
        ([], "INVALID_INPUT"),
        ([*own, *(f"conv_{number}" for number in range(99))], "INVALID_INPUT"),
    ]:
        error = ada.refusal(name, ids=given, **more)
        assert (error["code"], error["field"]) == (code, ["ids"])
    assert (ada.everything(), grace.everything()) == before


def test_an_id_given_twice_counts_once(ada):
    chat = ada.create()["id"]
    assert ids(ada.do("conversationsArchive", ids=[chat, chat])["conversations"]) == [chat]
    assert ada.do("conversationsDelete", ids=[chat, chat])["deletedIds"] == [chat]


def test_a_bulk_move_needs_an_available_project_or_an_explicit_null(ada):
    chat = ada.create(projectId=ada.create_project()["id"])
    assert ada.refusal("conversationsMove", ids=[chat["id"]])["code"] == "INVALID_INPUT"
    assert ada.refusal("conversationsMove", ids=[chat["id"]], projectId="proj_gone")["code"] == "NOT_FOUND"
    assert ada.reread(chat) == chat


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "count", "limit"),
    [("x", 5_001, "5,000 messages"), ("x " * 4_000, 251, "2,000,000 characters")],
    ids=["messages", "characters"],
)
@pytest.mark.either_database
def test_a_fork_past_its_limits_is_refused_and_leaves_nothing(ada, text, count, limit):
    original = ada.create()
    for start in range(0, count, 100):
        last = ada.append(original, *[text] * min(100, count - start))["messages"][-1]

    refusal = ada.refusal("conversationFork", input={"messageId": last["id"]})

    assert (refusal["code"], limit in refusal["message"]) == ("LIMIT_EXCEEDED", True)
    assert ada.listed() == [original["id"]]
