"""Parts and progress as they are stored: JSON text. What a release wrote must stay readable."""

from collections.abc import Sequence
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.engine import Dialect

from domain.ports.store import Damaged
from domain.records.library.files import Citation
from domain.records.replies.parts import PART_KINDS, Part, ToolCallStatus
from domain.records.replies.progress import ProgressChunk, ProgressEntry
from jazz.storage.rows import values_of

# Compact JSON never contains a line end, so one can separate chunks.
CHUNK_SEPARATOR = "\n"


class Parts(sa.TypeDecorator[tuple[Part, ...]]):
    """A list of parts, and null for none."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Sequence[Part] | None, dialect: Dialect) -> str | None:
        return orjson.dumps([_dump_part(part) for part in value]).decode() if value else None

    def process_result_value(self, value: str | None, dialect: Dialect) -> tuple[Part, ...]:
        try:
            return tuple(map(_load_part, orjson.loads(value))) if value else ()
        except (ValueError, KeyError, TypeError):
            raise Damaged("an answer's parts cannot be decoded") from None


def dump_chunk(chunk: ProgressChunk) -> str:
    entries = [values_of(entry) | {"part": entry.part and _dump_part(entry.part)} for entry in chunk.entries]
    return orjson.dumps({"start": chunk.start, "entries": entries}).decode()


def load_chunks(joined: str | None) -> list[ProgressChunk]:
    chunks = map(orjson.loads, joined.split(CHUNK_SEPARATOR) if joined else [])
    return [ProgressChunk(chunk["start"], list(map(_load_entry, chunk["entries"]))) for chunk in chunks]


def _load_entry(fields: dict[str, Any]) -> ProgressEntry:
    fields["part"] = fields["part"] and _load_part(fields["part"])
    return ProgressEntry(**fields)


def _dump_part(part: Part) -> dict[str, Any]:
    return {"kind": part.kind, **values_of(part)}


def _load_part(fields: dict[str, Any]) -> Part:
    if "status" in fields:
        fields["status"] = ToolCallStatus(fields["status"])
        fields["passages"] = tuple(Citation(**each) for each in fields.get("passages", ()))
    return PART_KINDS[fields.pop("kind")](**fields)
