"""An API's operations as tools: which arguments the model gives, and where each goes."""

import difflib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import jsonschema_rs

from domain.records.replies.tools import Tool
from domain.records.text import cut, repair
from jazz.tools.config import ServerConfig, mistake_in
from jazz.tools.openapi.document import Document, Json, Schemas

FORM = "application/x-www-form-urlencoded"
VARIABLE = re.compile(r"\{([^}]*)\}")

# Jazz sets these, or they would change what the request is.
_RESERVED_HEADER = re.compile(
    "accept(-encoding)?|authorization|connection|content-(type|length|encoding)|cookie|host|user-agent"
    "|transfer-encoding|x-(http-)?method(-override)?"
)
_MAX_DESCRIPTION_LENGTH = 1024  # The most that Azure takes.


@dataclass(frozen=True, slots=True)
class Parameter:
    # "path", "query", "header", "body", or "member" for a property of the body.
    place: str
    name: str
    required: bool
    schema: Json
    style: str = "form"
    explode: bool = True


@dataclass(frozen=True, slots=True)
class Operation:
    tool: Tool
    method: str
    path: str
    # By the model's name for each.
    arguments: dict[str, Parameter]
    # The parameters that Jazz fills in, each with what it gets: "workspace" or "person".
    bound: Sequence[tuple[Parameter, str]]
    media_type: str | None
    needs_body: bool
    # The fields of a form that are not written in the usual way.
    encodings: dict[str, Parameter]
    # Other operations' paths, which an argument must not turn this one's into.
    rivals: list[str]


def read_operations(server: str, config: ServerConfig) -> dict[str, Operation]:
    """Raises SettingsError."""
    assert config.openapi and config.tools
    where, name = f'the server "{server}", {config.openapi}', None
    try:
        document, operations = Document(config.openapi), {}
        for name in sorted(config.tools):
            operations[name] = _operation(server, name, config, document)
    except (ValueError, AttributeError, KeyError, TypeError, RecursionError) as error:
        cause = error if isinstance(error, ValueError) else f"it is not valid OpenAPI ({error!r})"
        raise mistake_in(where, f"for {name}, {cause}" if name else cause) from None
    filled = {each.name.lower() for operation in operations.values() for each, _ in operation.bound}
    if unused := sorted(config.bind.keys() - filled):
        raise mistake_in(where, f"`bind` names {unused[0]}, which no operation in `tools` takes")
    return operations


def _operation(server: str, name: str, config: ServerConfig, document: Document) -> Operation:
    method, path = _find(name, document)
    spec, schemas = document.operations[method, path], Schemas(document)
    body = document.resolved(spec.get("requestBody") or {})
    media_type = _media_type(body)
    parameters = list(_parameters(spec, config, document))
    if media_type:
        parameters += _body_parameters(body, media_type, document, schemas)
    if missing := {*VARIABLE.findall(path)} - {each.name for each in parameters if each.place == "path"}:
        raise ValueError(f"the path has {{{min(missing)}}}, which is not among its parameters")

    arguments: dict[str, Parameter] = {}
    bound = [(each, source) for each in parameters if (source := config.bind.get(each.name.lower()))]
    for each in parameters:
        if each.name.lower() not in config.bind:
            place = "body" if each.place == "member" else each.place
            arguments[f"{place}_{each.name}" if each.name in arguments else each.name] = each
    schema = {
        "type": "object",
        "properties": {key: schemas.converted(each.schema) for key, each in arguments.items()},
        "required": [key for key, each in arguments.items() if each.required],
        "additionalProperties": False,
        **({"$defs": schemas.definitions} if schemas.definitions else {}),
    }
    try:
        jsonschema_rs.validator_for(schema, offline=True)
    except jsonschema_rs.ValidationError as error:
        place = "/".join(map(str, error.instance_path))
        raise ValueError(f"the schema is not valid at {place}: {error.message}") from None
    if nested := [each for each in sorted(schemas.property_names) if each.lower() in config.bind]:
        raise ValueError(f"{nested[0]} is inside an argument, where `bind` cannot fill it")
    is_shared = config.workspaces is None or len(config.workspaces) > 1
    if is_shared and config.secret is None and "workspace" not in (source for _, source in bound):
        raise ValueError(
            "no parameter is bound to the workspace, so the model would choose the tenant. "
            'Give a `secret`, a `bind` such as {"org_id": "workspace"}, or just one in `workspaces`'
        )

    read_only, summary = method in ("GET", "HEAD"), str(spec.get("summary") or "").strip()
    description = f"{summary}\n{spec.get('description') or ''}".strip() or f"{method} {path}"
    tool = Tool(
        server=server,
        name=name,
        title=repair(summary or name),
        description=repair(cut(description, _MAX_DESCRIPTION_LENGTH)),
        parameters=json.dumps(schema, ensure_ascii=False),
        read_only=read_only,
        needs_approval=config.needs_approval(name, read_only=read_only),
    )
    # Of the paths that fit a request, a server takes the one with the most fixed text.
    fixed = len(VARIABLE.sub("", path))
    rivals = [
        other
        for verb, other in document.operations
        if (verb, other.count("/")) == (method, path.count("/")) and len(VARIABLE.sub("", other)) > fixed
    ]
    needs_body, encodings = bool(body.get("required")), dict(_encodings(body, media_type))
    return Operation(tool, method, path, arguments, bound, media_type, needs_body, encodings, rivals)


