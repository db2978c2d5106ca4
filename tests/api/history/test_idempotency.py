import pytest

from tests.api.history.person import Person, ids, scope, turns
from tests.support.server import new_workspace

NAMES = ["conversationCreate", "conversationFork", "messagesAppend", "projectCreate"]
each_mutation = pytest.mark.parametrize("name", NAMES)


def request_maker(person, name):
    """Gives `arguments(key, text)` for this mutation."""
    chat = person.create("Hello")
    [message] = person.messages(chat)

    def arguments(key="key", text="Once"):
        keyed = {"idempotencyKey": key}
        return {
            "conversationCreate": {"input": {"messages": turns(text, "Answer"), **keyed}},
            "conversationFork": {"input": {"messageId": message["id"], "title": text, **keyed}},
            "messagesAppend": {"conversationId": chat["id"], "messages": turns(text, "Answer"), **keyed},
            "projectCreate": {"input": {"name": text, **keyed}},
        }[name]

    return arguments


@each_mutation
@pytest.mark.either_database
def test_the_same_key_and_input_give_the_same_result_and_other_input_conflicts(ada, name):
    arguments = request_maker(ada, name)
    first = ada.do(name, **arguments())
    before = ada.everything()
    assert ada.do(name, **arguments()) == first
    error = ada.refusal(name, **arguments(text="Other"))
    assert (error["code"], error["field"][-1]) == ("IDEMPOTENCY_CONFLICT", "idempotencyKey")
    assert ada.everything() == before
    results = [first, *(ada.do(name, **arguments(key)) for key in ("KEY", None, None))]
    assert len(set(map(str, results))) == 4


@each_mutation
def test_simultaneous_calls_with_one_key_act_once(ada, at_once, name):
    arguments = request_maker(ada, name)
    first, *others = at_once(8, lambda person, _: person.do(name, **arguments()))
    assert others == [first] * 7
    history = ada.everything()
    counts = [each["messageCount"] for each in history["conversations"]["nodes"]]
    assert (counts, len(history["projects"]["nodes"])) == {
        "conversationCreate": ([2, 1], 0),
        "conversationFork": ([1, 1], 0),
        "messagesAppend": ([3], 0),
        "projectCreate": ([1], 1),
    }[name]


@each_mutation
@pytest.mark.either_database
def test_a_key_outlives_a_delete_and_its_replay_is_then_not_found(ada, name):
    arguments = request_maker(ada, name)
    payload, kind = ada.do(name, **arguments()), "project" if name == "projectCreate" else "conversation"
    ada.do(f"{kind}Delete", id=payload[kind]["id"])
    before = ada.everything()
    assert ada.refusal(name, **arguments())["code"] == "NOT_FOUND"
    assert ada.everything() == before


@each_mutation
@pytest.mark.either_database
def test_a_refused_call_does_not_use_its_key(ada, name):
    arguments = request_maker(ada, name)
    assert ada.refusal(name, **arguments(text="\0"))["code"] == "INVALID_INPUT"
    ada.do(name, **arguments())


def test_a_key_is_the_callers_own(server, ada, grace):
    namesake = Person(server.client("ada", workspace=new_workspace()))
    assert len({person.create_project(idempotencyKey="key")["id"] for person in (ada, grace, namesake)}) == 3


def test_one_key_cannot_serve_two_mutations(ada):
    ada.create(idempotencyKey="key")
    for name, given in [("projectCreate", {"name": "P"}), ("replyStart", {"question": "Why?"})]:
        assert ada.refusal(name, input={**given, "idempotencyKey": "key"})["code"] == "IDEMPOTENCY_CONFLICT"


def test_a_key_lasts_24_hours(database_url, start_server):
    server = start_server(database_url)
    ada = Person(server.client())
    first = ada.create_project(idempotencyKey="key")
    server.clock.advance(hours=23, minutes=55)
    assert ada.create_project(idempotencyKey="key") == first
    server.clock.advance(minutes=5)
    second = ada.create_project("Other", idempotencyKey="key")
    assert ada.create_project("Other", idempotencyKey="key") == second != first


def test_a_replayed_append_gives_its_own_turns_after_later_ones(ada):
    arguments = request_maker(ada, "messagesAppend")()
    first = ada.do("messagesAppend", **arguments)
    ada.append(first["conversation"], "Later")
    replayed = ada.do("messagesAppend", **arguments)
    assert (ids(replayed["messages"]), replayed["conversation"]["messageCount"]) == (
        ids(first["messages"]),
        4,
    )


def test_a_replayed_get_or_create_says_what_the_first_call_said(ada):
    def reused(key):
        return ada.do("conversationCreate", input={"scope": scope(), "idempotencyKey": key})["reused"]

    assert [reused(key) for key in ("a", "b", "a", "b")] == [False, True, False, True]


def test_a_replayed_fork_outlives_its_original(ada):
    original = ada.create("Hello")
    [message] = ada.messages(original)
    fork = ada.fork(message, idempotencyKey="key")
    ada.do("conversationDelete", id=original["id"])
    assert ada.fork(message, idempotencyKey="key")["id"] == fork["id"]
