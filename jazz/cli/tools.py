"""`jazz tools`."""

import asyncio
import logging
from collections.abc import Collection
from contextlib import aclosing
from typing import TYPE_CHECKING, Annotated

import typer

from domain.ports.tools import ToolFailure
from domain.records.callers import Caller
from domain.records.replies.tools import Tool
from jazz.cli.common import Person, Scope, fail, permissions_for, read_settings
from jazz.terminal import printable

if TYPE_CHECKING:
    from jazz.tools.config import ServerConfig

_OPERATOR = "operator"


def tools(
    workspace: Annotated[
        str | None, typer.Option(help="The workspace to ask as.", show_default="one that the server allows")
    ] = None,
    person: Person = _OPERATOR,
    scope: Scope = None,
) -> None:
    """List what each tool server offers. The status is 1 if one cannot be reached."""
    from jazz.tools.config import read_servers

    settings = read_settings()
    if not (configs := read_servers(settings)):
        fail("No tool server is configured. Set JAZZ_MCP_CONFIG to a file that names one.")
    callers = {
        server: Caller(
            workspace or min(config.workspaces or (), default=_OPERATOR),
            person,
            permissions_for(scope, [config.permission], settings),
        )
        for server, config in configs.items()
    }
    logging.disable()  # The SDK's own words can quote a response.
    if not asyncio.run(_report(configs, callers)):
        raise SystemExit(1)


async def _report(configs: "dict[str, ServerConfig]", callers: dict[str, Caller]) -> bool:
    reports = await asyncio.gather(*(_ask(name, configs[name], callers[name]) for name in configs))
    print("\n\n".join("\n".join(map(printable, lines)) for _, lines in reports))
    return all(reachable for reachable, _ in reports)


async def _ask(server: str, config: "ServerConfig", caller: Caller) -> tuple[bool, list[str]]:
    from domain.use_cases.replies.tools.toolbox import LISTING_SECONDS, MAX_TOOLS
    from jazz.tools import load_toolset
    from jazz.tools.servers import McpServer

    if not config.allows_workspace(caller.workspace_id):
        return True, [f"{server}: not offered to the workspace {caller.workspace_id}"]
    if not config.allows(caller):
        return True, [f"{server}: not offered without the permission {config.permission}"]
    async with aclosing(load_toolset(server, config)) as toolset:
        if not isinstance(toolset, McpServer):
            heading = f"{server}: from {config.openapi}; the API itself was not contacted"
            return True, [heading, *_rows(await toolset.tools(caller))]
        asking = asyncio.create_task(toolset.listing(caller))
        _, late = await asyncio.wait([asking], timeout=LISTING_SECONDS)
        try:
            listing = await asking
        except ToolFailure as failure:
            return False, [f"{server}: unavailable, because {failure.reason}"]
    offered = listing.tools.values()
    count = f"{len(offered)} tool{'' if len(offered) == 1 else 's'}"
    lines = [f"{server}: reachable, with {count} for {caller.person_id} in {caller.workspace_id}"]
    lines += _rows(offered)
    lines += [f"  {name} is left out, because {reason}." for name, reason in listing.left_out.items()]
    for key, names in (("tools", config.tools or ()), ("approval", config.approval)):
        for absent in sorted({*names} - {"*", *listing.tools, *listing.left_out}):
            lines.append(f"  `{key}` names {absent}, which the server does not offer.")
    if len(offered) > MAX_TOOLS:
        lines.append(f"  A question is offered only the first {MAX_TOOLS} tools. Choose some with `tools`.")
    if late:
        lines.append(
            "  It answered more slowly than a question waits, so some questions will lack its tools."
        )
    return True, lines


def _rows(tools: Collection[Tool]) -> list[str]:
    width = max((len(tool.name) for tool in tools), default=0)
    return [_row(tool, width) for tool in tools]


def _row(tool: Tool, width: int) -> str:
    kind = "reads" if tool.read_only else "writes"
    approval = "needs approval" if tool.needs_approval else "runs at once"
    return f"  {tool.name:{width}}  {kind:6}  {approval:14}  {tool.title}"
