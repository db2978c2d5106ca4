"""The file that JAZZ_MCP_CONFIG names. No message here quotes a value: it may be a secret."""

import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from domain.records.callers import Caller
from jazz.setting_types import HttpUrl, Key, Secret, problem_in
from jazz.settings import Settings, SettingsError
from jazz.yaml_file import require_known

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}|\$\{", re.ASCII)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_STREAMABLE_HTTP = ("http", "streamablehttp")
_MAX_NAME_LENGTH = 64

Name = Annotated[str, Field(min_length=1)]


class ServerConfig(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True, coerce_numbers_to_str=True)

    url: HttpUrl = Field(repr=False)
    headers: dict[str, Annotated[Key, Field(min_length=1)]] = Field(default={}, repr=False)
    secret: Secret | None = Field(default=None, repr=False)
    workspaces: frozenset[Name] | None = None
    permission: Name | None = None
    tools: frozenset[Name] | None = None
    # By a tool's name, with "*" for the rest.
    approval: dict[Name, Literal["writes", "always", "never"]] = {}

    openapi: Path | None = None
    # By a parameter's name, in lower case.
    bind: dict[Annotated[Name, AfterValidator(str.lower)], Literal["workspace", "person"]] = {}

    def allows(self, caller: Caller) -> bool:
        permitted = self.permission is None or self.permission in caller.permissions
        return permitted and self.allows_workspace(caller.workspace_id)

    def allows_workspace(self, workspace_id: str) -> bool:
        return self.workspaces is None or workspace_id in self.workspaces

    def offers(self, tool: str) -> bool:
        return self.tools is None or tool in self.tools

    def needs_approval(self, tool: str, *, read_only: bool) -> bool:
        rule = self.approval.get(tool) or self.approval.get("*", "writes")
        return rule == "always" or (rule == "writes" and not read_only)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, entry: Any) -> Any:
        """A mistyped key is refused: ignoring `permision` would offer the tools to everyone."""
        if not isinstance(entry, dict):
            raise ValueError('must be an object such as {"url": "https://host/mcp", "secret": "${SECRET}"}')
        if "command" in entry:
            raise ValueError(
                "has a `command`, but a child process cannot tell people apart. "
                "Run the server over streamable HTTP, and give its `url`"
            )
        if re.sub(r"[-_]", "", str(entry.get("type", "http"))).lower() not in _STREAMABLE_HTTP:
            raise ValueError('has a `type` other than "http": Jazz speaks only streamable HTTP')
        for key in sorted(entry.keys() - {"type", "description"}):
            require_known(key, cls.model_fields, "key")
        if entry.get("secret") is None and entry.get("workspaces") is None and "openapi" not in entry:
            raise ValueError(
                "needs a `secret`, so that it can tell people apart, or `workspaces` "
                '(a list, or "*") to say who shares its credential'
            )
        return entry

    @field_validator("workspaces", mode="before")
    @classmethod
    def _star_means_all(cls, workspaces: Any) -> Any:
        return None if workspaces in ("*", ["*"]) else workspaces

    @field_validator("approval", mode="before")
    @classmethod
    def _one_rule_for_all(cls, approval: Any) -> Any:
        return approval if isinstance(approval, dict) else {"*": approval}

    @field_validator("headers", mode="before")
    @classmethod
    def _whole_headers(cls, headers: Any) -> Any:
        for name, value in headers.items() if isinstance(headers, dict) else ():
            if not _HEADER_NAME.fullmatch(name):
                raise ValueError("has a name that no header can have")
            if value == "":
                raise ValueError(f"has no value for {name}")
        return headers

    @model_validator(mode="after")
    def _one_credential(self) -> Self:
        if "@" in urlsplit(self.url).netloc:
            raise ValueError("has a password in its `url`; send it in `headers`")
        if self.secret and "authorization" in map(str.lower, self.headers):
            raise ValueError("has both a `secret` and an Authorization header, where the secret's token goes")
        if unlisted := sorted(name for name in self.approval if name != "*" and not self.offers(name)):
            raise ValueError(f"has an `approval` for {json.dumps(unlisted[0])}, which `tools` does not list")
        return self

    @model_validator(mode="after")
    def _safe_rest_api(self) -> Self:
        if self.openapi is None:
            if self.bind:
                raise ValueError("has `bind`, which is only for an entry with `openapi`")
        elif str(self.openapi).lower().startswith(("http:", "https:")):
            raise ValueError("has an address as its `openapi`. Save the document, and name the file")
        elif not self.tools:
            raise ValueError("needs `tools`, to list the operations that it offers")
        return self


