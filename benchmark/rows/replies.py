"""One reply: how soon it comes, and what it costs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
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
from benchmark.servers.clients import ChatClient, Replier
from benchmark.timing import Sample, compared, in_turn, under_load

WARM_UP_REPLIES = 3
ASSISTANTS = """assistants:
  - {key: other, name: Other, permission: other}
  - {key: billing, name: Billing, instructions: You help staff collect what customers owe.}
"""


async def _connected(lab: Lab, contender: Contender) -> ChatClient:
    client = await lab.reader(contender)
    await client.connect(1)
    return client


async def one_chunk(lab: Lab) -> AsyncIterator[Row]:
    async def sample_of(contender: Contender) -> Sample:
        return await samples.replying(await lab.reader(contender), Exchange(1))

    outcomes = await compared(lab.contenders, sample_of, lab.size.effort.doubled)
    work = "A one-chunk reply, until stored"
    yield beside_open_webui(work, outcomes, Target(Measure.SPEED_UP, at_least=3))


async def through_an_assistant(lab: Lab) -> AsyncIterator[Row]:
    plain, assisted = "plain reply", "assistant"
    async with AsyncExitStack() as exits:
        file = Path(exits.enter_context(TemporaryDirectory()), "assistants.yaml")
        await asyncio.to_thread(file.write_text, ASSISTANTS)
        servers = {}
        for database in lab.databases:
            servers[database, plain] = await exits.enter_async_context(lab.own_jazz(database))
            configured = lab.own_jazz(database, JAZZ_ASSISTANTS_CONFIG=str(file))
            servers[database, assisted] = await exits.enter_async_context(configured)

        async def sample_of(key: tuple[System, str]) -> Sample:
            return await samples.replying(servers[key].client("asker"), Exchange(1))

        outcomes = await compared(servers, sample_of, lab.size.effort.doubled)
    yield beside_itself("A one-chunk reply through an assistant", outcomes, assisted, plain, 1.05)


async def first_token(lab: Lab) -> AsyncIterator[Row]:
    exchange, bare = Exchange(2, paced=True), System.BARE_LOOP

    async def sample_of(contender: Contender) -> Sample:
        client: Replier = await (lab.bare_loop() if contender is bare else _connected(lab, contender))

        async def sample() -> float:
            return (await exchange.ask(client)).first_token_seconds

        return sample

    outcomes = await compared([*lab.contenders, bare], sample_of, lab.size.effort.doubled)
    yield beside_open_webui("First token", outcomes, Target(Measure.SPEED_UP)).as_headline()
    yield beside_one("First token", outcomes, bare, bare, Target(Measure.DELAY, None, (8, 12), DATABASES))


async def cpu(lab: Lab) -> AsyncIterator[Row]:
    exchange = Exchange(lab.size.chunks, paced=True)

    async def prepare(contender: Contender) -> Job:
        client = await _connected(lab, contender)
        for _ in range(WARM_UP_REPLIES):
            await Exchange(5).ask(client)
        return Job(await lab.server(contender), partial(exchange.ask, client))

    outcomes = await cpu_compared(lab.contenders, prepare, lab.size.effort.halved.rounds, together=True)
    work = f"Server CPU for a paced {lab.size.chunks}-chunk reply"
    target = Target(Measure.MULTIPLE, at_most=0.5, databases=DATABASES)
    yield beside_open_webui(work, outcomes, target).as_headline()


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
    target = Target(Measure.P95_MULTIPLE, at_most=2.5, databases=DATABASES)
    yield under_load_row(work, await in_turn([*lab.databases, *lab.earlier], measure), target).as_headline()
