"""What the commands share."""

import asyncio
import signal
import sys
from collections.abc import Awaitable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, NoReturn, TypeVar

import typer

from domain.records.callers import MAX_IDENTITY_LENGTH, Caller, Permission
from jazz.setting_types import sqlite_url
from jazz.settings import Settings, data_folder, load_settings, unknown_variables

if TYPE_CHECKING:
    from rich.progress import Progress

    from domain.ports import Store

Result = TypeVar("Result")


def _identity(value: str | None) -> str | None:
    if value is not None and not (
        value.strip() and len(value) <= MAX_IDENTITY_LENGTH and value.isprintable()
    ):
        raise typer.BadParameter(f"must be 1 to {MAX_IDENTITY_LENGTH} printable characters")
    return value


_WORKSPACE = typer.Option(callback=_identity, help="The workspace's id.")
_PERSON = typer.Option(callback=_identity, help="The person's id.")
Workspace = Annotated[str, _WORKSPACE]
Person = Annotated[str, _PERSON]
OptionalWorkspace = Annotated[str | None, _WORKSPACE]
OptionalPerson = Annotated[str | None, _PERSON]
Scope = Annotated[
    list[str] | None,
    typer.Option(help="Their permissions or roles. Repeat it, or separate them.", show_default="all"),
]
Demo = Annotated[
    bool, typer.Option("--demo", help="Use the demo's database: workspace `demo`, person `sample-owner`.")
]


def fail(message: str) -> NoReturn:
    warn(message)
    raise SystemExit(1)


def warn(message: str) -> None:
    print(f"jazz: {message}", file=sys.stderr, flush=True)


def read_settings(*, demo: bool = False) -> Settings:
    """Without JAZZ_DATABASE_URL the demo has a file of its own, so that its samples stay out of real data."""
    try:
        settings = load_settings()
    finally:  # A misspelt name is often why another setting is wrong.
        for line in unknown_variables():
            warn(line)
    if demo and "database_url" not in settings.model_fields_set:
        return settings.model_copy(update={"database_url": sqlite_url(data_folder() / "demo.db")})
    return settings


def check_files(settings: Settings) -> None:
    """Reads the files that the settings name, so that a mistake is reported before anything starts."""
    from jazz.assistants import read_assistants
    from jazz.gateway.lineup import read_lineup
    from jazz.tools.config import read_servers

    for name, server in read_servers(settings).items():
        if server.openapi:
            from jazz.tools.openapi.operations import read_operations

            read_operations(name, server)
    read_lineup(settings)
    read_assistants(settings)


def permissions_for(scope: list[str] | None, needed: list[str | None], settings: Settings) -> frozenset[str]:
    """Those of a token with that scope. Without one, `ai:use` and all that are needed."""
    from jazz.web.sign_in.claims import permissions_in

    if scope:
        return permissions_in({settings.jwt_scope_claim: " ".join(scope).replace(",", " ")}, settings)
    return frozenset(filter(None, [Permission.USE_AI, *needed]))


def existing_sqlite_file(settings: Settings) -> Path:
    """For commands that only read: a mistyped path must not pass for an empty database."""
    from sqlalchemy import make_url

    file = Path(make_url(settings.database_url).database or "").resolve()
    if not file.is_file():
        fail(f"There is no database at {file}. Check JAZZ_DATABASE_URL, or add --demo for the demo's.")
    return file


def existing_store(settings: Settings) -> AbstractContextManager["Store"]:
    """It neither creates nor upgrades the database."""
    if settings.uses_sqlite:
        existing_sqlite_file(settings)
    from jazz.app import open_store

    return open_store(settings, migrating="never")


def require_known_workspace(store: "Store", caller: Caller, given_as: str = "--workspace") -> None:
    """A mistyped name must not pass for a workspace that did nothing."""
    if not asyncio.run(store.read(caller, lambda tx: tx.workspace.is_known())):
        fail(
            f"Nothing is stored for the workspace {caller.workspace_id!r}."
            f" Check {given_as}, whose case matters, and JAZZ_DATABASE_URL."
        )


def progress_bars() -> "Progress":
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    return Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True))


@contextmanager
def whole_or_nothing(destination: Path) -> Iterator[Path]:
    """Gives a file that only its owner can read, and moves it into place if the block ends well."""
    with TemporaryDirectory(dir=destination.parent, prefix=".jazz-") as folder:
        partial = Path(folder, "partial")
        partial.touch(mode=0o600)
        yield partial
        partial.replace(destination)


def run_until_stopped(work: Awaitable[Result], if_stopped: str) -> Result:
    """On Ctrl-C, finishes the current step. asyncio's handler would close files that a thread is using."""
    from anyio import CancelScope

    async def until_interrupted() -> Result:
        loop = asyncio.get_running_loop()
        with CancelScope() as scope:
            before = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(scope.cancel))
            try:
                return await work
            finally:
                signal.signal(signal.SIGINT, before)
        return fail(if_stopped)

    return asyncio.run(until_interrupted())
