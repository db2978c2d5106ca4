"""Every text that a caller can give, at its limit, past it, and with what no database can store."""

from collections.abc import Callable
from typing import NamedTuple

import pytest
from graphql import get_named_type, is_input_object_type

from tests.api.history.person import ROOTS, document, scope, turns
from tests.api.knowledge import keeping
from tests.api.teammate.calling import COMPLETE, client_tool, waiting_call
from tests.support.client import GraphQLFailure

WIDE = "😀"  # One character, two UTF-16 units and four bytes.


class Text(NamedTuple):
    limit: int
    blank_allowed: bool
    trimmed: bool = False
    stored: Callable | None = None  # Reads it from the payload.
    prefix: str = ""


KEY = Text(200, blank_allowed=False)
FILTER = Text(200, blank_allowed=True)
QUESTION = Text(4_000, False, True, lambda payload: payload["reply"]["question"])
PROJECT = {
    "input.name": Text(80, False, True, lambda payload: payload["project"]["name"]),
    "input.description": Text(400, True, True, lambda payload: payload["project"]["description"]),
    "input.instructions": Text(8_000, True, True, lambda payload: payload["project"]["instructions"]),
}
COLLECTION = {
    "input.name": Text(80, False, True),
    "input.description": Text(400, True, True),
    "input.permission": Text(200, True, True),
}
TOOL = {
    "input.tools.0.name": Text(128, False),
    "input.tools.0.description": Text(4_000, True),
}
ASKING = {
    "input.question": QUESTION,
    "input.idempotencyKey": KEY,
    "input.threadKey": KEY,
    "input.context.0.label": Text(200, False, True),
    "input.context.0.url": Text(2_000, True, prefix="/"),
    **TOOL,
}
# They have a form, or share a limit, so `test_other_texts_are_refused_where_they_cannot_be_stored` has them.
REPLY_OPTIONS = [
    f"input.{each}" for each in ["model", "timeZone", "tools.0.parameters", "assistant", "locale"]
]
OTHER_CASES = [
    *((name, path) for name in ("replyGenerate", "replyStart", "replyRegenerate") for path in REPLY_OPTIONS),
    *((name, "input.context.0.text") for name in ("replyGenerate", "replyStart")),
    ("collectionCreate", "input.key"),
    ("knowledge", "question"),
]
PLATFORM_CASES = [
    ("workspacePlanSet", "workspaceId"),
    ("workspacePlanSet", "plan.models"),
    ("workspaceErase", "workspaceId"),
]


def title(blank_allowed):
    return Text(120, blank_allowed, True, lambda payload: payload["conversation"]["title"])


def scope_texts(path):
    def stored(name):
        return lambda payload: payload["conversation"]["scope"][name]

    return {
        f"{path}.subjectId": Text(200, True, False, stored("subjectId")),
        f"{path}.draftKey": Text(200, True, False, stored("draftKey")),
        f"{path}.label": Text(200, False, True, stored("label")),
        f"{path}.returnUrl": Text(2_000, False, False, stored("returnUrl"), prefix="/"),
    }


TEXTS = {
    "conversationCreate": {
        "input.title": title(blank_allowed=True),
        "input.messages.0.text": Text(8_000, False),
        "input.messages.0.hostRequestId": Text(200, True),
        "input.idempotencyKey": KEY,
        **scope_texts("input.scope"),
    },
    "conversationRename": {"title": title(blank_allowed=False)},
    "conversationScopeSet": scope_texts("scope"),
    "conversationFork": {"input.title": title(blank_allowed=True), "input.idempotencyKey": KEY},
    "messagesAppend": {
        "messages.0.text": Text(8_000, False, False, lambda payload: payload["messages"][0]["text"]),
        "messages.0.hostRequestId": Text(
            200, True, False, lambda payload: payload["messages"][0]["hostRequestId"]
        ),
        "idempotencyKey": KEY,
    },
    "messageFeedbackSet": {"comment": Text(2_000, True, True)},
    "projectCreate": {**PROJECT, "input.idempotencyKey": KEY},
    "projectUpdate": PROJECT,
    "replyGenerate": ASKING,
    "replyStart": ASKING,
    "replyRegenerate": {"input.idempotencyKey": KEY, **TOOL},
    "toolCallApprove": {"idempotencyKey": KEY},
    "toolCallDeny": {"reason": Text(2_000, True, True)},
    "conversations": {
        f"filter.{each}": FILTER for each in ("search", "subjectId", "draftKey", "assistant", "threadKey")
    },
    "collectionCreate": COLLECTION,
    "collectionUpdate": COLLECTION,
    "workspaceUpdate": {
        "input.organizationName": Text(
            120, True, True, lambda payload: payload["workspace"]["organizationName"]
        ),
        "input.instructions": Text(8_000, True, True),
    },
    "personErase": {"personId": Text(200, False)},
}
CASES = [(name, path) for name, texts in TEXTS.items() for path in texts]


