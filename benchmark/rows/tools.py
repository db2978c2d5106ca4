"""What tools cost: a step that looks something up, and replies that wait for a person."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from itertools import product

import aiohttp

from benchmark import samples
from benchmark.lab import Lab
from benchmark.reporting.results import Row, System, beside_itself
from benchmark.servers import documents
from benchmark.servers.clients import expect, fetch
from benchmark.servers.jazz_server import Jazz
from benchmark.servers.provider import LOOK_UP_DIRECTIVE, LOOKED_UP
from benchmark.timing import Sample, compared, timed
from tests.support.provider import Call, Script
from tests.support.tool_server import ToolServer

PLAIN, LOOK_UP = "plain reply", "look-up"
WAITING, NONE_WAITING = "waiting", "none waiting"
WAITING_PER_PERSON = 20
_REVISION = "2026-07-28"
_PAGE_TOOL = {"name": "open_page", "description": "Opens it.", "parameters": "{}", "readOnly": False}


async def _call_directly(http: aiohttp.ClientSession, url: str) -> float:
    headers = {
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": _REVISION,
        "Mcp-Method": "tools/call",
        "Mcp-Name": "echo",
    }
    meta = {
        "io.modelcontextprotocol/protocolVersion": _REVISION,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"name": "echo", "arguments": {"text": LOOKED_UP}, "_meta": meta}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    answer, seconds = await timed(fetch(http, "POST", url, json=request, headers=headers))
    expect(answer["result"]["content"][0]["text"] == LOOKED_UP, "the tool's result is wrong")
    return seconds


async def read_only_step(lab: Lab) -> AsyncIterator[Row]:
    async with AsyncExitStack() as exits:
        tools = exits.enter_context(ToolServer(secret=None, json_response=True))
        http = await exits.enter_async_context(aiohttp.ClientSession())
        config = tools.settings()["mcp_config"]
        servers = {
            database: await exits.enter_async_context(lab.own_jazz(database, JAZZ_MCP_CONFIG=config))
            for database in lab.databases
        }

        async def sample_of(key: tuple[System, str]) -> Sample:
            database, kind = key
            client = servers[database].client(kind)
            await client.connect(1)
            if kind == PLAIN:
                return await samples.replying(client, samples.Exchange(1))

            async def beyond_the_tool() -> float:
                streamed = await client.reply(f"Which invoice is overdue? {LOOK_UP_DIRECTIVE}")
                expect(LOOKED_UP in streamed.text, "the tool's result did not reach the model")
                return streamed.seconds - await _call_directly(http, tools.url)

            return beyond_the_tool

        outcomes = await compared(
            product(lab.databases, (PLAIN, LOOK_UP)), sample_of, lab.size.effort.doubled
        )
    yield beside_itself("A reply with one look-up, less the tool's own time", outcomes, LOOK_UP, PLAIN, 2)


async def _leave_waiting(jazz: Jazz, count: int) -> None:
    question = Script((), calls=[Call("open_page")]).directive()
    request = {"question": question, "canApprove": True, "tools": [_PAGE_TOOL]}
    numbers = iter(range(count))

    async def ask() -> None:
        for number in numbers:
            client = jazz.client(f"approver {number // WAITING_PER_PERSON}")
            reply = (await client.mutate(documents.GENERATE, input=request))["reply"]
            expect(reply["status"] == "WAITING", "a reply did not wait")

    await asyncio.gather(ask(), ask(), ask())
    await jazz.server.until_idle()


async def waiting_replies(lab: Lab) -> AsyncIterator[Row]:
    count, history = lab.size.waiting_replies, lab.histories.neighbour
    async with AsyncExitStack() as exits:
        servers = {
            key: await exits.enter_async_context(lab.own_jazz(key[0]))
            for key in product(lab.databases, (WAITING, NONE_WAITING))
        }
        await asyncio.gather(*(_leave_waiting(servers[each, WAITING], count) for each in lab.databases))

        async def listing(key: tuple[System, str]) -> Sample:
            return samples.listing(servers[key].client(history.person), history)

        async def replying(key: tuple[System, str]) -> Sample:
            return await samples.replying(servers[key].client("asker"), samples.Exchange(1))

        work = f"With {count:,} replies waiting"
        for name, sample_of in (("list", listing), ("reply", replying)):
            outcomes = await compared(servers, sample_of, lab.size.effort.doubled)
            yield beside_itself(f"{work}: {name}", outcomes, WAITING, NONE_WAITING, 1.2)
