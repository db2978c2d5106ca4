"""Runs Open WebUI with every address pointed at the scripted provider, loads it, and speaks its API."""

import asyncio
import secrets
import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import uuid4

import aiohttp
import orjson

from benchmark.clients import Listed, Streamed, expect, fetch, session
from benchmark.corpus import Chat, History
from benchmark.processes import Server, running_provider, serving

MODEL = "scripted"
DATABASE = "webui.db"
ACCOUNT = {"name": "Reader", "email": "reader@example.com", "password": "only-for-the-benchmark"}
CHATS_PER_IMPORT = 50

_OPENAI_USES = ("", "RAG_", "IMAGES_", "AUDIO_STT_", "AUDIO_TTS_", "AUDIO_REALTIME_")
_SWITCHED_OFF = (
    "OLLAMA_API",
    "VERSION_UPDATE_CHECK",
    "OTEL",
    "COMMUNITY_SHARING",
    "PIP_INSTALL_FRONTMATTER_REQUIREMENTS",
    "TITLE_GENERATION",
    "TAGS_GENERATION",
    "FOLLOW_UP_GENERATION",
    "AUTOCOMPLETE_GENERATION",
)


def _settings(folder: Path, provider_url: str) -> dict[str, str]:
    return {
        "DATA_DIR": str(folder),
        "WEBUI_SECRET_KEY": secrets.token_hex(32),
        "OFFLINE_MODE": "true",
        "HF_HUB_OFFLINE": "1",
        # Without this it probes other local ports, even with Ollama off.
        "OLLAMA_BASE_URL": provider_url,
        "OPENAI_API_KEY": "x",
        "RAG_OPENAI_API_KEY": "x",
        "RAG_EMBEDDING_ENGINE": "openai",
        **{f"{use}OPENAI_API_BASE_URL": f"{provider_url}/v1" for use in _OPENAI_USES},
        **{f"ENABLE_{feature}": "false" for feature in _SWITCHED_OFF},
        "ANONYMIZED_TELEMETRY": "false",
        "SCARF_NO_ANALYTICS": "true",
        "DO_NOT_TRACK": "true",
    }


@asynccontextmanager
async def running_open_webui(program: Path, folder: Path, provider_url: str) -> AsyncIterator["OpenWebUI"]:
    entrance = "signin" if (folder / DATABASE).exists() else "signup"
    command = [str(program), "serve", "--host=127.0.0.1"]
    async with (
        serving(command, "/health", folder, _settings(folder, provider_url)) as server,
        session(server.url) as http,
        AsyncExitStack() as sockets,
    ):
        token = (await fetch(http, "POST", f"/api/v1/auths/{entrance}", json=ACCOUNT))["token"]
        http.headers["Authorization"] = f"Bearer {token}"
        yield OpenWebUI(server, http, token, sockets)


async def load_open_webui(program: Path, history: History, folder: Path) -> None:
    async with (
        running_provider(folder) as provider,
        running_open_webui(program, folder, provider.url) as peer,
    ):
        await peer.load(history)
    # Stored settings outrank the environment, and would send later runs to this run's provider port.
    with closing(sqlite3.connect(folder / DATABASE)) as database, database:
        database.execute("DELETE FROM config")


def _importable(chat: Chat) -> dict[str, Any]:
    """A chat with the fields that Open WebUI itself stores for each turn."""
    ids = [str(uuid4()) for _ in chat.texts]
    messages: dict[str, dict[str, Any]] = {}
    for index, text in enumerate(chat.texts):
        message = messages[ids[index]] = {
            "id": ids[index],
            "parentId": ids[index - 1] if index else None,
            "childrenIds": ids[index + 1 : index + 2],
            "role": "assistant" if index % 2 else "user",
            "content": text,
            "timestamp": int(chat.time_of(index).timestamp()),
        }
        if index % 2:
            output = {"type": "message", "id": f"msg_{uuid4().hex[:24]}", "status": "completed"}
            content = [{"type": "output_text", "text": text}]
            message |= {
                "done": True,
                "model": MODEL,
                "usage": {
                    "prompt_tokens": 80 * index,
                    "completion_tokens": 80,
                    "total_tokens": 80 * index + 80,
                },
                "output": [{**output, "role": "assistant", "content": content}],
            }
    return {
        "chat": {
            "title": chat.title,
            "models": [MODEL],
            "history": {"currentId": ids[-1], "messages": messages},
        },
        "created_at": int(chat.time_of(0).timestamp()),
        "updated_at": int(chat.updated_at.timestamp()),
    }


