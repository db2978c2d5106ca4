"""The kinds of value that settings have. No message here ever quotes one: it may be a secret."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_settings import NoDecode

from domain.records.callers import MAX_IDENTITY_LENGTH

MIN_SECRET_BYTES = 32
SQLITE = "sqlite:///"
POSTGRESQL = "postgresql+psycopg://"

_QUOTES = "\"'“”„‘’"
_DEFAULT_PORTS = {"http": 80, "https": 443}
_PROBLEMS = {
    "missing": "is missing",
    "extra_forbidden": "does not belong there; check its spelling and indent",
    "string_type": "must be text; put it in quotes",
    "string_too_short": "cannot be blank",
    "too_short": "cannot be empty",
    "list_type": "must be a list, such as [one, two]",
    "frozen_set_type": "must be a list",
    "model_type": "must be a set of `key: value` lines",
}


def problem_in(error: Mapping[str, Any]) -> str:
    """Pydantic's complaint, in words that can follow the name of a setting or a key."""
    return _PROBLEMS.get(error["type"]) or re.sub("^(Value error,|Input|String|List) ", "", error["msg"])


def sqlite_url(path: Path) -> str:
    # SQLAlchemy unquotes the path, and takes a question mark as the start of options.
    return SQLITE + re.sub(r"[%?]", lambda match: quote(match[0]), str(path))


def _postgresql_url(url: str) -> str:
    scheme, separator, rest = url.partition("://")
    if not separator or scheme.lower().partition("+")[0] not in ("postgres", "postgresql"):
        raise ValueError("must look like postgresql://user:password@host/database")
    # Split the address as SQLAlchemy will, so that no piece of a password is ever shown as a host.
    address = re.split(r"[/?]", re.sub(r"^[^:/]*:[^@]*@|^[^:/@]*@", "", rest))[0]
    if not re.fullmatch(r"(\[[^\]]+\]|[^:@\s]*)(:\d{1,5})?", address):
        raise ValueError(
            "has a malformed host or port; write an @ in a password as %40, and several hosts "
            "as options: ?host=one:5432&host=two:5432"
        )
    return POSTGRESQL + rest


def _database_url(url: str) -> str:
    if url.lower().startswith("postgres"):
        return _postgresql_url(url)
    if not url.lower().startswith(SQLITE):
        raise ValueError(
            "must look like sqlite:///path/to/jazz.db or postgresql://user:password@host/database"
        )
    path = url[len(SQLITE) :]
    if path in ("", ":memory:"):
        raise ValueError("must name a file; for a throwaway database, run `jazz demo --in-memory`")
    if "?" in path:
        raise ValueError("takes no options for SQLite; write a question mark in the path as %3F")
    return sqlite_url(Path(path).expanduser()) if path.startswith("~/") else SQLITE + path


def _http_url(url: str) -> str:
    if not re.fullmatch(r"https?://([^\s/?#]*@)?(\[[\da-f:.]+\]|[\w.-]+)(:\d{1,5})?([/?#]\S*)?", url, re.I):
        raise ValueError("must be an address such as https://host/path or http://host:8080")
    return url


def _origin(origin: str) -> str:
    """The form in which a browser sends it: lower case, no slash, no default port."""
    if not re.fullmatch(r"https?://(\[[\da-f:]+\]|[\w.-]+)(:\d{1,5})?/?", origin, re.IGNORECASE):
        raise ValueError("must list origins such as https://console.example.com, with no path and no *")
    origin = origin.lower().removesuffix("/")
    return origin.removesuffix(f":{_DEFAULT_PORTS[urlsplit(origin).scheme]}")


def _long_secret(secret: str) -> str:
    if len(secret.encode()) < MIN_SECRET_BYTES:
        raise ValueError(f"must be at least {MIN_SECRET_BYTES} bytes; make one with `openssl rand -hex 32`")
    return secret


def _unquoted(value: str) -> str:
    """Docker's --env-file keeps quotes, and word processors curl them. Either would silently change a key."""
    if value[0] in _QUOTES and value[-1] in _QUOTES:
        raise ValueError("has quotes as part of its value; remove them")
    return value


def _header_value(value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise ValueError("has an invisible or non-ASCII character; copy it again")
    return value


def _split_list(value: Any) -> Any:
    """Takes `a,b`, `a b` and `["a", "b"]` alike."""
    if not isinstance(value, str):
        return value
    if value.startswith("["):
        value = value[1:].removesuffix("]")
    return re.findall(rf"[^\s,;{_QUOTES}]+", value)


def _split_workspaces(value: Any) -> Any:
    """A space is part of an id. An empty list is refused: it would let in every workspace, not none."""
    if not isinstance(value, str):
        return value
    listed = re.split(r"[,;\r\n]", value.removeprefix("[").removesuffix("]"))
    if not (ids := [name for each in listed if (name := each.strip(f" \t\n{_QUOTES}"))]):
        raise ValueError("lists no workspace; list some, or remove the setting")
    return ids


def _one_workspace(value: str) -> str:
    if value == "*" or re.search(r"[,;]", value):
        raise ValueError("must name one workspace")
    return value


def _without_grouping(value: Any) -> Any:
    """Many countries write 500,000 as 500.000, which would be read as 500."""
    if isinstance(value, str) and re.fullmatch(r"\s*\d+\.000\s*", value):
        raise ValueError("must be a whole number, with no separators")
    return value


def _lists_by_name(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        parsed = json.loads(_unquoted(value))
    except json.JSONDecodeError:
        parsed = None
    if not isinstance(parsed, dict):
        raise ValueError('must be JSON with straight double quotes, such as {"admin": ["workspace:admin"]}')
    return {name: _split_list(listed) for name, listed in parsed.items()}


Text = Annotated[str, AfterValidator(_unquoted)]
Key = Annotated[Text, AfterValidator(_header_value)]
HttpUrl = Annotated[str, AfterValidator(_http_url)]
Origin = Annotated[str, AfterValidator(_origin)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
Count = Annotated[int, Field(gt=0, lt=2**31), BeforeValidator(_without_grouping)]
Amount = Annotated[int, Field(ge=0, lt=2**53), BeforeValidator(_without_grouping)]
DatabaseUrl = Annotated[str, AfterValidator(_database_url)]
PostgresqlUrl = Annotated[str, AfterValidator(_postgresql_url)]
Secret = Annotated[Text, AfterValidator(_long_secret)]
WorkspaceId = Annotated[Text, Field(max_length=MAX_IDENTITY_LENGTH), AfterValidator(_one_workspace)]
WorkspaceIds = Annotated[list[str], NoDecode, BeforeValidator(_split_workspaces)]
Names = Annotated[list[str], NoDecode, BeforeValidator(_split_list)]
Origins = Annotated[list[Origin], NoDecode, BeforeValidator(_split_list)]
NamesByName = Annotated[dict[str, list[str]], NoDecode, BeforeValidator(_lists_by_name)]
