"""The port to MCP servers, against a server built on the SDK."""

import asyncio
import json
import time
from dataclasses import replace

import pytest

from domain.ports.tools import ToolFailure
from domain.records.callers import Caller
from domain.records.governance import WorkspaceSettings
from domain.records.replies.assistant import Assistant
from domain.records.replies.tools import ToolResult
from domain.use_cases.replies.tools.toolbox import tools_of, usable
from jazz.settings import Settings
from jazz.tools import create_toolsets
from jazz.tools.transport import MAX_RESPONSE_BYTES
from tests.support.tool_server import HALF_AN_EMOJI, Conduct, Gate, ToolServer, tool

pytestmark = pytest.mark.anyio

ADA = Caller("acme", "ada", frozenset({"ai:use", "billing:read"}))
BOB = Caller("acme", "bob", frozenset({"ai:use"}))
REMINDER = ("send_reminder", '{"invoice": "1042"}')
WHOAMI = ("whoami", "{}")


def open_servers(tools, /, **keys):
    return create_toolsets(Settings(**tools.settings(**keys)))


async def failure_of(call):
    with pytest.raises(ToolFailure) as raised:
        await call
    return raised.value.reason, raised.value.may_have_run


def methods(tools):
    return [method for method, _ in tools.requests]


async def test_each_person_has_their_own_token_and_session_and_a_read_is_one_request(tools):
    async with open_servers(tools, headers={"X-Team": "finance"}) as [server]:
        listed = await server.tools(ADA)
        assert [(each.name, each.title, each.read_only, each.needs_approval) for each in listed] == [
            ("echo", "echo", True, False),
            ("find_invoices", "Find invoices", True, False),
            ("send_reminder", "Send a reminder", False, True),
            ("whoami", "whoami", True, False),
        ]
        assert json.loads(listed[0].parameters)["required"] == ["text"]
        await server.tools(BOB)
        assert methods(tools).count("tools/list") == 4

        tools.requests.clear()
        await server.tools(ADA)
        results = await asyncio.gather(*(server.call(each, *WHOAMI) for each in (ADA, BOB, ADA)))
        assert [each.text for each in results] == ["ada in acme", "bob in acme", "ada in acme"]
        assert methods(tools) == ["tools/call"] * 3
        assert {headers["x-team"] for _, headers in tools.requests} == {"finance"}
        sessions = {headers.get("mcp-session-id") for _, headers in tools.requests}
        assert len(sessions) == (2 if tools.revision == "handshake" else 1)

    claims = next(call.claims for call in tools.calls if call.claims["sub"] == "ada")
    assert 0 < claims.pop("exp") - time.time() <= 60
    assert claims == {"sub": "ada", "workspace": "acme", "scope": "ai:use billing:read", "aud": tools.url}
    assert methods(tools).count("DELETE") == (2 if tools.revision == "handshake" else 0)


async def test_the_operators_keys_decide_who_is_offered_what(tools):
    keys = {"permission": "billing:read", "workspaces": ["acme"], "tools": ["echo"], "approval": "always"}
    async with open_servers(tools, **keys) as [server]:
        for outsider in (BOB, Caller("other", "ada", ADA.permissions)):
            assert not server.allows(outsider)
            assert usable([server], outsider, WorkspaceSettings(), Assistant()) == []
            assert (await failure_of(server.call(outsider, "echo", "{}")))[1] is False
        assert (await failure_of(server.call(ADA, *REMINDER)))[1] is False
        assert tools.requests == []
        assert [(each.name, each.needs_approval) for each in await server.tools(ADA)] == [("echo", True)]
    async with open_servers(tools, approval="never") as [server]:
        assert [each.needs_approval for each in await server.tools(ADA)] == [False] * 4


