"""The ledger, usage reports, evidence, feedback totals and the audit log."""

import json
from hashlib import sha256

import pytest

from tests.api.governance.actions import (
    FALLBACK,
    MODEL,
    audit_log,
    configure,
    conversation,
    create,
    create_project,
    do,
    erase,
    ledger,
    listed,
    pick,
    refused,
    regenerate,
    report,
)
from tests.api.governance.backstage import tables_holding
from tests.api.replies.asking import ask
from tests.support.client import GraphQLFailure
from tests.support.provider import Script, Usage

EVIDENCE = "lastMessage { evidence { model instruction messageIds } }"
ADMINS_FIELDS = [
    "usage { usedTokens }",
    "usageReport(groupBy: DAY) { nodes { key } }",
    "modelRequests { nodes { id } }",
    "auditEvents { nodes { id } }",
    "feedbackTotals { up }",
]


def test_the_ledger_says_who_when_which_model_and_what_it_cost(api, admin, provider, clock):
    provider.queue(Script(usage=Usage(input=1000, output=70, cache_read=400, reasoning=30), delay=0.02))
    reply = ask(api)
    [row], [request] = ledger(admin), provider.requests

    assert row.pop("id").startswith("req_")
    assert row.pop("latencyMs") >= 20
    assert row == {
        "personId": "ada",
        "replyId": reply["id"],
        "attempt": 1,
        "model": MODEL,
        "status": "COMPLETED",
        "inputTokens": 1000,
        "outputTokens": 70,
        "cachedTokens": 400,
        "reasoningTokens": 30,
        "estimated": False,
        # For a million: 600 at $0.15, 400 cached at $0.075, and 70 at $0.60.
        "costUsd": "0.000162",
        "providerRequestId": request.id,
        "promptHash": sha256(json.dumps(request.turns).encode()).hexdigest(),
        "createdAt": clock().isoformat("T", "microseconds"),
    }


def test_retries_and_fallbacks_each_have_a_row_under_the_model_that_ran(api, admin, provider):
    provider.queue(Script(status=503), Script(status=401))
    reply = ask(api)
    rows = ledger(admin)
    assert pick(rows, "attempt", "model", "status", "costUsd") == [
        (1, MODEL, "FAILED", "0"),
        (2, MODEL, "FAILED", "0"),
        (3, FALLBACK, "COMPLETED", "0.0000975"),
    ]
    assert pick(rows, "replyId", "providerRequestId") == [
        (reply["id"], sent.id) for sent in provider.requests
    ]
    assert (
        conversation(api, reply["conversationId"], EVIDENCE)["lastMessage"]["evidence"]["model"] == FALLBACK
    )


def test_a_model_without_a_known_price_has_tokens_and_no_cost(sqlite_server):
    ada = sqlite_server.client()
    ask(ada)
    assert pick(ledger(ada), "inputTokens", "costUsd") == [(11, None)]
    assert report(ada, "PERSON") == [("ada", 1, 11, 7, None)]


def test_costs_add_up_exactly_and_token_totals_outgrow_32_bits(api, admin, provider):
    provider.queue(*[Script(usage=Usage(input=2**31 - 1, output=1, cache_read=1))] * 3)
    for _ in range(3):
        ask(api)
    assert pick(ledger(admin), "costUsd") == [("322.122547575",)] * 3
    assert report(admin, "MODEL") == [(MODEL, 3, 3 * (2**31 - 1), 3, "966.367642725")]


def test_usage_is_reported_by_person_model_and_day_in_pages(server, admin, provider, clock):
    first_day = f"{clock():%F}"
    provider.queue(Script(status=401))
    for person in ("émile", "ada", "Zoe|1", "ada"):
        ask(server.client(person))
    clock.advance(days=1)
    ask(server.client("Zoe|1"))
    ask(server.client(workspace=f"{server.workspace}-other"))

    for size in (1, 100):
        assert report(admin, "PERSON", size=size) == [
            ("Zoe|1", 2, 22, 14, "0.0000117"),
            ("ada", 2, 22, 14, "0.0000117"),
            ("émile", 2, 11, 7, "0.0000975"),
        ]
        assert report(admin, "MODEL", size=size) == [
            (FALLBACK, 1, 11, 7, "0.0000975"),
            (MODEL, 5, 44, 28, "0.0000234"),
        ]
        assert report(admin, "DAY", size=size) == [
            (first_day, 5, 44, 28, "0.00011505"),
            (f"{clock():%F}", 1, 11, 7, "0.00000585"),
        ]
    assert report(admin, "DAY", "2001-12") == []


def test_the_ledger_and_the_audit_log_page_through_rows_of_one_moment_once_each(api, admin, clock):
    replies = [ask(api) for _ in range(5)]
    chats = listed(api)
    do(api, "conversationsDelete", ids=chats)
    assert sorted(pick(ledger(admin, size=2), "replyId")) == sorted(pick(replies, "id"))
    assert sorted(event["subjectId"] for event in audit_log(admin, size=2)) == sorted(chats)


