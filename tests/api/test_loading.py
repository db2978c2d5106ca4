"""A request loads only what it asks for, and never more than a response can hold."""

import tracemalloc

from domain.records.callers import Caller
from domain.records.history import AnswerVersion, Role, Turn
from domain.records.replies.parts import TextPart, ToolCall, ToolCallStatus
from domain.use_cases.conversations import writing
from tests.api.governance import actions
from tests.api.replies.asking import ask
from tests.support.provider import Script

CALL = ToolCall("call_1", None, "find", "Find", ToolCallStatus.SUCCEEDED, 0, "{}", "x" * 32_000)


def store_answers(server, api, count, text, parts):
    """A conversation for each, written straight to the store."""

    def add(tx):
        turns = [Turn(Role.USER, "Why?"), Turn(Role.ASSISTANT, text)]
        _, answer = writing.insert(tx, writing.blank_conversation(tx, None, None), turns)
        tx.answers.save([AnswerVersion(*answer.key, 1, tx.now, parts, model="m", instruction="Be brief.")])

    for _ in range(count):
        server.run(server.services.store.write(Caller(api.workspace, api.person), add))


def read(api, fields, conversations=100):
    """The response, and the most memory that it took."""
    query = (
        f"{{ conversations(first: {conversations}) {{ nodes {{ messages {{ nodes {{ {fields} }} }} }} }} }}"
    )
    tracemalloc.start()
    try:
        return api.execute(query), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_tool_results_are_loaded_only_when_selected_and_only_up_to_the_limit(server, api):
    store_answers(server, api, 12, "Done.", (*[CALL] * 100, TextPart("Done.")))

    light, peak = read(
        api, "citations { number } model feedback { rating } evidence { instruction } versions { version }"
    )
    assert ("errors" in light, peak < 10 * 2**20) == (False, True)

    heavy, peak = read(api, "parts { index }")
    [error] = heavy["errors"]
    assert (error["extensions"]["code"], "32 MB" in error["message"]) == ("LIMIT_EXCEEDED", True)
    assert peak < 10 * 2**20
    [conversation] = read(api, "parts { index }", conversations=1)[0]["data"]["conversations"]["nodes"]
    assert len(conversation["messages"]["nodes"][1]["parts"]) == 101


def test_many_long_messages_are_refused_before_they_are_loaded(sqlite_server):
    api = sqlite_server.client()
    store_answers(sqlite_server, api, 52, "a" * 700_000, ())

    refused, peak = read(api, "text")

    assert (refused["errors"][0]["extensions"]["code"], peak < 10 * 2**20) == ("LIMIT_EXCEEDED", True)


def test_the_limit_is_for_a_whole_request_and_the_next_has_its_own(sqlite_server):
    api = sqlite_server.client()
    store_answers(sqlite_server, api, 6, "Done.", (*[CALL] * 100, TextPart("Done.")))
    parts = "parts { index }"
    both = f"lastMessage {{ {parts} }} messages {{ nodes {{ versions {{ {parts} }} }} }}"

    twice = api.execute(f"{{ conversations {{ nodes {{ {both} }} }} }}")

    assert twice["errors"][0]["extensions"]["code"] == "LIMIT_EXCEEDED"
    assert "errors" not in read(api, parts)[0]


def test_each_version_has_its_own_evidence_and_only_for_its_owner(server, api, provider):
    project = actions.create_project(api, shared=True, instructions="Be formal.")
    provider.queue(Script(["First."]), Script(["Second."]))
    reply = ask(api, projectId=project)
    actions.do(api, "projectUpdate", id=project, input={"instructions": "Be playful."})
    actions.regenerate(api, reply["messages"][1]["id"])

    def versions(reader):
        selection = "lastMessage { versions { text model evidence { instruction } } }"
        return actions.conversation(reader, reply["conversationId"], selection)["lastMessage"]["versions"]

    told = [
        (each["text"], "formal" in each["evidence"]["instruction"], bool(each["model"]))
        for each in versions(api)
    ]
    assert told == [("First.", True, True), ("Second.", False, True)]
    assert versions(server.client("grace")) == [{"text": "Second.", "model": None, "evidence": None}]
