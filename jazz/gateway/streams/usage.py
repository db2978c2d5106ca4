"""Providers' usage objects, as counts whose parts fit inside their totals."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from domain.ports.model import TokenCount, UsageReported

Usage = Mapping[str, Any]

_MAX_COST_USD = 10_000
_XAI_TICKS_PER_USD = 10**10


def openai_usage(usage: Usage) -> UsageReported:
    prompt, output = _tokens(usage, "prompt_tokens"), _tokens(usage, "completion_tokens")
    details = usage.get("prompt_tokens_details")
    cache_read = _tokens(details, "cached_tokens") or _tokens(
        usage, "prompt_cache_hit_tokens", "cache_read_input_tokens", "cached_tokens"
    )
    cache_write = _tokens(details, "cache_write_tokens", "cache_creation_tokens") or _tokens(
        usage, "cache_creation_input_tokens"
    )
    reasoning = _tokens(usage.get("completion_tokens_details"), "reasoning_tokens") or _tokens(
        usage, "reasoning_tokens"
    )
    # Some providers leave reasoning out of completion_tokens. The total shows that, where there is one.
    total = _tokens(usage, "total_tokens")
    unexplained = total - prompt - output
    if prompt and unexplained > 0 and unexplained != cache_read + cache_write:
        output, reasoning = output + unexplained, reasoning or unexplained
    elif reasoning > output:
        output = reasoning if total else output + reasoning
    cache_read = min(cache_read, prompt)
    cache_write = min(cache_write, prompt - cache_read)
    count = TokenCount(prompt, output, cache_read, cache_write, min(reasoning, output))
    return UsageReported(count, _cost(usage))


def responses_usage(usage: Usage) -> UsageReported:
    """The Responses API has the same counts as chat completions, under other names."""
    return openai_usage(
        {name.replace("input_", "prompt_").replace("output_", "completion_"): usage[name] for name in usage}
    )


def anthropic_usage(usage: Usage) -> UsageReported:
    cache_read = _tokens(usage, "cache_read_input_tokens")
    cache_write = _tokens(usage, "cache_creation_input_tokens")
    prompt = _tokens(usage, "input_tokens") + cache_read + cache_write
    output = _tokens(usage, "output_tokens")
    reasoning = min(_tokens(usage.get("output_tokens_details"), "thinking_tokens"), output)
    return UsageReported(TokenCount(prompt, output, cache_read, cache_write, reasoning), _cost(usage))


def _tokens(usage: object, *names: str) -> int:
    """The first of these fields that holds a positive number, or else 0."""
    if isinstance(usage, Mapping):
        for name in names:
            if (number := _number(usage.get(name))) is not None and number >= 1:
                return int(number)
    return 0


def _cost(usage: Usage) -> Decimal | None:
    match usage:
        case {"cost": {"total_cost": total}}:  # Perplexity.
            cost = _number(total)
        case {"is_byok": True, "cost": fee, "cost_details": {"upstream_inference_cost": upstream}}:
            # With a customer's own provider key, OpenRouter's cost is only its fee.
            cost = (_number(fee) or Decimal(0)) + (_number(upstream) or 0)
        case {"cost_in_usd_ticks": ticks}:
            cost = (number := _number(ticks)) and number / _XAI_TICKS_PER_USD
        case _:
            cost = _number(usage.get("cost"))
    return cost if cost is not None and cost < _MAX_COST_USD else None


def _number(value: object) -> Decimal | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    number = Decimal(str(value))
    return number if number.is_finite() and number >= 0 else None
