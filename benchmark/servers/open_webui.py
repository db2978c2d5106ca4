"""Runs Open WebUI with every address pointed at the scripted provider, and loads it."""

import secrets
import sqlite3
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import uuid4

import aiohttp
import jwt

from benchmark.inputs.corpus import Chat, History
from benchmark.servers.clients import expect, fetch, session
from benchmark.servers.open_webui_client import MODEL, OpenWebUIClient
from benchmark.servers.processes import Server, running_provider, serving

DATABASE = "webui.db"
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


def _settings(folder: Path, provider_url: str, secret: str) -> dict[str, str]:
    return {
        "DATA_DIR": str(folder),
        "WEBUI_SECRET_KEY": secret,
        # Or only its administrator may use the model.
        "BYPASS_MODEL_ACCESS_CONTROL": "true",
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


@dataclass(frozen=True, slots=True)
class OpenWebUI:
    server: Server
    http: aiohttp.ClientSession
    secret: str
    database: Path

    def client(self, person: str) -> OpenWebUIClient:
        """With a token like the one that signing in gives, which would take a password's slow hash each."""
        with closing(sqlite3.connect(self.database)) as database:
            [(user_id, stamp)] = database.execute(
                "SELECT id, session_stamp FROM auth WHERE email = ?", [_account(person)["email"]]
            )
        claims = {"id": user_id, "session_stamp": stamp, "jti": str(uuid4()), "iat": int(time.time())}
        return OpenWebUIClient(self.http, jwt.encode(claims, self.secret))


def _account(person: str) -> dict[str, str]:
    return {"name": person.title(), "email": f"{person}@example.com", "password": "only-for-the-benchmark"}


@asynccontextmanager
async def running_open_webui(program: Path, folder: Path, provider_url: str) -> AsyncIterator[OpenWebUI]:
    secret = secrets.token_hex(32)
    command = [str(program), "serve", "--host=127.0.0.1"]
    async with (
        serving(command, "/health", folder, _settings(folder, provider_url, secret)) as server,
        session(server.url) as http,
    ):
        yield OpenWebUI(server, http, secret, folder / DATABASE)


async def load_open_webui(program: Path, history: History, people: Sequence[str], folder: Path) -> None:
    """The history's owner is the first to sign up, and so the administrator. Jazz needs no accounts."""
    async with (
        running_provider(folder) as provider,
        running_open_webui(program, folder, provider.url) as peer,
    ):
        await fetch(peer.http, "POST", "/api/v1/auths/signup", json=_account(history.person))
        client, chats = peer.client(history.person), map(_importable, history.oldest_first())
        while batch := list(islice(chats, CHATS_PER_IMPORT)):
            stored = await client.request("POST", "/api/v1/chats/import", json={"chats": batch})
            expect(len(stored) == len(batch), "not every chat was imported")
        for person in people:
            await client.request("POST", "/api/v1/auths/add", json={**_account(person), "role": "user"})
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
