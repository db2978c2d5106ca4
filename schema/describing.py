"""Short ways to describe the schema's parts, and to fill its types from records."""

from collections.abc import Callable
from dataclasses import fields
from enum import Enum
from functools import cache
from typing import Any, TypeVar, cast

import strawberry

Resolver = TypeVar("Resolver", bound=Callable[..., Any])
Shown = TypeVar("Shown")


def argument(description: str, name: str | None = None) -> Any:
    return strawberry.argument(description=description, name=name)


def resolved(description: str) -> Callable[[Resolver], Resolver]:
    """A field with a resolver. Strawberry's own decorator would hide the resolver's type from mypy."""
    return cast(Callable[[Resolver], Resolver], strawberry.field(description=description))


def subscription(description: str) -> Callable[[Resolver], Resolver]:
    return cast(Callable[[Resolver], Resolver], strawberry.subscription(description=description))


def from_record(shown: type[Shown], source: object, /, **others: object) -> Shown:
    """Takes each field that is not among `others` from the source."""
    any_type: Any = shown
    copied = {name: getattr(source, name) for name in _field_names(any_type) if name not in others}
    return shown(**copied, **others)


@cache
def _field_names(shown: Any) -> list[str]:
    """Without the fields that have resolvers."""
    return [each.name for each in fields(shown) if each.init]


def describe_enum(enum: type[Enum], description: str, /, **values: str) -> None:
    """Makes a domain enum part of the schema, which the domain knows nothing of."""
    strawberry.enum(enum, description=description)
    for value in vars(enum)["__strawberry_definition__"].values:
        value.description = values[value.name]
