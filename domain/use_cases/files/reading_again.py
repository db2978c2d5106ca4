"""The jobs that read a stored file again: with its scanned pages' text (OCR), or with a better reader."""

from dataclasses import replace
from io import BytesIO

from domain.ports import Store, Transaction
from domain.records.callers import Caller
from domain.records.errors import ErrorCode, JazzError
from domain.records.library.files import File, FileContents, Rendition
from domain.use_cases.files.uploads import FileService, bytes_of, save_as_read
from domain.use_cases.files.uses import check_totals, take_over

_GONE_OR_REFUSED = (ErrorCode.NOT_FOUND, ErrorCode.INVALID_INPUT, ErrorCode.LIMIT_EXCEEDED)


async def read_again(store: Store, files: FileService, caller: Caller, file_id: str) -> bool:
    """A scanned page at a step, and then the whole file. One that is refused keeps the text that it has."""
    file = (await store.read(caller, lambda tx: tx.files.get([file_id]))).get(file_id)
    if file is None:
        return False
    recognized = await store.read(caller, lambda tx: tx.contents.recognized(file))
    try:
        data = await bytes_of(store, caller, file)
        if file.ocr_pages_left and (page := file.unread_pages[-file.ocr_pages_left]) not in recognized:
            text = await files.reader.recognize(caller, data, None if file.is_image else page)
            await store.write(caller, _keep, files, file_id, page, text.encode())
            return True
        contents = await files.reader.read(caller, file.name, BytesIO(data), recognized)
        size = file.size + contents.stored_bytes + len("".join(recognized.values()).encode())
        await store.write(caller, _replace_text, files, file, contents, size)
    except JazzError as error:
        if error.code not in _GONE_OR_REFUSED:
            raise
        await store.write(caller, _end_recognition, file_id)
    return False


def _keep(tx: Transaction, files: FileService, file_id: str, page: int, text: bytes) -> None:
    files.reserve_room(tx, len(text))
    for file in tx.files.lock_own([file_id]):
        tx.contents.add_piece(file, Rendition.RECOGNIZED, page, text)
        # The last page counts as left until the text can be found.
        left = max(1, file.ocr_pages_left - 1)
        tx.files.save(replace(file, ocr_pages_left=left, stored_bytes=file.stored_bytes + len(text)))


def _end_recognition(tx: Transaction, file_id: str) -> None:
    for file in tx.files.lock_own([file_id]):
        _save(tx, replace(file, ocr_pages_left=0))


def _replace_text(tx: Transaction, files: FileService, old: File, contents: FileContents, size: int) -> None:
    """In one transaction, so that a question finds the old text or the new."""
    if old.ocr_pages_left:  # Where only the reader is new, a full quota must not cost a better text.
        files.reserve_room(tx, size - old.stored_bytes)
        if old.collection_id:
            check_totals(tx, 0, len(contents.passages) - old.passage_count)
    for file in tx.files.lock_own([old.id]):
        tx.contents.remove_text(file)
        tx.contents.add_passages(file, contents.passages, contents.terms)
        tx.corpora.renew(file.id)
        _save(tx, replace(file, stored_bytes=size, **contents.description))


def _save(tx: Transaction, file: File) -> None:
    save_as_read(tx, file)
    if tx.documents.set_aside_for(file.id):
        take_over(tx, file)