def valid_arguments(ada, name):
    chat = ada.create("Question", "Answer")
    answer = ada.messages(chat)[1]["id"]
    both = scope(subjectId="q1", draftKey="d1")
    asking = {"question": "Why?", "context": [{"label": "Acme", "text": "Late"}], "tools": [client_tool()]}
    if name in ("toolCallApprove", "toolCallDeny"):
        return {"id": waiting_call(ada.client)}
    if name == "collectionUpdate":
        return {"id": keeping.create(ada.client, "manual", {})}
    return {
        "collectionCreate": {"input": {"key": "manual", "name": "Manual"}},
        "conversationCreate": {"input": {"scope": both, "messages": turns("Hello")}},
        "conversationRename": {"id": chat["id"]},
        "conversationScopeSet": {"id": chat["id"], "scope": both},
        "conversationFork": {"input": {"messageId": answer}},
        "messagesAppend": {"conversationId": chat["id"], "messages": turns("Hello")},
        "messageFeedbackSet": {"id": answer, "rating": "UP"},
        "projectCreate": {"input": {"name": "Launch"}},
        "projectUpdate": {"id": ada.create_project()["id"]},
        "replyGenerate": {"input": asking},
        "replyStart": {"input": asking},
        "replyRegenerate": {"input": {"messageId": answer, "tools": [client_tool()]}},
    }.get(name, {})


def put(arguments, path, value):
    *steps, last = path.split(".")
    place = arguments
    for step in steps:
        place = place[0] if step == "0" else place.setdefault(step, {})
    place[last] = value
    return arguments


def text_paths(fields, prefix=""):
    for name, field in fields.items():
        named = get_named_type(field.type)
        if is_input_object_type(named):
            yield from text_paths(named.fields, f"{prefix}{name}.{'0.' * str(field.type).count('[')}")
        elif named.name == "String" and name != "after":
            yield prefix + name


def test_every_text_argument_has_a_case():
    assert {(name, path) for name, (_, field) in ROOTS.items() for path in text_paths(field.args)} == {
        *CASES,
        *OTHER_CASES,
        *PLATFORM_CASES,
        ("toolCallComplete", "result"),
        ("knowledge", "collections"),
    }


@pytest.mark.parametrize(("name", "path"), PLATFORM_CASES)
def test_the_operators_texts_are_refused_where_they_cannot_be_stored(
    start_server, sqlite_file_url, name, path
):
    server = start_server(sqlite_file_url, platform_workspace="vendor")
    operator = server.client(workspace="vendor", permissions=["platform:admin"])
    for text in ("a\0", "a\ud83d", "a" * 201, " "):
        arguments = put({"workspaceId": "acme"}, path, [text] if path == "plan.models" else text)
        [error] = operator.one(document(name), **arguments)["userErrors"]
        assert (error["code"], error["field"]) == ("INVALID_INPUT", path.split("."))


@pytest.mark.parametrize(("name", "path"), OTHER_CASES)
@pytest.mark.either_database
def test_other_texts_are_refused_where_they_cannot_be_stored(ada, name, path):
    arguments = valid_arguments(ada, name)
    for text in ("a\0", "a\ud83d", "a" * 32_001):
        error = ada.refusal(name, **put(arguments, path, text))
        assert (error["code"], error["field"][:2]) == ("INVALID_INPUT", path.split(".")[:2])


def test_a_key_that_no_collection_could_have_finds_nothing(ada):
    keeping.create(ada.client, "manual", {"refunds.md": keeping.REFUNDS})
    keys = ["a\0", "a\ud83d", "a" * 201]
    assert ada.get("knowledge", "text", question="Refunds?", collections=keys) == []
    assert ada.get("knowledge", "text", question="Refunds?", collections=[*keys, "manual"])


def test_a_tools_result_is_repaired_and_cut_since_the_tool_has_already_run(ada):
    call = waiting_call(ada.client)
    ada.do("toolCallApprove", id=call)

    reply = ada.client.mutate(COMPLETE, id=call, result="a\0\ud83d" + "b" * 32_000)["reply"]

    result = reply["parts"][0]["result"]
    assert (result[:4], len(result)) == ("a\ufffd\ufffdb", 32_000)


