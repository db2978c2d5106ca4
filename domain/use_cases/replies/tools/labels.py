"""A call's arguments as labelled fields. Only titles are stored, so the values are always those that run."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from domain.records.replies.parts import ToolCall
from domain.records.replies.shortening import json_in
from domain.records.text import cut, repair
from domain.use_cases.replies.tools.schemas import Schema, branches

_MAX_LABEL_LENGTH = 100
# Anything deeper is shown as JSON.
_MAX_DEPTH = 6


class Field(NamedTuple):
    label: str
    value: str


def titles_for(arguments: str, parameters: str) -> dict[str, str]:
    """By the path of keys, such as `/lines/amount`. A list's items share their titles."""
    root, titles = json.loads(parameters), {}

    def visit(value: Any, schemas: list[Schema], path: str, depth: int) -> None:
        possible = [branch for schema in schemas for branch in branches(schema, root)]
        if depth == _MAX_DEPTH or not possible:
            return
        for item in value if isinstance(value, list) else ():
            visit(item, [each["items"] for each in possible if "items" in each], path, depth + 1)
        declared = [each["properties"] for each in possible if isinstance(each.get("properties"), dict)]
        for key, member in value.items() if isinstance(value, dict) else ():
            own = [each[key] for each in declared if isinstance(each.get(key), dict)]
            # Only the property's own title: one behind a `$ref` names its type.
            given = {each["title"].strip() for each in own if isinstance(each.get("title"), str)} - {""}
            if len(given) == 1:
                titles[f"{path}/{key}"] = repair(cut(given.pop(), _MAX_LABEL_LENGTH))
            visit(member, own, f"{path}/{key}", depth + 1)

    visit(json_in(arguments), [root], "", 0)
    return titles


def fields_of(call: ToolCall) -> list[Field] | None:
    """None where the arguments are hidden or malformed."""
    arguments = json_in(call.arguments or "")
    if not isinstance(arguments, dict):
        return None
    return list(_fields(arguments, call.titles or {}, "", ())) if arguments else []


def _fields(value: Any, titles: Mapping[str, str], path: str, labels: tuple[str, ...]) -> Iterator[Field]:
    if not (value and isinstance(value, dict | list)) or len(labels) == _MAX_DEPTH:
        shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        yield Field(repair(" › ".join(labels)), repair(shown))
    elif isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield from _fields(item, titles, path, (*labels, str(number)))
    else:
        names = {key: titles.get(f"{path}/{key}", key) for key in value}
        uses = Counter(names.values())
        for key, name in names.items():
            label = f"{name} ({key})" if uses[name] > 1 else name
            yield from _fields(value[key], titles, f"{path}/{key}", (*labels, label))
