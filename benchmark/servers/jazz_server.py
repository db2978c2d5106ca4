"""Runs `jazz serve` with sign-in and metering on, and speaks to it as a front end would."""

import asyncio
import io
import os
import secrets
import sys
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
import jwt
import orjson

from benchmark.servers import documents
from benchmark.servers.clients import (
    PAGE_SIZE,
    Hearing,
    Listed,
    Streamed,
    WrongAnswer,
    expect,
    fetch,
    session,
)
from benchmark.servers.processes import START_SECONDS, Server, serving
from jazz.gateway.embedders import HUB_VARIABLES

WORKSPACE = "benchmark"
MODEL = "openai/scripted"
ALLOWANCE = 10**12


def _listed(node: dict[str, Any], match: dict[str, str] | None = None) -> Listed:
    return Listed(
        node["id"], node["title"], match["before"] + match["text"] + match["after"] if match else None
    )


class Socket:
    """Read all the time, because pings are answered only while reading."""

    def __init__(self, connection: aiohttp.ClientWebSocketResponse) -> None:
        self.connection = connection
        self._messages: asyncio.Queue[tuple[float, Any]] = asyncio.Queue()
        self._reading = asyncio.create_task(self._read())

    async def _read(self) -> None:
        try:
            async for frame in self.connection:
                self._messages.put_nowait((time.perf_counter(), orjson.loads(frame.data)))
        finally:
            self._messages.put_nowait((time.perf_counter(), None))

    async def receive(self) -> tuple[float, Any]:
        """The next message, and when it arrived."""
        arrived, message = await self._messages.get()
        expect(message, f"the socket closed with code {self.connection.close_code}")
        return arrived, message


class JazzClient:
    def __init__(self, http: aiohttp.ClientSession, token: str) -> None:
        self.token = token
        self._http = http
        self._headers = {"Authorization": f"Bearer {token}"}
        self._sockets: list[Socket] = []
        self._idle_sockets: list[Socket] = []

    async def query(self, document: str, **variables: object) -> Any:
        request = {"query": document, "variables": variables}
        answer = await fetch(self._http, "POST", "/graphql", json=request, headers=self._headers)
        expect("errors" not in answer, f"the query failed: {answer.get('errors')}")
        return answer["data"]

    async def mutate(self, document: str, **variables: object) -> Any:
        result = (await self.query(document, **variables))["result"]
        expect(not result["userErrors"], f"the mutation failed: {result['userErrors']}")
        return result

    async def recent(self) -> list[Listed]:
        data = await self.query(documents.LIST, first=PAGE_SIZE)
        return [_listed(node) for node in data["conversations"]["nodes"]]

    async def search(self, text: str) -> list[Listed]:
        data = await self.query(documents.SEARCH, first=PAGE_SIZE, text=text)
        return [_listed(edge["node"], edge["match"]) for edge in data["conversations"]["edges"]]

    async def open(self, conversation_id: str) -> list[str]:
        data = await self.query(documents.OPEN, id=conversation_id)
        return [message["text"] for message in data["conversation"]["messages"]["nodes"]]

    async def rename(self, conversation_id: str, title: str) -> str:
        result = await self.mutate(documents.RENAME, id=conversation_id, title=title)
        return str(result["conversation"]["title"])

    async def append(self, conversation_id: str, text: str) -> list[str]:
        result = await self.mutate(documents.APPEND, id=conversation_id, text=text)
        return [message["text"] for message in result["messages"]]

    async def upload(self, export: Path) -> Any:
        with export.open("rb") as file:
            return await fetch(self._http, "POST", "/import", data=file, headers=self._headers)

    async def upload_file(self, name: str, content: bytes) -> Any:
        options = {"params": {"name": name}, "data": io.BytesIO(content), "headers": self._headers}
        return await fetch(self._http, "POST", "/files", **options)

    async def put_document(self, collection: str, path: str, content: bytes) -> None:
        route = f"/collections/{collection}/documents/{path}"
        await fetch(self._http, "PUT", route, data=content, headers=self._headers)

    async def collection_with(self, key: str, pages: Iterable[tuple[str, bytes]], **fields: str) -> str:
        """Returns once they are embedded."""
        created = await self.mutate(documents.CREATE_COLLECTION, input={"key": key, "name": key, **fields})
        for path, content in pages:
            route = f"/collections/{key}/documents/{path}"
            await fetch(self._http, "PUT", route, data=io.BytesIO(content), headers=self._headers)
        while any(each["indexingCount"] for each in (await self.query(documents.INDEXING))["collections"]):  # noqa: ASYNC110
            await asyncio.sleep(0.5)
        return str(created["collection"]["id"])

    async def connect(self, replies: int) -> None:
        """A socket for each reply."""
        await asyncio.gather(*(socket.connection.close() for socket in self._sockets))
        self._sockets = [await self._socket() for _ in range(replies)]
        self._idle_sockets = list(self._sockets)

    async def _socket(self) -> Socket:
        socket = Socket(await self._http.ws_connect("/graphql", protocols=["graphql-transport-ws"]))
        await socket.connection.send_json({"type": "connection_init", "payload": self._headers})
        _, message = await socket.receive()
        expect(message["type"] == "connection_ack", "the socket was refused")
        return socket

    async def reply(
        self, question: str, conversation_id: str | None = None, *, heard: Hearing | None = None
    ) -> Streamed:
        asked = time.perf_counter()
        reply = (await self.mutate(documents.START_REPLY, question=question, id=conversation_id))["reply"]
        socket = self._idle_sockets.pop()
        request = {"query": documents.WATCH_REPLY, "variables": {"id": reply["id"]}}
        await socket.connection.send_json({"type": "subscribe", "id": reply["id"], "payload": request})
        text, first_token, ended = "", asked, None
        while not ended:
            arrived, message = await socket.receive()
            if message.get("id") != reply["id"]:
                continue
            if message["type"] != "next" or "errors" in message["payload"]:
                raise WrongAnswer(f"it failed: {message}")
            event = message["payload"]["data"]["event"]
            first_token = first_token if text else arrived
            text, ended = text + event["delta"], event["reply"]
            if heard:
                heard(arrived, text)
        expect(ended["status"] == "COMPLETED", f"the reply failed: {ended['error']}")
        self._idle_sockets.append(socket)
        return Streamed(text, first_token - asked, arrived - asked, reply["conversationId"])


