"""The jobs that read a stored file again: with its scanned pages' text (OCR), or with a better reader."""

from dataclasses import replace
from io import BytesIO

from domain.ports import Store, Transaction
from domain.ports.files import FileReader
from domain.records.callers import Caller
from domain.records.errors import ErrorCode, JazzError
from domain.records.library.files import File, FileContents, Rendition
from domain.use_cases.files import deleting
from domain.use_cases.files.uploads import bytes_of, save_as_read

_GONE_OR_REFUSED = (ErrorCode.NOT_FOUND, ErrorCode.INVALID_INPUT, ErrorCode.LIMIT_EXCEEDED)


async def recognize_next(store: Store, reader: FileReader, caller: Caller, file_id: str) -> bool:
    """Each page's text is stored as it comes. After the last, the file is read again with all of them."""
    file = (await store.read(caller, lambda tx: tx.files.get([file_id]))).get(file_id)
    if file is None or not file.ocr_pages_left:
        return False
    page = file.unread_pages[-file.ocr_pages_left]
    if await store.read(caller, lambda tx: tx.contents.piece(file, Rendition.RECOGNIZED, page)) is None:
        data = await bytes_of(store, caller, file)
        text = await reader.recognize(caller, data, None if file.is_image else page)
        await store.write(caller, _keep, file, page, text)
        return True
    await read_again(store, reader, caller, file_id)
    return False


def _keep(tx: Transaction, file: File, page: int, text: str) -> None:
    for stored in tx.files.lock_own([file.id]):
        tx.contents.add_piece(stored, Rendition.RECOGNIZED, page, text.encode())
        # The last page counts as left until the text can be found.
        tx.files.save(replace(stored, ocr_pages_left=max(1, stored.ocr_pages_left - 1)))


async def read_again(store: Store, reader: FileReader, caller: Caller, file_id: str) -> None:
    """A file that would now be refused keeps the text that it has."""
    for file in (await store.read(caller, lambda tx: tx.files.get([file_id]))).values():
        try:
            data = await bytes_of(store, caller, file)
            recognized = await store.read(caller, lambda tx, file: tx.contents.recognized(file), file)
            contents = await reader.read(caller, file.name, BytesIO(data), recognized)
        except JazzError as error:
            if error.code not in _GONE_OR_REFUSED:
                raise
            await store.write(caller, _end_recognition, file_id)
        else:
            await store.write(caller, _replace_text, file_id, contents)


def _end_recognition(tx: Transaction, file_id: str) -> None:
    for file in tx.files.lock_own([file_id]):
        tx.files.save(replace(file, ocr_pages_left=0))


def _replace_text(tx: Transaction, file_id: str, contents: FileContents) -> None:
    """In one transaction, so that a question finds the old text or the new."""
    for file in tx.files.lock_own([file_id]):
        tx.contents.remove_text(file)
        tx.contents.add_passages(file, contents.passages, contents.terms)
        tx.corpora.renew(file.id)
        stored_bytes = file.size + contents.stored_bytes
        save_as_read(tx, replace(file, stored_bytes=stored_bytes, **contents.description))
        if file.collection_id and contents.passages:
            deleting.remove(tx, tx.documents.set_aside_for(file.id))
