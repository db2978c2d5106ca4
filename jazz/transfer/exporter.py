"""Writes a history as a zip, or one conversation as Markdown, in chunks that can be sent as they come."""

import io
import tempfile
import zipfile
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from typing import IO

import orjson
from anyio import to_thread
from starlette.concurrency import iterate_in_threadpool

from domain.ports import Store
from domain.records.callers import Caller
from domain.records.errors import ErrorCode, JazzError
from domain.records.library.files import File
from domain.use_cases.files.uploads import pieces_of
from domain.use_cases.transfer import exporting
from domain.use_cases.transfer.damage import Losses
from domain.use_cases.transfer.exporting import ProjectWithFiles, Section
from jazz.transfer.formats import native, transcript

LOSS_LIST = "INCOMPLETE.txt"
_CHUNK_BYTES = 1024 * 1024


@dataclass(frozen=True, slots=True)
class Download:
    name: str
    media_type: str
    chunks: AsyncGenerator[bytes, None]
    size: int | None = None


async def export_history(store: Store, caller: Caller, *, by_operator: bool = False) -> Download:
    losses = Losses()
    now, projects = await exporting.begin_history(store, caller, losses, by_operator=by_operator)

    async def chunks() -> AsyncGenerator[bytes, None]:
        with ExitStack() as resources:
            archive = _Archive(resources, now, projects)
            async for sections in exporting.history(store, caller, losses):
                yield await to_thread.run_sync(archive.add, sections)
            async for file in exporting.files(store, caller, losses):
                with losses.skipping(f"File {file.id}"):
                    if data := await _bytes_of(store, caller, file):
                        yield await to_thread.run_sync(archive.add_file, file, data)
            async for chunk in iterate_in_threadpool(archive.finish(losses)):
                yield chunk

    return Download(f"jazz-export-{now:%Y-%m-%d}.zip", "application/zip", chunks())


async def export_conversation(store: Store, caller: Caller, conversation_id: str) -> Download:
    first = await exporting.begin_conversation(store, caller, conversation_id)

    async def chunks() -> AsyncGenerator[bytes, None]:
        yield await to_thread.run_sync(transcript.markdown, first)
        async for section in exporting.rest_of(store, caller, first):
            yield await to_thread.run_sync(transcript.markdown, section)

    return Download(f"{transcript.file_stem(first.conversation)}.md", "text/markdown", chunks())


async def _bytes_of(store: Store, caller: Caller, file: File) -> bytes | None:
    """None if it has been deleted meanwhile."""
    try:
        return b"".join([piece async for piece in pieces_of(store, caller, file)])
    except JazzError as error:
        if error.code is not ErrorCode.NOT_FOUND:
            raise
        return None


class _Outbox(io.BytesIO):
    """Holds the bytes of the zip that are ready to be sent."""

    def tell(self) -> int:
        raise io.UnsupportedOperation  # Then `zipfile` never goes back to change what was already sent.

    def take(self) -> bytes:
        data = self.getvalue()
        self.seek(0)
        self.truncate()
        return data


class _Archive:
    """A zip takes one member at a time, so the JSON waits in a nameless file while the Markdown goes out.

    Each step gives the bytes of the zip that are ready.
    """

    _member: IO[bytes]

    def __init__(self, resources: ExitStack, now: datetime, projects: Sequence[ProjectWithFiles]) -> None:
        self._files: list[dict[str, object]] = []
        self._now = now
        self._names = transcript.FileNames()
        self._outbox = _Outbox()
        self._zip = resources.enter_context(zipfile.ZipFile(self._outbox, "w"))
        self._open_member = resources.enter_context(ExitStack())
        self._json = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        head = {"format": native.FORMAT, "version": native.VERSION, "exportedAt": now}
        self._json.write(
            _opening(head | {"projects": [native.project_entry(*each) for each in projects]}, "conversations")
        )
        self._separator = b"\n"

    def add(self, sections: Sequence[Section]) -> bytes:
        for section in sections:
            if section.opens:
                self._begin(f"markdown/{self._names.claim(section.conversation)}")
            self._member.write(transcript.markdown(section))
            self._add_json(section)
        return self._outbox.take()

    def add_file(self, file: File, data: bytes) -> bytes:
        path = f"files/{file.id}/{transcript.safe_name(file.name)}"
        self._files.append({"id": file.id, "origin": file.origin, "name": file.name, "path": path})
        return self._add_whole(path, data)

    def finish(self, losses: Sequence[str]) -> Iterator[bytes]:
        if losses:
            opening = "The database is damaged. Tell whoever runs this server. This export lacks:"
            # A zip ends with its comment, so the console can find this without a zip reader.
            self._zip.comment = f"Incomplete: see {LOSS_LIST}".encode()
            yield self._add_whole(LOSS_LIST, "\n- ".join([opening, *losses]).encode() + b"\n")
        if self._files:
            yield self._add_whole(native.FILE_LIST, _dump(self._files))
        self._json.write(b"\n]}\n")
        self._begin("conversations.json", self._json.tell())
        self._json.seek(0)
        while self._member.write(self._json.read(_CHUNK_BYTES)):
            yield self._outbox.take()
        self._open_member.close()
        self._zip.close()
        yield self._outbox.take()

    def _add_whole(self, name: str, data: bytes) -> bytes:
        self._begin(name, len(data))
        self._member.write(data)
        return self._outbox.take()

    def _begin(self, name: str, size: int = 0) -> None:
        self._open_member.close()
        member = zipfile.ZipInfo(name, self._now.timetuple()[:6])
        # Knowing the size lets `zipfile` choose 64-bit fields where they are needed.
        member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, size
        self._member = self._open_member.enter_context(self._zip.open(member, "w"))

    def _add_json(self, section: Section) -> None:
        if section.opens:
            entry = native.conversation_entry(section)
            self._json.write(self._separator + _opening(entry, "messages"))
            self._separator = b",\n"
        for message in section.messages:
            entry = native.message_entry(message, section)
            self._json.write((b",\n" if message.position > 1 else b"\n") + _dump(entry))
        if section.closes:
            self._json.write(b"]}")


def _dump(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_UTC_Z)


def _opening(entry: dict[str, object], key: str) -> bytes:
    """The object's JSON with `key` added last, up to the `[` of that key's list."""
    return _dump(entry | {key: []}).removesuffix(b"]}")
