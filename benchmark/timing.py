"""Takes turns between the things that a ratio compares, so that a slow moment falls on all of them."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from math import ceil
from typing import TypeVar

from benchmark.reporting.results import Failure, Figure, Outcome

Key = TypeVar("Key")
Value = TypeVar("Value")
# Does the work once, checks the answer, and gives the seconds that the work took.
Sample = Callable[[], Awaitable[float]]

TURN_SECONDS = 0.06
SETTLE_SECONDS = 0.02
PAUSE_SECONDS = 0.01
PATIENCE_SECONDS = 120


@dataclass(frozen=True, slots=True)
class Effort:
    rounds: int
    # A contender stops early, with at least three turns, when it has used this much.
    seconds_each: float
    idle_seconds: float

    @property
    def halved(self) -> "Effort":
        return replace(self, rounds=ceil(self.rounds / 2), seconds_each=self.seconds_each / 2)

    @property
    def doubled(self) -> "Effort":
        return replace(self, rounds=2 * self.rounds)


async def timed(work: Awaitable[Value]) -> tuple[Value, float]:
    start = time.perf_counter()
    return await work, time.perf_counter() - start


async def attempt(work: Awaitable[Value]) -> Value | Failure:
    try:
        return await work
    except Exception as error:
        return Failure.of(error)


async def in_turn(keys: Iterable[Key], work: Callable[[Key], Awaitable[Value]]) -> dict[Key, Value | Failure]:
    return {key: await attempt(work(key)) for key in keys}


async def at_once(keys: Iterable[Key], work: Callable[[Key], Awaitable[Value]]) -> dict[Key, Value | Failure]:
    tasks = {key: asyncio.create_task(attempt(work(key))) for key in keys}
    return {key: await task for key, task in tasks.items()}


async def _turn(sample: Sample) -> list[float]:
    # What the last contender does after it has answered must not fall on this one.
    await asyncio.sleep(SETTLE_SECONDS)
    end = time.perf_counter() + TURN_SECONDS
    async with asyncio.timeout(PATIENCE_SECONDS):
        times = [await sample()]
        while time.perf_counter() < end:
            times.append(await sample())
    return times


async def compared(
    keys: Iterable[Key], prepare: Callable[[Key], Awaitable[Sample]], effort: Effort
) -> dict[Key, Outcome]:
    """The first round is a warm-up. A contender that fails drops out, and the others go on."""
    samples = await at_once(keys, prepare)
    failures = {key: sample for key, sample in samples.items() if isinstance(sample, Failure)}
    times: dict[Key, list[float]] = {key: [] for key in samples}
    for round_number in range(effort.rounds + 1):
        # Every other round goes backwards, so that nobody always follows the same contender.
        for key, sample in list(samples.items())[:: (-1) ** round_number]:
            spent = round_number > 3 and sum(times[key]) > effort.seconds_each
            if isinstance(sample, Failure) or key in failures or spent:
                continue
            turn = await attempt(_turn(sample))
            if isinstance(turn, Failure):
                failures[key] = turn
            elif round_number:
                times[key] += turn
    return {key: failures.get(key) or Figure.of_times(times[key]) for key in samples}


async def meanwhile(sample: Sample, load: Awaitable[object], pause: float = PAUSE_SECONDS) -> list[float]:
    """Samples at a steady pace for as long as the load runs."""
    running = asyncio.ensure_future(load)
    values: list[float] = []
    try:
        while not (values and running.done()):
            await asyncio.sleep(pause)
            values.append(await sample())
        running.result()
    finally:
        running.cancel()
    return values


async def under_load(
    sample: Sample, load: Callable[[], Awaitable[object]], effort: Effort, pause: float = PAUSE_SECONDS
) -> tuple[Figure, Figure]:
    """The figure under the load, and the idle one from just before and after it."""
    await sample()
    before = await meanwhile(sample, asyncio.sleep(effort.idle_seconds))
    busy = await meanwhile(sample, load(), pause)
    after = await meanwhile(sample, asyncio.sleep(effort.idle_seconds))
    return Figure.of_times(busy), Figure.of_times(before + after)
