"""The `changes` subscription."""

from contextlib import ExitStack

import pytest

from domain.records.callers import Caller
from domain.records.signals import MAX_PENDING_CHANGES, Change, ChangeKind
from domain.use_cases.conversations import creating
from tests.api.replies.asking import (
    APPEND,
    CANCEL,
    CHANGES,
    CREATE,
    REGENERATE,
    RESYNC,
    SCOPE,
    SET_SCOPE,
    act,
    ask,
    create,
    create_project,
    ended,
    start,
    start_halfway,
    turns,
)
from tests.support.provider import Gate, Script

NODES = (
    """subscription { changes { kind id node { ... on Conversation { title } ... on Reply { status } } } }"""
)


class Follower:
    """Calling it gives the changes since the last call: it reads up to a change that it makes itself."""

    def __init__(self, api, stream):
        self._api, self._stream = api, stream
        assert stream.event() == RESYNC

    def __call__(self):
        marker, seen = create_project(self._api, "Marker"), set()
        while (event := self._stream.event())["id"] != marker:
            seen.add((event["kind"], event["id"]))
        return seen


@pytest.fixture
def follow():
    with ExitStack() as streams:
        yield lambda api: Follower(api, streams.enter_context(api.ws(CHANGES)))


def test_every_change_to_a_conversation_is_told(api, follow):
    news = follow(api)
    conversation = create(api)
    assert news() == {("CREATED", conversation)}

    for mutation, arguments in [
        ("conversationRename", 'title: "Renamed"'),
        ("conversationPin", ""),
        ("conversationUnpin", ""),
        ("conversationMove", "projectId: null"),
        ("conversationScopeSet", 'scope: {kind: QUERY, subjectId: "q1", label: "Q"}'),
        ("conversationArchive", ""),
        ("conversationRestore", ""),
        ("conversationArchive", ""),
    ]:
        act(api, mutation, conversation, arguments)
        assert news() == {("UPDATED", conversation)}, mutation
    assert api.mutate(CREATE, input={"scope": SCOPE})["reused"]
    assert news() == {("UPDATED", conversation)}
    (message,) = api.mutate(APPEND, id=conversation, messages=turns("Hi"))["messages"]
    assert news() == {("UPDATED", conversation)}

    fork = "mutation($id: ID!) { conversationFork(input: {messageId: $id}) { conversation { id } } }"
    forked = api.mutate(fork, id=message["id"])["conversation"]["id"]
    assert news() == {("CREATED", forked)}
    act(api, "conversationDelete", conversation)
    assert news() == {("DELETED", conversation)}


def test_a_bulk_action_tells_of_each_conversation(api, follow):
    ids = [create(api), create(api)]
    news = follow(api)

    for mutation, more, kind in [
        ("conversationsArchive", "", "UPDATED"),
        ("conversationsRestore", "", "UPDATED"),
        ("conversationsMove", "projectId: null", "UPDATED"),
        ("conversationsDelete", "", "DELETED"),
    ]:
        api.mutate(
            f"mutation($ids: [ID!]!) {{ {mutation}(ids: $ids {more}) {{ userErrors {{ code }} }} }}", ids=ids
        )
        assert news() == {(kind, each) for each in ids}, mutation


def test_every_change_to_a_project_is_told_its_count_included(api, follow):
    news = follow(api)
    project = create_project(api)
    assert news() == {("CREATED", project)}
    act(api, "projectUpdate", project, 'input: {name: "Renamed"}')
    assert news() == {("UPDATED", project)}
    conversation = create(api, projectId=project)
    assert news() == {("CREATED", conversation), ("UPDATED", project)}
    act(api, "conversationArchive", conversation)
    assert news() == {("UPDATED", conversation), ("UPDATED", project)}
    act(api, "projectDelete", project)
    assert news() == {("DELETED", project), ("UPDATED", conversation)}


def test_a_replys_start_and_end_are_told_and_its_text_is_not(api, provider, follow):
    news = follow(api)
    reply, gate = start_halfway(api, provider)
    conversation = reply["conversationId"]
    assert news() == {("CREATED", reply["id"])}
    gate.release()
    ended(api, reply)
    assert news() == {("UPDATED", reply["id"]), ("CREATED", conversation)}

    cancelled, _ = start_halfway(api, provider, conversationId=conversation)
    news()
    api.mutate(CANCEL, id=cancelled["id"], keep=False)
    assert news() == {("UPDATED", cancelled["id"])}

    act(api, "conversationDelete", conversation)
    assert news() == {("DELETED", each) for each in (conversation, reply["id"], cancelled["id"])}


