"""`jazz knowledge sync`."""

import os
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Annotated

import typer

from domain.records.callers import OPERATOR, Caller, Permission
from domain.records.inputs import check_link
from domain.records.library.knowledge import Audience
from jazz.cli.common import Demo, Workspace, fail, progress_bars, read_settings, run_until_stopped, warn
from jazz.terminal import printable

app = typer.Typer(no_args_is_help=True, help="Keep collections of documents.")

_STOPPED = "Stopped. What was stored is kept; running it again does only the rest."


@app.command()
def sync(
    folder: Annotated[Path, typer.Argument(help="The documents, in subfolders too.")],
    workspace: Workspace,
    collection: Annotated[str, typer.Option(metavar="KEY", help="It is created if need be.")],
    everyone: Annotated[bool, typer.Option("--everyone", help="For every workspace to read.")] = False,
    url_prefix: Annotated[
        str | None, typer.Option(metavar="URL", help="A document's url is this, and then its path.")
    ] = None,
    url_extension: Annotated[
        str | None,
        typer.Option(metavar="EXT", help="In urls, in place of .md: such as .html, or '' for none."),
    ] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete documents that the folder lacks.")] = False,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Work through this server's API, with JAZZ_TOKEN.")
    ] = None,
    demo: Demo = False,
) -> None:
    """Make a collection match a folder, and return once it is indexed."""
    from jazz.sync.folder import Destination, Links, read_folder, synchronize

    if not folder.is_dir():
        fail(f"{folder} is not a folder.")
    if url_prefix is not None:
        check_link(url_prefix, "--url-prefix", [])
    found = read_folder(folder)
    if delete and not found.files:
        fail(f"{folder} has no documents, so --delete would empty the collection. Nothing was changed.")
    audience = Audience.EVERYONE if everyone else Audience.WORKSPACE
    if server is None:
        settings = read_settings(demo=demo)
        if everyone and workspace != settings.platform_workspace:
            fail("--everyone needs the workspace that JAZZ_PLATFORM_WORKSPACE names.")
        operator = Caller(workspace, OPERATOR, frozenset({Permission.MANAGE_KNOWLEDGE, audience.editors}))
        from jazz.sync.database import open_collection

        opening: AbstractAsyncContextManager[Destination] = open_collection(
            settings, operator, collection, audience
        )
    elif token := os.environ.get("JAZZ_TOKEN", "").strip():
        from jazz.sync import server as remote

        opening = remote.open_collection(server, token, workspace, collection, audience)
    else:
        fail(f"With --server, set JAZZ_TOKEN to a token that has {audience.editors}.")

    with progress_bars() as progress:
        links = Links(url_prefix, url_extension)
        report = run_until_stopped(synchronize(found, opening, links, progress, delete=delete), _STOPPED)
    print(", ".join(f"{count:,} {outcome}" for outcome, count in report.counts.items()) + ".")
    for path, cause in sorted(report.failures.items()):
        warn(printable(f"{path}: {cause}"))
    if report.failures:
        raise SystemExit(1)
