"""One of the operator's REST APIs, as a toolset."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

import httpx2

from domain.ports.tools import ToolFailure
from domain.records.callers import Caller
from domain.records.replies.tools import Tool, ToolResult
from jazz.files.reader import ProcessFileReader
from jazz.tools.config import ServerConfig
from jazz.tools.openapi.operations import read_operations
from jazz.tools.openapi.requests import request_for
from jazz.tools.results import failure_of, read_file
from jazz.tools.transport import REDIRECTS_THAT_REPEAT, ServerTransport

_TEXT = re.compile(r"$|text/|.*[/+](json|xml|yaml)$")


class RestApi:
    def __init__(self, name: str, config: ServerConfig) -> None:
        self.name = name
        self._config = config
        self._operations = read_operations(name, config)
        self._transport = ServerTransport(config)
        self._reader = ProcessFileReader()

    def allows(self, caller: Caller) -> bool:
        return self._config.allows(caller)

    async def tools(self, caller: Caller) -> Sequence[Tool]:
        return [operation.tool for operation in self._operations.values()]

    async def call(
        self, caller: Caller, name: str, arguments: str, *, must_only_read: bool = False
    ) -> ToolResult:
        operation = self._operations.get(name)
        if not (operation and self.allows(caller)) or (must_only_read and not operation.tool.read_only):
            raise ToolFailure("this tool is not available to this person", may_have_run=False)
        try:
            request = request_for(operation, json.loads(arguments), caller, self._config)
            response = await self._transport.client_for(caller).request(**request, follow_redirects=False)
        except httpx2.InvalidURL:
            raise ToolFailure("its arguments are too long for an address", may_have_run=False) from None
        except httpx2.HTTPError as error:
            raise failure_of(error) from None
        status = response.status_code
        if 300 <= status < 400:
            reason = f"the server redirects (HTTP {status}), which Jazz does not follow"
            raise ToolFailure(reason, may_have_run=status not in REDIRECTS_THAT_REPEAT)
        if status >= 500:
            raise ToolFailure(f"the server answered HTTP {status}", may_have_run=True)
        result = await self._result(response, caller)
        if status >= 400:
            text = f"HTTP {status}\n\n{result.text}".strip()
            return replace(result, text=text, is_error=True, structured=result.text)
        return result if response.content else ToolResult(f"HTTP {status}, with no content.")

    async def _result(self, response: httpx2.Response, caller: Caller) -> ToolResult:
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        if _TEXT.match(media_type) or not response.content:
            return ToolResult(response.text.removeprefix("\ufeff"))
        return await read_file("a file", media_type, response.content, self._reader, caller)

    async def aclose(self) -> None:
        await self._transport.aclose()
        self._reader.close()
