"""Replies: how soon they come, what they cost, and how many can run at once."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from benchmark import samples
from benchmark.cache import progress
from benchmark.clients import ChatClient, Replier, Streamed, expect
from benchmark.jazz_server import Jazz
from benchmark.lab import Lab
from benchmark.processes import Server
from benchmark.results import (
    DATABASES,
    Failure,
    Figure,
    Measure,
    Outcome,
    Row,
    System,
    Target,
    beside_one,
    beside_open_webui,
    under_load_row,
)
from benchmark.samples import Exchange
from benchmark.timing import PATIENCE_SECONDS, Sample, at_once, attempt, compared, in_turn, timed, under_load

BARE_LOOP = "bare LiteLLM loop"
WARM_UP_REPLIES = 3
# Some of a reply's work comes after its end.
AFTERMATH_SECONDS = 0.1
BURST_PATIENCE_SECONDS = 60
# A person may have only so many subscriptions, so Jazz's bursts are shared out.
REPLIES_PER_PERSON = 50


async def _replier(lab: Lab, system: System) -> Replier:
    client: Replier = await lab.floor() if system is System.FLOORS else await lab.reader(system)
    await client.connect(1)
    return client


async def one_chunk(lab: Lab) -> AsyncIterator[Row]:
    exchange = Exchange(1)

    async def sample_of(system: System) -> Sample:
        client = await lab.reader(system)
        await client.connect(1)

        async def sample() -> float:
            streamed = await exchange.ask(client)
            await exchange.expect_stored(client, streamed)
            return streamed.seconds

        return sample

    outcomes = await compared(lab.chat_servers, sample_of, lab.size.effort.doubled)
    yield beside_open_webui("A one-chunk reply, until stored", outcomes, Target(Measure.SPEED_UP, at_least=3))


async def first_token(lab: Lab) -> AsyncIterator[Row]:
    exchange = Exchange(2, paced=True)

    async def sample_of(system: System) -> Sample:
        client = await _replier(lab, system)

        async def sample() -> float:
            return (await exchange.ask(client)).first_token_seconds

        return sample

    outcomes = await compared(lab.chosen(*System), sample_of, lab.size.effort.doubled)
    yield beside_one("First token", outcomes, System.FLOORS, BARE_LOOP, Target(Measure.DELAY, at_most=10))
    yield beside_open_webui("First token", outcomes, Target(Measure.SPEED_UP))


async def _cpu(lab: Lab, work: str, exchange: Exchange, rounds: int, *, together: bool) -> AsyncIterator[Row]:
    gateway = "gateway"
    keys: list[str] = [*lab.chosen(*System), *(gateway for _ in lab.chosen(System.FLOORS))]

    async def prepare(key: str) -> tuple[Server, Replier]:
        if key in (gateway, System.FLOORS):
            floor = await lab.floor(gateway if key == gateway else "litellm")
            return floor.server, floor
        return await lab.server(System(key)), await _replier(lab, System(key))

    prepared = await at_once(keys, prepare)
    failures = {key: each for key, each in prepared.items() if isinstance(each, Failure)}
    running = {key: each for key, each in prepared.items() if not isinstance(each, Failure)}

    async def play(script: Exchange) -> dict[str, float]:
        results = await (at_once if together else in_turn)(
            [key for key in running if key not in failures], lambda key: script.ask(running[key][1])
        )
        failures.update({key: each for key, each in results.items() if isinstance(each, Failure)})
        await asyncio.sleep(AFTERMATH_SECONDS)
        return {key: running[key][0].cpu_seconds() for key in running if key not in failures}

    for _ in range(WARM_UP_REPLIES):
        start = await play(Exchange(5))
    clocks = [start, *[await play(exchange) for _ in range(rounds)]]
    used = {
        key: failures.get(key) or Figure.of_cpu([end[key] - begin[key] for begin, end in pairwise(clocks)])
        for key in keys
    }
    outcomes = {system: used[system] for system in lab.chosen(*System)}
    yield beside_one(work, outcomes, System.FLOORS, BARE_LOOP, Target(Measure.MULTIPLE, at_most=1.3))
    yield beside_open_webui(work, outcomes, Target(Measure.MULTIPLE))
    if gateway in used:
        outcomes[System.FLOORS] = used[gateway]
        yield beside_one(
            "LiteLLM's share of that", outcomes, System.FLOORS, "gateway alone", Target(Measure.SHARE)
        )


def cpu_unpaced(lab: Lab) -> AsyncIterator[Row]:
    work = f"Server CPU for a {lab.size.chunks}-chunk reply"
    return _cpu(lab, work, Exchange(lab.size.chunks), lab.size.effort.doubled.rounds, together=False)


def cpu_paced(lab: Lab) -> AsyncIterator[Row]:
    work = f"Server CPU for a paced {lab.size.chunks}-chunk reply"
    rounds = lab.size.effort.halved.rounds
    return _cpu(lab, work, Exchange(lab.size.chunks, paced=True), rounds, together=True)


async def list_while_streaming(lab: Lab) -> AsyncIterator[Row]:
    exchange, streams = Exchange(lab.size.chunks, paced=True), lab.size.streams_beside_list

    async def measure(database: System) -> tuple[Figure, Figure]:
        colleague = (await lab.jazz(database)).client("colleague")
        await colleague.connect(streams)
        return await under_load(
            samples.listing(await lab.reader(database), lab.histories.reader),
            lambda: asyncio.gather(*(exchange.ask(colleague) for _ in range(streams))),
            lab.size.effort,
        )

    work = f"List, while {streams} paced replies stream"
    yield under_load_row(work, await in_turn(lab.databases, measure), Target(Measure.P95_MULTIPLE, at_most=5))


@dataclass(frozen=True, slots=True)
class Burst:
    whole: Figure
    first_token: Figure
    seconds: Figure


async def _burst(lab: Lab, replies: int, workers: int, system: System) -> Burst:
    exchange = Exchange(lab.size.chunks, paced=True)
    contender = await (lab.open_webui() if system is System.OPEN_WEBUI else lab.jazz(system, workers=workers))
    clients: list[ChatClient] = []
    for first in range(0, replies, REPLIES_PER_PERSON):
        share = min(REPLIES_PER_PERSON, replies - first)
        client: ChatClient = contender.client(f"crowd{first}") if isinstance(contender, Jazz) else contender
        await client.connect(share)
        clients += [client] * share

    async def stored(client: ChatClient, streamed: Streamed | Failure) -> Streamed | Failure:
        if isinstance(streamed, Failure):
            return streamed
        return await attempt(exchange.expect_stored(client, streamed)) or streamed

    asking = (attempt(asyncio.wait_for(exchange.ask(client), BURST_PATIENCE_SECONDS)) for client in clients)
    ends, seconds = await timed(asyncio.gather(*asking))
    await contender.server.until_idle()
    async with asyncio.timeout(PATIENCE_SECONDS):
        results = [await stored(client, end) for client, end in zip(clients, ends, strict=True)]
    causes = Counter(result.cause[:160] for result in results if isinstance(result, Failure))
    for cause, times in causes.most_common(3):
        progress(f"  {system}: {times} of {replies} replies ended with {cause}")
    first_tokens = [result.first_token_seconds for result in results if isinstance(result, Streamed)]
    expect(first_tokens, "no reply was stored whole")
    return Burst(Figure(len(first_tokens)), Figure.of_times(first_tokens), Figure(seconds))


async def _burst_rows(
    work: str,
    systems: Sequence[System],
    measure: Callable[[System], Awaitable[Burst]],
    first_token_target: Target,
    all_whole: Target,
) -> AsyncIterator[Row]:
    bursts = await in_turn(systems, measure)

    def part(name: str) -> Mapping[System, Outcome]:
        return {
            system: each if isinstance(each, Failure) else getattr(each, name)
            for system, each in bursts.items()
        }

    yield beside_open_webui(f"{work}: first token", part("first_token"), first_token_target)
    yield beside_open_webui(f"{work}: stored whole", part("whole"), all_whole)
    yield beside_open_webui(f"{work}: seconds in all", part("seconds"), Target(Measure.ITSELF))


def small_burst(lab: Lab) -> AsyncIterator[Row]:
    replies = lab.size.small_burst
    return _burst_rows(
        f"{replies} paced replies at once",
        lab.chat_servers,
        partial(_burst, lab, replies, 1),
        Target(Measure.SPEED_UP, at_least=4),
        Target(Measure.ITSELF, at_least=replies, databases=DATABASES),
    )


def large_burst(lab: Lab) -> AsyncIterator[Row]:
    replies = lab.size.large_burst
    return _burst_rows(
        f"{replies} paced replies at once",
        lab.chat_servers,
        partial(_burst, lab, replies, 1),
        Target(Measure.SPEED_UP),
        Target(Measure.ITSELF, at_least=replies, databases=DATABASES),
    )


def large_burst_on_two_workers(lab: Lab) -> AsyncIterator[Row]:
    replies = lab.size.large_burst
    return _burst_rows(
        f"{replies} paced replies on two workers",
        lab.chosen(System.POSTGRESQL),
        partial(_burst, lab, replies, 2),
        Target(Measure.ITSELF),
        Target(Measure.ITSELF, at_least=replies, databases=(System.POSTGRESQL,)),
    )
