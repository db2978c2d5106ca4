"""Column types that give the same values and the same order on both databases.

Parts and progress are stored as JSON text. What a release wrote must stay readable.
"""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Any

import orjson
import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError
from sqlalchemy.engine import Dialect
from sqlalchemy.types import TypeEngine

from domain.ports.store import Damaged
from domain.records.library.files import Citation
from domain.records.replies.parts import PART_KINDS, Part, ToolCallStatus
from domain.records.replies.progress import ProgressChunk, ProgressEntry
from jazz.storage.rows import values_of

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_NANODOLLAR = Decimal("1e-9")

# Sorted by code point, whatever the database's locale.
KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


class Time(sa.TypeDecorator[datetime]):
    """An aware UTC time. SQLite has no such type, so there it is microseconds since 1970."""

    impl = sa.BigInteger
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        return sa.BigInteger() if dialect.name == "sqlite" else sa.DateTime(timezone=True)

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | datetime | None:
        return (value - _EPOCH) // _MICROSECOND if value and dialect.name == "sqlite" else value

    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[[Any], datetime | None]:
        """The usual process_result_value adds a call for each value, which makes a list 5% slower."""
        if dialect.name == "sqlite":
            return lambda value: None if value is None else _EPOCH + _MICROSECOND * value
        return lambda value: value and value.astimezone(UTC)


class Dollars(sa.TypeDecorator[Decimal]):
    """Whole billionths of a dollar, since SQLite would sum a decimal as a float."""

    impl = sa.BigInteger
    cache_ok = True

    def process_bind_param(self, value: Decimal | None, dialect: Dialect) -> int | None:
        return None if value is None else round(value / _NANODOLLAR)

    def process_result_value(self, value: int | Decimal | None, dialect: Dialect) -> Decimal | None:
        return None if value is None else value * _NANODOLLAR


class Json(sa.TypeDecorator[Any]):
    """A record as JSON text, by its fields' names. The `empty` value is null, which costs nothing to read."""

    impl = sa.Text
    cache_ok = True

    def __init__(self, shape: Any, empty: object) -> None:
        super().__init__()
        self.shape = shape
        self._empty = empty  # Private, or SQLAlchemy would hash it into the statement's cache key.
        self._adapter: TypeAdapter[Any] = TypeAdapter(shape)

    def process_bind_param(self, value: object, dialect: Dialect) -> str | None:
        return None if value == self._empty else self._adapter.dump_json(value).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> object:
        try:
            return self._empty if value is None else self._adapter.validate_json(value)
        except ValidationError:
            raise Damaged("a stored record cannot be decoded") from None


def one_of(choices: type[StrEnum]) -> sa.Enum:
    """Plain text in the database, so that a new member needs no migration."""
    return sa.Enum(choices, native_enum=False, length=32)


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