@pytest.mark.parametrize(("name", "path"), CASES)
def test_text_is_taken_at_its_limit_and_refused_past_it_or_with_nul_or_half_a_pair(ada, name, path):
    rule, arguments = TEXTS[name][path], valid_arguments(ada, name)
    longest = rule.prefix.ljust(rule.limit, WIDE)
    before = ada.everything()
    too_long = ada.refusal(name, **put(arguments, path, longest + "a"))
    assert f"{rule.limit:,}" in too_long["message"]
    bad = [f"{rule.prefix}a{each}" for each in ("\0", "\0b", "\ud83d", "\ude00b")]
    bad += [] if rule.blank_allowed else ["", " \n\u3000"]
    for error in [too_long, *(ada.refusal(name, **put(arguments, path, text)) for text in bad)]:
        assert (error["code"], error["field"], error["retryable"]) == (
            "INVALID_INPUT",
            path.split("."),
            False,
        )
    assert ada.everything() == before

    given = f" \n{longest}\t " if rule.trimmed else longest
    payload = ada.client.mutate(document(name), **put(arguments, path, given))
    if rule.stored:
        assert rule.stored(payload) == longest
    if payload.get("reply"):
        ada.do("replyCancel", id=payload["reply"]["id"])


@pytest.mark.either_database
def test_a_projects_search_has_the_same_limits(ada):
    query = """query($id: ID!, $text: String) {
      project(id: $id) { conversations(search: $text) { nodes { id } } }
    }"""
    project = ada.create_project()["id"]
    assert ada.client.one(query, id=project, text=WIDE * 200) == {"conversations": {"nodes": []}}
    for text in (WIDE * 201, "\0", "\ud83d"):
        with pytest.raises(GraphQLFailure) as failure:
            ada.client.one(query, id=project, text=text)
        assert failure.value.code == "INVALID_INPUT"


@pytest.mark.either_database
def test_blank_optional_text_means_none(ada):
    assert ada.create(title=" \n ")["title"] == "New conversation"
    assert ada.create("Hello", title="")["title"] == "Hello"
    assert ada.create_project(description=" \n ")["description"] is None
    assert ada.create(scope=scope(subjectId=" ", draftKey="d"))["scope"]["subjectId"] is None
    assert ada.create(messages=[])["state"] == "NEW"


def test_one_call_takes_1_to_100_turns_all_or_none(ada):
    chat = ada.create(*["x"] * 100)
    assert ada.append(chat, *["x"] * 100)["conversation"]["messageCount"] == 200
    before = ada.everything()
    for given, field in [(["x"] * 101, []), (["x"] * 99 + [" "], ["99", "text"])]:
        appending = ada.refusal("messagesAppend", conversationId=chat["id"], messages=turns(*given))
        creating = ada.refusal("conversationCreate", input={"messages": turns(*given)})
        assert (appending["field"], creating["field"]) == (
            ["messages", *field],
            ["input", "messages", *field],
        )
    assert "1 to 100" in ada.refusal("messagesAppend", conversationId=chat["id"], messages=[])["message"]
    assert ada.everything() == before


def test_all_other_text_comes_back_exactly_as_stored(ada):
    texts = [
        "  padded \r\n\r lines\t\n",
        "e\u0301 é ﬁ Ａ \u2028\u2029\u0085 \ufeff\ufffe\uffff\U0010ffff \u202eשלום \x01\x1b\x7f",
        "'; DROP TABLE messages; -- %s %(a)s :name $1 ? \\ \\u0000 <script>&amp;",
        "null",
        "007",
    ]
    chat = ada.create(*texts)
    assert ada.texts(chat) == texts
    for text in map(str.strip, texts):
        reference = scope(subjectId=text, label=text)
        assert ada.reread(ada.create(title=text))["title"] == text
        assert ada.reread(ada.create_project(text, description=text))["description"] == text
        assert ada.listed(subjectId=text) == []
        assert [ada.create(scope=reference)["id"]] == ada.listed(subjectId=text)


@pytest.mark.either_database
def test_a_scope_needs_a_subject_or_a_draft_key(ada):
    for given in (scope(label="Only a label"), scope(subjectId="", draftKey=" ")):
        assert ada.refusal("conversationCreate", input={"scope": given})["field"] == ["input", "scope"]


@pytest.mark.either_database
def test_a_return_url_is_a_path_on_the_same_site_or_an_http_url(ada):
    chat = ada.create()
    for url in ("/queries/7?tab=a b#c", "HTTPS://host.example:8443/é"):
        changed = ada.change("conversationScopeSet", chat, scope=scope(draftKey="d", returnUrl=url))
        assert changed["scope"]["returnUrl"] == url
    error = ada.refusal(
        "conversationScopeSet", id=chat["id"], scope=scope(draftKey="d", returnUrl="//a.example")
    )
    assert (error["code"], error["field"]) == ("INVALID_INPUT", ["scope", "returnUrl"])
