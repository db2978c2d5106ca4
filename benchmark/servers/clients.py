"""What the benchmark asks of any chat server, as one person."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import aiohttp
import orjson

from benchmark.servers.processes import Server

PAGE_SIZE = 60  # Open WebUI's, which cannot be changed.


class WrongAnswer(Exception):
    pass


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise WrongAnswer(complaint)


@dataclass(frozen=True, slots=True)
class Listed:
    id: str
    title: str
    excerpt: str | None = None


@dataclass(frozen=True, slots=True)
class Streamed:
    """Seconds count from the moment of asking."""

    text: str
    first_token_seconds: float
    seconds: float
    conversation_id: str | None = None


# Is told when each event arrived, and the whole text so far.
Hearing = Callable[[float, str], None]


class Replier(Protocol):
    async def reply(self, question: str) -> Streamed:
        """Asks in a new conversation, and watches the answer to its end."""


class ChatClient(Replier, Protocol):
    async def connect(self, replies: int) -> None:
        """Opens the sockets that a page would already have open, for that many replies; 0 closes them."""

    async def recent(self) -> list[Listed]: ...

    async def reply(self, question: str, *, heard: Hearing | None = None) -> Streamed: ...

    async def open(self, conversation_id: str) -> list[str]:
        """The texts of the last twenty messages."""

    async def rename(self, conversation_id: str, title: str) -> str: ...

    async def search(self, text: str) -> list[Listed]: ...


class ChatServer(Protocol):
    @property
    def server(self) -> Server: ...

    def client(self, person: str) -> ChatClient: ...


def session(url: str) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        url,
        # Idle connections go before the servers' five seconds are up, so none is closed under a request.
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=3),
        cookie_jar=aiohttp.DummyCookieJar(),
        # Over loopback, compression only costs the server time.
        headers={"Accept-Encoding": "identity"},
        timeout=aiohttp.ClientTimeout(total=1800),
    )


async def fetch(http: aiohttp.ClientSession, method: str, path: str, **options: Any) -> Any:
    async with http.request(method, path, **options) as response:
        body = await response.read()
    if not response.ok:
        raise WrongAnswer(f"HTTP {response.status}: {body[:200]!r}")
    return orjson.loads(body)
