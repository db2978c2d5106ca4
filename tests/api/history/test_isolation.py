"""Walks the schema: every root field, and every id that it takes, is tried on another person's things."""

import json
from contextlib import ExitStack
from functools import cache
from typing import NamedTuple

import pytest
from graphql import get_named_type, is_input_object_type

from tests.api.files.making import upload
from tests.api.history.person import ROOTS, Person, document, ids, scope, turns
from tests.api.knowledge import keeping
from tests.api.teammate.calling import waiting_call
from tests.support.client import root_field
from tests.support.provider import Gate, Script
from tests.support.server import new_workspace

SECRET = "classified"
OUTSIDERS = ["colleague", "admin", "namesake"]
WHOLE_ANSWER = "versions { text } feedback { comment } evidence { instruction messageIds }"

pytestmark = pytest.mark.slow


class Things(NamedTuple):
    """Ids, all of one conversation."""

    project: str
    conversation: str
    message: str
    reply: str
    call: str
    file: str


NEVER_EXISTED = Things("proj_never", "conv_never", "msg_never", "reply_never", "call_never", "file_never")
UNSTORABLE = Things("proj_\0", "conv_\ud83d", "msg_\0", "reply_\ud83d", "call_\0", "file_\0")


class Case(NamedTuple):
    """One id argument. In a shared project a colleague gets the code `when_shared`; None is success."""

    name: str
    path: str
    target: str
    when_shared: str | None
    others: dict | None = None


ASKING = {"input": {"question": "Why?"}}
CASES = [
    *(Case("node", "id", target, None) for target in ("project", "conversation", "message")),
    Case("node", "id", "reply", "NOT_FOUND"),
    Case("node", "id", "file", None),
    Case("fileDelete", "id", "file", "FORBIDDEN"),
    Case("projectFileAdd", "fileId", "file", "FORBIDDEN", {"projectId": "<own project>"}),
    Case("projectFileAdd", "projectId", "project", "FORBIDDEN", {"fileId": "<own file>"}),
    Case("replyGenerate", "input.fileIds", "file", "FORBIDDEN", ASKING),
    Case("replyStart", "input.fileIds", "file", "FORBIDDEN", ASKING),
    Case("conversation", "id", "conversation", None),
    Case("conversations", "filter.projectId", "project", None),
    Case("project", "id", "project", None),
    Case("reply", "id", "reply", "NOT_FOUND"),
    Case("replyStream", "id", "reply", "NOT_FOUND"),
    Case("replyEvents", "id", "reply", "NOT_FOUND"),
    Case("replyCancel", "id", "reply", "NOT_FOUND"),
    Case("toolCallApprove", "id", "call", "NOT_FOUND"),
    Case("toolCallDeny", "id", "call", "NOT_FOUND"),
    Case("toolCallComplete", "id", "call", "NOT_FOUND", {"result": "Done."}),
    Case("conversationCreate", "input.projectId", "project", None),
    Case("conversationFork", "input.messageId", "message", None),
    Case("conversationMove", "projectId", "project", None, {"id": "<own>"}),
    Case("conversationsMove", "projectId", "project", None, {"ids": ["<own>"]}),
    Case("replyGenerate", "input.projectId", "project", None, ASKING),
    Case("replyStart", "input.projectId", "project", None, ASKING),
    Case("messageFeedbackSet", "id", "message", "FORBIDDEN", {"rating": "DOWN", "share": True}),
    Case("feedbackPreview", "id", "message", "NOT_FOUND"),
    Case("messageVersionChoose", "id", "message", "FORBIDDEN", {"version": 1}),
    Case("replyRegenerate", "input.messageId", "message", "FORBIDDEN"),
    Case("replyGenerate", "input.conversationId", "conversation", "FORBIDDEN", ASKING),
    Case("replyStart", "input.conversationId", "conversation", "FORBIDDEN", ASKING),
    Case("messagesAppend", "conversationId", "conversation", "FORBIDDEN", {"messages": turns("More")}),
    Case("conversationRename", "id", "conversation", "FORBIDDEN", {"title": "Mine"}),
    Case("conversationMove", "id", "conversation", "FORBIDDEN", {"projectId": None}),
    Case("conversationsMove", "ids", "conversation", "FORBIDDEN", {"projectId": None}),
    Case("conversationScopeSet", "id", "conversation", "FORBIDDEN", {"scope": scope()}),
    *(
        Case(f"conversation{verb}", "id", "conversation", "FORBIDDEN")
        for verb in ("Pin", "Unpin", "Archive", "Restore", "Delete")
    ),
    *(
        Case(f"conversations{verb}", "ids", "conversation", "FORBIDDEN")
        for verb in ("Archive", "Restore", "Delete")
    ),
    Case("projectUpdate", "id", "project", "FORBIDDEN", {"input": {"name": "Mine", "shared": False}}),
    Case("projectDelete", "id", "project", "FORBIDDEN"),
]
# Root fields that take no id, and their arguments. `changes` has a test of its own.
WITHOUT_IDS = {
    "viewer": {},
    "workspace": {},
    "projects": {},
    "replies": {},
    "projectCreate": {"input": {"name": "Mine", "idempotencyKey": "key"}},
    "workspaceUpdate": {"input": {"organizationName": "Mine", "aiEnabled": False}},
    "personErase": {"personId": "ada"},
}
# The operator's, which governance/test_platform.py walks.
PLATFORM = {"platform", "workspacePlanSet", "workspaceErase"}
# A collection is its workspace's and no person's, so these have a test of their own below.
KNOWLEDGE = {"collections", "knowledge", "collectionCreate"}
COLLECTION_CASES = {"collectionUpdate": {"input": {"name": "Mine"}}, "collectionDelete": {}}


