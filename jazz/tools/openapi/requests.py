"""A call as an HTTP request. An argument can change neither the operation nor what Jazz fills in."""

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote, urlencode

import httpx2

from domain.ports.tools import ToolFailure
from domain.records.callers import Caller
from jazz.tools.config import ServerConfig
from jazz.tools.openapi.operations import FORM, VARIABLE, Operation, Parameter

_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|"}
# Many servers decode %2F before they choose the route, so escaping a slash is not enough.
_LEAVES_ITS_SEGMENT = re.compile(r"\.{0,2}|.*[/\\\x00-\x1f].*", re.DOTALL)


def request_for(
    operation: Operation, arguments: dict[str, Any], caller: Caller, config: ServerConfig
) -> dict[str, Any]:
    """The keywords for the HTTP client. Raises ToolFailure."""
    if arguments.keys() - operation.arguments.keys():
        raise _refused("it has an argument that the operation does not take")
    who = {"workspace": caller.workspace_id, "person": caller.person_id}
    values = [(operation.arguments[name], value) for name, value in arguments.items()]
    values += [(each, _typed(each, who[source])) for each, source in operation.bound]

    url = httpx2.URL(config.url)
    query, in_path, headers = url.params.multi_items(), {}, {"Accept": "application/json, */*;q=0.5"}
    body: Any = {} if operation.needs_body else None
    for parameter, value in values:
        if parameter.place == "member":
            body = (body or {}) | {parameter.name: value}
        elif parameter.place == "body":
            body = value
            _refuse_taken(list(value) if isinstance(value, dict) else [], [*config.bind])
        elif value is None:
            continue
        elif parameter.place == "query":
            pairs = list(_pairs(parameter, value))
            if parameter.name.lower() not in config.bind:
                _refuse_taken([key for key, _ in pairs], [*config.bind, *url.params])
            query += pairs
        elif parameter.place == "path":
            in_path[parameter.name] = _joined(parameter, value)
        elif re.fullmatch(r"[ -~]*", text := _joined(parameter, value)):
            headers[parameter.name] = text.strip()
        else:
            raise _refused("a header can hold only printable ASCII")

    address = str(url.copy_with(query=None, fragment=None)).rstrip("/") + _path(operation, in_path)
    request = {"method": operation.method, "url": httpx2.URL(address, params=query), "headers": headers}
    if body is not None and operation.media_type:
        headers["Content-Type"] = operation.media_type
        is_form = operation.media_type.startswith(FORM)
        request["content"] = urlencode(list(_form(operation, body))) if is_form else json.dumps(body)
    return request


def _refused(reason: str) -> ToolFailure:
    return ToolFailure(reason, may_have_run=False)


def _refuse_taken(keys: list[str], taken: list[str]) -> None:
    if {key.lower().partition("[")[0] for key in keys} & set(map(str.lower, taken)):
        raise _refused("an argument names a parameter that Jazz fills in")


def _typed(parameter: Parameter, text: str) -> str | int:
    is_number = parameter.schema.get("type") == "integer" and re.fullmatch(r"[1-9][0-9]*", text)
    return int(text) if is_number else text


def _path(operation: Operation, values: dict[str, str]) -> str:
    if any(_LEAVES_ITS_SEGMENT.fullmatch(values.get(name, "")) for name in VARIABLE.findall(operation.path)):
        raise _refused("an argument in the path cannot be empty, be only dots, or hold a slash")
    plain = VARIABLE.sub(lambda name: values[name[1]], operation.path).lower()
    if any(fnmatchcase(plain, VARIABLE.sub("?*", each).lower()) for each in operation.rivals):
        raise _refused("with that argument, the path would be another operation's")
    return VARIABLE.sub(lambda name: quote(values[name[1]], safe=","), operation.path)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _joined(parameter: Parameter, value: Any) -> str:
    if parameter.style == "json":
        return json.dumps(value)
    if isinstance(value, dict):
        value = [f"{key}{'=' if parameter.explode else ','}{_text(each)}" for key, each in value.items()]
    return _SEPARATORS.get(parameter.style, ",").join(
        map(_text, value if isinstance(value, list) else [value])
    )


def _form(operation: Operation, body: Any) -> Iterator[tuple[str, str]]:
    for name, value in body.items() if isinstance(body, dict) else [("", body)]:
        encoding = operation.encodings.get(name)
        yield from _pairs(encoding, value) if encoding and value is not None else _nested(name, value)


def _pairs(parameter: Parameter, value: Any) -> Iterator[tuple[str, str]]:
    if parameter.style == "deepObject":
        yield from _nested(parameter.name, value, numbered=True)
    elif parameter.explode:
        yield from _nested("" if isinstance(value, dict) else parameter.name, value)
    else:
        yield parameter.name, _joined(parameter, value)


def _nested(name: str, value: Any, *, numbered: bool = False) -> Iterator[tuple[str, str]]:
    """As forms usually have it: `tag=a&tag=b`, and `lines[0][amount]=5`. Numbered, it is `tag[0]=a`."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _nested(f"{name}[{key}]" if name else key, each, numbered=numbered)
    elif isinstance(value, list):
        for index, each in enumerate(value):
            has_index = numbered or isinstance(each, dict | list)
            yield from _nested(f"{name}[{index}]" if has_index else name, each, numbered=numbered)
    elif value is not None:
        yield name, _text(value)
