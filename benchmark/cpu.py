"""The CPU that a piece of work costs a server, with its child processes."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

from benchmark.reporting.results import Failure, Figure, Outcome
from benchmark.servers.processes import Server
from benchmark.timing import Key, at_once, in_turn

# Some of a request's work comes after its answer.
AFTERMATH_SECONDS = 0.05


@dataclass(frozen=True, slots=True)
class Job:
    server: Server
    work: Callable[[], Awaitable[object]]
    # CPU clocks tick every 10 ms, so cheap work is done several times between two readings.
    repeats: int = 1

    async def cpu_seconds(self) -> float:
        before = self.server.cpu_seconds()
        for _ in range(self.repeats):
            await self.work()
        await asyncio.sleep(AFTERMATH_SECONDS)
        return (self.server.cpu_seconds() - before) / self.repeats


async def cpu_compared(
    keys: Iterable[Key], prepare: Callable[[Key], Awaitable[Job]], rounds: int, *, together: bool = False
) -> dict[Key, Outcome]:
    """`prepare` also warms up. Jobs that mostly wait can run `together`, if each has a server of its own."""
    prepared = await at_once(keys, prepare)
    failures = {key: job for key, job in prepared.items() if isinstance(job, Failure)}
    jobs = {key: job for key, job in prepared.items() if isinstance(job, Job)}
    used: dict[Key, list[float]] = {key: [] for key in jobs}
    for _ in range(rounds):
        running = [key for key in jobs if key not in failures]
        results = await (at_once if together else in_turn)(running, lambda key: jobs[key].cpu_seconds())
        for key, result in results.items():
            if isinstance(result, Failure):
                failures[key] = result
            else:
                used[key].append(result)
    return {key: failures.get(key) or Figure.of_cpu(used[key]) for key in prepared}
