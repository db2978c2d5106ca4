"""The lifetime of a long connection, shared by SSE and WebSocket."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any

from jazz.web.limits import HEARTBEAT_SECONDS


async def first_of(*jobs: Coroutine[Any, Any, object], seconds: float) -> bool:
    """Runs the jobs until one ends, then stops the rest. False if the time ran out first."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await stop(tasks)
    for task in done:
        task.result()
    return bool(done)


async def stop(tasks: Iterable[asyncio.Task[Any]]) -> None:
    """Cancels each task at most once, so that its `finally` blocks can await, and waits for them all."""
    waiting = list(tasks)
    for task in waiting:
        if not task.cancelling():
            task.cancel()
    await asyncio.gather(*waiting, return_exceptions=True)


async def heartbeat(beat: Callable[[], Awaitable[None]]) -> None:
    """Keeps proxies from closing a quiet connection, and lets a client notice a dead one."""
    while True:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        await beat()
