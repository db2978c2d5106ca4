"""The process that reads a file."""

import os
import re
import sys
from hashlib import sha256
from importlib import import_module

from python_calamine import CalamineError

from domain.records.errors import JazzError
from domain.records.library.sheets import SheetTable
from jazz.files.document import Document, check_length, clean, has_ocr
from jazz.files.formats import pages
from jazz.files.formats.text import decode
from jazz.files.kinds import read_document
from jazz.files.passages import split
from jazz.files.sql.tables import tables_in
from jazz.ranking.terms import packed_terms
from jazz.runtime.child import serve
from jazz.runtime.template import fork_for_each_use


def _read(name: str, in_collection: bool, recognized: list[tuple[int, str]], *pieces: bytes) -> list[object]:
    """Facts about the file, its passages, their terms and its image; or only a refusal."""
    data = b"".join(pieces)
    try:
        media_type, document = read_document(name, data, in_collection=in_collection)
        check_length(sum(map(len, [*document.texts, *dict(recognized).values()])))
    except JazzError as refusal:
        return [{"code": refusal.code, "message": refusal.message}]
    passages, title = split(document, recognized), document.title
    if in_collection and not document.header:
        headings = pages.headings_in(passages)
        passages = list(pages.under_headings(passages, headings))
        title = title.strip() or pages.first_heading(headings, media_type)
    texts = dict(recognized)
    head = {
        "media_type": media_type,
        "title": " ".join(clean(title).split()),
        "digest": sha256(data).hexdigest(),
        "unread_pages": [page for page in document.unread_pages if not texts.get(page)],
        "ocr_pages_left": len(set(document.unread_pages) - texts.keys()) if has_ocr() else 0,
        "tables": _tables(media_type, data, document),
        "page_count": document.page_count,
        "passage_count": len(passages),
    }
    return [
        head,
        *([each.page, each.heading, each.body, each.table_parts] for each in passages),
        *(packed_terms(each.text) for each in passages),
        document.image,
    ]


def _tables(media_type: str, data: bytes, document: Document) -> list[SheetTable]:
    if not re.search("csv|separated|spreadsheet|excel", media_type):
        return []
    is_stale = any("(not computed)" in text for text in document.texts)
    warning = ". Formulas that were never computed are NULL or 0" if is_stale else ""
    try:
        return [SheetTable(each.sheet, each.description + warning) for each in tables_in(media_type, data)]
    except (CalamineError, MemoryError):  # Its text has been read, and is still of use.
        return []


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    # Ahead of the first file: the slowest of the usual kinds to load, and the models of text encodings.
    import_module("jazz.files.formats.pdf")
    decode(b".")
    fork_for_each_use()
    serve(_read, megabytes=1536, cpu_seconds=45, seconds=120)
