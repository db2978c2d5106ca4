"""Everyday work on one person's history, beside Open WebUI."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

from benchmark import samples
from benchmark.inputs.corpus import COMMON_WORD, PLAIN_SEARCHES
from benchmark.inputs.jazz_data import stored_bytes
from benchmark.lab import Lab
from benchmark.reporting.results import (
    DATABASES,
    MIB,
    Contender,
    Figure,
    Measure,
    Outcome,
    Row,
    System,
    Target,
    Unit,
    beside_open_webui,
)
from benchmark.servers.clients import PAGE_SIZE, ChatClient
from benchmark.servers.open_webui import DATABASE
from benchmark.timing import Sample, at_once, compared, in_turn

FOUR_TIMES_FASTER = Target(Measure.SPEED_UP, at_least=4)


async def _reader_outcomes(
    lab: Lab, prepare: Callable[[ChatClient], Awaitable[Sample]]
) -> dict[Contender, Outcome]:
    async def sample_of(contender: Contender) -> Sample:
        return await prepare(await lab.reader(contender))

    return await compared(lab.contenders, sample_of, lab.size.effort)


async def idle_memory(lab: Lab) -> AsyncIterator[Row]:
    async def resident(contender: Contender) -> Figure:
        return Figure((await lab.server(contender)).resident_bytes() / MIB)

    await at_once(lab.contenders, lab.server)
    outcomes = await in_turn(lab.contenders, resident)
    target = Target(Measure.ITSELF, at_most=250, databases=DATABASES)
    yield beside_open_webui("Idle memory, MiB", outcomes, target, Unit.MEBIBYTES)


async def database_size(lab: Lab) -> AsyncIterator[Row]:
    def size(system: System) -> Figure:
        if system is System.OPEN_WEBUI:
            return Figure((lab.data.open_webui() / DATABASE).stat().st_size / MIB)
        return Figure(stored_bytes(lab.data.jazz(lab.histories.usual, system)) / MIB)

    systems = [*lab.databases, *lab.chosen(System.OPEN_WEBUI)]
    outcomes = await in_turn(systems, lambda system: asyncio.to_thread(size, system))
    yield beside_open_webui(
        "Database size, MiB", outcomes, Target(Measure.MULTIPLE, at_most=0.5), Unit.MEBIBYTES
    )


async def list_page(lab: Lab) -> AsyncIterator[Row]:
    async def listing(client: ChatClient) -> Sample:
        return samples.listing(client, lab.histories.reader)

    outcomes = await _reader_outcomes(lab, listing)
    yield beside_open_webui(f"List {PAGE_SIZE}", outcomes, Target(Measure.SPEED_UP, at_least=3)).as_headline()


async def open_one(lab: Lab) -> AsyncIterator[Row]:
    outcomes = await _reader_outcomes(lab, partial(samples.opening, history=lab.histories.reader))
    yield beside_open_webui("Open one", outcomes, FOUR_TIMES_FASTER)


async def search(lab: Lab) -> AsyncIterator[Row]:
    for name, text in PLAIN_SEARCHES.items():
        prepare = partial(samples.searching, history=lab.histories.reader, text=text, data=lab.data)
        work, outcomes = f"Search for {name}", await _reader_outcomes(lab, prepare)
        row = beside_open_webui(work, outcomes, Target(Measure.SPEED_UP, at_least=100))
        # The search that Jazz leads by least.
        yield row.as_headline() if text == COMMON_WORD else row


async def rename(lab: Lab) -> AsyncIterator[Row]:
    outcomes = await _reader_outcomes(lab, samples.renaming)
    yield beside_open_webui("Rename", outcomes, FOUR_TIMES_FASTER)
