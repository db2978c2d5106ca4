"""Which reader a file gets. A binary file's first bytes say its kind, and a text file's extension does."""

import io
import re
import zipfile
from dataclasses import replace
from pathlib import PurePosixPath
from pkgutil import resolve_name

from domain.records.errors import JazzError
from jazz.files.document import Document, check_length, other_kind, over_limit, unreadable

_DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

# Each takes the bytes and gives a Document. They are named, so that only the one needed is imported.
_READERS = {
    "application/pdf": "pdf:read_pdf",
    _DOCX: "markup:read_word",
    _XLSX: "sheets:read_workbook",
    "text/html": "markup:read_html",
    **dict.fromkeys(["text/csv", "text/tab-separated-values"], "text:read_csv"),
    **dict.fromkeys(["text/markdown", "text/plain"], "text:read_text"),
    **dict.fromkeys(["image/png", "image/jpeg", "image/webp", "image/gif"], "images:read_image"),
}
_SIGNATURES = {
    "application/pdf": rb"[\s\xef\xbb\xbf]{0,1000}%PDF-",  # Web servers often send blank lines first.
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/webp": rb"(?s)RIFF....WEBP",
    "image/gif": rb"GIF8[79]a",
}
_EXTENSIONS = {
    ".csv": "text/csv",
    ".tsv": "text/tab-separated-values",
    **dict.fromkeys([".html", ".htm", ".xhtml"], "text/html"),
    **dict.fromkeys([".md", ".markdown"], "text/markdown"),
}
_WEB_PAGE = re.compile(rb"\W*<(!doctype html|html)", re.IGNORECASE)
_MAX_UNPACKED_BYTES = 200 * 2**20
# Office keeps a locked document in its old container, as it does a .doc or an .xls.
_OLD_OFFICE = bytes.fromhex("d0cf11e0a1b11ae1")


def read_document(name: str, data: bytes) -> tuple[str, Document]:
    """The file's media type, and what is in it."""
    try:
        media_type = _media_type(name, data)
        document: Document = resolve_name(f"jazz.files.{_READERS[media_type]}")(data)
        texts, length = [], 0
        for text in document.texts:
            texts.append(text)
            check_length(length := length + len(text))
    except (JazzError, MemoryError):
        raise
    except Exception:
        raise unreadable("The file is damaged or incomplete. Save or download it again.") from None
    if not document.image and not any(text.strip() for text in texts):
        scanned = "This PDF has no text: it looks scanned. Run text recognition (OCR) on it first."
        raise unreadable(scanned if document.page_count else "The file is empty: it has no text.")
    return media_type, replace(document, texts=texts)


def _media_type(name: str, data: bytes) -> str:
    if data.startswith(_OLD_OFFICE):
        raise unreadable(
            "This Office file is locked with a password, or in an old format. Save it as DOCX or XLSX, "
            "without one."
        )
    if data.startswith(b"PK\x03\x04"):
        return _zipped_type(data)
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, data):
            return media_type
    if extension := PurePosixPath(name).suffix.lower():
        return _EXTENSIONS.get(extension, "text/plain")
    return "text/html" if _WEB_PAGE.match(data) else "text/plain"


def _zipped_type(data: bytes) -> str:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise over_limit(f"{_MAX_UNPACKED_BYTES // 2**20} MB inside it once it is unpacked")
        folders = {name.partition("/")[0] for name in archive.namelist()}
    if not folders & {"word", "xl"}:
        raise other_kind()
    return _DOCX if "word" in folders else _XLSX
