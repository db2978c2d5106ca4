"""A large ChatGPT export, uploaded to a server that keeps answering."""

import asyncio
from collections.abc import AsyncIterator

from benchmark import samples
from benchmark.lab import Lab
from benchmark.reporting.results import (
    Contender,
    Figure,
    Measure,
    Row,
    System,
    Target,
    Unit,
    beside_open_webui,
    under_load_row,
)
from benchmark.servers.clients import expect
from benchmark.servers.jazz_server import Jazz
from benchmark.timing import meanwhile, timed, under_load

# Seldom enough that the lists take no noticeable share of the server from the import.
LIST_PAUSE_SECONDS = 0.25
MEMORY_PAUSE_SECONDS = 0.1


async def _import(lab: Lab, jazz: Jazz) -> tuple[Figure, Figure, tuple[Figure, Figure]]:
    """Messages a second, extra memory, and a list's time during it and without it."""
    export, messages = await asyncio.to_thread(lab.data.export)
    idle_bytes = peak_bytes = float(jazz.server.resident_bytes())
    seconds = 0.0

    async def resident() -> float:
        return jazz.server.resident_bytes()

    async def upload() -> None:
        nonlocal seconds
        report, seconds = await timed(jazz.client("importer").upload(export))
        expect(
            report["messages"] == messages, f"{report['messages']:,} of {messages:,} messages were imported"
        )

    async def watch_upload() -> None:
        nonlocal peak_bytes
        peak_bytes = max(idle_bytes, *await meanwhile(resident, upload(), MEMORY_PAUSE_SECONDS))

    listing = samples.listing(jazz.client(lab.histories.neighbour.person), lab.histories.neighbour)
    lists = await under_load(listing, watch_upload, lab.size.effort, LIST_PAUSE_SECONDS)
    return Figure(messages / seconds), Figure((peak_bytes - idle_bytes) / 1e6), lists


async def large_import(lab: Lab) -> AsyncIterator[Row]:
    rates, memory, lists = {}, {}, {}
    earlier = [each for each in lab.earlier if each.database is System.SQLITE]
    contenders: list[Contender] = [*lab.chosen(System.SQLITE), *earlier]
    for each in contenders:
        async with lab.own_jazz(each) as jazz:
            rates[each], memory[each], lists[each] = await _import(lab, jazz)

    work = f"Import of {lab.size.import_bytes / 1e6:g} MB"
    fast, small = Target(Measure.ITSELF, at_least=5000), Target(Measure.ITSELF, at_most=200)
    yield beside_open_webui(f"{work}: messages a second", rates, fast, Unit.COUNT)
    yield beside_open_webui(f"{work}: extra memory, MB", memory, small)
    yield under_load_row("List, during that import", lists, Target(Measure.P95_MULTIPLE))
