"""Putting documents in a collection, listing them and deleting them."""

import asyncio
import hashlib
import unicodedata
from dataclasses import replace
from typing import IO, NamedTuple

from domain.ports import Store, Transaction
from domain.records.callers import Caller
from domain.records.errors import JazzError, invalid, not_found
from domain.records.folding import fold
from domain.records.governance import AuditAction
from domain.records.inputs import MAX_REFERENCE_LENGTH, check_link
from domain.records.library.files import MAX_FILE_NAME_LENGTH, File
from domain.records.library.knowledge import (
    MAX_DOCUMENT_TITLE_LENGTH,
    MAX_PATH_BYTES,
    SET_ASIDE,
    Collection,
    Document,
    FiledDocument,
)
from domain.records.paging import Cursors, Page
from domain.records.text import checked, cut, trimmed_or_none
from domain.use_cases.files import deleting
from domain.use_cases.files.uploads import FileService
from domain.use_cases.files.uses import check_totals, take_over
from domain.use_cases.knowledge import collections

_CURSORS = Cursors("document", str)


class Placement(NamedTuple):
    """Where a document goes, and what a citation shows of it."""

    key: str
    path: str
    title: str | None
    url: str | None

    @classmethod
    def valid(cls, key: str, path: str, title: str | None = None, url: str | None = None) -> "Placement":
        if url:
            check_link(url, "A document's url", ["url"])
        one_line = " ".join((title or "").split())
        title = trimmed_or_none(one_line, "A document's title", MAX_DOCUMENT_TITLE_LENGTH, ["title"])
        return cls(key, valid_path(path), title, url or None)


class Stored(NamedTuple):
    filed: FiledDocument
    is_new: bool


def valid_path(path: str) -> str:
    # macOS writes accents apart from their letters, and other systems together.
    path = unicodedata.normalize("NFC", checked(path, "A document's path", MAX_PATH_BYTES, ["path"]))
    is_plain = not any(unicodedata.category(each) == "Cc" for each in path)
    if not is_plain or any(part.strip() in ("", ".", "..") for part in path.split("/")):
        raise invalid("A document's path is names with / between them, such as billing/refunds.md.", ["path"])
    if len(path.encode()) > MAX_PATH_BYTES:
        raise invalid(f"A document's path can take up to {MAX_PATH_BYTES:,} bytes.", ["path"])
    return path


async def put(
    store: Store, files: FileService, caller: Caller, place: Placement, source: IO[bytes]
) -> Stored:
    """`source` is a file on disk. The version that is there stays until the new one is whole."""
    source.seek(0)
    digest = (await asyncio.to_thread(hashlib.file_digest, source, "sha256")).hexdigest()  # type: ignore[arg-type]
    found = await collections.change(store, caller, _keep_if_same, place, digest)
    if isinstance(found, Stored):
        return found
    librarian, name = collections.librarian_for(caller), place.path.rpartition("/")[2][-MAX_FILE_NAME_LENGTH:]
    file = await files.add(librarian, name, source, origin=found.id)
    try:
        return await collections.change(store, caller, _put_in_place, place, file)
    except JazzError as refusal:
        # After an outage the commit may have gone through. If it did not, the file goes as an unused one.
        if not refusal.retryable:
            await store.write(librarian, deleting.remove, [file.id])
        raise


def _keep_if_same(tx: Transaction, actor_id: str, place: Placement, digest: str) -> Stored | Collection:
    """Gives the collection where the bytes are new, and so have to be read."""
    collection = collections.with_key(tx, place.key)
    old = tx.documents.at(collection, place.path)
    if old is None or old.file.digest != digest:
        return collection
    if (old.file.title, old.document.url) != (place.title or old.document.default_title, place.url):
        old = _save(tx, actor_id, collection, place, old.file, old.document.default_title)
        take_over(tx, old.file)
    return Stored(old, is_new=False)


def _put_in_place(tx: Transaction, actor_id: str, place: Placement, file: File) -> Stored:
    collection = collections.with_id(tx, file.collection_id or "")
    if not (locked := tx.files.lock_own([file.id])):  # The workspace was erased.
        raise not_found("collection")
    [file] = locked  # Its text may have been recognized since.
    if not file.has_words:
        raise invalid("A document is found by its words, and this file has none.", ["path"])
    old = tx.documents.at(collection, place.path)
    check_totals(tx, int(old is None), file.passage_count - (old.file.passage_count if old else 0))
    default_title = cut(file.title or file.name, MAX_DOCUMENT_TITLE_LENGTH)
    filed = _save(tx, actor_id, collection, place, file, default_title)
    # The version that questions find is set aside. Any later one was only waiting for its text.
    if old and old.file.passage_count and not tx.documents.set_aside_for(file.id):
        tx.documents.save(replace(old.document, path=SET_ASIDE + place.path), old.file.label)
    elif old:
        deleting.remove(tx, [old.file.id])
    take_over(tx, filed.file)
    return Stored(filed, is_new=old is None)


def _save(
    tx: Transaction, actor_id: str, collection: Collection, place: Placement, file: File, default_title: str
) -> FiledDocument:
    file = replace(file, title=place.title or default_title, review_at=None)
    document = Document(collection.id, place.path, file.id, default_title, place.url, tx.now)
    tx.files.save(file)
    tx.documents.save(document, file.label)
    _tell(tx, actor_id, AuditAction.DOCUMENT_SAVED, collection, file)
    return FiledDocument(document, file)


def delete(tx: Transaction, actor_id: str, place: Placement) -> None:
    collection = collections.with_key(tx, place.key)
    if (found := tx.documents.at(collection, place.path)) is None:
        raise not_found("document", ["path"])
    deleting.remove(tx, [found.file.id, *tx.documents.set_aside_for(found.file.id)])
    _tell(tx, actor_id, AuditAction.DOCUMENT_DELETED, collection, found.file)


def _tell(tx: Transaction, actor_id: str, action: AuditAction, collection: Collection, file: File) -> None:
    collections.record(tx, actor_id, action, collection, fileId=file.id)
    # Only its own workspace hears of each document, or one sync would wake every client of every workspace.
    tx.announce(collection.changed(collection.readers, collection.readers)._replace(everywhere=False))


def page(
    tx: Transaction, collection: Collection, search: str | None, first: int, after: str | None
) -> Page[FiledDocument]:
    request = _CURSORS.request(first, after)
    wanted = fold(checked(search or "", "A search", MAX_REFERENCE_LENGTH, ["search"])).strip()
    found = tx.documents.select(collection, request, wanted)
    return request.page(found, lambda each: _CURSORS.encode(each.document.path))
