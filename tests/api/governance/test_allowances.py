"""Holds, and their settlement however a reply ends."""

from datetime import datetime, timedelta

import pytest

from tests.api.governance.actions import (
    FIRST_WORDS,
    LEASE_SECONDS,
    OUTPUT_LIMIT,
    PLAIN_TOKENS,
    Running,
    at_once,
    attempt,
    configure,
    create,
    do,
    ledger,
    listed,
    own_usage,
    pick,
    refusal,
    regenerate,
    report,
    used_and_held,
    workspace_usage,
)
from tests.api.governance.backstage import admit_and_die, reservation_of, take_over
from tests.api.replies.asking import ask
from tests.support.provider import Gate, Script, Usage
from tests.support.server import eventually

BOTH_ALLOWANCES = pytest.mark.parametrize("allowance", ["monthlyTokens", "monthlyTokensPerPerson"])


def estimate(request):
    """Three bytes to a token, and four tokens for each turn."""
    return sum(-(-len(text.encode()) // 3) + 4 for _, text in request.turns)


def settled(admin):
    """The workspace's used tokens once nothing is held, which must be the ledger's sum."""
    eventually(lambda: workspace_usage(admin)["heldTokens"] == 0)
    rows = ledger(admin)
    assert "RUNNING" not in [row["status"] for row in rows]
    used = workspace_usage(admin)["usedTokens"]
    assert used == sum(row["inputTokens"] + row["outputTokens"] for row in rows)
    return used


def test_a_reply_holds_its_prompt_estimate_and_output_limit_then_settles_to_the_providers_count(
    api, admin, provider
):
    configure(admin, monthlyTokens=10_000)
    running = Running(api, provider, "Wie geht’s? 你好")
    reserved = estimate(running.request) + OUTPUT_LIMIT
    assert running.request.max_tokens == OUTPUT_LIMIT
    for usage in (own_usage(api), workspace_usage(admin)):
        assert (*used_and_held(usage), usage["remainingTokens"]) == (0, reserved, 10_000 - reserved)
    assert pick(ledger(admin), "status", "inputTokens") == [("RUNNING", 0)]

    running.finish()
    for usage in (own_usage(api), workspace_usage(admin)):
        assert (*used_and_held(usage), usage["remainingTokens"]) == (PLAIN_TOKENS, 0, 10_000 - PLAIN_TOKENS)


@BOTH_ALLOWANCES
@pytest.mark.either_database
def test_the_output_limit_shrinks_to_what_remains_down_to_256(api, admin, provider, allowance):
    ask(api)
    prompt = estimate(provider.requests[0])
    for room in (1000, 256):
        configure(admin, **{allowance: settled(admin) + prompt + room})
        ask(api)
        assert provider.requests[-1].max_tokens == room
    configure(admin, **{allowance: settled(admin) + prompt + 255})
    assert refusal(api)["code"] == "ALLOWANCE_EXCEEDED"


@BOTH_ALLOWANCES
@pytest.mark.either_database
def test_a_refusal_that_only_holds_cause_is_retryable(api, admin, provider, allowance):
    configure(admin, **{allowance: 1000})
    running = Running(api, provider)
    error = refusal(api)
    assert (error["code"], error["retryable"], error["retryAfterSeconds"]) == ("ALLOWANCE_EXCEEDED", True, 5)
    assert "still running" in error["message"]
    assert api.one("{ viewer { replyRefusal { code } } }") == {"replyRefusal": None}
    assert refusal(api, "Too long for even the whole allowance. " * 100)["retryable"] is False
    running.finish()
    assert ask(api)["status"] == "COMPLETED"


def test_each_person_has_their_own_allowance_and_the_workspaces_binds_them_all(server, admin, provider):
    ada, grace = server.client(), server.client("grace")
    assert own_usage(ada)["remainingTokens"] is None
    configure(admin, monthlyTokens=1700, monthlyTokensPerPerson=1000)
    provider.default = Script(usage=Usage(800, 100))

    ask(ada)
    assert refusal(ada)["message"].startswith("Your allowance")
    assert [own_usage(api)["remainingTokens"] for api in (ada, grace)] == [100, 800]
    assert workspace_usage(admin)["remainingTokens"] == 800
    ask(grace)
    assert refusal(server.client("mary"))["message"].startswith("The workspace's allowance")


def test_the_providers_count_is_charged_even_past_the_hold_and_deleting_history_returns_nothing(
    api, admin, provider
):
    configure(admin, monthlyTokens=1000)
    provider.queue(Script(usage=Usage(5000, 500)))
    ask(api)
    before = ledger(admin)

    do(api, "conversationsDelete", ids=listed(api))
    assert (settled(admin), own_usage(api)["remainingTokens"], ledger(admin)) == (5500, 0, before)
    assert refusal(api)["code"] == "ALLOWANCE_EXCEEDED"


@pytest.mark.slow
def test_many_replies_at_once_on_two_instances_never_hold_more_than_remains(instances, admin, provider):
    allowance = 3 * OUTPUT_LIMIT + 1000
    configure(admin, monthlyTokens=allowance)
    gate = Gate()
    provider.default = Script([gate, "Done."])
    people = [instances[number % 2].client(f"person-{number}") for number in range(30)]

    payloads = at_once(lambda api: attempt(api, "replyStart", input={"question": "Hi"}), people)
    errors = [error for payload in payloads for error in payload["userErrors"]]
    assert pick(errors, "code", "retryable") == [("ALLOWANCE_EXCEEDED", True)] * 26
    gate.wait(4)
    assert sum(estimate(request) + request.max_tokens for request in provider.requests) == allowance
    assert workspace_usage(admin)["heldTokens"] == allowance
    gate.release()
    assert settled(admin) == 4 * PLAIN_TOKENS


@pytest.mark.parametrize("ending", ["cancel and keep", "cancel and discard", "delete"])
@pytest.mark.either_database
def test_stopping_in_mid_answer_releases_the_hold_and_counts_what_was_generated(
    instances, api, admin, provider, ending
):
    chat = create(api)
    running = Running(api, provider, conversationId=chat)
    elsewhere = instances[1].client()
    if ending == "delete":
        do(elsewhere, "conversationDelete", id=chat)
    else:
        do(elsewhere, "replyCancel", id=running.id, keepPartial=ending == "cancel and keep")
    running.ended()

    assert settled(admin) == own_usage(api)["usedTokens"] == estimate(running.request) + 10
    assert pick(ledger(admin), "status", "outputTokens", "estimated") == [("CANCELLED", 10, True)]


@pytest.mark.either_database
def test_a_stream_that_breaks_off_costs_an_estimate_of_what_it_generated(api, admin, provider):
    provider.queue(Script([FIRST_WORDS], fault="eof"))
    assert ask(api, failing=True)["status"] == "FAILED"
    assert settled(admin) == estimate(provider.requests[0]) + 10
    assert pick(ledger(admin), "status", "estimated") == [("FAILED", True)]


@pytest.mark.either_database
def test_a_refused_call_costs_nothing_and_an_accepted_one_costs_its_prompt_though_it_said_nothing(
    server, api, admin, provider
):
    provider.queue(Script(status=401), Script(status=401), Script([Gate()]))
    assert ask(api, failing=True)["status"] == "FAILED"
    assert settled(admin) == 0
    silent = do(api, "replyStart", "reply { id }", input={"question": "Hi"})["reply"]["id"]
    eventually(lambda: reservation_of(server, silent).input_estimate)
    do(api, "replyCancel", id=silent)

    assert settled(admin) == estimate(provider.requests[-1])
    assert pick(ledger(admin), "status", "estimated") == [
        ("FAILED", False),
        ("FAILED", False),
        ("CANCELLED", True),
    ]
    assert pick(ledger(admin), "costUsd")[:2] == [("0",), ("0",)]


def test_a_fallback_has_a_reservation_of_its_own_after_reasoning_used_up_the_first(api, admin, provider):
    configure(admin, monthlyTokens=100_000)
    provider.queue(Script([], reasoning=["Hmm"], finish="length", usage=Usage(20, OUTPUT_LIMIT)))

    assert ask(api)["status"] == "COMPLETED"
    assert [request.max_tokens for request in provider.requests] == [OUTPUT_LIMIT] * 2
    assert settled(admin) == 20 + OUTPUT_LIMIT + PLAIN_TOKENS


@pytest.mark.parametrize(
    "usage",
    [None, Usage(-50, -7), Usage(0, 0), Usage(2**40, 1)],
    ids=["missing", "negative", "zero", "absurd"],
)
@pytest.mark.either_database
def test_missing_or_impossible_usage_is_replaced_by_an_estimate_marked_as_such(api, admin, provider, usage):
    provider.queue(Script([FIRST_WORDS], usage=usage))
    assert ask(api)["status"] == "COMPLETED"
    assert settled(admin) == estimate(provider.requests[0]) + 10
    assert pick(ledger(admin), "estimated") == [(True,)]


@pytest.mark.slow
def test_a_reply_that_loses_its_lease_is_settled_once(server, api, admin, provider):
    running = Running(api, provider)
    eventually(lambda: reservation_of(server, running.id).output_estimate)
    take_over(server, running.id)

    assert running.ended()["error"]["code"] == "INTERRUPTED"
    assert running.request.wait_closed()
    assert settled(admin) == estimate(running.request) + 10
    assert pick(ledger(admin), "status") == [("FAILED",)]


@pytest.mark.parametrize("deleted", [False, True], ids=["kept", "deleted meanwhile"])
def test_a_dead_instances_hold_is_settled_from_its_last_checkpoint(server, api, admin, clock, deleted):
    chat = create(api)
    prompt = admit_and_die(server, "ada", chat)
    if deleted:
        do(api, "conversationDelete", id=chat)
    assert used_and_held(own_usage(api)) == (0, prompt + OUTPUT_LIMIT)

    clock.advance(seconds=LEASE_SECONDS)
    assert settled(admin) == own_usage(api)["usedTokens"] == prompt + 10
    assert pick(ledger(admin), "status", "estimated") == [("FAILED", True)]


def test_one_hold_covers_all_attempts(api, admin, provider):
    configure(admin, monthlyTokens=1000)
    provider.queue(Script([], reasoning=[FIRST_WORDS], fault="eof"))
    running = Running(api, provider)
    spent = estimate(running.request) + 10
    assert used_and_held(workspace_usage(admin)) == (spent, 1000 - spent)
    running.finish()
    assert settled(admin) == spent + PLAIN_TOKENS


def test_regenerating_is_metered_like_any_reply(api, admin):
    again = regenerate(api, ask(api)["messages"][1]["id"])
    assert (again["status"], settled(admin)) == ("COMPLETED", 2 * PLAIN_TOKENS)
    assert ledger(admin)[1]["replyId"] == again["id"]


@pytest.mark.slow
def test_allowances_reset_with_the_utc_month_and_a_reply_settles_in_the_month_that_admitted_it(
    api, admin, provider, clock
):
    configure(admin, monthlyTokens=1000, monthlyTokensPerPerson=1000)
    midnight = datetime.fromisoformat(own_usage(api)["resetsAt"])
    last_second = midnight - timedelta(seconds=1)
    assert (f"{midnight:%d %T %z}", last_second.month) == ("01 00:00:00 +0000", clock().month)
    clock.set(last_second)
    gate = Gate()
    provider.queue(Script([gate], fault="eof"), Script(usage=Usage(900, 100)))
    do(api, "replyStart", input={"question": "Retried after midnight"})
    gate.wait()
    assert f"resets on 1 {midnight:%B}" in refusal(api, "Far too long. " * 250)["message"]

    clock.set(midnight)
    assert (*used_and_held(own_usage(api)), own_usage(api)["remainingTokens"]) == (0, 0, 1000)
    gate.release()
    eventually(lambda: listed(api))
    assert used_and_held(own_usage(api)) == used_and_held(workspace_usage(admin)) == (0, 0)
    ask(api)
    assert own_usage(api)["usedTokens"] == PLAIN_TOKENS
    both_prompts = estimate(provider.requests[0]) + 900
    assert report(admin, "DAY", f"{last_second:%Y-%m}")[0][:4] == (f"{last_second:%F}", 2, both_prompts, 100)
    assert [row[:4] for row in report(admin, "DAY")] == [(f"{midnight:%F}", 1, 11, 7)]


@pytest.mark.slow
@pytest.mark.parametrize(("thoughts", "attempts"), [(100, 3), (400, 1)])
@pytest.mark.either_database
def test_retries_share_one_hold_and_stop_when_it_is_used_up(api, admin, provider, thoughts, attempts):
    configure(admin, monthlyTokens=1000)
    provider.default = Script([], reasoning=["think " * thoughts], fault="drop")

    assert ask(api, failing=True)["error"]["code"] == "MODEL_UNAVAILABLE"

    limits = [request.body["max_tokens"] for request in provider.requests]
    assert (len(limits), len(set(limits))) == (attempts, attempts)
    assert 0 < workspace_usage(admin)["usedTokens"] <= 1000


@pytest.mark.either_database
def test_a_refusal_that_a_long_conversation_causes_says_to_start_a_new_one(api, admin):
    chat = create(api, *["word " * 1000] * 4)
    configure(admin, monthlyTokensPerPerson=1000)

    assert "Start a new conversation" in refusal(api, conversationId=chat)["message"]
    assert ask(api)["status"] == "COMPLETED"
    assert "new conversation" not in refusal(api, "word " * 800, conversationId=chat)["message"]