def id_paths(fields, prefix=""):
    for name, field in fields.items():
        named = get_named_type(field.type)
        if is_input_object_type(named):
            yield from id_paths(named.fields, f"{prefix}{name}.")
        elif named.name == "ID":
            yield prefix + name


def test_every_root_field_and_every_id_argument_has_a_case():
    assert {case.name for case in CASES} | {
        *WITHOUT_IDS,
        *PLATFORM,
        *KNOWLEDGE,
        *COLLECTION_CASES,
        "changes",
    } == set(ROOTS)
    taken = {(name, path) for name, (_, field) in ROOTS.items() for path in id_paths(field.args)}
    assert {(case.name, case.path) for case in CASES} | {(name, "id") for name in COLLECTION_CASES} == taken


def outsider(server, kind):
    return Person(
        {
            "colleague": server.client("grace", permissions=["ai:use", "project:share"]),
            "admin": server.client("alan"),
            "namesake": server.client("ada", workspace=new_workspace()),
        }[kind]
    )


def make_things(ada, standing, file=None):
    project = ada.create_project(SECRET, description=SECRET, shared=standing != "private")["id"]
    file = file or upload(ada.client, SECRET, SECRET)
    reply = ada.ask(SECRET, projectId=project, fileIds=[file])
    call = waiting_call(ada.client)
    things = Things(project, reply["conversationId"], reply["messages"][1]["id"], reply["id"], call, file)
    ada.do("messageFeedbackSet", id=things.message, rating="UP", comment=SECRET, share=True)
    if standing == "archived":
        ada.do("conversationArchive", id=things.conversation)
    if standing == "scoped":
        ada.do("conversationScopeSet", id=things.conversation, scope=scope())
    return things


@cache
def own_file(client):
    return upload(client, "Mine.")


def attempt(person, case, things):
    """The whole response, with only what differs from call to call left out."""
    given = json.dumps(case.others or {})
    for mark, make in {
        "<own>": lambda: person.create()["id"],
        "<own project>": lambda: person.create_project()["id"],
        "<own file>": lambda: own_file(person.client),
    }.items():
        given = given.replace(mark, make()) if mark in given else given
    arguments = json.loads(given)
    holder, _, name = case.path.rpartition(".")
    target = getattr(things, case.target)
    (arguments.setdefault(holder, {}) if holder else arguments)[name] = (
        [target] if name in ("ids", "fileIds") else target
    )

    if case.name in ("replyStream", "replyEvents"):
        with person.client.sse(document(case.name, "reply { id }"), **arguments) as stream:
            return [*stream][-1]
    result = person.client.execute(document(case.name), **arguments)
    payload = root_field(result) or {}
    if case.name.startswith("reply") and payload.get("reply"):
        with person.client.sse(document("replyStream", "position"), id=payload["reply"]["id"]) as stream:
            stream.events()
        payload["conversation"] = person.get("conversation", id=payload["reply"]["conversationId"])
    if case.path == "input.projectId" and not payload["userErrors"]:
        return {"data": {case.name: payload["conversation"]["project"]}}
    return result


