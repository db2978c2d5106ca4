"""How many long replies one worker can stream at once, and still keep up with the provider."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from math import ceil

from benchmark.crowd import gathered
from benchmark.inputs.cache import progress
from benchmark.lab import Lab
from benchmark.reporting.results import (
    DATABASES,
    Contender,
    Failure,
    Figure,
    Measure,
    Row,
    System,
    Target,
    Unit,
    beside_open_webui,
)
from benchmark.servers.clients import ChatClient, Streamed, WrongAnswer, expect
from benchmark.servers.provider import PACE_SECONDS, STAMP_LENGTH, TICK, clock_directive
from benchmark.timing import attempt, in_turn

MAX_LAG_SECONDS = 0.25
LATE_SHARE = 0.05
TARGET_STREAMS, TARGET_MULTIPLE = 300, 7.5
STEP = 1.15
CHECK_SECONDS = 0.25
ENDING_SECONDS = 15


@dataclass(slots=True)
class Lags:
    """For each chunk, the seconds from when the provider was due to send it until its watcher had it."""

    seconds: list[float] = field(default_factory=list)
    late: int = 0


class Follower:
    """Reads one answer that keeps time."""

    def __init__(self, lags: Lags) -> None:
        self._lags = lags
        self._chunks = 0
        self.start = 0.0

    def hear(self, arrived: float, text: str) -> None:
        if len(text) < STAMP_LENGTH:
            return
        self.start = self.start or float(text[:STAMP_LENGTH])
        chunks = 1 + (len(text) - STAMP_LENGTH) // len(TICK)
        lags = [arrived - self.start - number * PACE_SECONDS for number in range(self._chunks, chunks)]
        self._lags.seconds += lags
        self._lags.late += sum(lag >= MAX_LAG_SECONDS for lag in lags)
        self._chunks = chunks


async def _wind_down(lab: Lab, replies: Sequence[asyncio.Task[Streamed | Failure]]) -> None:
    """Again and again, because an overwhelmed server is still calling the provider."""
    deadline = time.perf_counter() + ENDING_SECONDS
    while not all(reply.done() for reply in replies) and time.perf_counter() < deadline:
        await lab.stop_clocks()
        await asyncio.sleep(CHECK_SECONDS)
    for reply in replies:
        reply.cancel()


async def _shortfall(lab: Lab, clients: Sequence[ChatClient]) -> str | None:
    """One trial. It is given up as soon as too many chunks have been late."""
    chunks, lags = lab.size.long_chunks, Lags()
    question = f"Please draft a long report. {clock_directive(chunks)}"
    followers = [Follower(lags) for _ in clients]
    start, length = time.perf_counter(), chunks * PACE_SECONDS
    # Starts, and later ends, come twice as fast as in a steady flow, which has both at once.
    ramp = length / 2

    def lagging() -> bool:
        return lags.late > LATE_SHARE * chunks * len(clients)

    async def ask(number: int) -> Streamed:
        await asyncio.sleep(start + ramp * number / len(clients) - time.perf_counter())
        expect(not lagging(), "the trial was given up")
        return await clients[number].reply(question, heard=followers[number].hear)

    replies = [asyncio.create_task(attempt(ask(number))) for number in range(len(clients))]
    deadline = start + ramp + length + ENDING_SECONDS
    while not (ended := all(reply.done() for reply in replies)):
        if lagging() or time.perf_counter() > deadline:
            break
        await asyncio.sleep(CHECK_SECONDS)
    await _wind_down(lab, replies)
    if lagging():
        return "too many chunks were late"
    if not ended:
        return "a reply never ended"

    async def check(number: int) -> None:
        streamed = replies[number].result()
        if isinstance(streamed, Failure):
            raise WrongAnswer(streamed.cause)
        expect(streamed.text[STAMP_LENGTH:] == TICK * (chunks - 1), "the streamed answer is wrong")
        stored = await clients[number].open(str(streamed.conversation_id))
        expect(stored == [question, streamed.text], "it was not stored whole")

    for result in (await in_turn(range(len(clients)), check)).values():
        if isinstance(result, Failure):
            return result.cause
    starts = [follower.start for follower in followers]
    if max(starts) - min(starts) > length:
        return "they were never all running at once"
    progress(f"  lag in ms: {Figure.of_times(lags.seconds)}")
    return None


async def most_that_pass(first: int, most: int, passes: Callable[[int], Awaitable[bool]]) -> int:
    """Steps up or down, ever faster, until one trial has passed and one failed; and then narrows the gap."""
    passed, failed, trials, number = 0, most + 1, 0, min(first, most)
    while passed < number < failed:
        trials += 1
        passed, failed = (number, failed) if await passes(number) else (passed, number)
        if not passed:
            number = int(number / STEP ** (trials + 1))
        elif failed > most:
            number = min(ceil(number * STEP**trials), most)
        elif failed > ceil(passed * STEP):
            number = (passed + failed) // 2
    return passed


async def _most_streams(lab: Lab, system: Contender) -> Figure:
    chat_server = await lab.chat_server(system)

    async def passes(streams: int) -> bool:
        async with gathered(chat_server, lab.size.people, streams) as clients:
            shortfall = await _shortfall(lab, clients)
        progress(f"  {system}, {streams} live streams: {shortfall or 'passed'}")
        return shortfall is None

    first = int(TARGET_STREAMS / TARGET_MULTIPLE) if system is System.OPEN_WEBUI else TARGET_STREAMS
    return Figure(await most_that_pass(first, lab.size.most_streams, passes))


async def live_streams(lab: Lab) -> AsyncIterator[Row]:
    outcomes = await in_turn(lab.contenders, lambda system: _most_streams(lab, system))
    work, enough = "Live streams a worker", Target(Measure.ITSELF, TARGET_STREAMS, None, DATABASES)
    row = beside_open_webui(work, outcomes, enough, Unit.COUNT)
    yield row.as_headline()
    if row.others:
        ahead = Target(Measure.MULTIPLE, TARGET_MULTIPLE, None, DATABASES)
        yield Row(f"{work}, as a multiple", row.jazz, ahead, "Open WebUI's", row.others)
