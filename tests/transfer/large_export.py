"""Writes a ChatGPT-shaped export of any size, for measuring imports."""

import json
import random
import uuid
from collections.abc import Callable
from typing import IO, Any, NamedTuple


class Written(NamedTuple):
    conversations: int
    messages: int


def write_chatgpt_export(
    file: IO[bytes], size: int, text: Callable[[random.Random], str], seed: int = 0
) -> Written:
    """Writes `size` bytes of JSON or a little more, and counts what an import should store."""
    rng = random.Random(seed)
    conversations = messages = written = 0
    while written < size:
        turns = 2 * rng.randint(1, 19)
        entry = _conversation(rng, 1.7e9 + 600 * conversations, [text(rng) for _ in range(turns)])
        written += file.write((b"," if conversations else b"[") + json.dumps(entry).encode())
        conversations += 1
        messages += turns
    file.write(b"]")
    return Written(conversations, messages)


def _conversation(rng: random.Random, time: float, texts: list[str]) -> dict[str, Any]:
    turns = [("system", ""), *((("user", "assistant")[n % 2], text) for n, text in enumerate(texts))]
    key, *ids = (str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(len(turns) + 2))
    messages = [None, *(_message(ids[n], time + n, *turn) for n, turn in enumerate(turns, 1))]
    mapping = {
        node: {"id": node, "message": message, "parent": parent, "children": [child] if child else []}
        for node, message, parent, child in zip(ids, messages, [None, *ids], [*ids[1:], None], strict=False)
    }
    return {
        "title": texts[0][:40],
        "create_time": time,
        "update_time": time + len(turns),
        "mapping": mapping,
        "moderation_results": [],
        "current_node": ids[-1],
        "conversation_id": key,
        "is_archived": rng.random() < 0.05,
        "id": key,
    }


def _message(key: str, time: float, role: str, text: str) -> dict[str, Any]:
    return {
        "id": key,
        "author": {"role": role, "name": None, "metadata": {}},
        "create_time": time,
        "update_time": None,
        "content": {"content_type": "text", "parts": [text]},
        "status": "finished_successfully",
        "end_turn": role != "user",
        "weight": 1.0,
        "metadata": {
            "finish_details": {"type": "stop", "stop_tokens": [200002]},
            "citations": [],
            "content_references": [],
            "model_slug": "gpt-4o",
            "is_visually_hidden_from_conversation": role == "system",
        },
        "recipient": "all",
        "channel": None,
    }