def _find(name: str, document: Document) -> tuple[str, str]:
    names = {}
    for (method, path), spec in document.operations.items():
        given = str(spec.get("operationId", ""))
        # FastAPI's id is the function's name, and then the path and the method.
        function = given.removesuffix(re.sub(r"\W", "_", f"{path}_{method.lower()}"))
        names[method, path] = (given, function, f"{method} {path}")
    found = [key for key in names if name in names[key]]
    if len(found) > 1:
        raise ValueError(f"several operations have that name. Name one as `{' '.join(found[0])}`")
    if not found:
        nearest = difflib.get_close_matches(name, [each for own in names.values() for each in own], n=1)
        hint = (
            f"Did you mean `{nearest[0]}`?" if nearest else "Give an operationId, or such as `GET /invoices`"
        )
        raise ValueError(f"there is no such operation. {hint}")
    return found[0]


def _media_type(body: Json) -> str | None:
    offered = list(body.get("content") or ())
    usable = [each for each in offered if re.match(r"application/([^;]+\+)?json\b", each)]
    usable += [each for each in offered if each.startswith(FORM)]
    if offered and not usable:
        raise ValueError(f"the body is {offered[0]}, and Jazz sends only JSON and URL-encoded forms")
    return usable[0] if usable else None


def _encodings(body: Json, media_type: str | None) -> Iterator[tuple[str, Parameter]]:
    content = (body["content"][media_type] if media_type else None) or {}
    for name, each in (content.get("encoding") or {}).items():
        style = each.get("style", "form")
        if style == "deepObject" or not each.get("explode", style == "form"):
            yield name, Parameter("member", name, False, {}, style, explode=False)


def _parameters(spec: Json, config: ServerConfig, document: Document) -> Iterator[Parameter]:
    # An operation's own parameter replaces its path's.
    declared = {(each["in"], str(each["name"])): each for each in map(document.resolved, spec["parameters"])}
    for (place, name), each in declared.items():
        is_set = _RESERVED_HEADER.fullmatch(name.lower()) or name.lower() in map(str.lower, config.headers)
        if place == "header" and is_set:
            continue
        required = place == "path" or bool(each.get("required"))
        style = "json" if "content" in each else each.get("style", "form" if place == "query" else "simple")
        if place not in ("path", "query", "header") or style in ("label", "matrix"):
            if required:
                raise ValueError(f"Jazz cannot send {name}, a {place} parameter in the {style} style")
            continue
        schema = document.resolved(next(iter(each.get("content", {}).values()), each).get("schema") or {})
        about = {"description": each["description"]} if each.get("description") else {}
        yield Parameter(place, name, required, schema | about, style, each.get("explode", style == "form"))


def _body_parameters(body: Json, media_type: str, document: Document, schemas: Schemas) -> list[Parameter]:
    """A plain object's properties are arguments of their own. Any other body is the argument `body`."""
    schema = document.resolved((body["content"][media_type] or {}).get("schema") or {})
    whole = Parameter("body", "body", bool(body.get("required")), schema)
    properties, required, parts = Json(), set(), [schema]
    for part in parts:
        if part.keys() & {"anyOf", "oneOf"} or part.get("additionalProperties"):
            return [whole]
        parts += [each for each in map(document.resolved, part.get("allOf", ())) if each not in parts]
        properties |= schemas.writable(part.get("properties") or {})
        required |= set(part.get("required") or ()) if whole.required else set()
    return [Parameter("member", name, name in required, each) for name, each in properties.items()] or [whole]
