"""Whether reading the insights takes longer as answers add up. Imported ones do not count, so it asks."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from itertools import product

from benchmark.lab import Lab
from benchmark.reporting.results import DATABASES, Measure, Row, System, Target
from benchmark.samples import Exchange
from benchmark.servers.clients import expect
from benchmark.timing import Sample, compared, timed

_ASKERS = 4
_CREATE = """mutation {
  result: collectionCreate(input: {key: "manual", name: "Manual"}) { userErrors { message } } }"""
_INSIGHTS = """{ workspace { insights {
  days { replies down noPassageShare } assistants { replies } documents { title sent cited ratedDown }
} } }"""


async def ten_times_the_answers(lab: Lab) -> AsyncIterator[Row]:
    fewer, more = lab.size.insight_answers, 10 * lab.size.insight_answers
    exchange = Exchange(1)

    async def prepare(key: tuple[System, int]) -> Sample:
        database, answers = key
        jazz = await servers.enter_async_context(lab.own_jazz(database))
        editor = jazz.client("editor", "knowledge:manage workspace:admin")
        await editor.mutate(_CREATE)
        await editor.put_document("manual", "notes.md", b"Please draft a note to the customer politely.")

        async def keep_asking(person: int) -> None:
            client = jazz.client(f"asker {person}")
            await client.connect(1)
            for _ in range(answers // _ASKERS):
                await exchange.ask(client)
            await client.connect(0)

        await asyncio.gather(*map(keep_asking, range(_ASKERS)))

        async def sample() -> float:
            data, seconds = await timed(editor.query(_INSIGHTS))
            sent = [each["sent"] for each in data["workspace"]["insights"]["documents"]]
            expect(sent == [answers], "the counts are wrong")
            return seconds

        return sample

    async with AsyncExitStack() as servers:
        outcomes = await compared(product(lab.databases, (more, fewer)), prepare, lab.size.effort.halved)
    ours, beside = ({each: outcomes[each, answers] for each in lab.databases} for answers in (more, fewer))
    target = Target(Measure.MULTIPLE, at_most=1.5, databases=DATABASES)
    yield Row(f"{more:,} answers: insights", ours, target, f"{fewer:,} answers", beside)
