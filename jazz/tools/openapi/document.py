"""An OpenAPI document. Each mistake in it is a ValueError that names the cause."""

import json
import re
from pathlib import Path
from typing import Any

import yaml
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable

from jazz.yaml_file import Yaml12

Json = dict[str, Any]

_METHODS = ("get", "head", "post", "put", "patch", "delete", "options")
_ONE_OR_A_LIST = ("items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf", "not")
# Copied as they are. The rest, such as examples and extensions, would only cost tokens.
_PLAIN_KEYWORD = re.compile(
    "type|title|description|format|enum|const|default|pattern|required|multipleOf|uniqueItems"
    "|(min|max|exclusiveMin|exclusiveMax)(imum|Length|Items|Properties)"
)


class Document:
    def __init__(self, path: Path) -> None:
        try:
            data = path.read_bytes()
            root = json.loads(data) if path.suffix.lower() == ".json" else yaml.load(data, Yaml12)
        except OSError as error:
            raise ValueError(f"it cannot be read: {error.strerror}") from None
        except (ValueError, yaml.YAMLError) as error:
            raise ValueError(f"it is not valid JSON or YAML: {' '.join(str(error).split())}") from None
        if not isinstance(root, dict) or not re.match(r"3\.[01]\b", str(root.get("openapi"))):
            raise ValueError("it must be OpenAPI 3.0 or 3.1, and say so in a key such as `openapi: 3.1.0`")
        # With an empty registry, no reference can be fetched.
        self._resolver = Registry[Any]().resolver_with_root(Resource.opaque(root))
        self.operations: dict[tuple[str, str], Json] = {}
        for template, item in (root.get("paths") or {}).items():
            item = self.resolved(item) if template.startswith("/") else {}
            for method in filter(item.get, _METHODS):
                parameters = [*(item.get("parameters") or ()), *(item[method].get("parameters") or ())]
                self.operations[method.upper(), template] = item[method] | {"parameters": parameters}

    def resolved(self, node: Json) -> Json:
        """Follows `$ref`. What stands beside one wins."""
        seen = set()
        while isinstance(node, dict) and (reference := node.get("$ref")):
            if not reference.startswith("#"):
                raise ValueError(f"the $ref {reference} is outside the file. Bundle the document into one")
            if reference in seen:
                raise ValueError(f"the $ref {reference} leads back to itself")
            seen.add(reference)
            try:
                target = self._resolver.lookup(reference).contents
            except Unresolvable:
                raise ValueError(f"the $ref {reference} leads nowhere") from None
            node = target | {key: value for key, value in node.items() if key != "$ref"}
        return node if isinstance(node, dict) else {}


class Schemas:
    """Turns one operation's schemas into JSON Schema that needs nothing from the document."""

    def __init__(self, document: Document) -> None:
        self.definitions: Json = {}
        # Of every object in them, at any depth.
        self.property_names: set[str] = set()
        self._document = document
        self._names: dict[str, str] = {}

    def converted(self, schema: Any) -> Any:
        if isinstance(schema, list):
            return list(map(self.converted, schema))
        if not isinstance(schema, dict):
            return schema
        result = {key: value for key, value in schema.items() if _PLAIN_KEYWORD.fullmatch(str(key))}
        result |= {key: self.converted(schema[key]) for key in _ONE_OR_A_LIST if key in schema}
        if "$ref" in schema:
            result["$ref"] = self._defined(schema["$ref"])
        if declared := schema.get("properties"):
            result["properties"] = {
                name: self.converted(each) for name, each in self.writable(declared).items()
            }
            self.property_names |= result["properties"].keys()
        if required := result.pop("required", None):
            read_only = (declared or {}).keys() - result.get("properties", {}).keys()
            result["required"] = [name for name in required if name not in read_only]
        # OpenAPI 3.0 has its own ways to say these.
        for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
            if isinstance(result.get(flag), bool) and result.pop(flag) and bound in result:
                result[flag] = result.pop(bound)
        if schema.get("nullable"):
            about = {key: result.pop(key) for key in ("title", "description") if key in result}
            return about | {"anyOf": [result, {"type": "null"}]}
        return result

    def writable(self, properties: Json) -> Json:
        resolved = self._document.resolved
        return {str(name): each for name, each in properties.items() if not resolved(each).get("readOnly")}

    def _defined(self, reference: str) -> str:
        """Each target is copied once, so a schema can refer to itself."""
        if reference not in self._names:
            name = self._names[reference] = f"type{len(self._names) + 1}"
            self.definitions[name] = self.converted(self._document.resolved({"$ref": reference}))
        return f"#/$defs/{self._names[reference]}"
