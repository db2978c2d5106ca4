"""personErase."""

import json
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from domain.records.callers import Caller, Permission
from domain.records.governance import AuditAction, ModelRequest
from domain.use_cases import audit
from domain.use_cases.governance import platform
from tests.api.governance.actions import (
    LEASE_SECONDS,
    MODEL,
    PLAIN_TOKENS,
    Running,
    audit_log,
    configure,
    conversation,
    create,
    create_long,
    create_project,
    do,
    erase,
    ledger,
    listed,
    pick,
    refused,
    regenerate,
    report,
    watching,
    workspace_usage,
)
from tests.api.governance.backstage import admit_and_die, commits_counted, tables_holding
from tests.api.replies.asking import ask
from tests.support.provider import Script
from tests.support.server import eventually
from tests.transfer.helpers import chat


@pytest.fixture
def leaver(server):
    """Someone whose id stands nowhere else in the database."""
    return server.client(f"leaver-{secrets.token_hex(6)}")


def test_erasing_leaves_nothing_of_the_person_in_any_table(server, leaver, admin, provider):
    words = f"private-{secrets.token_hex(6)}"
    provider.default = Script([words])
    configure(leaver, monthlyTokens=10**6)
    project = create_project(leaver, words, description=words, idempotencyKey="project")
    reply = ask(leaver, words, projectId=project, idempotencyKey="reply")
    answer = reply["messages"][1]["id"]
    regenerate(leaver, answer)
    do(leaver, "messageFeedbackSet", id=answer, rating="UP", comment=words)
    scoped = create(leaver, words, scope={"kind": "QUERY", "draftKey": words, "label": words})
    do(leaver, "conversationArchive", id=scoped)
    provider.queue(Script(finish="content_filter"))
    assert ask(leaver, words, failing=True)["status"] == "FAILED"
    traces = (leaver.person, words, project, reply["conversationId"], answer, scoped)
    assert tables_holding(server, *traces) >= {
        *("projects", "conversations", "messages", "answers", "replies", "idempotency_keys"),
        *("model_requests", "monthly_usage", "audit_events"),
    }

    assert erase(admin, leaver.person) == 2
    assert tables_holding(server, *traces) == set()


def test_totals_stay_and_nobody_else_loses_anything(server, api, admin):
    grace, namesake = server.client("grace"), server.client(workspace=f"{server.workspace}-other")
    configure(api, monthlyTokens=10**6)
    chats = [ask(client)["conversationId"] for client in (api, grace, namesake)]
    totals = workspace_usage(admin), report(admin, "MODEL"), report(admin, "DAY")

    assert erase(admin, "ada") == 1
    assert (workspace_usage(admin), report(admin, "MODEL"), report(admin, "DAY")) == totals
    assert [row[:4] for row in report(admin, "PERSON", size=1)] == [(None, 1, 11, 7), ("grace", 1, 11, 7)]
    assert pick(audit_log(admin), "action", "actorId") == [
        ("SETTINGS_CHANGED", None),
        ("PERSON_ERASED", "root"),
    ]
    assert [listed(client) for client in (api, grace, namesake)] == [[], chats[1:2], chats[2:]]
    assert pick(ledger(namesake), "personId") == [("ada",)]


def test_colleagues_conversations_in_the_persons_projects_are_unfiled_and_they_are_told(server, api, admin):
    grace, project = server.client("grace"), create_project(api, shared=True)
    adas, graces = create(api, "Ada's", projectId=project), create(grace, "Grace's", projectId=project)
    before = conversation(grace, graces, "updatedAt")
    with watching(grace) as changes:
        erase(admin, "ada")
        assert changes(adas, project, graces) >= {
            ("DELETED", adas),
            ("DELETED", project),
            ("UPDATED", graces),
        }
    assert conversation(grace, graces, "updatedAt project { id }") == before | {"project": None}


def test_erasing_stops_running_replies_which_are_counted_under_nobody(server, leaver, admin, provider):
    replies = [Running(leaver, provider), Running(leaver, provider, conversationId=create(leaver))]
    colleagues = Running(server.client("grace"), provider)

    assert erase(admin, leaver.person) == 1
    for running in replies:
        assert running.ended()["error"]["code"] == "NOT_FOUND"
        assert running.request.wait_closed()
    assert colleagues.finish()["status"] == "COMPLETED"
    eventually(lambda: workspace_usage(admin)["heldTokens"] == 0)
    rows = ledger(admin)
    assert pick(rows, "personId", "outputTokens") == [(None, 10), (None, 10), ("grace", 7)]
    assert workspace_usage(admin)["usedTokens"] == 2 * (rows[0]["inputTokens"] + 10) + PLAIN_TOKENS
    assert tables_holding(server, leaver.person) == set()