async def test_every_kind_of_result_gives_the_model_something_true(tools):
    sound = {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}
    cases = [
        ({"content": []}, ""),
        ({"content": [], "structuredContent": {"total": "9 €"}}, '{"total": "9 €"}'),
        ({"content": [{"type": "text", "text": "9"}], "structuredContent": {"result": 9}}, "9"),
        ({"content": [{"type": "text", "text": '{"a":9}'}], "structuredContent": {"a": 9}}, '{"a":9}'),
        (
            {"content": [{"type": "text", "text": "One."}], "structuredContent": {"id": 7}},
            'One.\n\n{"id": 7}',
        ),
        (
            {"content": [{"type": "text", "text": "a\0b"}, sound]},
            "a\0b\n\n[The tool returned audio data, which is not shown.]",
        ),
        (
            {"content": [{"type": "resource", "resource": {"uri": "crm://1", "text": "Paid"}}]},
            "[The resource crm://1]\nPaid",
        ),
        (
            {"content": [{"type": "resource", "resource": {"uri": "crm://2", "blob": "A"}}]},
            "[The tool returned crm://2, which is not shown. Its data is not Base64.]",
        ),
        (
            {"content": [{"type": "resource_link", "uri": "crm://3", "name": "Terms"}]},
            "[A link to Terms, at crm://3]",
        ),
    ]
    async with open_servers(tools) as [server]:
        for result, text in cases:
            tools.queue(Conduct(result=result))
            assert replace(await server.call(ADA, *WHOAMI), structured=None) == ToolResult(text)
        tools.queue(Conduct(fault="error"), Conduct(fault="rpc_error"))
        assert await server.call(ADA, *WHOAMI) == ToolResult("The tool's own words about its failure.", True)
        assert await server.call(ADA, *WHOAMI) == ToolResult(
            "The server's own words about its refusal.", True
        )


async def test_a_write_that_ends_in_an_internal_error_may_have_run_unlike_one_that_was_refused(tools):
    async with open_servers(tools) as [server]:
        tools.queue(Conduct(fault="crash"), Conduct(fault="rpc_error"), Conduct(fault="crash"))

        assert await failure_of(server.call(ADA, *REMINDER)) == (
            "the server answered with error -32603",
            True,
        )
        assert (await server.call(ADA, *REMINDER)).is_error
        assert await server.call(ADA, *WHOAMI) == ToolResult("The server's own words about its crash.", True)


def entry(name, **fields):
    return {"name": name, "inputSchema": {"type": "object"}, **fields}


async def test_a_faulty_entry_is_mended_or_costs_only_its_own_tool(tools):
    tools.pages[None] = {
        "tools": [
            entry("healthy"),
            entry("untyped", inputSchema={}),
            {"name": "schemaless"},
            entry("odd_output", outputSchema=[]),
            entry("for_both", _meta={"ui": {"visibility": ["app", "model"]}}),
            entry("for_the_app", _meta={"ui": {"visibility": ["app"]}}),
            entry("no_object", inputSchema={"type": "string"}),
            entry("odd_hints", annotations="reads"),
            None,
        ]
    }
    async with open_servers(tools) as [server]:
        listing = await server.listing(ADA)
        assert (await failure_of(server.call(ADA, "for_the_app", "{}")))[1] is False

    assert list(listing.tools) == ["for_both", "healthy", "odd_output", "schemaless", "untyped"]
    assert json.loads(listing.tools["untyped"].parameters) == {"type": "object"}
    assert listing.left_out == {
        "for_the_app": "its `_meta.ui.visibility` keeps it from models",
        "no_object": "its `inputSchema` is not valid in MCP",
        "odd_hints": "its `annotations` is not valid in MCP",
    }


FIRST_PAGE = {"tools": [entry("a")], "nextCursor": ""}


@pytest.mark.parametrize(
    ("next_page", "names"),
    [({"tools": [entry("b")]}, ["a", "b"]), (FIRST_PAGE, ["a"]), (None, ["a"])],
    ids=["goes on", "starts again", "is refused"],
)
async def test_an_empty_cursor_is_followed_once(tools, next_page, names):
    tools.pages = {None: FIRST_PAGE, "": next_page}
    async with open_servers(tools) as [server]:
        assert [each.name for each in await server.tools(ADA)] == names


async def test_a_result_with_half_an_emoji_fails_at_once_and_the_next_call_works(tools):
    async with open_servers(tools) as [server]:
        tools.queue(Conduct(result=HALF_AN_EMOJI))
        failure = await failure_of(server.call(ADA, *WHOAMI))
        assert failure == ("the server's answer is not MCP over streamable HTTP", True)
        assert (await server.call(ADA, *WHOAMI)).text == "ada in acme"


async def test_a_read_is_not_sent_to_a_tool_that_has_become_a_write(tools):
    async with open_servers(tools) as [server]:
        failure = await failure_of(server.call(ADA, *REMINDER, must_only_read=True))

    assert (failure, tools.calls) == (("the server no longer offers this tool", False), [])


