"""A collection that is reached through a server's API."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any
from urllib.parse import quote

import httpx

from domain.records.errors import ErrorCode, JazzError, Unavailable, forbidden
from domain.records.library.knowledge import Audience
from jazz.sync.folder import Version, require_audience
from jazz.terminal import printable

_COLLECTIONS = "{ viewer { workspaceId } collections { id key audience viewerCanEdit } }"
_CREATE = """mutation($input: CollectionCreateInput!) {
  collectionCreate(input: $input) { collection { id key audience } userErrors { code message } }
}"""
_DOCUMENTS = """query($id: ID!, $after: String) { node(id: $id) { ... on Collection {
  documents(first: 100, after: $after) { nodes { path digest url error } pageInfo { hasNextPage endCursor } }
} } }"""
_INDEXING = "query($id: ID!) { node(id: $id) { ... on Collection { indexingCount } } }"
# In seconds, before each try. Together they outlast a restart.
_PAUSES = (0, 1, 2, 4, 8, 15)
# A large file can wait for its turn, and then take two minutes to read.
_TIMEOUT = httpx.Timeout(300, connect=10)


@asynccontextmanager
async def open_collection(
    url: str, token: str, workspace: str, key: str, audience: Audience
) -> AsyncIterator["_Remote"]:
    base, headers = url.rstrip("/").removesuffix("/graphql"), {"Authorization": f"Bearer {token}"}
    async with httpx.AsyncClient(base_url=base, headers=headers, timeout=_TIMEOUT) as http:
        found = await _graphql(http, _COLLECTIONS)
        if (actual := found["viewer"]["workspaceId"]) != workspace:
            raise forbidden(f"JAZZ_TOKEN is for the workspace {actual!r}, not {workspace!r}.")
        collection = next(
            (each for each in found["collections"] if each["key"] == key and each["viewerCanEdit"]), None
        )
        if collection is None:
            new = {"key": key, "name": key, "audience": audience}
            payload = (await _graphql(http, _CREATE, input=new))["collectionCreate"]
            for error in payload["userErrors"]:
                raise _error(error["code"], error["message"])
            collection = payload["collection"]
        require_audience(collection["audience"], audience)
        yield _Remote(http, collection["id"], key)


@dataclass
class _Remote:
    http: httpx.AsyncClient
    id: str
    key: str

    async def versions(self) -> dict[str, Version]:
        return {each["path"]: Version(each["digest"], each["url"]) async for each in self._documents()}

    async def put(self, path: str, url: str | None, source: IO[bytes]) -> None:
        source.seek(0)
        await _request(self.http, "PUT", self._route(path), params={"url": url or ""}, content=source.read())

    async def delete(self, path: str) -> None:
        await _request(self.http, "DELETE", self._route(path))

    async def wait_until_indexed(self) -> dict[str, str]:
        while (await self._collection(_INDEXING))["indexingCount"]:  # noqa: ASYNC110
            await asyncio.sleep(1)
        return {each["path"]: each["error"] async for each in self._documents() if each["error"]}

    async def _documents(self) -> AsyncIterator[dict[str, Any]]:
        info = {"hasNextPage": True, "endCursor": None}
        while info["hasNextPage"]:
            page = (await self._collection(_DOCUMENTS, after=info["endCursor"]))["documents"]
            info = page["pageInfo"]
            for document in page["nodes"]:
                yield document

    async def _collection(self, query: str, **variables: object) -> Any:
        if found := (await _graphql(self.http, query, id=self.id, **variables))["node"]:
            return found
        raise JazzError(ErrorCode.NOT_FOUND, "The collection was deleted meanwhile.")

    def _route(self, path: str) -> str:
        return f"/collections/{self.key}/documents/{quote(path)}"


async def _graphql(http: httpx.AsyncClient, query: str, **variables: object) -> Any:
    return (await _request(http, "POST", "/graphql", json={"query": query, "variables": variables}))["data"]


async def _request(http: httpx.AsyncClient, method: str, route: str, **options: Any) -> Any:
    """Tries again while the server is busy or restarting."""
    for pause in _PAUSES:
        await asyncio.sleep(pause)
        try:
            return _result(await http.request(method, route, **options))
        except (httpx.UnsupportedProtocol, httpx.LocalProtocolError):
            raise forbidden("--server takes an http(s) URL, and JAZZ_TOKEN a token on one line.") from None
        except httpx.TransportError as error:
            failure: JazzError = Unavailable(f"The server cannot be reached ({type(error).__name__}).")
        except JazzError as error:
            if not (failure := error).retryable:
                raise
    raise failure


def _result(response: httpx.Response) -> Any:
    if response.status_code == httpx.codes.NO_CONTENT:
        return None
    with suppress(ValueError, LookupError, AttributeError):
        for error in (result := response.json()).get("errors", ()):
            raise _error(error["extensions"]["code"], error["message"], error["extensions"].get("retryable"))
        if response.is_success:
            return result
    # A proxy in between has answered, or some other server.
    code = ErrorCode.LIMIT_EXCEEDED if response.status_code == httpx.codes.REQUEST_ENTITY_TOO_LARGE else None
    raise _error(code, f"The answer, HTTP {response.status_code}, is not Jazz's.", response.is_server_error)


def _error(code: str | None, message: str, retryable: bool = False) -> JazzError:
    known = ErrorCode.__members__.get(code or "", ErrorCode.FORBIDDEN)
    return JazzError(known, printable(message), retryable=retryable)
