"""Taking a file in. It is stored in short transactions, and nobody sees it before the last."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import replace
from datetime import timedelta
from io import SEEK_END, BytesIO
from itertools import count
from math import ceil
from typing import IO
from weakref import WeakValueDictionary

from domain.ports import Store, Transaction
from domain.ports.files import FileReader
from domain.ports.store import Damaged
from domain.records.callers import LIBRARIAN, Caller
from domain.records.errors import ErrorCode, JazzError, not_found
from domain.records.ids import IdKind, new_id
from domain.records.jobs import RECOGNIZE
from domain.records.library.files import (
    MAX_FILE_BYTES,
    MAX_FILE_NAME_LENGTH,
    UNUSED_LIFETIME,
    File,
    FileContents,
    Rendition,
    file_too_large,
)
from domain.records.library.knowledge import MAX_DOCUMENT_BYTES
from domain.records.text import trimmed

_PIECE_BYTES = 2**20
_PASSAGES_AT_ONCE = 500
# An upload that has not ended by then was cut off, and its rows are removed.
_LONGEST_UPLOAD = timedelta(minutes=30)


def valid_name(name: str) -> str:
    return trimmed(" ".join(name.split()), "A file's name", MAX_FILE_NAME_LENGTH, ["name"])


class FileService:
    def __init__(self, store: Store, reader: FileReader, bytes_per_person: int) -> None:
        self._store = store
        self.reader = reader
        self.bytes_per_person = bytes_per_person
        self._turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def check_room(self, caller: Caller, size: int) -> None:
        if size > MAX_FILE_BYTES:
            raise file_too_large()
        await self._store.read(caller, self._check_room, size)

    async def add(self, caller: Caller, name: str, source: IO[bytes], origin: str | None = None) -> File:
        """`source` is a file on disk."""
        name, size = valid_name(name), source.seek(0, SEEK_END)
        await self.check_room(caller, size)
        # A person's uploads wait here, because the reader refuses work that has queued for long.
        async with self._turns.setdefault((caller.workspace_id, caller.person_id), asyncio.Lock()):
            contents = await self.reader.read(caller, name, source)
        file = await self._store.write(caller, self._begin, name, size, contents)
        source.seek(0)
        renditions = {Rendition.ORIGINAL: source, Rendition.FOR_MODELS: BytesIO(contents.image_for_models)}
        for rendition, stream in renditions.items():
            for number in count():
                if not (piece := await asyncio.to_thread(stream.read, _PIECE_BYTES)):
                    break
                await self._store.write(caller, _add_piece, file, rendition, number, piece)
        for first in range(0, len(contents.passages), _PASSAGES_AT_ONCE):
            await self._store.write(caller, _add_passages, file, contents, first)
        return await self._store.write(caller, _finish, file, origin)

    def _check_room(self, tx: Transaction, size: int, explanation: str = "") -> None:
        ceiling = tx.workspace.settings().plan.file_bytes
        if tx.caller.person_id != LIBRARIAN:
            if tx.files.bytes_stored(whole_workspace=False) + size > self.bytes_per_person:
                raise _no_room("Your", self.bytes_per_person, explanation)
        elif ceiling is None and tx.files.bytes_stored(whole_workspace=False) + size > MAX_DOCUMENT_BYTES:
            raise _no_room("Your collections'", MAX_DOCUMENT_BYTES, explanation)
        if ceiling is not None and tx.files.bytes_stored(whole_workspace=True) + size > ceiling:
            raise _no_room("On its plan, your workspace's", ceiling, explanation)

    def reserve_room(self, tx: Transaction, size: int, explanation: str = "") -> None:
        """For bytes that this transaction stores."""
        if tx.workspace.settings().plan.file_bytes is not None:
            tx.ledger.lock_allowance()
        self._check_room(tx, size, explanation)

    def _begin(self, tx: Transaction, name: str, size: int, contents: FileContents) -> File:
        stored = size + contents.stored_bytes
        self.reserve_room(tx, stored, f"With its text and index, this file takes {stored:,} bytes. ")
        file = File(
            id=new_id(IdKind.FILE),
            owner_id=tx.caller.person_id,
            name=name,
            size=size,
            stored_bytes=stored,
            created_at=tx.now,
            review_at=tx.now + _LONGEST_UPLOAD,
            title=contents.title or None,
            **contents.description,
        )
        tx.files.add(file)
        return file


async def pieces_of(store: Store, caller: Caller, file: File) -> AsyncGenerator[bytes, None]:
    """The bytes that were uploaded. Raises NOT_FOUND if the file is deleted meanwhile."""
    for number in range(ceil(file.size / _PIECE_BYTES)):
        yield await store.read(caller, _read_piece, file, number)


async def bytes_of(store: Store, caller: Caller, file: File) -> bytes:
    return b"".join([piece async for piece in pieces_of(store, caller, file)])


def save_as_read(tx: Transaction, file: File) -> None:
    tx.files.save(file)
    if file.ocr_pages_left:
        tx.jobs.add(RECOGNIZE, file.id, person_id=file.owner_id)


def _read_piece(tx: Transaction, file: File, number: int) -> bytes:
    if piece := tx.contents.piece(file, Rendition.ORIGINAL, number):
        return piece
    if tx.files.get([file.id]):
        raise Damaged("a file lacks some of its bytes")
    raise not_found("file")


def _no_room(whose: str, limit: int, explanation: str) -> JazzError:
    size = f"{limit // 10**6:,} MB" if limit >= 10**6 and not limit % 10**6 else f"{limit:,} bytes"
    message = f"{explanation}{whose} files can take up to {size} in all. Delete some to make room."
    return JazzError(ErrorCode.LIMIT_EXCEEDED, message)


def _locked(tx: Transaction, file: File) -> File:
    if not tx.files.lock_own([file.id]):  # Its owner was erased.
        raise not_found("file")
    return file


def _add_piece(tx: Transaction, file: File, rendition: Rendition, number: int, data: bytes) -> None:
    tx.contents.add_piece(_locked(tx, file), rendition, number, data)


def _add_passages(tx: Transaction, file: File, contents: FileContents, first: int) -> None:
    some = slice(first, first + _PASSAGES_AT_ONCE)
    tx.contents.add_passages(_locked(tx, file), contents.passages[some], contents.terms[some])


def _finish(tx: Transaction, file: File, origin: str | None) -> File:
    ready = replace(file, ready=True, review_at=tx.now + UNUSED_LIFETIME, origin=origin)
    save_as_read(tx, _locked(tx, ready))
    return ready
