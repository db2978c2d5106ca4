"""Runs an import: reads a batch in a thread, stores it in one short transaction, and goes on."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import IO

from anyio import to_thread

from domain.callers import Caller
from domain.errors import JazzError
from domain.ports import Store
from domain.transfer import importing
from domain.transfer.importing import Tally
from domain.transfer.incoming import IncomingConversation, IncomingProject
from jazz.transfer.limits import Limits
from jazz.transfer.reader import Entry, ExportReader

# The cost of a transaction, in characters: indexing the text, plus a fixed amount for each row.
_BATCH_COST = 200_000
_ROW_COST = 400
_PROJECT_COST = 4_000


@dataclass(slots=True)
class _Batch:
    projects: list[IncomingProject] = field(default_factory=list)
    conversations: list[IncomingConversation] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    last: bool = True
    # What stopped the reading. The entries before it are good.
    fault: JazzError | None = None


async def import_history(
    store: Store, caller: Caller, file: IO[bytes], limits: Limits, on_progress: Callable[[int, int], None]
) -> tuple[str | None, Tally]:
    """Gives the file's format and the counts. `on_progress(done, total)` may raise a JazzError to stop."""
    reader = await to_thread.run_sync(ExportReader, file, limits)
    tally = Tally()
    project_ids: dict[str, str] = {}
    try:
        with closing(reader.entries()) as entries:
            while True:
                batch = await to_thread.run_sync(_next_batch, entries)
                on_progress(reader.bytes_read, reader.total_bytes)
                await _store(store, caller, batch, tally, project_ids)
                if batch.fault:
                    raise batch.fault
                if batch.last:
                    return reader.format, tally
    except JazzError as error:
        if tally.conversations:
            error.message += (
                f" Conversations imported before that are kept ({tally.conversations:,});"
                " importing again adds only the rest."
            )
            error.args = (error.message,)
        raise


def _next_batch(entries: Iterator[Entry]) -> _Batch:
    batch, cost = _Batch(), 0
    try:
        for entry in entries:
            if isinstance(entry, IncomingConversation):
                batch.conversations.append(entry)
                texts = [part.text for message in entry.messages for part in (message, *message.versions)]
                cost += sum(map(len, texts)) + len(entry.title) + _ROW_COST * (len(texts) + 2)
            elif isinstance(entry, IncomingProject):
                batch.projects.append(entry)
                cost += _PROJECT_COST + len(entry.name) + len(entry.description or "")
            else:
                batch.skipped.append(entry)
                cost += _ROW_COST
            if cost >= _BATCH_COST:
                batch.last = False
                break
    except JazzError as fault:
        batch.fault = fault
    return batch


async def _store(
    store: Store, caller: Caller, batch: _Batch, tally: Tally, project_ids: dict[str, str]
) -> None:
    tally.skipped.update(batch.skipped)
    if batch.projects:
        added, ids = await store.write(caller, importing.add_projects, batch.projects)
        tally.add(added)
        project_ids.update(ids)
    if batch.conversations:
        tally.add(await store.write(caller, importing.add_conversations, batch.conversations, project_ids))