def outcome(result):
    """The error's code, or None for a success. An empty answer counts as NOT_FOUND."""
    if "errors" in result:
        return result["errors"][0]["extensions"]["code"]
    [value] = result["data"].values()
    if value is None or value.get("nodes") == []:
        return "NOT_FOUND"
    return value["userErrors"][0]["code"] if value.get("userErrors") else None


def test_the_owner_succeeds_in_every_case(ada):
    file = own_file(ada.client)
    for case in CASES:
        things = make_things(ada, "shared", None if case.name == "fileDelete" else file)
        if case.name == "toolCallComplete":
            ada.do("toolCallApprove", id=things.call)
        assert outcome(attempt(ada, case, things)) is None, case
        for waiting in ada.get("replies", status="WAITING")["nodes"]:
            ada.do("replyCancel", id=waiting["id"])


def test_an_id_that_no_database_could_hold_is_one_that_never_existed(ada):
    for case in CASES:
        assert attempt(ada, case, UNSTORABLE) == attempt(ada, case, NEVER_EXISTED), case


@pytest.mark.parametrize("kind", OUTSIDERS)
@pytest.mark.either_database
def test_anothers_id_behaves_as_one_that_never_existed_unless_it_is_shared(server, ada, provider, kind):
    person = outsider(server, kind)
    things = {
        standing: make_things(ada, standing) for standing in ("private", "archived", "scoped", "shared")
    }
    before = ada.everything()
    provider.requests.clear()
    allowed = []
    for case in CASES:
        unknown = attempt(person, case, NEVER_EXISTED)
        assert outcome(unknown) == "NOT_FOUND", case
        for standing, its_ids in things.items():
            in_sight = standing == "shared" or (case.target == "project" and standing != "private")
            if kind == "namesake" or not in_sight or case.when_shared == "NOT_FOUND":
                assert attempt(person, case, its_ids) == unknown, (case, standing)
            elif case.when_shared:
                assert outcome(attempt(person, case, its_ids)) == case.when_shared, (case, standing)
            elif standing == "shared":
                allowed.append(case)
    assert ada.everything() == before
    assert SECRET not in str([request.body for request in provider.requests])

    for case in allowed:
        assert outcome(attempt(person, case, things["shared"])) is None, case
    assert ada.everything()["conversations"] == before["conversations"]


@pytest.mark.parametrize("kind", OUTSIDERS)
@pytest.mark.either_database
def test_fields_without_an_id_show_and_change_only_the_callers_own(server, ada, kind):
    things = make_things(ada, "private")
    ada.create_project(SECRET, idempotencyKey="key")
    person, before = outsider(server, kind), ada.everything()
    administering = {"workspaceUpdate", "personErase"}
    for name, arguments in WITHOUT_IDS.items():
        if kind == "admin" and name in administering:
            continue  # That is what the permission is for.
        result = person.client.execute(document(name), **arguments)
        assert not [each for each in (SECRET, *things) if each in str(result)], name
        refused = kind == "colleague" and name in administering
        assert outcome(result) == (
            "FORBIDDEN" if refused else "NOT_FOUND" if name in ("projects", "replies") else None
        )
    reports = person.client.execute("{ workspace { feedbackReports { nodes { question comment } } } }")
    assert (SECRET in str(reports)) == (kind == "admin")  # Who is a reviewer too.
    assert person.listed(archived=None) == person.listed(search=SECRET) == []
    assert ada.everything() == before


def test_another_workspaces_collection_and_one_without_its_permission_never_existed(server, ada):
    collection = keeping.create(ada.client, SECRET, {SECRET: SECRET}, permission="project:share")
    assert keeping.texts(ada.client, SECRET) == [SECRET]
    namesake = outsider(server, "namesake").client
    for client in (namesake, server.client("grace", permissions=["ai:use"])):
        assert keeping.listed(client) == keeping.texts(client, SECRET) == []
        for name, others in {"node": {}, **COLLECTION_CASES}.items():
            real, never, unstorable = (
                client.execute(document(name), id=each, **others)
                for each in (collection, "coll_never", "coll_\0")
            )
            assert (real, bool(outcome(real))) == (never, True) == (unstorable, True), name
    assert keeping.create(namesake, SECRET) != collection


