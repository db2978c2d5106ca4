"""A tool's schema in a form that every provider accepts, since one refusal would fail every question.

The form can be looser than the tool's own schema, against which a call's arguments are still checked.
"""

import json
import re
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from domain.records.text import repair

Schema = dict[str, Any]

_COMBINATIONS = ("anyOf", "oneOf", "allOf")
# OpenAI or Anthropic refuses these at a schema's top level.
_NOT_AT_THE_TOP = (*_COMBINATIONS, "$ref", "enum", "const", "not")
# Anthropic refuses any other name for an argument.
_ARGUMENT_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_.-]")
# True or false in early drafts of JSON Schema, which providers do not read.
_OLD_FLAGS = ("required", "exclusiveMinimum", "exclusiveMaximum")


class PortableSchema(NamedTuple):
    text: str
    # The model's name for each argument that had to be renamed.
    renamed: Mapping[str, str]


def portable(parameters: str) -> PortableSchema:
    schema = json.loads(parameters, object_hook=_mended)
    properties = _all_properties(schema)
    renamed = {name: _plain(name) for name in properties if not _ARGUMENT_NAME.fullmatch(name)}
    if rules := {keyword: schema.pop(keyword) for keyword in _NOT_AT_THE_TOP if keyword in schema}:
        rule = f"The arguments must also fit this schema: {json.dumps(rules, ensure_ascii=False)}"
        schema["description"] = f"{schema.get('description', '')} {rule}".lstrip()
    for name in renamed:
        # The new name can lose the meaning, as of `sent<` beside `sent>`.
        each = properties[name] if isinstance(properties[name], dict) else {}
        properties[name] = each | {"description": f"This is `{name}`. {each.get('description', '')}".rstrip()}
    if properties:
        schema["properties"] = {renamed.get(name, name): each for name, each in properties.items()}
    if renamed and isinstance(schema.get("required"), list):
        schema["required"] = [renamed.get(str(name), name) for name in schema["required"]]
    return PortableSchema(repair(json.dumps(schema, ensure_ascii=False)), renamed)


def with_names(arguments: str, names: Mapping[str, str]) -> str:
    """Renames the keys of a JSON object."""
    if not names:
        return arguments
    values = {names.get(name, name): value for name, value in json.loads(arguments).items()}
    return json.dumps(values, ensure_ascii=False)


def _mended(schema: Schema) -> Schema:
    """Takes each object in the JSON. OpenAI wants exactly one schema for an array's items."""
    kind = schema.get("type")
    if isinstance(kind, str | list):
        schema = {
            key: value for key, value in schema.items() if not (key in _OLD_FLAGS and isinstance(value, bool))
        }
    if kind == "array" or (isinstance(kind, list) and "array" in kind):
        if isinstance(schema.get("items"), list):  # A tuple, as drafts before 2020 wrote it.
            schema["prefixItems"] = schema.pop("items")
            schema.pop("additionalItems", None)
        if not isinstance(schema.get("items"), dict):
            schema["items"] = {"anyOf": schema["prefixItems"]} if schema.get("prefixItems") else {}
    return schema


def _all_properties(schema: Schema) -> Schema:
    """Its own and its branches'. Where they differ about a property, any of their schemas will do."""
    found: dict[str, dict[str, object]] = {}
    for branch in branches(schema, schema):
        if isinstance(branch.get("properties"), dict):
            for name, each in branch["properties"].items():
                found.setdefault(name, {})[repr(each)] = each
    choices = {name: list(distinct.values()) for name, distinct in found.items()}
    return {name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in choices.items()}


def branches(start: Schema, root: Schema) -> Iterator[Schema]:
    """The schema, and each one that it combines or refers to, once."""
    found, seen = [start], set()
    for schema in found:
        if isinstance(schema, dict) and id(schema) not in seen:
            seen.add(id(schema))
            yield schema
            for keyword in _COMBINATIONS:
                if isinstance(schema.get(keyword), list):
                    found += schema[keyword]
            if "$ref" in schema:
                found.append(_referred_to(root, str(schema["$ref"])))


def _referred_to(root: Schema, reference: str) -> Any:
    target: Any = root
    for key in reference.removeprefix("#/").split("/"):
        target = target.get(key) if isinstance(target, dict) else None
    return target


def _plain(name: str) -> str:
    """The digest keeps `a[b]` apart from `a(b)`."""
    return f"{_NOT_IN_NAMES.sub('_', name)[:57].rstrip('_')}_{sha256(ascii(name).encode()).hexdigest()[:6]}"
