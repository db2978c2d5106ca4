"""What the figures on PostgreSQL imply for a large organisation."""

from collections.abc import Sequence

from benchmark.inputs.corpus import MESSAGES_PER_CHAT
from benchmark.reporting.recorded import Recorded, figure_in
from benchmark.reporting.results import MIB, number
from benchmark.servers.provider import PACE_SECONDS
from benchmark.sizes import SIZES

PEOPLE = 100_000
ACTIVE_SHARE = 0.2
REPLIES_A_DAY = 20
REQUESTS_A_DAY = 200
WORKING_HOURS = 8
PEAK_FACTOR = 3
MESSAGES_KEPT = 2_000


def estimate(rows: Sequence[Recorded]) -> str:
    figures = {row.work: figure_in(row.postgresql) for row in rows if "full size" in row.run}
    streams, list_ms, mebibytes = map(figures.get, ("Live streams a worker", "List 60", "Database size, MiB"))
    if not (streams and list_ms and mebibytes):
        return "The estimate needs the rows `live`, `list` and `size`, on PostgreSQL, at full size."
    message_bytes = mebibytes * MIB / (SIZES["full"].chats * MESSAGES_PER_CHAT)
    reply_seconds = SIZES["full"].long_chunks * PACE_SECONDS
    peak = PEOPLE * ACTIVE_SHARE * PEAK_FACTOR / (WORKING_HOURS * 3600)
    replies, requests, messages = peak * REPLIES_A_DAY, peak * REQUESTS_A_DAY, PEOPLE * MESSAGES_KEPT
    return f"""\
Suppose that {ACTIVE_SHARE:.0%} of {PEOPLE:,} people use Jazz on a given day, and that each asks for \
{REPLIES_A_DAY} replies and makes {REQUESTS_A_DAY} other requests in {WORKING_HOURS} hours, with peaks of \
{PEAK_FACTOR} times the mean. Everyone keeps {MESSAGES_KEPT:,} messages.

| | Supposed | Measured, on PostgreSQL | Estimate |
|---|---|---|---|
| Replies | {replies:.0f} a second, each streaming for {reply_seconds:g} s: \
{replies * reply_seconds:,.0f} at once | {streams:,.0f} live streams a worker | \
{replies * reply_seconds / streams:.1f} busy workers |
| Other requests | {requests:.0f} a second | {number(list_ms)} ms for a list | \
{requests * list_ms / 1000:.1f} busy workers |
| History | {messages:,} messages | {message_bytes:,.0f} bytes each, with indexes | \
{messages * message_bytes / 1e9:,.0f} GB |"""