@dataclass(frozen=True, slots=True)
class Jazz:
    server: Server
    secret: str
    http: aiohttp.ClientSession
    database_url: str

    def client(self, person: str, permission: str = "ai:use", workspace: str = WORKSPACE) -> JazzClient:
        claims = {"workspace": workspace, "sub": person, "scope": permission, "exp": time.time() + 6 * 3600}
        return JazzClient(self.http, jwt.encode(claims, self.secret))

    @property
    def administrator(self) -> JazzClient:
        return self.client("administrator", "workspace:admin")

    @property
    def librarian(self) -> JazzClient:
        return self.client("librarian", "knowledge:manage")

    async def set_recall(self, *, enabled: bool) -> None:
        await self.administrator.mutate(documents.SET_RECALL, on=enabled)


def embedded_model() -> dict[str, str]:
    """Settings for the embedded embedding model, which is downloaded once, to the user's own cache."""
    hub = {name: value for name, value in os.environ.items() if HUB_VARIABLES.fullmatch(name)}
    return {"JAZZ_EMBEDDING_MODEL": "embedded", **hub}


def model_settings(provider_url: str) -> dict[str, str]:
    return {"JAZZ_MODEL": MODEL, "JAZZ_MODEL_API_BASE": f"{provider_url}/v1", "JAZZ_MODEL_API_KEY": "x"}


@asynccontextmanager
async def running_jazz(
    database_url: str,
    folder: Path,
    provider_url: str,
    source: Path,
    more_settings: Mapping[str, str],
) -> AsyncIterator[Jazz]:
    secret = secrets.token_hex(32)
    settings = {
        **model_settings(provider_url),
        "JAZZ_DATABASE_URL": database_url,
        "JAZZ_JWT_SECRET": secret,
        "JAZZ_REPLIES_PER_MINUTE": "1000000",
        "JAZZ_RUNNING_REPLIES_PER_PERSON": "1000",
        **more_settings,
    }
    command = [sys.executable, "-m", "jazz", "serve"]
    async with serving(command, "/readyz", folder, settings, source) as server, session(server.url) as http:
        jazz = Jazz(server, secret, http, database_url)
        async with asyncio.timeout(START_SECONDS):
            await _turn_metering_on(jazz)
        yield jazz


async def _turn_metering_on(jazz: Jazz) -> None:
    """The reply proves it, and waits for LiteLLM to load."""
    await jazz.administrator.mutate(documents.SET_ALLOWANCE, tokens=ALLOWANCE)
    client = jazz.client("first")
    await client.connect(1)
    await client.reply("Are you there?")
    await client.connect(0)
    usage = (await client.query(documents.USAGE))["viewer"]["usage"]
    expect(0 < usage["usedTokens"] == ALLOWANCE - usage["remainingTokens"], "replies are not metered")
