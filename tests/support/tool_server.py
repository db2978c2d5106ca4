"""An MCP server built on the SDK, on loopback, with a log of every call.

    with ToolServer() as tools:                    # Or ToolServer("handshake"), for the older revisions.
        gate = Gate()
        tools.queue(Conduct(gate=gate), Conduct(fault="drop"))      # For the next two calls.
        settings = Settings(**tools.settings())    # Further keywords are keys of the server's entry.
        ...
        assert [(call.name, call.arguments, call.claims["sub"]) for call in tools.calls] == [...]

Jazz knows it as `billing`. A call is logged as it arrives, before its conduct, so a logged write has run.

    Tool            Arguments          Kind        Result
    find_invoices   customer           read-only   "Invoice 1042 of {customer} is overdue."
    echo            text               read-only   the text
    whoami                             read-only   "{sub} in {workspace}"
    send_reminder   invoice, [note]    writes      "Sent a reminder for invoice {invoice}."

`ToolServer(tools=[tool(...), ...])` offers others, which answer with their name and arguments. Every tool but
`whoami` also takes `delay` and `fault` as arguments, so a scripted model can choose a call's conduct.
`tools.listing = Conduct(...)` applies to every `tools/list`; `tools.status = 503` answers every request so.
`tools.requests` has the method and headers of each request. Jazz keeps a person's list for 30 seconds.

As a process, `python -m tests.support.tool_server [--port N] [--revision R] [--log FILE]` prints its URL, and
appends each call to the file as a line of JSON. `write_config(path, url)` gives the settings for it.
"""

import argparse
import asyncio
import dataclasses
import json
import socket
import tempfile
import threading
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path

import jwt
import uvicorn
from mcp import MCPError, types
from mcp.server import Server
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse

from tests.support.provider import Gate

__all__ = ["REVISIONS", "Call", "Conduct", "Gate", "ToolServer", "tool", "write_config"]

NAME = "billing"
SECRET = "a secret that Jazz shares with the tests' tool server"
REVISIONS = ("stateless", "handshake")
# In a result, this is sent as the escape of half a surrogate pair, which the SDK itself would not write.
HALF_AN_EMOJI = "<half>"
_FIRST_STATELESS_REVISION = "2026-07-28"


@dataclass(frozen=True)
class Conduct:
    delay: float = 0
    gate: Gate | None = None
    # "error" (a result with isError), "rpc_error" (invalid arguments, as an error of the protocol's),
    # "crash" (the protocol's internal error) or "drop" (the connection).
    fault: str | None = None
    # In place of the tool's own: text, or a result as it is on the wire.
    result: str | dict | None = None


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict
    # Of the verified token; None where the server has no secret.
    claims: dict | None


def tool(name, *required, optional=(), read_only=False, schema=None, **fields):
    """A tool whose arguments are strings, or follow `schema`."""
    properties = {each: {"type": "string"} for each in (*required, *optional)}
    if properties:
        properties |= {"delay": {"type": "number"}, "fault": {"type": "string"}}
    return types.Tool(
        name=name,
        input_schema=schema or {"type": "object", "properties": properties, "required": list(required)},
        annotations=types.ToolAnnotations(read_only_hint=True) if read_only else None,
        **fields,
    )


TOOLS = (
    tool("find_invoices", "customer", read_only=True, title="Find invoices", description="Lists invoices."),
    tool("echo", "text", read_only=True, description="Says the text back."),
    tool("whoami", read_only=True, description="Says who is asking."),
    tool("send_reminder", "invoice", optional=["note"], title="Send a reminder", description="Emails one."),
)


def _answer(call):
    match call.name:
        case "find_invoices":
            return f"Invoice 1042 of {call.arguments['customer']} is overdue."
        case "echo":
            return call.arguments["text"]
        case "whoami":
            return "{sub} in {workspace}".format(**call.claims) if call.claims else "somebody"
        case "send_reminder":
            return f"Sent a reminder for invoice {call.arguments['invoice']}."
    return f"{call.name} ran with {json.dumps(call.arguments)}"


def write_config(path, url, *, name=NAME, others=None, **keys):
    """Gives the keywords for Settings. A key set to None is left out; `others` are further entries."""
    entry = {key: value for key, value in {"url": url, "secret": SECRET, **keys}.items() if value is not None}
    Path(path).write_text(json.dumps({"mcpServers": {name: entry, **(others or {})}}))
    return {"mcp_config": str(path)}


