"""Comparing a folder with a collection, and sending what differs."""

import asyncio
import hashlib
import mimetypes
import os
import re
import unicodedata
from contextlib import AbstractAsyncContextManager
from io import BufferedReader
from pathlib import Path
from typing import IO, NamedTuple, Protocol
from urllib.parse import quote

from rich.progress import Progress

from domain.records.errors import ErrorCode, JazzError, invalid
from domain.records.library.files import MAX_FILE_BYTES, file_too_large
from domain.records.library.knowledge import Audience
from domain.use_cases.knowledge.documents import valid_path

_AT_ONCE = 4
# What a built site has beside its pages and pictures. A test holds the console's list to this one.
ASSETS = {"css", "js", "mjs", "map", "woff", "woff2", "ttf", "otf", "eot", "webp", "inv"}
_MARKDOWN = re.compile(r"\.(md|mdx|markdown)$", re.IGNORECASE)
_FAULTS_OF_A_FILE = (ErrorCode.INVALID_INPUT, ErrorCode.LIMIT_EXCEEDED)


class Version(NamedTuple):
    digest: str | None
    url: str | None


class Destination(Protocol):
    """One collection. Each method raises JazzError."""

    async def versions(self) -> dict[str, Version]:
        """By path."""

    async def put(self, path: str, url: str | None, source: IO[bytes]) -> None: ...

    async def delete(self, path: str) -> None: ...

    async def wait_until_indexed(self) -> dict[str, str]:
        """The errors of those that could not be, by path."""


class Folder(NamedTuple):
    files: dict[str, Path]
    # Why a subfolder's files are missing from `files`, by its path.
    unlisted: dict[str, str]
    skipped: int


class Links(NamedTuple):
    prefix: str | None
    extension: str | None

    def to(self, path: str) -> str | None:
        if self.prefix is None:
            return None
        if self.extension is not None:
            path = _MARKDOWN.sub(lambda _: self.extension or "", path)
        return self.prefix + ("" if self.prefix.endswith(("/", "=", "#")) else "/") + quote(path)


class Report(NamedTuple):
    counts: dict[str, int]
    failures: dict[str, str]


def require_audience(actual: str, wanted: Audience) -> None:
    """So that private pages never go to everyone by mistake."""
    if actual != wanted:
        hint = "without" if wanted is Audience.EVERYONE else "with"
        raise invalid(f"That collection's audience is {actual}, for good. Sync it {hint} --everyone.", [])


def read_folder(root: Path) -> Folder:
    files, unlisted, skipped = {}, {}, 0

    def path_of(file: str | Path) -> str:
        return unicodedata.normalize("NFC", Path(file).relative_to(root).as_posix())

    def note(error: OSError) -> None:
        unlisted[path_of(error.filename)] = f"{error.strerror}."

    for folder, subfolders, names in os.walk(root, onerror=note):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        for link in (each for name in subfolders if (each := Path(folder, name)).is_symlink()):
            if not link.resolve().is_relative_to(root.resolve()):
                unlisted[path_of(link)] = "It links to a folder elsewhere, and such links are not followed."
        for file in (Path(folder, name) for name in names if not name.startswith(".")):
            if file.suffix[1:].lower() in ASSETS or (mimetypes.guess_type(file)[0] or "").startswith(
                "image/"
            ):
                skipped += 1
            else:
                files[path_of(file)] = file
    return Folder(files, unlisted, skipped)


async def synchronize(
    folder: Folder,
    opening: AbstractAsyncContextManager[Destination],
    links: Links,
    progress: Progress,
    *,
    delete: bool,
) -> Report:
    counts = dict.fromkeys(("added", "updated", "unchanged", "deleted"), 0) | {"skipped": folder.skipped}
    failures = dict(folder.unlisted)
    async with opening as destination:
        stored = await destination.versions()
        waiting, sending = (
            iter(sorted(folder.files.items())),
            progress.add_task("Reading", total=len(folder.files)),
        )

        async def keep_sending() -> None:
            for path, file in waiting:
                try:
                    counts[await _send(destination, valid_path(path), file, stored.get(path), links)] += 1
                except OSError as error:
                    failures[path] = f"{error.strerror}."
                except JazzError as error:
                    if error.code not in _FAULTS_OF_A_FILE:
                        raise
                    failures[path] = error.message
                progress.advance(sending)

        try:
            async with asyncio.TaskGroup() as tasks:
                for _ in range(_AT_ONCE):
                    tasks.create_task(keep_sending())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        # Last, so that a page that was moved is never missing.
        for path in sorted(stored.keys() - folder.files.keys()) if delete else ():
            if not path.startswith(tuple(f"{each}/" for each in folder.unlisted)):
                await _delete(destination, path)
                counts["deleted"] += 1
        indexing = progress.add_task("Indexing", total=None)
        failures = await destination.wait_until_indexed() | failures
        progress.remove_task(indexing)
    return Report(counts | {"failed": len(failures)}, failures)


async def _send(destination: Destination, path: str, file: Path, stored: Version | None, links: Links) -> str:
    with _opened(file) as source:
        version = Version(hashlib.file_digest(source, "sha256").hexdigest(), links.to(path))
        if version == stored:
            return "unchanged"
        await destination.put(path, version.url, source)
    return "updated" if stored else "added"


async def _delete(destination: Destination, path: str) -> None:
    try:
        await destination.delete(path)
    except JazzError as error:
        if error.code is not ErrorCode.NOT_FOUND:  # An earlier try may have gone through.
            raise


def _opened(file: Path) -> BufferedReader:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise file_too_large()
    if not file.is_file():
        raise JazzError(ErrorCode.INVALID_INPUT, "It is a pipe or a device, not a file.")
    return file.open("rb")
