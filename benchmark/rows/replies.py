"""One reply: how soon it comes, and what it costs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark import samples
from benchmark.cpu import Job, cpu_compared
from benchmark.lab import Lab
from benchmark.reporting.results import (
    DATABASES,
    Contender,
    Figure,
    Measure,
    Row,
    System,
    Target,
    beside_itself,
    beside_one,
    beside_open_webui,
    under_load_row,
)
from benchmark.samples import Exchange
from benchmark.servers.clients import Replier
from benchmark.servers.processes import Server
from benchmark.timing import Sample, compared, in_turn, under_load

BARE_LOOP = "bare LiteLLM loop"
WARM_UP_REPLIES = 3
PLAIN, ASSISTANT = "plain reply", "assistant"
_ASSISTANTS = """assistants:
  - {key: other, name: Other, permission: other}
  - {key: billing, name: Billing, instructions: You help staff collect what customers owe.}
"""


async def _replier(lab: Lab, contender: Contender) -> tuple[Server, Replier]:
    if contender is System.FLOORS:
        floor = await lab.floor()
        return floor.server, floor
    client = await lab.reader(contender)
    await client.connect(1)
    return await lab.server(contender), client


async def one_chunk(lab: Lab) -> AsyncIterator[Row]:
    async def sample_of(contender: Contender) -> Sample:
        return await samples.replying(await lab.reader(contender), Exchange(1))

    outcomes = await compared(lab.contenders, sample_of, lab.size.effort.doubled)
    work = "A one-chunk reply, until stored"
    yield beside_open_webui(work, outcomes, Target(Measure.SPEED_UP, at_least=3))


async def through_an_assistant(lab: Lab) -> AsyncIterator[Row]:
    async with AsyncExitStack() as exits:
        file = Path(exits.enter_context(TemporaryDirectory()), "assistants.yaml")
        await asyncio.to_thread(file.write_text, _ASSISTANTS)
        servers = {}
        for database in lab.databases:
            servers[database, PLAIN] = await exits.enter_async_context(lab.own_jazz(database))
            configured = lab.own_jazz(database, JAZZ_ASSISTANTS_CONFIG=str(file))
            servers[database, ASSISTANT] = await exits.enter_async_context(configured)

        async def sample_of(key: tuple[System, str]) -> Sample:
            return await samples.replying(servers[key].client("asker"), Exchange(1))

        outcomes = await compared(servers, sample_of, lab.size.effort.doubled)
    yield beside_itself("A one-chunk reply through an assistant", outcomes, ASSISTANT, PLAIN, 1.05)


async def first_token(lab: Lab) -> AsyncIterator[Row]:
    exchange = Exchange(2, paced=True)

    async def sample_of(contender: Contender) -> Sample:
        _, client = await _replier(lab, contender)

        async def sample() -> float:
            return (await exchange.ask(client)).first_token_seconds

        return sample

    outcomes = await compared(
        [*lab.contenders, *lab.chosen(System.FLOORS)], sample_of, lab.size.effort.doubled
    )
    if System.FLOORS in outcomes:
        yield beside_one("First token", outcomes, System.FLOORS, BARE_LOOP, Target(Measure.DELAY, at_most=10))
    yield beside_open_webui("First token", outcomes, Target(Measure.SPEED_UP)).as_headline()


async def _cpu_rows(
    lab: Lab, exchange: Exchange, rounds: int, repeats: int, at_most: float
) -> AsyncIterator[Row]:
    async def prepare(contender: Contender) -> Job:
        server, client = await _replier(lab, contender)
        for _ in range(WARM_UP_REPLIES):
            await Exchange(5).ask(client)
        return Job(server, partial(exchange.ask, client), repeats)

    contenders = [*lab.contenders, *lab.chosen(System.FLOORS)]
    outcomes = await cpu_compared(contenders, prepare, rounds, together=exchange.paced)
    work = f"Server CPU for a {'paced ' * exchange.paced}{lab.size.chunks}-chunk reply"
    row = beside_open_webui(work, outcomes, Target(Measure.MULTIPLE, at_most=at_most, databases=DATABASES))
    yield replace(row, headline=exchange.paced)
    if System.FLOORS in outcomes:
        yield beside_one(work, outcomes, System.FLOORS, BARE_LOOP, Target(Measure.MULTIPLE, at_most=1.3))


def cpu_unpaced(lab: Lab) -> AsyncIterator[Row]:
    return _cpu_rows(lab, Exchange(lab.size.chunks), lab.size.effort.rounds, repeats=3, at_most=0.25)


def cpu_paced(lab: Lab) -> AsyncIterator[Row]:
    exchange = Exchange(lab.size.chunks, paced=True)
    return _cpu_rows(lab, exchange, lab.size.effort.halved.rounds, repeats=1, at_most=0.5)


async def list_while_streaming(lab: Lab) -> AsyncIterator[Row]:
    exchange, streams = Exchange(lab.size.chunks, paced=True), lab.size.streams_beside_list

    async def measure(contender: Contender) -> tuple[Figure, Figure]:
        colleague = (await lab.jazz(contender)).client("colleague")
        await colleague.connect(streams)
        return await under_load(
            samples.listing(await lab.reader(contender), lab.histories.reader),
            lambda: asyncio.gather(*(exchange.ask(colleague) for _ in range(streams))),
            lab.size.effort,
        )

    work = f"List, while {streams} paced replies stream"
    target = Target(Measure.P95_MULTIPLE, at_most=3, databases=DATABASES)
    yield under_load_row(work, await in_turn([*lab.databases, *lab.earlier], measure), target).as_headline()
