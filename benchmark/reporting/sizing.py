"""What one run's figures on PostgreSQL imply for a large organisation."""

from collections.abc import Mapping, Sequence

from benchmark.inputs.corpus import MESSAGES_PER_CHAT
from benchmark.reporting.results import MIB, Figure, Row, System, number
from benchmark.servers.provider import PACE_SECONDS
from benchmark.sizes import Size

PEOPLE = 100_000
ACTIVE_SHARE = 0.2
REPLIES_A_DAY = 20
REQUESTS_A_DAY = 200
WORKING_HOURS = 8
PEAK_FACTOR = 3
MESSAGES_KEPT = 2_000


def estimate(results: Mapping[str, Sequence[Row]], size: Size) -> str:
    figures = [
        rows[0].jazz.get(System.POSTGRESQL)
        for name in ("live", "list", "size")
        if (rows := results.get(name))
    ]
    match figures:
        case [Figure(streams), Figure(list_ms), Figure(mebibytes)] if streams:
            message_bytes = mebibytes * MIB / (size.chats * MESSAGES_PER_CHAT)
            return _describe(streams, size.long_chunks * PACE_SECONDS, list_ms, message_bytes)
    return "This run did not measure what the estimate needs."


def _describe(streams: float, reply_seconds: float, list_ms: float, message_bytes: float) -> str:
    peak = PEOPLE * ACTIVE_SHARE * PEAK_FACTOR / (WORKING_HOURS * 3600)
    replies, requests, messages = peak * REPLIES_A_DAY, peak * REQUESTS_A_DAY, PEOPLE * MESSAGES_KEPT
    return f"""\
Suppose that {ACTIVE_SHARE:.0%} of {PEOPLE:,} people use Jazz on a given day, and that each asks for \
{REPLIES_A_DAY} replies and makes {REQUESTS_A_DAY} other requests in {WORKING_HOURS} hours, with peaks of \
{PEAK_FACTOR} times the mean. Everyone keeps {MESSAGES_KEPT:,} messages.

| | Supposed | Measured, on PostgreSQL | Estimate |
|---|---|---|---|
| Replies | {replies:.0f} a second, each streaming for {reply_seconds:g} s: \
{replies * reply_seconds:,.0f} at once | {number(streams)} live streams a worker | \
{replies * reply_seconds / streams:.1f} busy workers |
| Other requests | {requests:.0f} a second | {number(list_ms)} ms for a list | \
{requests * list_ms / 1000:.1f} busy workers |
| History | {messages:,} messages | {message_bytes:,.0f} bytes each, with indexes | \
{messages * message_bytes / 1e9:,.0f} GB |"""
