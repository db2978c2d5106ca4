"""Reading JSON that has no published schema: a value of the wrong type counts as absent."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

from domain.records.incoming import IncomingMessage, Skip, Skipped

Json = dict[str, Any]

_MOMENT = TypeAdapter(datetime)


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_objects(value: object) -> list[Json]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_index(value: object) -> int | None:
    """`json_stream.parse` gives every number as a float."""
    return int(value) if isinstance(value, int | float) and 0 <= value < 2**53 else None


def as_embedded_object(value: object) -> Json:
    """An object, or a string that holds one as JSON."""
    try:
        return as_object(json.loads(value, strict=False) if isinstance(value, str) else value)
    except (ValueError, RecursionError):
        return {}


def as_time(value: object) -> datetime | None:
    """From ISO 8601, or from seconds or milliseconds since 1970."""
    if not value:
        return None
    try:
        moment = _MOMENT.validate_python(value)
    except ValidationError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def read_each(
    sources: Iterable[Json], read: Callable[[Json], IncomingMessage], left_out: Counter[str]
) -> list[IncomingMessage]:
    """A message that is skipped is counted. Raises Skipped if all of them are."""
    messages = []
    for source in sources:
        try:
            messages.append(read(source))
        except Skipped as skipped:
            left_out[skipped.reason] += 1
    if not messages:
        raise Skipped(Skip.EMPTY)
    return messages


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
