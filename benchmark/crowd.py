"""Many people at once, the same for every server: each has one socket, and watches one reply."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from benchmark.servers.clients import ChatClient, ChatServer


def crowd_names(people: int) -> list[str]:
    return [f"crowd{number}" for number in range(people)]


@dataclass(slots=True)
class Crowd:
    chat_server: ChatServer
    names: list[str]
    clients: list[ChatClient] = field(default_factory=list)

    async def join(self) -> ChatClient:
        """When everyone has come, the first comes again, as if in a second tab."""
        client = self.chat_server.client(self.names[len(self.clients) % len(self.names)])
        self.clients.append(client)
        await client.connect(1)
        return client


@asynccontextmanager
async def gathered(chat_server: ChatServer, people: int, present: int) -> AsyncIterator[Crowd]:
    crowd = Crowd(chat_server, crowd_names(people))
    try:
        for _ in range(present):
            await crowd.join()
        await chat_server.server.until_idle()
        yield crowd
    finally:
        await asyncio.gather(*(client.connect(0) for client in crowd.clients))
        await chat_server.server.until_idle()
