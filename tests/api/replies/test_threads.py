"""A thread key names one of a person's private conversations."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.governance import actions
from tests.api.replies.asking import (
    CANCEL,
    SCOPE,
    SET_SCOPE,
    act,
    ask,
    conversation_ids,
    create,
    create_project,
    ended,
    start_halfway,
    stored,
)
from tests.api.teammate.calling import client_tool, waiting_for
from tests.support.provider import Call
from tests.support.server import eventually

KEY = "customer:7"


def thread(api):
    return conversation_ids(api, threadKey=KEY, archived=None)


def unended(api, status):
    query = f"{{ replies(status: {status}) {{ nodes {{ id threadKey conversation {{ id }} }} }} }}"
    return api.one(query)["nodes"]


def share(api, project_id):
    act(api, "projectUpdate", project_id, "input: {shared: true}")


def test_the_first_exchange_that_is_stored_takes_the_key_and_later_questions_continue(api, provider):
    running, _ = start_halfway(api, provider, threadKey=KEY)
    assert unended(api, "RUNNING") == [{"id": running["id"], "threadKey": KEY, "conversation": None}]
    api.mutate(CANCEL, id=running["id"], keep=False)
    assert thread(api) == []

    project = create_project(api)
    first = ask(api, "One", threadKey=KEY, projectId=project)["conversationId"]
    assert ask(api, "Two", threadKey=KEY, projectId=create_project(api))["conversationId"] == first
    assert provider.requests[-1].turns[1][1] == "One"
    assert ask(api, threadKey=KEY.upper())["conversationId"] != first
    assert thread(api) == conversation_ids(api, projectId=project) == [first]
    assert actions.conversation(api, first, "threadKey") == {"threadKey": KEY}


def test_questions_sent_at_once_to_any_instances_make_one_conversation(start_server, database_url):
    instances = [start_server(database_url) for _ in range(1 if "sqlite" in database_url[:6] else 2)]
    clients = [instances[number % len(instances)].client() for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        for key in "abcde":
            replies = pool.map(lambda api, key=key: ask(api, threadKey=key), clients)
            [only] = {reply["conversationId"] for reply in replies}
            assert conversation_ids(clients[0], threadKey=key) == [only]
            assert len(stored(clients[0], only)) == 8


def test_a_question_joins_a_first_reply_that_runs_and_supersedes_one_that_waits(api, provider):
    running, gate = start_halfway(api, provider, "Slow", threadKey=KEY)
    assert ask(api, "Quick", threadKey=KEY)["conversationId"] == running["conversationId"]
    gate.release()
    ended(api, running)
    assert stored(api, running["conversationId"])[::2] == ["Quick", "Slow"]

    waiting = waiting_for(api, provider, Call("open_page"), threadKey="other", tools=[client_tool()])
    assert unended(api, "WAITING") == [{"id": waiting["id"], "threadKey": "other", "conversation": None}]
    assert ask(api, "Instead", threadKey="other")["conversationId"] == waiting["conversationId"]
    assert (unended(api, "WAITING"), stored(api, waiting["conversationId"])[::2]) == ([], ["Why?", "Instead"])


FREEING = {
    "delete": lambda api, chat, _: act(api, "conversationDelete", chat),
    "archive": lambda api, chat, _: act(api, "conversationArchive", chat),
    "scope": lambda api, chat, _: api.mutate(SET_SCOPE, id=chat, scope=SCOPE),
    "move": lambda api, chat, _: actions.do(
        api, "conversationMove", id=chat, projectId=create_project(api, shared=True)
    ),
    "share its project": lambda api, _, project: share(api, project),
}


@pytest.mark.parametrize("how", FREEING)
def test_deleting_archiving_scoping_or_sharing_frees_the_key_also_while_a_first_reply_runs(
    api, provider, how
):
    project = create_project(api)
    running, gate = start_halfway(api, provider, threadKey=KEY, projectId=project)
    old = ask(api, threadKey=KEY, projectId=project)["conversationId"]
    actions.do(api, "conversationRename", id=old, title="Acme")
    assert thread(api) == [old]

    FREEING[how](api, old, project)

    new = ask(api, threadKey=KEY)["conversationId"]
    gate.release()
    eventually(lambda: not unended(api, "RUNNING"))
    assert len(stored(api, running["conversationId"]) or ()) == {"delete": 0, "scope": 2}.get(how, 4)
    assert (thread(api), len(stored(api, new)), new == old) == ([new], 2, False)


def test_restoring_gives_the_key_back_only_if_it_is_still_free_and_the_conversation_private(api, provider):
    def key_after_restoring(chat):
        act(api, "conversationRestore", chat)
        return actions.conversation(api, chat, "threadKey")["threadKey"]

    first = ask(api, threadKey=KEY)["conversationId"]
    act(api, "conversationArchive", first)
    assert (thread(api), actions.conversation(api, first, "threadKey")) == ([], {"threadKey": None})
    assert key_after_restoring(first) == KEY
    assert ask(api, threadKey=KEY)["conversationId"] == first

    act(api, "conversationArchive", first)
    running, gate = start_halfway(api, provider, threadKey=KEY)
    assert key_after_restoring(first) is None
    gate.release()
    ended(api, running)
    second = running["conversationId"]
    assert thread(api) == [second]

    act(api, "conversationArchive", second)
    third = ask(api, threadKey=KEY)["conversationId"]
    assert (key_after_restoring(second), thread(api)) == (None, [third])

    act(api, "conversationArchive", third)
    actions.do(api, "conversationMove", id=third, projectId=create_project(api, shared=True))
    assert (key_after_restoring(third), thread(api)) == (None, [])


def test_a_first_reply_whose_project_is_shared_meanwhile_gives_up_the_key(api, provider):
    project = create_project(api)
    running, gate = start_halfway(api, provider, threadKey=KEY, projectId=project)
    share(api, project)
    private = ask(api, threadKey=KEY)["conversationId"]
    gate.release()

    assert ended(api, running)["status"] == "COMPLETED"
    assert (thread(api), conversation_ids(api, projectId=project)) == ([private], [running["conversationId"]])
    assert private != running["conversationId"]


def test_a_bad_key_a_second_address_or_a_shared_project_is_refused(api, provider):
    for fields, name in (
        *(({"threadKey": key}, "threadKey") for key in ("", " ", "x" * 201, "a\0")),
        ({"threadKey": KEY, "conversationId": create(api)}, "threadKey"),
        ({"threadKey": KEY, "projectId": create_project(api, shared=True)}, "projectId"),
    ):
        error = actions.refusal(api, **fields)
        assert (error["code"], error["field"]) == ("INVALID_INPUT", ["input", name])
    assert provider.requests == []
    ask(api, threadKey="😀" * 200)
