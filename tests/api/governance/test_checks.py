"""The permission, the AI switch and the rate limits, and the settings behind them."""

from collections import Counter

import pytest

from tests.api.governance.actions import (
    ERROR,
    REPLIES_PER_MINUTE,
    Running,
    at_once,
    attempt,
    audit_log,
    configure,
    conversation,
    create,
    create_project,
    do,
    ledger,
    listed,
    pick,
    refusal,
    refused,
    turns,
    used_and_held,
    workspace_usage,
)
from tests.api.replies.asking import ask
from tests.support.provider import Gate, Script
from tests.support.server import eventually

SETTINGS = "{ workspace { organizationName aiEnabled monthlyTokens monthlyTokensPerPerson retentionDays } }"
DEFAULTS = {
    "organizationName": "your organization",
    "aiEnabled": True,
    "monthlyTokens": None,
    "monthlyTokensPerPerson": None,
    "retentionDays": None,
}


def lasting_refusal(api):
    return api.one(f"{{ viewer {{ replyRefusal {{ {ERROR} }} }} }}")["replyRefusal"]


@pytest.mark.parametrize(
    ("permissions", "settings", "code", "advice"),
    [
        ([], {}, "FORBIDDEN", "ask an administrator for the ai:use permission"),
        (["ai:use"], {"aiEnabled": False}, "AI_DISABLED", "An administrator can turn it on"),
        (["ai:use"], {"monthlyTokens": 0}, "ALLOWANCE_EXCEEDED", "The workspace's allowance"),
        (["ai:use"], {"monthlyTokensPerPerson": 0}, "ALLOWANCE_EXCEEDED", "Your allowance"),
    ],
    ids=["permission", "switch", "workspace's allowance", "person's allowance"],
)
@pytest.mark.either_database
def test_a_failed_check_refuses_every_kind_of_reply_before_the_model_and_leaves_history_usable(
    server, admin, provider, permissions, settings, code, advice
):
    ada = server.client(permissions=permissions)
    configure(admin, **settings)
    chat = create(ada, "A question", "An answer", projectId=create_project(ada))
    answer = conversation(ada, chat, "lastMessage { id }")["lastMessage"]["id"]

    error = refusal(ada)
    assert (error["code"], error["retryable"], error["retryAfterSeconds"]) == (code, False, None)
    assert advice in error["message"]
    assert refused(ada, "replyGenerate", input={"question": "Hi", "conversationId": chat}) == error
    assert refused(ada, "replyRegenerate", input={"messageId": answer}) == error
    assert lasting_refusal(ada) == error
    assert (provider.requests, ledger(admin), ada.one("{ replies { nodes { id } } }")["nodes"]) == (
        [],
        [],
        [],
    )

    do(ada, "messagesAppend", conversationId=chat, messages=turns("A needle"))
    assert listed(ada, search="needle") == [chat]
    do(ada, "conversationDelete", id=chat)


def test_a_workspace_starts_with_ai_on_and_no_limits_whatever_another_has_set(server, api):
    configure(server.client(workspace=f"{server.workspace}-other"), aiEnabled=False, monthlyTokens=0)
    assert api.one(SETTINGS) == DEFAULTS
    assert lasting_refusal(api) is None
    assert ask(api)["status"] == "COMPLETED"


def test_turning_the_switch_off_stops_the_workspaces_running_replies_on_any_instance(server, admin, provider):
    ada, grace = server.client(), server.client("grace")
    stopped = [Running(ada, provider), Running(grace, provider)]
    elsewhere = Running(server.client(workspace=f"{server.workspace}-other"), provider)

    configure(admin, aiEnabled=False)
    for running in stopped:
        reply = running.ended()
        assert (reply["status"], reply["error"]["code"], reply["messages"]) == ("FAILED", "AI_DISABLED", [])
        assert running.request.wait_closed()
    assert listed(ada) == listed(grace) == []
    assert pick(ledger(admin), "status", "outputTokens") == [("CANCELLED", 10)] * 2
    assert workspace_usage(admin)["heldTokens"] == 0
    assert elsewhere.finish()["status"] == "COMPLETED"

    configure(admin, aiEnabled=True)
    assert ask(ada)["status"] == "COMPLETED"


def test_changing_another_setting_leaves_running_replies_alone(api, admin, provider):
    running = Running(api, provider)
    configure(admin, monthlyTokens=0, aiEnabled=True)
    assert running.finish()["status"] == "COMPLETED"


def test_a_workspaces_organization_name_overrides_the_setting_until_it_is_cleared(api, admin, provider):
    for given, told in [(" Acme Café ", "of Acme Café."), (None, "of your organization.")]:
        configure(admin, organizationName=given)
        ask(api)
        assert told in provider.requests[-1].turns[0][1]


