"""`jazz assistants`."""

import asyncio
import json
from typing import Annotated

import typer

from domain.records.callers import OPERATOR, Caller, Permission
from domain.records.governance import WorkspaceSettings
from jazz.cli.common import (
    OptionalWorkspace,
    Person,
    Scope,
    check_files,
    existing_store,
    fail,
    permissions_for,
    read_settings,
)
from jazz.settings import Settings
from jazz.terminal import printable


def assistants(
    workspace: OptionalWorkspace = None,
    person: Person = OPERATOR,
    scope: Scope = None,
    schema: Annotated[bool, typer.Option("--schema", help="Print the file's JSON Schema instead.")] = False,
) -> None:
    """Check JAZZ_ASSISTANTS_CONFIG, and show what each assistant gives a person. A mistake exits with 1.

    With --workspace it also reads that workspace's plan, switches and collections from the database.
    """
    from jazz.assistants import AssistantsFile, read_assistants
    from jazz.gateway.lineup import read_lineup
    from jazz.tools.config import read_servers

    if schema:
        print(json.dumps(AssistantsFile.model_json_schema(), indent=2))
        return
    settings = read_settings()
    if settings.assistants_config is None:
        fail("No assistant is configured. Set JAZZ_ASSISTANTS_CONFIG to a file that lists some.")
    check_files(settings)
    listed, servers = read_assistants(settings), read_servers(settings)
    needed = [each.permission for each in listed] + [each.permission for each in servers.values()]
    permissions = permissions_for(scope, needed, settings)
    caller = Caller(workspace or OPERATOR, person, permissions)
    stored, readable = _stored(settings, caller) if workspace else (WorkspaceSettings(), None)
    models = [each.name for each in read_lineup(settings).choices if stored.plan.includes(each.name)]
    reachable = {
        name
        for name, server in servers.items()
        if server.permission in (None, *permissions)
        and (workspace is None or (stored.tools_enabled and server.allows_workspace(workspace)))
    }
    for each in listed:
        lines = [f"{each.key}: {each.name}"]
        if missing := sorted({Permission.USE_AI, each.permission or Permission.USE_AI} - permissions):
            lines.append(f"  not offered without the permission {' and '.join(missing)}")
        else:
            lines += [
                f"  model        {each.model if each.model in models else next(iter(models), 'none')}",
                f"  servers      {_within(each.servers, reachable)}",
                f"  collections  {_within(each.collections, readable)}",
                *(f"  starter      {starter}" for starter in each.starters),
                *(f"  instructions {line}" for line in (each.instructions or "Jazz's own").splitlines()),
            ]
        print("\n".join(map(printable, lines)))


def _stored(settings: Settings, caller: Caller) -> tuple[WorkspaceSettings, set[str]]:
    with existing_store(settings) as store:
        read = store.read(caller, lambda tx: (tx.workspace.settings(), tx.collections.readable()))
        stored, collections = asyncio.run(read)
    return stored, {each.key for each in collections}


def _within(wanted: frozenset[str] | None, reachable: set[str] | None) -> str:
    """None wants all that can be reached, or does not know what can."""
    names = sorted((reachable or ()) if wanted is None else wanted)
    shown = [name if reachable is None or name in reachable else f"{name} (not available)" for name in names]
    return ", ".join(shown) or ("all" if wanted is None and reachable is None else "none")
