"""Much text at once, an import or forks, in a server that keeps answering others."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from random import Random

from benchmark import samples
from benchmark.lab import Lab
from benchmark.reporting.results import (
    DATABASES,
    Contender,
    Figure,
    Measure,
    Row,
    Target,
    Unit,
    beside_open_webui,
    under_load_row,
)
from benchmark.servers import documents
from benchmark.servers.clients import expect
from benchmark.servers.jazz_server import Jazz
from benchmark.timing import in_turn, meanwhile, timed, under_load

# Seldom enough that the lists take no noticeable share of the server from the import.
LIST_PAUSE_SECONDS = 0.25
MEMORY_PAUSE_SECONDS = 0.1
FORKS = 20
LONG_MESSAGE = 7_900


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
    contenders: list[Contender] = [*lab.databases, *lab.earlier]
    for each in contenders:
        async with lab.own_jazz(each) as jazz:
            rates[each], memory[each], lists[each] = await _import(lab, jazz)

    work = f"Import of {lab.size.import_bytes / 1e6:g} MB"
    alone, small = Target(Measure.ITSELF), Target(Measure.ITSELF, at_most=200)
    # The answer comes once every message can be read and found. Indexing follows, and is not timed.
    rate = beside_open_webui(f"{work}: messages stored a second, before indexing", rates, alone, Unit.COUNT)
    yield replace(rate, gain=Target(Measure.MULTIPLE, at_least=2.5, databases=DATABASES))
    yield beside_open_webui(f"{work}: extra memory, MB", memory, small)
    yield under_load_row("List, during that import", lists, Target(Measure.P95_MULTIPLE))


async def write_beside_forks(lab: Lab) -> AsyncIterator[Row]:
    count, rng, corpus = lab.size.forked_messages, Random(0), lab.histories.corpus
    texts = [" ".join(corpus.text(rng) for _ in range(30))[:LONG_MESSAGE] for _ in range(count)]

    async def longest_wait(contender: Contender) -> Figure:
        async with lab.own_jazz(contender) as jazz:
            forker, other = jazz.client("forker"), jazz.client("other", workspace="another")
            original = (await forker.mutate(documents.CREATE, messages=[]))["conversation"]["id"]
            await other.mutate(documents.CREATE, messages=[])
            for text in texts:
                await forker.append(original, text)
            last = (await forker.query(documents.OPEN, id=original))["conversation"]["messages"]["nodes"][-1]

            async def fork_once() -> None:
                # A slow server refuses one that has waited long, and every side must make them all.
                while errors := (await forker.query(documents.FORK, id=last["id"]))["result"]["userErrors"]:
                    expect(errors[0]["code"] == "RATE_LIMITED", f"the fork failed: {errors}")
                    await asyncio.sleep(1)

            async def fork() -> None:
                await asyncio.gather(*(fork_once() for _ in range(FORKS)))
                # Long enough to meet the job that indexes them, too.
                await asyncio.sleep(10 * lab.size.effort.idle_seconds)

            rename = await samples.renaming(other)
            await rename()  # The first one builds its statements.
            return Figure.of_times([max(await meanwhile(rename, fork()))])

    contenders: list[Contender] = [*lab.databases, *lab.earlier]
    work = f"Another workspace's slowest write, beside {FORKS} forks of {count} long messages"
    row = beside_open_webui(work, await in_turn(contenders, longest_wait), Target(Measure.ITSELF))
    yield replace(row, gain=Target(Measure.MULTIPLE, at_most=0.25))
