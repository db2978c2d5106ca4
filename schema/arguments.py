"""Pointing an error at an argument. The domain names a value in its own terms, and knows no GraphQL."""

import inspect
from collections.abc import Mapping
from functools import wraps
from typing import Any, cast

from strawberry.types import has_object_definition
from strawberry.utils.str_converters import to_camel_case

from domain.records.errors import FieldPath, JazzError
from schema.describing import Resolver


def naming_arguments(resolver: Resolver) -> Resolver:
    """Turns an error's field into the path of the resolver's argument: ["input", "projectId"]."""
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
