"""A large ChatGPT export, uploaded to a server that keeps answering."""

import asyncio
from collections.abc import AsyncIterator

from benchmark import samples
from benchmark.clients import expect
from benchmark.lab import Lab
from benchmark.results import Figure, Measure, Row, System, Target, under_load_row
from benchmark.timing import meanwhile, timed, under_load

# Seldom enough that the lists take no noticeable share of the server from the import.
LIST_PAUSE_SECONDS = 0.25
MEMORY_PAUSE_SECONDS = 0.1


async def large_import(lab: Lab) -> AsyncIterator[Row]:
    if not lab.chosen(System.SQLITE):
        return
    export, messages = await asyncio.to_thread(lab.data.export)
    jazz = await lab.jazz(System.SQLITE, lab.histories.alone)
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
    await jazz.server.until_idle()

    work = f"Import of {lab.size.import_bytes / 1e6:g} MB"
    rate, extra = Figure(messages / seconds), Figure((peak_bytes - idle_bytes) / 1e6)
    yield Row(f"{work}: messages a second", {System.SQLITE: rate}, Target(Measure.ITSELF, at_least=5000))
    yield Row(f"{work}: extra memory, MB", {System.SQLITE: extra}, Target(Measure.ITSELF, at_most=200))
    yield under_load_row("List, during that import", {System.SQLITE: lists}, Target(Measure.P95_MULTIPLE))