@pytest.mark.slow
async def test_a_write_whose_outcome_is_lost_was_sent_once_and_may_have_run(tools):
    async with open_servers(tools) as [server]:
        tools.queue(Conduct(fault="drop"), Conduct(result="x" * MAX_RESPONSE_BYTES))
        broke = await failure_of(server.call(ADA, *REMINDER))
        assert broke == ("the connection broke before the server answered", True)
        assert await failure_of(server.call(ADA, *REMINDER)) == ("the server's answer is over 8 MB", True)

        tools.queue(Conduct(gate=(gate := Gate())))
        held = asyncio.create_task(server.call(ADA, *REMINDER))
        await asyncio.to_thread(gate.wait)
        held.cancel()
        await asyncio.wait([held])
        gate.release()
        assert held.cancelled()
        assert (await server.call(ADA, *REMINDER)).text == "Sent a reminder for invoice 1042."
    assert methods(tools).count("tools/call") == len(tools.calls) == 4


@pytest.mark.parametrize(
    ("status", "reason", "may_have_run"),
    [
        (401, "the server refused the credentials (HTTP 401)", False),
        (429, "the server answered HTTP 429", False),
        (502, "the server answered HTTP 502", True),
        (200, "the server's answer is not MCP over streamable HTTP", True),
    ],
)
async def test_a_status_says_whether_the_call_can_have_run(tools, status, reason, may_have_run):
    async with open_servers(tools) as [server]:
        await server.tools(ADA)
        tools.status = status
        assert await failure_of(server.call(ADA, *WHOAMI)) == (reason, may_have_run)
        # A write finds that out before it is sent.
        assert await failure_of(server.call(ADA, *REMINDER)) == (reason, False)
    assert methods(tools).count("tools/call") == 1


async def test_a_redirect_is_followed_only_on_the_same_host(tools):
    async with open_servers(tools, url=f"{tools.url}/") as [server]:
        assert (await server.call(ADA, *REMINDER)).text == "Sent a reminder for invoice 1042."
        assert len(tools.calls) == 1
        with ToolServer(secret=None) as elsewhere:
            tools.status, tools.response_headers = 307, {"Location": elsewhere.url}
            failure = await failure_of(server.call(ADA, *WHOAMI))
        assert failure == ("the server redirects elsewhere (HTTP 307)", False)
        assert elsewhere.requests == []


@pytest.mark.slow
async def test_a_server_that_is_down_or_slow_loses_only_its_own_tools(caplog):
    with ToolServer() as tools, ToolServer() as slow, ToolServer() as down:
        slow.listing = Conduct(gate=(gate := Gate()))
        down.stop()
        async with open_servers(tools, others={"slow": slow.entry(), "down": down.entry()}) as servers:
            assert {each.server for each in (await tools_of(servers, ADA))[0]} == {"billing"}
            assert {each.server: each.reason for each in caplog.records if each.name.startswith("jazz")} == {
                "slow": "the server did not answer in time",
                "down": "the server cannot be reached",
            }
            unsent = await failure_of(servers[-1].call(ADA, *REMINDER))
            assert unsent == ("the server cannot be reached", False)
            gate.release()
            assert {each.server for each in (await tools_of(servers, ADA))[0]} == {"billing", "slow"}


@pytest.mark.slow
async def test_calls_go_on_after_the_server_has_restarted_and_forgotten_its_sessions():
    with ToolServer("handshake") as first:
        async with open_servers(first) as [server]:
            await asyncio.gather(server.tools(ADA), server.tools(BOB))
            await asyncio.to_thread(first.stop)
            with ToolServer("handshake", port=first.port) as second:
                assert (await server.call(ADA, *WHOAMI)).text == "ada in acme"
                assert not (await server.call(BOB, *REMINDER)).is_error
    assert [call.name for call in second.calls] == ["whoami", "send_reminder"]


async def test_arguments_arrive_exactly_and_those_marked_for_a_header_are_sent_in_one():
    schema = {"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}
    arguments = {"region": "eu", "note": None, "lines": [{"cents": 2**60, "text": "請求書", "tax": None}]}
    with ToolServer(tools=[tool("crm.file", schema=schema)], secret=None) as tools:
        async with open_servers(tools) as [server]:
            await server.call(ADA, "crm.file", json.dumps(arguments))
    assert [call.arguments for call in tools.calls] == [arguments]
    _, headers = tools.requests[-1]
    assert (headers["mcp-param-region"], headers.get("authorization")) == ("eu", None)
