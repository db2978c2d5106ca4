"""The scalars that GraphQL does not have built in."""

from datetime import datetime
from decimal import Decimal
from typing import NewType

import strawberry
from graphql import GraphQLError
from strawberry.types.scalar import ScalarDefinition

Long = NewType("Long", int)

_MAX_LONG = 2**53


def _parse_long(value: object) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not int or abs(value) > _MAX_LONG:
        raise GraphQLError(f"A Long is a whole number of up to {_MAX_LONG:,}.")
    return value


SCALARS: dict[object, ScalarDefinition] = {
    Long: strawberry.scalar(
        name="Long",
        description="A whole number of up to 2^53, as a JSON number. Token totals outgrow Int.",
        serialize=int,
        parse_value=_parse_long,
    ),
    datetime: strawberry.scalar(
        name="DateTime",
        description="A time in ISO 8601, with its offset: 2026-03-14T09:26:53.589793+00:00.",
        # Always with the fraction, so that times sort as text.
        serialize=lambda time: time.isoformat("T", "microseconds"),
        parse_value=datetime.fromisoformat,
    ),
    Decimal: strawberry.scalar(
        name="Decimal",
        description='An exact decimal number, as a string: "0.00042".',
        serialize=lambda number: f"{number.normalize():f}",
        parse_value=Decimal,
    ),
}
