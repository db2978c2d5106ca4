"""Chunks are read together, and a crowd starts in waves."""

import asyncio

from domain.ports.model import TextDelta
from domain.records.callers import Caller
from jazz.gateway.streams.pace import Pace
from tests.support.provider import Script


def test_chunks_that_come_close_together_are_read_as_one(reader):
    async def pieces():
        events = reader.stream("openai/a", Script(["la"], repeat=100, pace=0.003))
        return [each.text async for each in events if isinstance(each, TextDelta)]

    texts = reader.runner.run(pieces())
    assert "".join(texts) == "la" * 100
    assert len(texts) < 60


def test_a_backlog_is_read_without_a_pause_for_each_piece():
    async def body():
        for _ in range(10):
            await asyncio.sleep(0.002)
            yield b"slow"
        for _ in range(20_000):
            yield b"waiting"

    async def count():
        async with asyncio.timeout(60):  # Pauses would take a quarter of an hour.
            return len([piece async for piece in Pace().gathered(body())])

    assert asyncio.run(count()) == 20_010


def test_a_crowd_starts_in_order_and_the_first_get_ahead_of_the_last():
    pace, steps = Pace(), []

    async def start(number):
        await pace.wait_to_start(Caller("acme", f"person{number}"))
        steps.append(("began", number))
        for _ in range(20):
            await asyncio.sleep(0)
        steps.append(("ended", number))

    async def crowd():
        await asyncio.gather(*map(start, range(100)))

    asyncio.run(crowd())
    assert [number for step, number in steps if step == "began"] == list(range(100))
    assert steps.index(("ended", 0)) < steps.index(("began", 50))


def test_one_persons_flood_keeps_nobody_else_from_starting():
    async def rounds_waited(pace):
        flood = [asyncio.create_task(pace.wait_to_start(Caller("acme", "ada"))) for _ in range(1_000)]
        other, rounds = asyncio.create_task(pace.wait_to_start(Caller("globex", "grace"))), 0
        while not other.done():
            await asyncio.sleep(0)
            rounds += 1
        await asyncio.gather(*flood)
        return rounds

    assert asyncio.run(rounds_waited(Pace())) == 1
