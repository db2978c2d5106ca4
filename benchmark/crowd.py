"""Many people at once, the same for every server: each has one socket, and watches one reply."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import cycle, islice

from benchmark.servers.clients import ChatClient, ChatServer


def crowd_names(people: int) -> list[str]:
    return [f"crowd{number}" for number in range(people)]


@asynccontextmanager
async def gathered(chat_server: ChatServer, people: int, present: int) -> AsyncIterator[list[ChatClient]]:
    """When everyone has come, the first comes again, as if in a second tab."""
    clients = [chat_server.client(name) for name in islice(cycle(crowd_names(people)), present)]
    try:
        for client in clients:
            await client.connect(1)
        await chat_server.server.until_idle()
        yield clients
    finally:
        await asyncio.gather(*(client.connect(0) for client in clients))
        await chat_server.server.until_idle()