@pytest.mark.parametrize("kind", ["colleague", "admin"])
@pytest.mark.either_database
def test_replies_versions_evidence_and_feedback_stay_their_owners_in_a_shared_project(
    server, ada, provider, kind
):
    things, gate = make_things(ada, "shared"), Gate()
    provider.queue(Script(["Second"]), Script([SECRET, gate]))
    attempt(ada, Case("replyRegenerate", "input.messageId", "message", None), things)
    ada.do("messageFeedbackSet", id=things.message, rating="UP", comment=SECRET)
    running = ada.do("replyStart", input={"question": "More?", "conversationId": things.conversation})[
        "reply"
    ]
    gate.wait()
    person, selection = outsider(server, kind), f"runningReplies {{ id }} lastMessage {{ {WHOLE_ANSWER} }}"

    own = ada.get("conversation", selection, id=things.conversation)
    assert all([own["runningReplies"], *own["lastMessage"].values(), own["lastMessage"]["versions"][1]])
    theirs = {
        "runningReplies": [],
        "lastMessage": {"versions": [{"text": "Second"}], "feedback": None, "evidence": None},
    }
    assert person.get("conversation", selection, id=things.conversation) == theirs
    listing = person.get("conversations", f"nodes {{ {selection} }}", filter={"projectId": things.project})
    assert listing["nodes"] == [theirs]
    assert person.refusal("replyCancel", id=running["id"])["code"] == "NOT_FOUND"
    assert ada.get("reply", id=running["id"])["status"] == "RUNNING"
    ada.do("replyCancel", id=running["id"])


def test_a_thread_key_and_an_assistants_filter_reach_only_the_callers_own(
    start_server, database_url, provider, tmp_path
):
    (tmp_path / "assistants.yaml").write_text("assistants: [{key: general, name: Jazz}]")
    server, gate = start_server(database_url, assistants_config=tmp_path / "assistants.yaml"), Gate()
    ada = Person(server.client())
    stored = ada.ask(SECRET, threadKey="stored")
    provider.queue(Script([SECRET, gate]))
    running = ada.do("replyStart", input={"question": SECRET, "threadKey": "running"})["reply"]
    gate.wait()
    provider.requests.clear()

    for person in (outsider(server, kind) for kind in OUTSIDERS):
        assert person.listed(threadKey="stored") == person.listed(assistant="general") == []
        theirs = {person.ask("Why?", threadKey=key)["conversationId"] for key in ("stored", "running")}
        assert theirs.isdisjoint({stored["conversationId"], running["conversationId"]})

    assert SECRET not in str([request.body for request in provider.requests])
    assert len(ada.listed(threadKey="stored")) == len(ada.listed(assistant="general")) == 1
    ada.do("replyCancel", id=running["id"])


def test_changes_tell_each_person_only_of_what_they_can_see(server, ada):
    people = {"owner": ada, **{kind: outsider(server, kind) for kind in OUTSIDERS}}
    with ExitStack() as open_streams:
        streams = {
            kind: open_streams.enter_context(person.client.sse(document("changes", "kind id")))
            for kind, person in people.items()
        }
        assert {stream.event()["kind"] for stream in streams.values()} == {"RESYNC"}
        private, shared = make_things(ada, "private"), make_things(ada, "shared")
        hidden = ada.create(projectId=shared.project, scope=scope())["id"]
        ada.do("conversationDelete", id=private.conversation)

        waiting = ids(ada.get("replies", status="WAITING")["nodes"])

        heard = {}
        for kind, person in people.items():
            last = person.create()["id"]
            heard[kind] = set(iter(lambda kind=kind: streams[kind].event()["id"], last))
    in_sight = {shared.project, shared.conversation}
    assert heard == {
        "owner": {*private[:2], private.reply, *shared[:2], shared.reply, hidden, *waiting},
        "colleague": in_sight,
        "admin": in_sight,
        "namesake": set(),
    }
