"""JSON in and out, with the limits on its shape."""

import json
import re
from collections.abc import Mapping
from itertools import accumulate, chain
from typing import NoReturn

import orjson
from starlette.responses import Response
from strawberry.http import GraphQLRequestData

from jazz.web.errors import Json, malformed, over_limit
from jazz.web.limits import MAX_JSON_DEPTH, MAX_JSON_VALUES

# The closing quote is optional so that an unfinished string is scanned once.
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_BRACKET = re.compile(r"[\[\]{}]")
_SCALARS_AT_ONCE = 256


def encode(value: object) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        # An error can quote half a surrogate pair, which backslashreplace writes as its JSON escape.
        return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def is_larger_than(value: object, limit: int) -> bool:
    """Measures a value's JSON without building it: aliases can repeat one string until it fills the memory.

    It works on a whole level of nesting at a time, which is faster than visiting each value in Python.
    """
    size, level = 0, [value]
    while level and size <= limit:
        objects = [each for each in level if type(each) is dict]
        lists = [each for each in level if type(each) is list]
        scalars = [each for each in level if type(each) is not dict and type(each) is not list]
        if size + sum([len(each) for each in scalars if type(each) is str]) > limit:
            return True
        for start in range(0, len(scalars), _SCALARS_AT_ONCE):
            size += len(encode(scalars[start : start + _SCALARS_AT_ONCE])) - 1  # Each with its comma.
        # A key is ASCII, and adds two quotes and a colon. An object or a list adds two brackets.
        size += sum(map(len, chain.from_iterable(objects))) + 3 * sum(map(len, objects))
        size += 2 * (len(objects) + len(lists))
        level = [*chain.from_iterable(map(dict.values, objects)), *chain.from_iterable(lists)]
    return size > limit


def decode(text: str) -> object:
    _check_shape(text)
    try:
        return json.loads(text, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        raise malformed(f"The JSON is malformed at line {error.lineno}, column {error.colno}.") from None
    except ValueError:
        raise malformed("The JSON has a number that is out of range.") from None


def graphql_request(payload: object) -> GraphQLRequestData:
    """Its `query` is None only for a persisted query."""
    if not isinstance(payload, dict):
        raise malformed('A request is one JSON object, such as {"query": "{ viewer { id } }"}.')
    query, extensions = payload.get("query"), payload.get("extensions")
    is_persisted = query is None and isinstance(extensions, dict) and "persistedQuery" in extensions
    if not isinstance(query, str) and not is_persisted:
        raise malformed("`query` is required, and must be a string.")
    if not isinstance(payload.get("operationName"), str | None):
        raise malformed("`operationName` must be a string or null.")
    for name in ("variables", "extensions"):
        if not isinstance(payload.get(name), dict | None):
            raise malformed(f"`{name}` must be an object or null.")
    return GraphQLRequestData(
        query, payload.get("variables"), payload.get("operationName") or None, extensions
    )


def json_response(
    body: Json,
    status: int = 200,
    headers: Mapping[str, str] | None = None,
    media_type: str = "application/json",
) -> Response:
    all_headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", **(headers or {})}
    return Response(encode(body), status, all_headers, f"{media_type}; charset=utf-8")


def _check_shape(text: str) -> None:
    """Measured before parsing: ten megabytes of `[],` would take seconds and far more memory."""
    if len(text) < MAX_JSON_VALUES and text.count("{") + text.count("[") <= MAX_JSON_DEPTH:
        return
    structure = _STRING.sub("", text, count=2 * MAX_JSON_VALUES + 2)
    too_many = structure.count(",") >= MAX_JSON_VALUES
    # Each value opens and closes at most once, so later brackets are past a limit or malformed.
    brackets = zip(_BRACKET.finditer(structure), range(2 * MAX_JSON_VALUES), strict=False)
    steps = [1 if bracket[0] in "[{" else -1 for bracket, _ in brackets]
    if max(accumulate(steps), default=0) > MAX_JSON_DEPTH:
        raise over_limit(f"The JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels.")
    if too_many or len(steps) == 2 * MAX_JSON_VALUES:
        raise over_limit(f"The JSON has more than the limit of {MAX_JSON_VALUES:,} values.")


def _refuse_constant(name: str) -> NoReturn:
    raise malformed(f"{name} is not a JSON value.")
