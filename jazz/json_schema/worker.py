"""The process that checks. It is capped, since a few nested `$ref`s can take hours and all the memory."""

import json
from functools import lru_cache
from itertools import islice

import jsonschema_rs

from jazz.runtime.child import serve

_PROBLEMS_TOLD = 5
_PROBLEM_LENGTH = 300


class _Unusable(Exception):
    """Why the text is no JSON Schema of an object."""


@lru_cache(maxsize=64)
def _validator(text: str) -> jsonschema_rs.Validator:
    try:
        schema = json.loads(text)
    except (ValueError, RecursionError):
        raise _Unusable("it is not JSON") from None
    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        raise _Unusable('it must be an object whose "type" is "object"')
    try:
        return jsonschema_rs.validator_for(schema, offline=True, validate_formats=False)
    except jsonschema_rs.ValidationError as error:
        raise _Unusable(_describe(error)) from None
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise _Unusable(_short(str(error))) from None


def _problem(schema: str, arguments: str | None) -> str | None:
    try:
        validator = _validator(schema)
    except _Unusable as unusable:
        return str(unusable) if arguments is None else None
    if arguments is None:
        return None
    try:
        errors = validator.iter_errors(json.loads(arguments))
        return "; ".join(map(_describe, islice(errors, _PROBLEMS_TOLD))) or None
    except (ValueError, RecursionError):
        return "they are not JSON that can be read"


def _describe(error: jsonschema_rs.ValidationError) -> str:
    place = "/".join(map(str, error.instance_path))
    return _short(f"at {place}, {error.message}" if place else error.message)


def _short(message: str) -> str:
    """A message quotes the value in its middle, and ends with what is wrong."""
    half = _PROBLEM_LENGTH // 2
    return message if len(message) <= _PROBLEM_LENGTH else f"{message[:half]}…{message[-half:]}"


if __name__ == "__main__":
    serve(lambda *texts: [_problem(*texts)], megabytes=512, cpu_seconds=0.5, seconds=10)
