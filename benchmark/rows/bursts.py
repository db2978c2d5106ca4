"""Many people who all ask at the same moment."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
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
    System,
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
    seconds: Figure
    notes: list[str]


def _in_words(failure: Failure) -> str:
    if failure.cause.startswith("TimeoutError"):
        return f"did not finish in {BURST_PATIENCE_SECONDS} s"
    if LOCKED in failure.cause:
        return f'failed with "{LOCKED}"'
    return f"failed: {failure.cause.removeprefix('WrongAnswer: ')[:200]}"


async def _burst(lab: Lab, replies: int, workers: int, system: Contender) -> Burst:
    exchange = Exchange(lab.size.chunks, paced=True)
    contender = await (lab.chat_server(system) if workers == 1 else lab.jazz(system, workers=workers))

    async def stored(client: ChatClient, streamed: Streamed | Failure) -> Streamed | Failure:
        if isinstance(streamed, Failure):
            return streamed
        return await attempt(exchange.expect_stored(client, streamed)) or streamed

    async with gathered(contender, replies, replies) as crowd:
        ends = await asyncio.gather(
            *(
                attempt(asyncio.wait_for(exchange.ask(client), BURST_PATIENCE_SECONDS))
                for client in crowd.clients
            )
        )
        await contender.server.until_idle()
        async with asyncio.timeout(PATIENCE_SECONDS):
            results = [await stored(client, end) for client, end in zip(crowd.clients, ends, strict=True)]
    causes = Counter(_in_words(result) for result in results if isinstance(result, Failure))
    whole = [result for result in results if isinstance(result, Streamed)]
    return Burst(
        Figure(len(whole)),
        Figure.of_times([each.first_token_seconds for each in whole]),
        Figure(max(each.seconds for each in whole)),
        [f"{system}: {times} {cause}" for cause, times in causes.most_common(5)],
    )


async def _burst_rows(
    lab: Lab, replies: int, workers: int, systems: Sequence[Contender], first_token_target: Target
) -> AsyncIterator[Row]:
    bursts = await in_turn(systems, lambda system: _burst(lab, replies, workers, system))

    def part(name: str) -> Mapping[Contender, Outcome]:
        return {
            system: each if isinstance(each, Failure) else getattr(each, name)
            for system, each in bursts.items()
        }

    work = f"{replies} paced replies {'at once' if workers == 1 else 'on two workers'}"
    all_whole = Target(
        Measure.ITSELF, at_least=replies, databases=DATABASES if workers == 1 else (System.POSTGRESQL,)
    )
    yield beside_open_webui(f"{work}: first token", part("first_token"), first_token_target)
    yield replace(
        beside_open_webui(f"{work}: stored whole", part("whole"), all_whole, Unit.COUNT),
        notes=[note for each in bursts.values() if isinstance(each, Burst) for note in each.notes],
        headline=(replies, workers) == (lab.size.people, 1),
    )
    yield beside_open_webui(f"{work}: seconds in all", part("seconds"), Target(Measure.ITSELF), Unit.SECONDS)


def small_burst(lab: Lab) -> AsyncIterator[Row]:
    return _burst_rows(lab, lab.size.small_burst, 1, lab.contenders, Target(Measure.SPEED_UP, at_least=4))


def large_burst(lab: Lab) -> AsyncIterator[Row]:
    return _burst_rows(lab, lab.size.people, 1, lab.contenders, Target(Measure.SPEED_UP))


def large_burst_on_two_workers(lab: Lab) -> AsyncIterator[Row]:
    return _burst_rows(lab, lab.size.people, 2, lab.chosen(System.POSTGRESQL), Target(Measure.ITSELF))
