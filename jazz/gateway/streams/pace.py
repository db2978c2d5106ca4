"""How a worker shares its one core between replies that start and streams that run."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable
from time import perf_counter

from domain.records.callers import Caller

# A start takes a few dozen rounds of the event loop. If hundreds took them side by side, all would be last.
_STARTS_A_WAVE = 16
_ROUNDS_A_WAVE = 12
# Twenty reads a second look smooth. Each open stream adds to the interval, down to about seven a second.
_SHORTEST_SECONDS = 0.05
_SECONDS_A_STREAM = 0.004
_LONGEST_SECONDS = 0.15
# Whoever has no word yet comes before those who are reading.
_SECONDS_WHILE_OTHERS_WAIT = 0.5
# These hold the first token, and all of a very short answer.
_PROMPT_READS = 4
# A quicker read found its data waiting.
_WAITED_SECONDS = 0.001


class Pace:
    def __init__(self) -> None:
        self._starts = asyncio.Semaphore(_STARTS_A_WAVE)
        self._starting: set[tuple[str, str]] = set()
        self._streams = 0

    async def wait_to_start(self, caller: Caller) -> None:
        """First come, first served. It waits only for the event loop, never for a provider."""
        person = caller.workspace_id, caller.person_id
        # A person takes one place. The rest of a flood goes on to the scheduler, which is fair and bounded.
        if person not in self._starting:
            self._starting.add(person)
            await self._starts.acquire()
            self._release_after(_ROUNDS_A_WAVE, person)

    async def gathered(self, body: AsyncIterable[bytes]) -> AsyncGenerator[bytes, None]:
        """Lets chunks gather, since sending an event for one costs many times more than decoding it.

        It pauses only when it has caught up, so it keeps up with a provider of any speed.
        """
        self._streams += 1
        try:
            waits, due, asked = 0, 0.0, perf_counter()
            async for data in body:
                if (now := perf_counter()) - asked > _WAITED_SECONDS:
                    waits += 1
                    if waits > _PROMPT_READS and due > now:
                        await asyncio.sleep(due - now)
                    due = perf_counter() + self._interval()
                yield data
                asked = perf_counter()
        finally:
            self._streams -= 1

    def _interval(self) -> float:
        if self._starts.locked():
            return _SECONDS_WHILE_OTHERS_WAIT
        return min(max(_SHORTEST_SECONDS, self._streams * _SECONDS_A_STREAM), _LONGEST_SECONDS)

    def _release_after(self, rounds: int, person: tuple[str, str]) -> None:
        if rounds:
            asyncio.get_running_loop().call_soon(self._release_after, rounds - 1, person)
        else:
            self._starting.remove(person)
            self._starts.release()