def _text_of(message: dict[str, Any]) -> str:
    parts = (part["text"] for item in message.get("output", []) for part in item["content"])
    return message.get("content") or "".join(parts)


class OpenWebUI:
    def __init__(
        self, server: Server, http: aiohttp.ClientSession, token: str, exits: AsyncExitStack
    ) -> None:
        self.server = server
        self._http = http
        self._token = token
        self._exits = exits
        self._session_id: str | None = None
        self._watchers: dict[str, asyncio.Queue[tuple[float, dict[str, Any]]]] = {}

    async def load(self, history: History) -> None:
        chats = map(_importable, history.oldest_first())
        while batch := list(islice(chats, CHATS_PER_IMPORT)):
            stored = await fetch(self._http, "POST", "/api/v1/chats/import", json={"chats": batch})
            expect(len(stored) == len(batch), "not every chat was imported")

    async def recent(self) -> list[Listed]:
        return await self._page("/api/v1/chats/")

    async def search(self, text: str) -> list[Listed]:
        return await self._page("/api/v1/chats/search", text=text)

    async def _page(self, path: str, **query: str) -> list[Listed]:
        rows = await fetch(self._http, "GET", path, params={**query, "page": "1"})
        return [Listed(row["id"], row["title"], row["snippet"]) for row in rows]

    async def open(self, conversation_id: str) -> list[str]:
        chat = await fetch(self._http, "GET", f"/api/v1/chats/{conversation_id}")
        return [_text_of(message) for message in chat["chat"]["history"]["messages"].values()]

    async def rename(self, conversation_id: str, title: str) -> str:
        chat = await fetch(
            self._http, "POST", f"/api/v1/chats/{conversation_id}", json={"chat": {"title": title}}
        )
        return str(chat["title"])

    async def connect(self, replies: int) -> None:
        """One Socket.IO connection serves any number: every event goes to all of a person's sockets."""
        if self._session_id:
            return
        socket = await self._exits.enter_async_context(
            self._http.ws_connect("/ws/socket.io/?EIO=4&transport=websocket")
        )
        await socket.receive_str()
        await socket.send_str("40" + orjson.dumps({"token": self._token}).decode())
        self._session_id = orjson.loads((await socket.receive_str()).removeprefix("40"))["sid"]
        await socket.send_str("421" + orjson.dumps(["user-join", {"auth": {"token": self._token}}]).decode())
        while not (await socket.receive_str()).startswith("431"):
            pass
        self._exits.callback(asyncio.create_task(self._listen(socket)).cancel)

    async def _listen(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        async for frame in socket:
            if frame.data == "2":
                await socket.send_str("3")
            elif frame.data.startswith('42["events"'):
                _, event = orjson.loads(frame.data[2:])
                if watcher := self._watchers.get(event.get("message_id")):
                    watcher.put_nowait((time.perf_counter(), event["data"]))

    async def reply(self, question: str) -> Streamed:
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
        started = await fetch(self._http, "POST", "/api/chat/completions", json=request)
        text, first_token = "", asked
        while True:
            arrived, event = await events.get()
            data = event.get("data") or {}
            expect(
                not data.get("error") and event["type"] != "chat:tasks:cancel", f"the reply failed: {data}"
            )
            if data.get("type") == "response.output_text.delta":
                first_token = first_token if text else arrived
                text += data["delta"]
            elif event["type"] == "chat:completion" and data.get("done"):
                del self._watchers[answer_id]
                return Streamed(text, first_token - asked, arrived - asked, started["chat_id"])
