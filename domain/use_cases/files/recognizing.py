"""Recognizing the text of a file's scanned pages (OCR), as a job that takes a page at a step."""

from dataclasses import replace

from domain.ports import Store, Transaction
from domain.ports.files import FileReader
from domain.records.callers import Caller
from domain.records.library.files import File, Rendition
from domain.use_cases.files.reading_again import read_again
from domain.use_cases.files.uploads import bytes_of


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