def read_servers(settings: Settings) -> dict[str, ServerConfig]:
    """Raises SettingsError."""
    if settings.mcp_config is None:
        return {}
    if settings.mcp_config.startswith("{"):
        raise SettingsError("JAZZ_MCP_CONFIG must name a JSON file, not hold the JSON itself.")
    path = Path(settings.mcp_config).expanduser()
    try:
        return {name: _server(name, entry, settings, path.parent) for name, entry in _entries(path).items()}
    except ValueError as error:
        raise mistake_in(path, error) from None


def mistake_in(path: object, cause: object) -> SettingsError:
    return SettingsError(f"JAZZ_MCP_CONFIG, {path}: {cause}{'' if str(cause).endswith('?') else '.'}")


def _entries(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except OSError as error:
        raise ValueError(f"it cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text. Save it as UTF-8") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}, column {error.colno} is not JSON: {_cause(error)}") from None
    if not isinstance(document, dict) or not isinstance(entries := document.get("mcpServers"), dict):
        raise ValueError('it must have the form {"mcpServers": {"NAME": {"url": ...}}}')
    return entries


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {json.dumps(key)} is there twice")
    return dict(pairs)


def _cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if after.startswith(("//", "/*", "#")):
        return "remove the comment"
    if after.startswith(tuple("'“”„‘’")):
        return 'use straight double quotes (")'
    if re.match(r",\s*[\]}]", after) or (before.endswith(",") and after.startswith(("}", "]"))):
        return "remove the comma before the closing bracket"
    return error.msg.lower().removesuffix(" at")


def _server(name: str, entry: Any, settings: Settings, folder: Path) -> ServerConfig:
    subject = f"the server {json.dumps(name, ensure_ascii=not name.isprintable())}"
    if not (name.strip() and name.isprintable() and len(name) <= _MAX_NAME_LENGTH):
        raise ValueError(f"{subject} needs a name of 1 to {_MAX_NAME_LENGTH} printable characters")
    try:
        # A `command` is refused for what it is, whatever variables it names.
        is_command = isinstance(entry, dict) and "command" in entry
        config = ServerConfig.model_validate(entry if is_command else _expanded(entry))
    except ValidationError as error:
        first = error.errors()[0]
        key = f"`{first['loc'][0]}` of " if first["loc"] else ""
        raise ValueError(f"{key}{subject} {problem_in(first)}") from None
    except ValueError as error:
        raise ValueError(f"{subject} {error}") from None
    if config.secret and config.secret == settings.jwt_secret:
        raise ValueError(
            f"`secret` of {subject} must differ from JAZZ_JWT_SECRET, or that server could sign in as anyone"
        )
    return config.model_copy(update={"openapi": config.openapi and folder / config.openapi.expanduser()})


def _expanded(value: Any) -> Any:
    match value:
        case str():
            return _VARIABLE.sub(_variable, value).strip()
        case list():
            return [_expanded(each) for each in value]
        case dict():
            return {key: _expanded(each) for key, each in value.items()}
    return value


def _variable(match: re.Match[str]) -> str:
    name, default = match.groups()
    if name is None:
        raise ValueError("has a ${ that does not begin ${VARIABLE} or ${VARIABLE:-default}")
    value = os.environ.get(name, "").strip() or default
    if value is None:
        raise ValueError(f"needs the variable {name}, which is not set")
    return value
