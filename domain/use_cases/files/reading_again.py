"""Reading a stored file again, once Jazz reads its kind better. A migration adds this job for each file."""

from dataclasses import replace
from io import BytesIO

from domain.ports import Store, Transaction
from domain.ports.files import FileReader
from domain.records.callers import Caller
from domain.records.errors import ErrorCode, JazzError
from domain.records.library.files import FileContents
from domain.use_cases.files.uploads import bytes_of, save_as_read

_GONE_OR_REFUSED = (ErrorCode.NOT_FOUND, ErrorCode.INVALID_INPUT, ErrorCode.LIMIT_EXCEEDED)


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
        save_as_read(
            tx, replace(file, stored_bytes=file.size + contents.stored_bytes, **contents.description)
        )