def test_an_omitted_setting_is_kept_and_null_lifts_a_limit(server, admin):
    configure(admin, monthlyTokens=2**53 - 1, monthlyTokensPerPerson=5, retentionDays=30)
    configure(admin, monthlyTokensPerPerson=None)
    expected = DEFAULTS | {"monthlyTokens": 2**53 - 1, "retentionDays": 30}
    assert server.client(permissions=[]).one(SETTINGS) == expected


@pytest.mark.either_database
def test_a_bad_setting_is_refused_with_its_limit_and_nothing_changes(admin):
    for name, value, limit in [
        ("monthlyTokens", -1, "from 0 to"),
        ("monthlyTokensPerPerson", -1, "from 0 to"),
        ("retentionDays", 0, "from 1 to 36,500"),
        ("retentionDays", 36_501, "from 1 to 36,500"),
        ("organizationName", "x" * 121, "120"),
        ("organizationName", "a\0b", "NUL"),
        ("aiEnabled", None, "true or false"),
    ]:
        error = refused(admin, "workspaceUpdate", input={"monthlyTokens": 7, name: value})
        assert (error["code"], error["field"]) == ("INVALID_INPUT", ["input", name])
        assert limit in error["message"]
    assert (admin.one(SETTINGS), audit_log(admin)) == (DEFAULTS, [])


def test_the_rate_limit_is_per_person_over_all_instances_and_says_how_long_to_wait(
    instances, clock, provider
):
    ada = [instance.client() for instance in instances]
    for number in range(REPLIES_PER_MINUTE):
        ask(ada[number % 2])
        clock.advance(seconds=2)

    for api in ada:
        error = refusal(api)
        assert (error["code"], error["retryable"]) == ("RATE_LIMITED", True)
        assert error["retryAfterSeconds"] == 60 - 2 * REPLIES_PER_MINUTE
        assert f"{REPLIES_PER_MINUTE} replies a minute" in error["message"]
    assert len(provider.requests) == REPLIES_PER_MINUTE
    assert ask(instances[0].client("grace"))["status"] == "COMPLETED"

    clock.advance(seconds=error["retryAfterSeconds"] - 0.5)
    assert refusal(ada[0])["retryAfterSeconds"] == 1
    clock.advance(seconds=0.5)
    assert ask(ada[0])["status"] == "COMPLETED"
    assert refusal(ada[1])["retryAfterSeconds"] == 2


def test_a_reply_counts_once_against_the_rate_however_it_went_and_deleting_it_does_not_help(
    api, clock, provider
):
    provider.queue(*[Script(status=401)] * 3)
    replies = [ask(api, failing=turn == 0) for turn in range(REPLIES_PER_MINUTE)]
    assert (replies[0]["status"], len(provider.requests)) == ("FAILED", REPLIES_PER_MINUTE + 2)
    do(api, "conversationsDelete", ids=listed(api))
    assert refusal(api)["code"] == "RATE_LIMITED"


def test_only_four_replies_run_at_once_for_a_person_even_when_sent_together_to_two_instances(
    instances, admin, provider
):
    gate = Gate()
    provider.default = Script([gate, "Done."])
    ada = [instance.client() for instance in instances]
    payloads = at_once(lambda api: attempt(api, "replyStart", input={"question": "Hi"}), ada * 6)

    errors = [error for payload in payloads for error in payload["userErrors"]]
    assert Counter(pick(errors, "code", "retryable", "retryAfterSeconds")) == {("RATE_LIMITED", True, 2): 8}
    assert "4 replies running at once" in errors[0]["message"]
    do(instances[0].client("grace"), "replyStart", input={"question": "Hi"})
    gate.release()
    eventually(lambda: workspace_usage(admin)["heldTokens"] == 0)
    assert ask(ada[1])["status"] == "COMPLETED"


def test_a_replayed_key_passes_the_switch_the_rate_and_the_allowance_and_costs_nothing_more(
    api, admin, clock
):
    first = ask(api, idempotencyKey="once")
    for _ in range(REPLIES_PER_MINUTE - 1):
        ask(api)
    configure(admin, aiEnabled=False, monthlyTokens=0)
    before = ledger(admin), used_and_held(workspace_usage(admin))
    assert ask(api, idempotencyKey="once") == first
    assert (ledger(admin), used_and_held(workspace_usage(admin))) == before


def test_a_refused_reply_leaves_its_key_free(api, admin):
    configure(admin, aiEnabled=False)
    refusal(api, idempotencyKey="once")
    configure(admin, aiEnabled=True)
    assert ask(api, "Something else", idempotencyKey="once")["status"] == "COMPLETED"