def test_a_new_version_a_chosen_version_and_feedback_are_told(api, follow):
    reply = ask(api)
    answer, updated = reply["messages"][1]["id"], ("UPDATED", reply["conversationId"])
    news = follow(api)

    ended(api, api.mutate(REGENERATE, input={"messageId": answer})["reply"])
    assert updated in news()
    act(api, "messageVersionChoose", answer, "version: 1")
    assert news() == {updated}
    act(api, "messageFeedbackSet", answer, "rating: UP")
    assert news() == {updated}


def test_what_was_refused_replayed_or_changed_nothing_is_not_told(api, follow):
    conversation = create(api)
    ask(api, idempotencyKey="k")
    news = follow(api)

    ask(api, idempotencyKey="k")
    act(api, "conversationRestore", conversation)
    some = 'mutation($id: ID!) { conversationsArchive(ids: [$id, "conv_none"]) { userErrors { code } } }'
    assert api.one(some, id=conversation)["userErrors"]

    assert news() == set()


def test_nobody_else_is_told_of_what_is_private(server, api, follow):
    strangers = [follow(server.client("bob")), follow(server.client(workspace=f"{server.workspace}-2"))]

    act(api, "conversationDelete", ask(api, projectId=create_project(api))["conversationId"])

    assert [news() for news in strangers] == [set(), set()]


def test_colleagues_are_told_what_comes_into_and_goes_out_of_their_sight(server, api, follow):
    project = create_project(api)
    reply = ask(api, projectId=project)
    conversation, counted = reply["conversationId"], ("UPDATED", project)
    news = follow(server.client("bob"))

    act(api, "projectUpdate", project, "input: {shared: true}")
    assert news() == {("CREATED", project), ("CREATED", conversation)}
    act(api, "messageFeedbackSet", reply["messages"][1]["id"], "rating: UP")
    assert news() == set()
    ask(api, conversationId=conversation)
    assert news() == {("UPDATED", conversation)}
    for hide, show in [
        (
            lambda: act(api, "conversationArchive", conversation),
            lambda: act(api, "conversationRestore", conversation),
        ),
        (
            lambda: api.mutate(SET_SCOPE, id=conversation, scope=SCOPE),
            lambda: api.mutate(SET_SCOPE, id=conversation, scope=None),
        ),
    ]:
        hide()
        assert news() == {("DELETED", conversation), counted}
        show()
        assert news() == {("CREATED", conversation), counted}

    bobs = create(server.client("bob"), projectId=project)
    news()
    act(api, "projectUpdate", project, "input: {shared: false}")
    assert news() == {("DELETED", project), ("DELETED", conversation), ("UPDATED", bobs)}


@pytest.mark.either_database
def test_node_is_the_thing_as_it_is_at_each_event(api, provider, transport):
    conversation = create(api, title="First")

    with api.stream(transport, NODES) as stream:
        assert stream.event() == {**RESYNC, "node": None}
        for title in ("Second", "Third"):
            act(api, "conversationRename", conversation, f'title: "{title}"')
            assert stream.event()["node"] == {"title": title}
        act(api, "conversationDelete", conversation)
        assert stream.event() == {"kind": "DELETED", "id": conversation, "node": None}

        gate = Gate()
        provider.queue(Script([gate, "Half"], fault="eof"))
        start(api)
        assert stream.event()["node"] == {"status": "RUNNING"}
        gate.release()
        assert stream.event()["node"] == {"status": "FAILED"}


def test_news_of_a_hiding_that_arrives_after_it_was_undone_still_carries_the_node(server, api):
    conversation = create(api, title="Back again", projectId=create_project(api, shared=True))
    overtaken = Change(ChangeKind.UPDATED, conversation, api.person, was_shared=True, is_shared=False)

    async def arrive_from_another_instance():
        server.services.signals.deliver(server.workspace, [overtaken])

    with server.client("bob").sse(NODES) as stream:
        stream.event()
        server.run(arrive_from_another_instance())
        assert stream.event()["node"] == {"title": "Back again"}


def test_one_change_to_more_things_than_a_client_wants_one_by_one_is_a_resync(server, api, follow):
    project = create_project(api, shared=True)

    def fill(tx):
        for _ in range(MAX_PENDING_CHANGES):
            creating.create(tx, creating.NewConversation(project_id=project))

    server.run(server.services.store.write(Caller(api.workspace, api.person), fill))
    followers = [follow(api), follow(server.client("bob"))]

    act(api, "projectDelete", project)

    assert [news() for news in followers] == [{("RESYNC", None)}] * 2
