"""`jazz import` and `jazz export`."""

import asyncio
import math
import os
import zipfile
from contextlib import aclosing
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from domain.records.callers import Caller, Permission
from domain.records.paging import PageRequest
from jazz.cli.common import (
    Demo,
    Person,
    Workspace,
    existing_store,
    fail,
    read_settings,
    require_known_workspace,
    run_until_stopped,
    whole_or_nothing,
)
from jazz.terminal import printable

if TYPE_CHECKING:
    from domain.ports import Store, Transaction


_PRODUCTS = {"chatgpt": "ChatGPT", "claude": "Claude", "jazz": "Jazz", None: "the file"}


def import_file(
    file: Annotated[Path, typer.Argument(help="The zip, or the conversations.json in it.")],
    workspace: Workspace,
    person: Person,
    demo: Demo = False,
) -> None:
    """Add a ChatGPT, Claude or Jazz export to a person's history."""
    caller = _caller(workspace, person, demo)
    settings = read_settings(demo=demo)
    with _opened(file) as source:
        from rich.console import Console
        from rich.progress import Progress

        from domain.use_cases.jobs import until_erased
        from domain.use_cases.transfer.report import Report
        from jazz.app import open_files, open_store
        from jazz.transfer.importer import import_history
        from jazz.transfer.limits import Limits

        console = Console(stderr=True)
        with (
            open_store(settings, migrating="if_empty") as store,
            open_files(settings, store) as files,
            Progress(console=console, transient=True, disable=not console.is_terminal) as progress,
        ):
            # A command runs no jobs, and there may be no server that would.
            store.database.inline_index_characters = math.inf
            bar = progress.add_task("Importing", total=None)

            def show(done: int, total: int) -> None:
                progress.update(bar, completed=done, total=total)

            async def bring_in() -> tuple[str | None, Report]:
                async with until_erased(store, caller) as importer:
                    return await import_history(store, files, importer, source, Limits(), show)

            stopped = "Stopped. What was imported is kept; importing again adds only the rest."
            product, report = run_until_stopped(bring_in(), stopped)

    counts = f"{_count(report.conversations, 'conversation')}, {_count(report.messages, 'message')}"
    if report.files:
        counts += f", {_count(report.files, 'file')}"
    print(f"Imported {counts} and {_count(report.projects, 'project')} from {_PRODUCTS[product]}.")
    if report.skipped:
        print("Skipped:")
    for reason, count in sorted(report.skipped.items()):
        print(f"{count:>9,}  {reason}")
        titles = report.named.get(reason, {})
        for key, title in titles.items():
            print(f"{'':11}- {printable(title)} ({key})")
        if 0 < len(titles) < count:
            print(f"{'':11}- and {count - len(titles):,} more")


def export(
    output: Annotated[Path, typer.Option(dir_okay=False, metavar="FILE.zip", help="Where to write the zip.")],
    workspace: Workspace,
    person: Person,
    force: Annotated[bool, typer.Option("--force", help="Replace the zip if it exists.")] = False,
    skip_damaged: Annotated[
        bool, typer.Option("--skip-damaged", help="Leave out what a damaged database cannot give.")
    ] = False,
    demo: Demo = False,
) -> None:
    """Write a person's whole history to a zip, as JSON and as Markdown."""
    caller = _caller(workspace, person, demo)
    settings = read_settings(demo=demo)
    if os.path.lexists(output):
        # A mistyped or wrongly completed path must not replace the database.
        if output.suffix.lower() != ".zip":
            fail(f"{output} exists, and only a .zip is ever replaced. Choose another file.")
        if not force:
            fail(f"{output} exists. Choose another file, or replace it with --force.")
    from jazz.transfer.exporter import LOSS_LIST

    with existing_store(settings) as store:
        require_known_workspace(store, caller)
        if not asyncio.run(store.read(caller, _has_history)):
            fail(f"{person!r} has no conversations or projects in {workspace!r}. Check --person.")
        try:
            with whole_or_nothing(output) as partial, partial.open("wb") as file:
                run_until_stopped(_write_history(store, caller, file), "Stopped. Nothing was written.")
                with zipfile.ZipFile(partial) as archive:
                    names = archive.namelist()
                if LOSS_LIST in names and not skip_damaged:
                    fail("The database is damaged, so nothing was written. --skip-damaged exports the rest.")
        except OSError as error:
            fail(f"Cannot write {output}: {error.strerror}.")
    conversations = sum(name.startswith("markdown/") for name in names)
    print(f"Exported {_count(conversations, 'conversation')} to {output}.")
    if LOSS_LIST in names:
        print(f"The database is damaged. {LOSS_LIST} in the zip lists what was left out.")


def _caller(workspace: str, person: str, demo: bool) -> Caller:
    """The demo shows one person's history, so an import for anyone else would never be seen."""
    from jazz.demo.samples import DEMO_CALLER as OWNER

    if demo and (workspace, person) != (OWNER.workspace_id, OWNER.person_id):
        fail(f"The demo has one person. Give --workspace {OWNER.workspace_id} --person {OWNER.person_id}.")
    # With this, the project files that they import are embedded, as those that they upload are.
    return Caller(workspace, person, frozenset({Permission.USE_AI}))


def _has_history(tx: "Transaction") -> bool:
    return bool(
        tx.conversations.own_ids_after("", 1) or tx.projects.select(PageRequest(1, None), own_only=True)
    )


async def _write_history(store: "Store", caller: Caller, file: IO[bytes]) -> None:
    from jazz.transfer.exporter import export_history

    download = await export_history(store, caller, by_operator=True)
    async with aclosing(download.chunks) as chunks:
        async for chunk in chunks:
            file.write(chunk)
    file.flush()
    os.fsync(file.fileno())


def _opened(file: Path) -> IO[bytes]:
    try:
        if file.exists() and not file.is_file():
            fail(f"{file} is a folder or a pipe. Give the zip, or the conversations.json in it.")
        return file.open("rb")
    except OSError as error:
        fail(f"Cannot read {file}: {error.strerror}.")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
