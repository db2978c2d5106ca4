"""Token counts and prices."""

from decimal import Decimal

import pytest

from domain.ports.model import TokenCount
from jazz.gateway.library import load_litellm
from jazz.gateway.prices import price_of
from jazz.gateway.streams.usage import openai_usage
from tests.api.replies.asking import ask
from tests.gateway.asking import WATCH, cancel, ledger, start
from tests.gateway.streams import DONE, choice, usage
from tests.support.provider import Gate, Script, Usage

MILLION = 1_000_000


def counts(row):
    return row["inputTokens"], row["outputTokens"], row["cachedTokens"], row["reasoningTokens"]


@pytest.mark.slow
def test_cached_tokens_are_part_of_the_input_and_cost_their_own_price(api, provider, wire):
    provider.queue(Script(usage=Usage(input=1000, output=50, cache_read=600, cache_write=100)))
    ask(api)

    (row,) = ledger(api)
    assert (counts(row), row["estimated"]) == ((1000, 50, 600, 0), False)
    # The providers' list prices, in dollars a million. gpt-4o charges nothing extra to write its cache.
    expected = {
        "openai": 400 * Decimal("2.5") + 600 * Decimal("1.25") + 50 * 10,
        "anthropic": 300 * 3 + 600 * Decimal("0.3") + 100 * Decimal("3.75") + 50 * 15,
    }
    assert Decimal(row["costUsd"]) == expected[wire] / MILLION


def test_reasoning_tokens_are_part_of_the_output(api, provider, wire):
    provider.queue(Script(reasoning=["Let me think."], usage=Usage(input=20, output=500, reasoning=480)))
    ask(api)

    (row,) = ledger(api)
    assert (counts(row), row["estimated"]) == ((20, 500, 0, 480), False)
    expected = {"openai": 20 * Decimal("2.5") + 500 * 10, "anthropic": Decimal(20 * 3 + 500 * 15)}
    assert Decimal(row["costUsd"]) == expected[wire] / MILLION


@pytest.mark.parametrize("reported", [None, Usage(0, 0), Usage(-5, -7)], ids=["missing", "zero", "negative"])
def test_a_count_that_cannot_be_right_is_replaced_by_an_estimate(api, provider, reported):
    provider.queue(Script(["x" * 30], usage=reported))
    assert ask(api)["status"] == "COMPLETED"

    (row,) = ledger(api)
    assert (row["outputTokens"], row["estimated"]) == (10, True)
    assert row["inputTokens"] > 50


def test_a_refused_answer_is_counted(api, provider):
    provider.queue(Script([], finish="content_filter", usage=Usage(40, 2)))
    ask(api, failing=True)
    assert [counts(row) for row in ledger(api)] == [(40, 2, 0, 0)]


@pytest.mark.slow
def test_an_accepted_call_that_never_answers_is_charged_an_estimate_of_its_prompt(api_with, provider):
    api = api_with("openai/gpt-4o", first_token_seconds=1)
    provider.queue(Script([], fault="stall"), Script(usage=Usage(40, 2)))
    ask(api)

    [silent] = [row for row in ledger(api) if row["estimated"]]
    assert (silent["inputTokens"] > 0, silent["outputTokens"]) == (True, 0)


def test_a_cancelled_answer_keeps_the_count_that_had_come(api_with, provider):
    api = api_with("anthropic/claude-sonnet-4-5")
    provider.queue(Script(["x" * 30, Gate()], usage=Usage(input=1000, cache_read=600)))
    reply_id = start(api)
    with api.sse(WATCH, id=reply_id) as stream:
        stream.event()
    cancel(api, reply_id)

    (row,) = ledger(api)
    assert (counts(row), row["estimated"]) == ((1000, 10, 600, 0), True)


@pytest.mark.parametrize("model", ["openai/our-own-model", "openai/claude-sonnet-4-5"])
def test_a_model_that_the_catalog_does_not_list_for_its_provider_has_no_cost(api_with, model):
    api = api_with(model)
    ask(api)
    assert [(counts(row), row["costUsd"]) for row in ledger(api)] == [((11, 7, 0, 0), None)]


@pytest.mark.parametrize(("input_tokens", "dollars"), [(200_000, "0.60015"), (200_001, "1.200231")])
def test_a_long_prompt_raises_the_price_of_the_whole_call(input_tokens, dollars):
    entry = {
        "input_cost_per_token": 3e-06,
        "output_cost_per_token": 1.5e-05,
        "input_cost_per_token_above_200k_tokens": 6e-06,
        "output_cost_per_token_above_200k_tokens": 2.25e-05,
    }
    assert price_of(entry, TokenCount(input_tokens, 10)) == Decimal(dollars)


def test_the_ledger_has_all_the_reasoning_and_the_providers_own_cost(api_with, provider):
    details = {"completion_tokens_details": {"reasoning_tokens": 500}}
    counted = usage(20, 10, total_tokens=530, cost=0.0042, **details)
    provider.queue(Script(raw=[choice("stop", content="Four."), counted, DONE]))
    api = api_with("openrouter/any/model")
    ask(api)

    (row,) = ledger(api)
    assert (counts(row), row["estimated"]) == ((20, 510, 0, 500), False)
    assert Decimal(row["costUsd"]) == Decimal("0.0042")


@pytest.mark.parametrize(
    ("fields", "count"),
    [
        ({"completion_tokens_details": {"reasoning_tokens": 500}}, TokenCount(20, 510, reasoning=500)),
        ({"total_tokens": 35, "reasoning_tokens": 5}, TokenCount(20, 15, reasoning=5)),
        ({"total_tokens": 30, "reasoning_tokens": 5}, TokenCount(20, 10, reasoning=5)),
        ({"cache_read_input_tokens": 15, "cache_creation_input_tokens": 15}, TokenCount(20, 10, 15, 5)),
        ({"total_tokens": "many", "prompt_tokens_details": [], "reasoning_tokens": True}, TokenCount(20, 10)),
    ],
    ids=["no total", "a little outside", "inside", "too much cached", "wrong types"],
)
def test_the_parts_of_a_count_fit_inside_its_totals(fields, count):
    assert openai_usage({"prompt_tokens": 20, "completion_tokens": 10, **fields}).count == count


@pytest.mark.parametrize(
    ("fields", "dollars"),
    [
        ({"cost": 0}, "0"),
        ({"cost": 0.05, "is_byok": True, "cost_details": {"upstream_inference_cost": 1}}, "1.05"),
        ({"cost": 1, "is_byok": False, "cost_details": {"upstream_inference_cost": 1}}, "1"),
        ({"cost": {"total_cost": 0.006}}, "0.006"),
        ({"cost_in_usd_ticks": 25_000_000}, "0.0025"),
        ({"cost": float("nan")}, None),
        ({"cost": 1e30}, None),
    ],
)
def test_a_reported_cost_is_used_where_it_makes_sense(fields, dollars):
    assert openai_usage(fields).cost_usd == (dollars and Decimal(dollars))


@pytest.mark.parametrize(
    ("input_tokens", "dollars"), [(256_000, "0.012804"), (256_001, "0.06402025"), (2_000_000, "0.50002")]
)
def test_a_tiered_price_goes_by_the_size_of_the_prompt(input_tokens, dollars):
    entry = load_litellm().model_cost["dashscope/qwen-flash"]
    assert price_of(entry, TokenCount(input_tokens, 10)) == Decimal(dollars)