@pytest.mark.slow
def test_a_bad_month_or_cursor_is_invalid_input(api, admin):
    ask(api)
    cursor = admin.one("{ workspace { modelRequests { edges { cursor } } } }")["modelRequests"]["edges"][0]
    for field in [
        'usageReport(groupBy: DAY, month: "2026-13")',
        'usageReport(groupBy: DAY, month: "")',
        'usageReport(groupBy: DAY, after: "?")',
        f'auditEvents(after: "{cursor["cursor"]}")',
    ]:
        with pytest.raises(GraphQLFailure) as failure:
            admin.one(f"{{ workspace {{ {field} {{ pageInfo {{ hasNextPage }} }} }} }}")
        assert failure.value.code == "INVALID_INPUT", field


def test_only_an_admin_changes_settings_reads_records_or_erases(server, admin):
    ada = server.client(permissions=["ai:use", "project:share"])
    chat = create(ada)
    for field in ADMINS_FIELDS:
        result = ada.execute(f"{{ workspace {{ aiEnabled it: {field} }} }}")
        assert result["data"] == {"workspace": {"aiEnabled": True, "it": None}}
        assert [error["extensions"]["code"] for error in result["errors"]] == ["FORBIDDEN"]
    assert refused(ada, "workspaceUpdate", input={"aiEnabled": False})["code"] == "FORBIDDEN"
    assert refused(ada, "personErase", personId="ada")["code"] == "FORBIDDEN"
    assert (audit_log(admin), listed(ada)) == ([], [chat])


def test_an_admin_opens_no_conversation_or_reply_and_reads_no_other_workspace(server, api, admin):
    reply = ask(api)
    configure(admin, retentionDays=30)
    assert conversation(admin, reply["conversationId"]) is None
    assert admin.one(f'{{ reply(id: "{ledger(admin)[0]["replyId"]}") {{ id }} }}') is None
    outsider = server.client("root", workspace=f"{server.workspace}-other")
    assert ledger(outsider) == audit_log(outsider) == report(outsider, "PERSON") == []


def test_evidence_is_what_was_sent_and_goes_with_its_conversation(server, api, provider):
    project = create_project(api, description=f"Evidence in {server.workspace}")
    chat = create(api, *(f"Turn {number}" for number in range(32)), projectId=project)
    ids = [node["id"] for node in conversation(api, chat, "messages { nodes { id } }")["messages"]["nodes"]]
    ask(api, conversationId=chat)
    do(api, "projectDelete", id=project)

    assert conversation(api, chat, EVIDENCE)["lastMessage"]["evidence"] == {
        "model": MODEL,
        "instruction": provider.requests[0].turns[0][1],
        "messageIds": ids[2:],
    }
    assert tables_holding(server, f"Evidence in {server.workspace}") == {"answers"}
    do(api, "conversationDelete", id=chat)
    assert tables_holding(server, f"Evidence in {server.workspace}") == set()


def test_admins_see_feedback_as_totals_by_model(server, api, admin, provider):
    def rate(client, message_id, rating):
        do(client, "messageFeedbackSet", id=message_id, rating=rating, comment=rating and "Private words")

    grace, outsider = server.client("grace"), server.client(workspace=f"{server.workspace}-other")
    answer = ask(api)["messages"][1]["id"]
    rate(api, answer, "DOWN")
    provider.queue(Script(status=401))
    regenerate(api, answer)
    rate(api, answer, "UP")
    for client, ratings in [(grace, ["DOWN", "UP"]), (grace, ["UP", None]), (outsider, ["UP"])]:
        answer = ask(client)["messages"][1]["id"]
        for rating in ratings:
            rate(client, answer, rating)
    rate(
        api,
        conversation(api, create(api, "Q", "The host's"), "lastMessage { id }")["lastMessage"]["id"],
        "UP",
    )

    totals = admin.one("{ workspace { feedbackTotals { model up down } } }")["feedbackTotals"]
    assert pick(totals, "model", "up", "down") == [(FALLBACK, 1, 0), (MODEL, 1, 1), (None, 1, 0)]


def test_the_audit_log_records_who_changed_settings_shared_exported_deleted_or_erased(api, admin):
    configure(admin, monthlyTokens=5000, aiEnabled=True)
    configure(admin, monthlyTokens=5000)
    project = create_project(api, "Launch", shared=True)
    do(api, "projectUpdate", id=project, input={"shared": False, "name": "Secret name"})
    chat = create(api, "Secret words")
    assert api.request("GET", "/export").status_code == 200
    do(api, "conversationDelete", id=chat)
    do(api, "projectDelete", id=project)
    erase(admin, "grace")

    assert pick(audit_log(admin), "action", "actorId", "subjectId", "detail") == [
        ("SETTINGS_CHANGED", "root", None, '{"monthlyTokens": 5000}'),
        ("PROJECT_SHARED", "ada", project, '{"name": "Launch"}'),
        ("PROJECT_UNSHARED", "ada", project, '{"name": "Launch"}'),
        ("HISTORY_EXPORTED", "ada", None, None),
        ("CONVERSATION_DELETED", "ada", chat, None),
        ("PROJECT_DELETED", "ada", project, None),
        ("PERSON_ERASED", "root", None, None),
    ]
