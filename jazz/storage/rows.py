"""Between the domain's records and the tables' rows, always by name.

A record has a field for each column of its table that is not internal, so `as_records` loads what
`select_record` reads. A field that only one side has is an error.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import sqlalchemy as sa
from sqlmodel import SQLModel

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Row = sa.Row[*tuple[Any, ...]]
Statement = sa.Select[*tuple[Any, ...]]
Record = TypeVar("Record")
Values = Mapping[str, Any]


def table_of(model: type[SQLModel]) -> sa.Table:
    return model.metadata.tables[str(model.__tablename__)]


def select_record(model: type[SQLModel], **computed: sa.SQLColumnExpression[Any]) -> Statement:
    """The columns of the model's record. Those in `computed` are added, or replace one of the same name."""
    stored = {name: getattr(model, name) for name, field in model.model_fields.items() if not field.exclude}
    return sa.select(*(column.label(name) for name, column in (stored | computed).items()))


def by_name(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """Each row's `_asdict()`, in a quarter of the time."""
    names = rows[0]._fields if rows else ()
    return [dict(zip(names, row)) for row in rows]  # noqa: B905 - one result's rows have one length


def as_records(record: Callable[..., Record], rows: Sequence[Row]) -> list[Record]:
    return [record(**values) for values in by_name(rows)]


def values_of(record: "DataclassInstance", without: str = "") -> dict[str, Any]:
    return {name: getattr(record, name) for name in _field_names(type(record), without)}


def require_columns(model: type[SQLModel], values: Values, *, every: bool) -> None:
    """SQLAlchemy would drop a value that has no column, and store null in a column that has no value."""
    columns = _column_names(model)
    if unmatched := values.keys() ^ columns if every else values.keys() - columns:
        raise TypeError(f"{model.__name__} and its record differ in: {', '.join(sorted(unmatched))}.")


@cache
def _field_names(record: type["DataclassInstance"], without: str) -> list[str]:
    return [field.name for field in fields(record) if field.name != without]


@cache
def _column_names(model: type[SQLModel]) -> set[str]:
    return set(model.model_fields)