def test_a_late_settlement_does_not_write_the_person_back(server, leaver, admin, clock):
    prompt_tokens = admit_and_die(server, leaver.person, create(leaver))
    erase(admin, leaver.person)
    assert workspace_usage(admin)["heldTokens"] > 0
    assert tables_holding(server, leaver.person) == set()

    clock.advance(seconds=LEASE_SECONDS)
    eventually(lambda: workspace_usage(admin)["heldTokens"] == 0)
    assert workspace_usage(admin)["usedTokens"] == prompt_tokens + 10
    assert tables_holding(server, leaver.person) == set()


@pytest.mark.slow
def test_more_of_everything_than_one_step_takes_is_erased_in_small_steps(instances, server, leaver, admin):
    def leave_records(tx):
        audit.record(tx, AuditAction.CONVERSATION_DELETED, *map(str, range(1100)))
        for number in map(str, range(501)):
            tx.ledger.add(
                ModelRequest(number, leaver.person, "REPLY", number, 1, MODEL, "", "2020-01-01", tx.now)
            )

    server.run(server.services.store.write(Caller(server.workspace, leaver.person), leave_records))
    chats = [create_long(leaver, 7), *(create(leaver) for _ in range(51))]
    for _ in range(22):
        create_project(leaver)

    with commits_counted(instances, "DELETE FROM messages", "DELETE FROM conversations") as steps:
        assert erase(admin, leaver.person) == len(chats)
    assert len(steps) >= 5
    assert tables_holding(server, leaver.person, *chats) == set()


def test_erasing_ends_while_the_person_keeps_writing(leaver, admin):
    erased, written = threading.Event(), []

    def keep_writing():
        while not erased.is_set():
            written.append(create(leaver, "Still here"))

    with ThreadPoolExecutor() as threads:
        writers = [threads.submit(keep_writing) for _ in range(2)]
        try:
            earlier = eventually(written.copy)
            count = erase(admin, leaver.person)
        finally:
            erased.set()
        for writer in writers:
            writer.result()
    assert [conversation(leaver, chat) for chat in earlier] == [None] * len(earlier)
    assert count + erase(admin, leaver.person) == len(written)


def test_an_admin_who_erases_themselves_is_not_named_in_the_audit_log(admin):
    assert erase(admin, "root") == 0
    assert pick(audit_log(admin), "action", "actorId") == [("PERSON_ERASED", None)]


def test_a_blank_or_unstorable_person_id_is_refused_and_the_workspaces_total_is_safe(api, admin):
    ask(api)
    for person in ("", " ", "a\0b", "x" * 201):
        error = refused(admin, "personErase", personId=person)
        assert (error["code"], error["field"]) == ("INVALID_INPUT", ["personId"])
    assert (workspace_usage(admin)["usedTokens"], audit_log(admin)) == (PLAIN_TOKENS, [])


@pytest.mark.parametrize("whom", ["person", "workspace"])
@pytest.mark.parametrize("route", ["/import", "/files?name=notes.txt"])
def test_what_began_to_arrive_before_an_erasure_stores_nothing(instances, server, leaver, admin, route, whom):
    def body():
        yield b" "
        eventually(lambda: tables_holding(server, leaver.person))
        if whom == "person":
            erase(admin, leaver.person)
        else:
            operator = Caller("vendor", "billing", frozenset(Permission))
            other = instances[1]
            other.run(platform.erase_workspace(other.services.store, operator, server.workspace))
        yield json.dumps([chat("late", leaver.person)]).encode()

    response = leaver.request("POST", route, content=body())

    assert (response.status_code, "erased" in response.text) == (409, True)
    assert tables_holding(server, leaver.person) == set()
    assert leaver.request("POST", route, content=json.dumps([chat("new", "Hello")])).is_success
    assert "jobs" not in tables_holding(server, leaver.person)


@pytest.mark.slow
def test_an_import_that_is_being_stored_stops_at_an_erasure(server, leaver, admin):
    export = json.dumps([chat(f"chat-{number}", leaver.person) for number in range(3_000)])
    with ThreadPoolExecutor() as threads:
        importing = threads.submit(leaver.request, "POST", "/import", content=export)
        eventually(lambda: leaver.one("{ conversations(first: 1) { nodes { id } } }")["nodes"])
        assert 0 < erase(admin, leaver.person) < 3_000

    assert (importing.result().status_code, "are kept" in importing.result().text) == (409, False)
    assert tables_holding(server, leaver.person) == set()


def test_a_shared_projects_name_is_in_the_audit_log_until_its_owner_is_erased(api, admin):
    configure(api, retentionDays=9)
    do(api, "projectDelete", id=create_project(api, "Café", shared=True))
    assert pick(audit_log(admin), "detail")[1:] == [('{"name": "Café"}',)] * 2

    erase(admin, "ada")

    assert [event["detail"] for event in audit_log(admin)] == ['{"retentionDays": 9}', None, None, None]