class ToolServer:
    """Starts at once. With `secret=None` it asks for no token. `options` go to the SDK's application."""

    def __init__(
        self, revision="stateless", *, tools=TOOLS, secret=SECRET, page_size=100, port=0, log=None, **options
    ):
        assert revision in REVISIONS
        self.revision = revision
        self.tools = list(tools)
        self.calls = []
        self.requests = []
        self.listing = Conduct()
        # In place of the SDK's list: by cursor, fields of a result as they are on the wire.
        self.pages = {}
        self.status = None
        self.response_headers = {}  # Sent with `status`.
        self._secret = secret
        self._page_size = page_size
        self._log = log
        self._queued = deque()
        self._folder = tempfile.TemporaryDirectory(prefix="jazz-tools-")
        server = Server(
            NAME,
            instructions=options.pop("instructions", None),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        self._app = server.streamable_http_app(**options)

        listener = socket.create_server(("127.0.0.1", port), backlog=2048)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        config = uvicorn.Config(
            self._serve, interface="asgi3", ws="none", log_config=None, access_log=False, lifespan="on"
        )
        config.timeout_graceful_shutdown = 1
        self._uvicorn = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._uvicorn.run, args=[[listener]], daemon=True)
        self._thread.start()
        while not self._uvicorn.started:
            assert self._thread.is_alive(), "The tool server did not start."
            time.sleep(0.005)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def entry(self, **keys):
        """Its entry in a config file, for another server's `settings(others={NAME: entry})`."""
        access = {"secret": self._secret} if self._secret else {"workspaces": "*"}
        return {"url": self.url, **access, **keys}

    def settings(self, **keys):
        """Writes a config file, and gives the keywords for Settings. It takes what `write_config` does."""
        path = Path(tempfile.mkdtemp(dir=self._folder.name), "mcp.json")
        return write_config(path, **{"secret": None, **self.entry(**keys)})

    def queue(self, *conducts):
        self._queued.extend(conducts)

    def reset(self):
        """For a server that several tests share."""
        self.calls.clear()
        self.requests.clear()
        self._queued.clear()
        self.listing, self.status, self.pages = Conduct(), None, {}

    def stop(self):
        """It goes down, and its config files stay. `ToolServer(port=...)` brings one back."""
        self._uvicorn.should_exit = True
        self._thread.join(30)
        assert not self._thread.is_alive(), "The tool server did not stop."

    def close(self):
        self.stop()
        self._folder.cleanup()

    async def _serve(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            body = await request.body()
        except ClientDisconnect:  # Its caller was killed.
            return None
        method = json.loads(body).get("method") if body else request.method
        self.requests.append((method, dict(request.headers)))
        if status := self._refusal(request):
            return await PlainTextResponse("Refused.", status, self.response_headers)(scope, receive, send)
        if method == "tools/list" and self.pages:
            return await self._scripted_page(json.loads(body))(scope, receive, send)
        unread = [{"type": "http.request", "body": body}]

        async def receive_again():
            return unread.pop() if unread else await receive()

        async def send_as_scripted(message):
            if "body" in message:
                message = message | {"body": message["body"].replace(HALF_AN_EMOJI.encode(), rb"\ud83d")}
            await send(message)

        return await self._app(scope, receive_again, send_as_scripted)

    def _scripted_page(self, request):
        page = self.pages.get(request.get("params", {}).get("cursor"))
        answer = {"error": {"code": types.INVALID_PARAMS, "message": "No such cursor."}}
        if page:
            answer = {"result": {"resultType": "complete", "ttlMs": 0, "cacheScope": "private", **page}}
        return JSONResponse({"jsonrpc": "2.0", "id": request["id"], **answer})

    def _refusal(self, request):
        if self.status:
            return self.status
        try:
            self._claims(request)
        except jwt.InvalidTokenError:
            return 401
        stateless = request.headers.get("mcp-protocol-version", "") >= _FIRST_STATELESS_REVISION
        return None if stateless == (self.revision == "stateless") else 400

    def _claims(self, request):
        if self._secret is None:
            return None
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        audience = [self.url, f"{self.url}/"]
        return jwt.decode(token, self._secret, ["HS256"], audience=audience, options={"require": ["exp"]})

    async def _list_tools(self, context, params):
        await self._behave(self.listing, context.request)
        start = int(params.cursor) if params and params.cursor else 0
        end = start + self._page_size
        cursor = str(end) if end < len(self.tools) else None
        return types.ListToolsResult(tools=self.tools[start:end], next_cursor=cursor)

    async def _call_tool(self, context, params):
        call = Call(params.name, params.arguments or {}, self._claims(context.request))
        self.calls.append(call)
        if self._log:
            _append(self._log, call)
        asked = Conduct(delay=call.arguments.get("delay", 0), fault=call.arguments.get("fault"))
        conduct = self._queued.popleft() if self._queued else asked
        await self._behave(conduct, context.request)
        if isinstance(conduct.result, dict):
            return types.CallToolResult.model_validate(conduct.result)
        failed = conduct.fault == "error"
        own = "The tool's own words about its failure." if failed else _answer(call)
        text = own if conduct.result is None else conduct.result
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    async def _behave(self, conduct, request):
        if conduct.delay:
            await asyncio.sleep(conduct.delay)
        if conduct.gate:
            await conduct.gate.hold()
        if conduct.fault == "rpc_error":
            raise MCPError(types.INVALID_PARAMS, "The server's own words about its refusal.")
        if conduct.fault == "crash":
            raise MCPError(types.INTERNAL_ERROR, "The server's own words about its crash.")
        if conduct.fault == "drop":
            for connection in list(self._uvicorn.server_state.connections):
                if connection.client == tuple(request.client):
                    connection.transport.abort()


def _append(log, call):
    with log.open("a") as file:
        file.write(json.dumps(dataclasses.asdict(call)) + "\n")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--revision", choices=REVISIONS, default=REVISIONS[0])
    parser.add_argument("--log", type=Path)
    arguments = parser.parse_args()
    server = ToolServer(arguments.revision, port=arguments.port, log=arguments.log)
    print(server.url, flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    main()
