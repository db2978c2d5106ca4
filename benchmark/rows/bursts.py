"""Many people who all ask at the same moment."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, replace

from benchmark.crowd import gathered
from benchmark.lab import Lab
from benchmark.reporting.results import (
    DATABASES,
    Contender,
    Failure,
    Figure,
    Measure,
    Outcome,
    Row,
    Target,
    Unit,
    beside_open_webui,
)
from benchmark.samples import Exchange
from benchmark.servers.clients import ChatClient, Streamed
from benchmark.timing import PATIENCE_SECONDS, attempt, in_turn

BURST_PATIENCE_SECONDS = 45
LOCKED = "database is locked"


@dataclass(frozen=True, slots=True)
class Burst:
    whole: Figure
    first_token: Figure
    notes: list[str]


def _in_words(failure: Failure) -> str:
    if failure.cause.startswith("TimeoutError"):
        return f"did not finish in {BURST_PATIENCE_SECONDS} s"
    if LOCKED in failure.cause:
        return f'failed with "{LOCKED}"'
    return f"failed: {failure.cause.removeprefix('WrongAnswer: ')[:200]}"


async def _burst(lab: Lab, system: Contender) -> Burst:
    exchange, replies = Exchange(lab.size.chunks, paced=True), lab.size.people
    contender = await lab.chat_server(system)

    async def stored(client: ChatClient, streamed: Streamed | Failure) -> Streamed | Failure:
        if isinstance(streamed, Failure):
            return streamed
        return await attempt(exchange.expect_stored(client, streamed)) or streamed

    async with gathered(contender, replies, replies) as clients:
        ends = await asyncio.gather(
            *(attempt(asyncio.wait_for(exchange.ask(client), BURST_PATIENCE_SECONDS)) for client in clients)
        )
        await contender.server.until_idle()
        async with asyncio.timeout(PATIENCE_SECONDS):
            results = [await stored(client, end) for client, end in zip(clients, ends, strict=True)]
    causes = Counter(_in_words(result) for result in results if isinstance(result, Failure))
    whole = [result for result in results if isinstance(result, Streamed)]
    return Burst(
        Figure(len(whole)),
        Figure.of_times([each.first_token_seconds for each in whole]),
        [f"{system}: {times} {cause}" for cause, times in causes.most_common(5)],
    )


async def burst(lab: Lab) -> AsyncIterator[Row]:
    bursts = await in_turn(lab.contenders, lambda system: _burst(lab, system))

    def part(name: str) -> Mapping[Contender, Outcome]:
        return {
            system: each if isinstance(each, Failure) else getattr(each, name)
            for system, each in bursts.items()
        }

    work = f"{lab.size.people} paced replies at once"
    all_whole = Target(Measure.ITSELF, at_least=lab.size.people, databases=DATABASES)
    yield replace(
        beside_open_webui(f"{work}: first token", part("first_token"), Target(Measure.SPEED_UP)),
        gain=Target(Measure.MULTIPLE, at_most=0.5, databases=DATABASES),
        headline=True,
    )
    yield replace(
        beside_open_webui(f"{work}: stored whole", part("whole"), all_whole, Unit.COUNT),
        notes=[note for each in bursts.values() if isinstance(each, Burst) for note in each.notes],
        headline=True,
    )
