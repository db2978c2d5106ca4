"""Runs an import: stores each batch in one short transaction, while a thread reads the next."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import IO

from anyio import to_thread

from domain.ports import Store
from domain.records.callers import Caller
from domain.records.errors import JazzError
from domain.records.incoming import IncomingConversation, IncomingFork, IncomingProject
from domain.records.jobs import JobLost
from domain.use_cases.files.uploads import FileService
from domain.use_cases.transfer import importing
from domain.use_cases.transfer.files import link_files
from domain.use_cases.transfer.importing import ROW_COST, STEP_COST
from domain.use_cases.transfer.report import Report
from jazz.transfer.files import import_files
from jazz.transfer.limits import Limits
from jazz.transfer.reader import Entry, ExportReader

_PROJECT_COST = _FORK_COST = 10 * ROW_COST


@dataclass(slots=True)
class _Batch:
    projects: list[IncomingProject] = field(default_factory=list)
    conversations: list[IncomingConversation] = field(default_factory=list)
    forks: list[IncomingFork] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    last: bool = True
    # What stopped the reading. The entries before it are good.
    fault: JazzError | None = None


async def import_history(
    store: Store,
    files: FileService,
    caller: Caller,
    file: IO[bytes],
    limits: Limits,
    on_progress: Callable[[int, int], None],
) -> tuple[str | None, Report]:
    """Gives the file's format and the report. `on_progress(done, total)` may raise a JazzError to stop."""
    reader = await to_thread.run_sync(ExportReader, file, limits)
    report = Report()
    projects: dict[str, importing.ListedProject] = {}

    def progress() -> None:
        on_progress(reader.bytes_read, reader.total_bytes)

    try:
        file_ids = await import_files(store, files, caller, file, limits, report, progress)
        hashed = await store.read(caller, lambda tx: tx.conversations.hashed_origins())
        async with aclosing(_batches(reader.entries())) as batches:
            async for batch in batches:
                if reader.format == "jazz":
                    link_files(batch.projects, batch.conversations, file_ids)
                elif hashed:
                    await store.read(caller, importing.keep_origins, batch.conversations, hashed)
                await _store(store, caller, batch, report, projects, progress)
                if batch.fault:
                    raise batch.fault
        return reader.format, report
    except JazzError as error:
        if report.conversations and not isinstance(error, JobLost):
            error.message += (
                f" Conversations imported before that are kept ({report.conversations:,});"
                " importing again adds only the rest."
            )
            error.args = (error.message,)
        raise


async def _batches(entries: Iterator[Entry]) -> AsyncGenerator[_Batch, None]:
    batch = await to_thread.run_sync(_next_batch, entries)
    while not batch.last:
        following = asyncio.create_task(to_thread.run_sync(_next_batch, entries))
        try:
            yield batch
        finally:
            batch = await following  # Even after a failure, so that the file is not closed under the thread.
    yield batch


def _next_batch(entries: Iterator[Entry]) -> _Batch:
    batch, cost = _Batch(), 0
    try:
        for entry in entries:
            if isinstance(entry, IncomingConversation):
                batch.conversations.append(entry)
                cost += sum(map(importing.cost, entry.messages)) + len(entry.title) + 2 * ROW_COST
            elif isinstance(entry, IncomingProject):
                batch.projects.append(entry)
                cost += _PROJECT_COST + len(entry.name) + len(entry.description or "")
            elif isinstance(entry, IncomingFork):
                batch.forks.append(entry)
                cost += _FORK_COST + len(entry.origin) + len(entry.original)
            else:
                batch.skipped.append(entry)
                cost += ROW_COST
            if cost >= STEP_COST:
                batch.last = False
                break
    except JazzError as fault:
        batch.fault = fault
    return batch


async def _store(
    store: Store,
    caller: Caller,
    batch: _Batch,
    report: Report,
    projects: dict[str, importing.ListedProject],
    progress: Callable[[], None],
) -> None:
    progress()
    report.skipped.update(batch.skipped)
    if batch.projects:
        added, listed = await store.write(caller, importing.add_projects, batch.projects)
        report.add(added)
        projects.update(listed)
    if batch.conversations:
        added, unfinished = await store.write(
            caller, importing.add_conversations, batch.conversations, projects
        )
        report.add(added)
        for conversation in unfinished:
            while (added := await store.write(caller, importing.add_more, conversation)).messages:
                report.add(added)
                progress()
            report.add(added)
    if batch.forks:
        await store.write(caller, importing.link_forks, batch.forks)
