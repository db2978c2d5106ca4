"""Short ways to declare the schema's parts, and to fill its types from records."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import fields
from enum import Enum
from functools import cache, wraps
from typing import Any, TypeVar, cast

import strawberry
from strawberry.types import has_object_definition
from strawberry.utils.str_converters import to_camel_case

from domain.records.errors import FieldPath, JazzError

Resolver = TypeVar("Resolver", bound=Callable[..., Any])
Shown = TypeVar("Shown")


def argument(description: str, name: str | None = None) -> Any:
    return strawberry.argument(description=description, name=name)


def optional(description: str, default: object = None) -> Any:
    """A field that may be left out. With UNSET as its default, leaving it out differs from null."""
    return strawberry.field(default=default, description=description)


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


def naming_arguments(resolver: Resolver) -> Resolver:
    """Turns an error's field into the path of the resolver's argument: ["input", "projectId"].

    The domain names a value in its own terms, and knows no GraphQL.
    """
    omitted = dict.fromkeys(inspect.signature(resolver).parameters)

    @wraps(resolver)
    async def resolve(*args: object, **arguments: object) -> object:
        try:
            return await resolver(*args, **arguments)
        except JazzError as error:
            if error.field:
                error.field = [to_camel_case(name) for name in _locate(error.field, omitted | arguments)]
            raise

    return cast(Resolver, resolve)


def _locate(field: FieldPath, arguments: Mapping[str, Any]) -> FieldPath:
    name = field[0]
    if name in arguments:
        return field
    for argument, value in arguments.items():
        if has_object_definition(value) and hasattr(value, name):
            return [argument, *field]
    # Any other name, such as conversation_id, means the `id` or `ids` argument.
    return next(([argument] for argument in ("id", "ids") if argument in arguments), field)
