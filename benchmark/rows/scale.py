"""Whether cost grows with the history: Jazz beside itself."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product

from benchmark import samples
from benchmark.inputs.corpus import HARD_SEARCHES, PLAIN_SEARCHES, History
from benchmark.lab import Lab
from benchmark.reporting.results import (
    DATABASES,
    MIB,
    Figure,
    Measure,
    Outcome,
    Row,
    System,
    Target,
    under_load_row,
)
from benchmark.servers.jazz_server import JazzClient
from benchmark.sizes import DataSet
from benchmark.timing import Sample, compared, in_turn, under_load

Prepare = Callable[[JazzClient, History], Awaitable[Sample]]
HARDLY_SLOWER = Target(Measure.MULTIPLE, at_most=1.5)
SEARCHERS = 4


@dataclass(frozen=True, slots=True)
class Side:
    name: str
    data_set: DataSet
    history: History

    async def client(self, lab: Lab, database: System) -> JazzClient:
        return (await lab.jazz(database, self.data_set)).client(self.history.person)


def _messages(history: History) -> str:
    return f"{history.size * history.messages_per_chat:,} messages"


def _both_sizes(lab: Lab) -> tuple[Side, Side]:
    histories = lab.histories
    return (
        Side(_messages(histories.hoarder), histories.large, histories.hoarder),
        Side(_messages(histories.reader), histories.usual, histories.reader),
    )


def _row(
    work: str, sides: tuple[Side, Side], outcomes: Mapping[tuple[System, Side], Outcome], target: Target
) -> Row:
    more, less = (
        {database: outcome for (database, each), outcome in outcomes.items() if each == side}
        for side in sides
    )
    return Row(f"{sides[0].name}: {work}", more, target, sides[1].name, less)


async def _timed_row(lab: Lab, work: str, sides: tuple[Side, Side], prepare: Prepare, target: Target) -> Row:
    async def sample_of(key: tuple[System, Side]) -> Sample:
        database, side = key
        return await prepare(await side.client(lab, database), side.history)

    outcomes = await compared(product(lab.databases, sides), sample_of, lab.size.effort.halved)
    return _row(work, sides, outcomes, target)


def _searches(lab: Lab, searches: Mapping[str, str]) -> dict[str, Prepare]:
    return {
        f"search for {name}": partial(samples.searching, text=text, data=lab.data)
        for name, text in searches.items()
    }


def _everyday_work(lab: Lab) -> dict[str, Prepare]:
    async def listing(client: JazzClient, history: History) -> Sample:
        return samples.listing(client, history)

    return {
        "list": listing,
        "open": samples.opening,
        **_searches(lab, PLAIN_SEARCHES),
        "append": samples.appending,
    }


async def ten_times_the_history(lab: Lab) -> AsyncIterator[Row]:
    target = Target(Measure.MULTIPLE, at_most=1.5, databases=DATABASES)
    for work, prepare in _everyday_work(lab).items():
        yield await _timed_row(lab, work, _both_sizes(lab), prepare, target)


async def hard_searches(lab: Lab) -> AsyncIterator[Row]:
    for work, prepare in _searches(lab, HARD_SEARCHES).items():
        # For words that are never together, the index reads each one's hits, which grow with the history.
        target = Target(Measure.MULTIPLE, at_most=None if "together" in work else 2, databases=DATABASES)
        yield await _timed_row(lab, work, _both_sizes(lab), prepare, target)


async def list_during_hard_searches(lab: Lab) -> AsyncIterator[Row]:
    histories, effort = lab.histories, lab.size.effort

    async def measure(searchers: int, database: System) -> tuple[Figure, Figure]:
        jazz = await lab.jazz(database, histories.large)
        hoarder = jazz.client(histories.hoarder.person)
        searches = [
            await prepare(hoarder, histories.hoarder) for prepare in _searches(lab, HARD_SEARCHES).values()
        ]

        async def keep_searching(turn: int) -> None:
            end = time.perf_counter() + 4 * effort.idle_seconds
            while time.perf_counter() < end:
                await searches[turn % len(searches)]()
                turn += 1

        listing = samples.listing(jazz.client(histories.neighbour.person), histories.neighbour)
        return await under_load(
            listing, lambda: asyncio.gather(*map(keep_searching, range(searchers))), effort
        )

    for searchers in (1, SEARCHERS):
        work = f"List, while another person runs those hard searches, {searchers} at a time"
        pairs = await in_turn(lab.databases, partial(measure, searchers))
        yield under_load_row(work, pairs, Target(Measure.P95_MULTIPLE, at_most=5, databases=DATABASES))


async def memory(lab: Lab) -> AsyncIterator[Row]:
    """After every kind of search."""

    async def resident(key: tuple[System, Side]) -> Figure:
        database, side = key
        for prepare in _searches(lab, PLAIN_SEARCHES | HARD_SEARCHES).values():
            search = await prepare(await side.client(lab, database), side.history)
            await search()
        return Figure((await lab.jazz(database, side.data_set)).server.resident_bytes() / MIB)

    sides = _both_sizes(lab)
    outcomes = await in_turn(product(lab.databases, sides), resident)
    yield _row("memory, MiB", sides, outcomes, Target(Measure.MULTIPLE, at_most=1.2, databases=DATABASES))


async def neighbour(lab: Lab) -> AsyncIterator[Row]:
    histories = lab.histories
    sides = (
        Side(f"{histories.neighbour.size} conversations beside those", histories.large, histories.neighbour),
        Side("alone", histories.alone, histories.neighbour),
    )
    for work, prepare in _everyday_work(lab).items():
        yield await _timed_row(lab, work, sides, prepare, HARDLY_SLOWER)


async def _replying_in_it(client: JazzClient, _: History) -> Sample:
    exchange = samples.Exchange(1)
    conversation_id = (await client.recent())[0].id
    await client.connect(1)

    async def sample() -> float:
        streamed = exchange.checked(await client.reply(exchange.question, conversation_id))
        await exchange.expect_stored(client, streamed)
        return streamed.seconds

    return sample


async def long_conversation(lab: Lab) -> AsyncIterator[Row]:
    histories = lab.histories
    sides = (
        Side(f"A conversation of {_messages(histories.long)}", histories.large, histories.long),
        Side(_messages(histories.short), histories.large, histories.short),
    )
    yield await _timed_row(lab, "open", sides, samples.opening, HARDLY_SLOWER)
    yield await _timed_row(lab, "reply", sides, _replying_in_it, HARDLY_SLOWER)
