"""Everyday work on one person's history, beside Open WebUI."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

from benchmark import samples
from benchmark.clients import PAGE_SIZE, ChatClient, Lister
from benchmark.corpus import PLAIN_SEARCHES
from benchmark.jazz_data import stored_bytes
from benchmark.lab import Lab
from benchmark.open_webui import DATABASE
from benchmark.results import MIB, Figure, Measure, Row, System, Target, beside_one, beside_open_webui
from benchmark.timing import Sample, at_once, compared, in_turn

FOUR_TIMES_FASTER = Target(Measure.SPEED_UP, at_least=4)


async def _reader_row(
    lab: Lab, work: str, prepare: Callable[[ChatClient], Awaitable[Sample]], target: Target
) -> Row:
    async def sample_of(system: System) -> Sample:
        return await prepare(await lab.reader(system))

    return beside_open_webui(work, await compared(lab.chat_servers, sample_of, lab.size.effort), target)


async def idle_memory(lab: Lab) -> AsyncIterator[Row]:
    async def resident(system: System) -> Figure:
        return Figure((await lab.server(system)).resident_bytes() / MIB)

    await at_once(lab.chat_servers, lab.server)
    outcomes = await in_turn(lab.chat_servers, resident)
    yield beside_open_webui("Idle memory, MiB", outcomes, Target(Measure.MULTIPLE, at_most=1))


async def database_size(lab: Lab) -> AsyncIterator[Row]:
    def size(system: System) -> Figure:
        if system is System.OPEN_WEBUI:
            return Figure((lab.data.open_webui() / DATABASE).stat().st_size / MIB)
        return Figure(stored_bytes(lab.data.jazz(lab.histories.usual, system)) / MIB)

    outcomes = await in_turn(lab.chat_servers, lambda system: asyncio.to_thread(size, system))
    yield beside_open_webui("Database size, MiB", outcomes, Target(Measure.MULTIPLE, at_most=0.5))


async def list_page(lab: Lab) -> AsyncIterator[Row]:
    async def sample_of(system: System) -> Sample:
        client: Lister = await lab.floor() if system is System.FLOORS else await lab.reader(system)
        return samples.listing(client, lab.histories.reader)

    outcomes = await compared(lab.chosen(*System), sample_of, lab.size.effort)
    work = f"List {PAGE_SIZE}"
    yield beside_open_webui(work, outcomes, FOUR_TIMES_FASTER)
    yield beside_one(work, outcomes, System.FLOORS, "bare Strawberry", Target(Measure.MULTIPLE))


async def open_one(lab: Lab) -> AsyncIterator[Row]:
    prepare = partial(samples.opening, history=lab.histories.reader)
    yield await _reader_row(lab, "Open one", prepare, FOUR_TIMES_FASTER)


async def search(lab: Lab) -> AsyncIterator[Row]:
    for name, text in PLAIN_SEARCHES.items():
        prepare = partial(samples.searching, history=lab.histories.reader, text=text, data=lab.data)
        yield await _reader_row(lab, f"Search for {name}", prepare, Target(Measure.SPEED_UP, at_least=100))


async def rename(lab: Lab) -> AsyncIterator[Row]:
    yield await _reader_row(lab, "Rename", samples.renaming, FOUR_TIMES_FASTER)
