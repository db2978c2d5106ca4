"""Speaks to Open WebUI as its own page does."""

import asyncio
import time
from typing import Any
from uuid import uuid4

import aiohttp
import orjson

from benchmark.servers.clients import Hearing, Listed, Streamed, WrongAnswer, fetch

MODEL = "scripted"


def _text_of(message: dict[str, Any]) -> str:
    parts = (part["text"] for item in message.get("output", []) for part in item["content"])
    return message.get("content") or "".join(parts)


class OpenWebUIClient:
    def __init__(self, http: aiohttp.ClientSession, token: str) -> None:
        self._http = http
        self._token = token
        self._session_id: str | None = None
        self._socket: aiohttp.ClientWebSocketResponse | None = None
        self._listening: asyncio.Task[None] | None = None
        self._watchers: dict[str, asyncio.Queue[tuple[float, dict[str, Any]]]] = {}

    async def request(self, method: str, path: str, **options: Any) -> Any:
        return await fetch(
            self._http, method, path, headers={"Authorization": f"Bearer {self._token}"}, **options
        )

    async def recent(self) -> list[Listed]:
        return await self._page("/api/v1/chats/")

    async def search(self, text: str) -> list[Listed]:
        return await self._page("/api/v1/chats/search", text=text)

    async def _page(self, path: str, **query: str) -> list[Listed]:
        rows = await self.request("GET", path, params={**query, "page": "1"})
        return [Listed(row["id"], row["title"], row["snippet"]) for row in rows]

    async def open(self, conversation_id: str) -> list[str]:
        chat = await self.request("GET", f"/api/v1/chats/{conversation_id}")
        return [_text_of(message) for message in chat["chat"]["history"]["messages"].values()]

    async def rename(self, conversation_id: str, title: str) -> str:
        chat = await self.request("POST", f"/api/v1/chats/{conversation_id}", json={"chat": {"title": title}})
        return str(chat["title"])

    async def connect(self, replies: int) -> None:
        """One Socket.IO connection serves any number: every event goes to all of a person's sockets."""
        if self._socket:
            await self._socket.close()
        if not replies:
            return
        socket = self._socket = await self._http.ws_connect("/ws/socket.io/?EIO=4&transport=websocket")
        await socket.receive_str()
        await socket.send_str("40" + orjson.dumps({"token": self._token}).decode())
        self._session_id = orjson.loads((await socket.receive_str()).removeprefix("40"))["sid"]
        await socket.send_str("421" + orjson.dumps(["user-join", {"auth": {"token": self._token}}]).decode())
        while not (await socket.receive_str()).startswith("431"):
            pass
        self._listening = asyncio.create_task(self._listen(socket))

    async def _listen(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        async for frame in socket:
            if frame.data == "2":
                await socket.send_str("3")
            elif frame.data.startswith('42["events"'):
                _, event = orjson.loads(frame.data[2:])
                if watcher := self._watchers.get(event.get("message_id")):
                    watcher.put_nowait((time.perf_counter(), event["data"]))

    async def reply(self, question: str, *, heard: Hearing | None = None) -> Streamed:
        answer_id = str(uuid4())
        events = self._watchers[answer_id] = asyncio.Queue()
        request = {
            "stream": True,
            "model": MODEL,
            "session_id": self._session_id,
            "id": answer_id,
            "parent_id": None,
            "user_message": {"id": str(uuid4()), "parentId": None, "role": "user", "content": question},
            "params": {},
            "background_tasks": {},
        }
        asked = time.perf_counter()
        started = await self.request("POST", "/api/chat/completions", json=request)
        text, first_token = "", asked
        while True:
            arrived, event = await events.get()
            data = event.get("data") or {}
            if data.get("error") or event["type"] == "chat:tasks:cancel":
                raise WrongAnswer(f"the reply failed: {data}")
            if data.get("type") == "response.output_text.delta":
                first_token = first_token if text else arrived
                text += data["delta"]
                if heard:
                    heard(arrived, text)
            elif event["type"] == "chat:completion" and data.get("done"):
                del self._watchers[answer_id]
                return Streamed(text, first_token - asked, arrived - asked, started["chat_id"])
