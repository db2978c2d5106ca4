"""Importing the files in Jazz's own zip. Each is read afresh, as an upload is."""

import shutil
import tempfile
from collections.abc import Callable
from typing import IO

from anyio import to_thread
from pydantic import TypeAdapter, ValidationError

from domain.ports import Store
from domain.records.callers import Caller
from domain.records.errors import JazzError, not_found
from domain.records.incoming import Skip
from domain.records.jobs import JobLost
from domain.use_cases.files.uploads import FileService
from domain.use_cases.transfer import fitting
from domain.use_cases.transfer.files import already_here
from domain.use_cases.transfer.report import Report
from jazz.transfer.archive import Document, exported_files
from jazz.transfer.formats.native import FILE_LIST, ListedFile
from jazz.transfer.limits import Limits

_LIST = TypeAdapter(list[ListedFile])


async def import_files(
    store: Store,
    files: FileService,
    caller: Caller,
    export: IO[bytes],
    limits: Limits,
    report: Report,
    progress: Callable[[], None],
) -> dict[str, str]:
    """Maps each file's id in the export to its id in this database."""
    members = await to_thread.run_sync(exported_files, export, limits)
    ids = {}
    for listed in await to_thread.run_sync(_listed, members.get(FILE_LIST), limits):
        progress()
        origin = fitting.origin_of(listed.first_origin(), listed.path)
        try:
            if (here := await store.read(caller, already_here, origin)) is None:
                here = await _add(files, caller, listed.name, origin, members.get(listed.path))
                report.files += 1
            ids[listed.id or listed.path] = here
        except JazzError as refusal:
            if refusal.retryable or isinstance(refusal, JobLost):
                raise
            report.skipped[f"{Skip.REFUSED_FILE}. {refusal.message}"] += 1
    return ids


def _listed(member: Document | None, limits: Limits) -> list[ListedFile]:
    """A list that cannot be read counts as empty, since another product's zip can have a file of its name."""
    if member is None:
        return []
    with member.open() as stream:
        try:
            return _LIST.validate_json(stream.read(limits.zip_directory_bytes).decode("utf-8-sig", "replace"))
        except ValidationError:
            return []


async def _add(files: FileService, caller: Caller, name: str, origin: str, member: Document | None) -> str:
    if member is None:
        raise not_found("file")
    await files.check_room(caller, member.size)
    with tempfile.TemporaryFile() as unpacked:
        with member.open() as stream:
            await to_thread.run_sync(shutil.copyfileobj, stream, unpacked)
        return (await files.add(caller, name, unpacked, origin)).id
