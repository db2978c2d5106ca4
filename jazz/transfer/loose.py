"""Reading JSON that has no published schema: a value of the wrong type counts as absent."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

Json = dict[str, Any]

_MOMENT = TypeAdapter(datetime)
_MAX_NAME_LENGTH = 100


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_objects(value: object) -> list[Json]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_time(value: object) -> datetime | None:
    """From ISO 8601, or from seconds or milliseconds since 1970."""
    if not value:
        return None
    try:
        moment = _MOMENT.validate_python(value)
    except ValidationError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def placeholder(kind: str, name: object = None) -> str:
    """Stands for a picture or a file."""
    shown = " ".join(as_text(name)[:_MAX_NAME_LENGTH].split())
    return f"[{kind}: {shown}]" if shown else f"[{kind}]"


def fenced(code: str, language: object = None) -> str:
    if not code.strip():
        return ""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    known = re.fullmatch(r"[\w+#-]+", as_text(language)) and language != "unknown"
    return f"{fence}{language if known else ''}\n{code}\n{fence}"


def paragraphs(pieces: list[str]) -> str:
    return "\n\n".join(piece for piece in pieces if piece.strip())


def path_to(leaf: str, parents: Mapping[str, str]) -> list[str]:
    """From the root down to the leaf. A missing parent or a cycle ends the climb."""
    path: dict[str, None] = {}
    node = leaf
    while node in parents and node not in path:
        path[node] = None
        node = parents[node]
    return list(reversed(path))


def newest_leaf(parents: Mapping[str, str], times: Mapping[str, datetime | None]) -> str:
    """Where the person most likely was, when the file does not say. Of equals, the later in `parents`."""
    inner = set(parents.values())
    leaves = [node for node in parents if node not in inner] or list(parents)
    undated = datetime.min.replace(tzinfo=UTC)
    return max(reversed(leaves), key=lambda node: times[node] or undated, default="")
