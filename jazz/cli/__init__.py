"""The `jazz` command. Commands import what is slow to load only when they run, so that help is prompt."""

import sys
from importlib.metadata import version as installed_version
from typing import Annotated

import typer

from domain.records.errors import JazzError
from jazz.cli import (
    assistants,
    database,
    erasure,
    evaluation,
    feedback,
    knowledge,
    server,
    tokens,
    tools,
    transfer,
    usage,
)
from jazz.cli.common import fail
from jazz.settings import SettingsError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"jazz {installed_version('jazz')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Jazz: the GraphQL server behind an AI teammate. Settings come from the environment or .env."""


def schema(
    subgraph: Annotated[
        bool, typer.Option("--subgraph", help="As /subgraph serves it, for a gateway.")
    ] = False,
) -> None:
    """Print the GraphQL schema."""
    from resolvers import build_schema
    from resolvers.subgraph import build_subgraph, subgraph_sdl

    sdl = subgraph_sdl(build_subgraph()) if subgraph else build_schema().as_str()
    sys.stdout.buffer.write(f"{sdl}\n".encode())


app.command()(server.demo)
app.command()(server.serve)
app.add_typer(tokens.app, name="token")
app.add_typer(knowledge.app, name="knowledge")
app.command()(tools.tools)
app.command()(assistants.assistants)
app.command("eval")(evaluation.evaluate)
app.command()(database.migrate)
app.command()(schema)
app.command()(usage.usage)
app.add_typer(feedback.app, name="feedback")
app.command()(erasure.erase)
app.command()(database.backup)
app.command("import")(transfer.import_file)
app.command()(transfer.export)


def main() -> None:
    try:
        app(prog_name="jazz")
    except (SettingsError, JazzError) as error:
        fail(str(error))
    except Exception as error:
        from jazz.storage.errors import StorageError

        if isinstance(error, StorageError):
            fail(str(error))
        raise
