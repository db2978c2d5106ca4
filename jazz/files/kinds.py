"""Which reader a file gets. A binary file's content says its kind, and a text file's extension does."""

import re
from pathlib import PurePosixPath
from pkgutil import resolve_name

import anydoc

from domain.records.errors import JazzError
from jazz.files.document import Document, check_length, locked, other_kind, unreadable
from jazz.files.formats.packages import Package
from jazz.files.formats.text import decode, delimiter_of

_OOXML = "application/vnd.openxmlformats-officedocument"
_ZIPPED = {
    "docx": f"{_OOXML}.wordprocessingml.document",
    "xlsx": f"{_OOXML}.spreadsheetml.sheet",
    "pptx": f"{_OOXML}.presentationml.presentation",
    "odt": "application/vnd.oasis.opendocument.text",
    "ods": "application/vnd.oasis.opendocument.spreadsheet",
}
# Each takes the bytes and gives a Document. They are named, so that only the one needed is imported.
_READERS = {
    "application/pdf": "pdf:read_pdf",
    _ZIPPED["docx"]: "word:read_word",
    _ZIPPED["pptx"]: "office:read_slides",
    _ZIPPED["odt"]: "office:read_open_document",
    "application/rtf": "office:read_rtf",
    _ZIPPED["xlsx"]: "sheets:read_xlsx",
    _ZIPPED["ods"]: "sheets:read_ods",
    "application/vnd.ms-excel": "sheets:read_xls",
    "message/rfc822": "mail:read_email",
    "text/html": "web:read_html",
    **dict.fromkeys(["text/csv", "text/tab-separated-values"], "text:read_csv"),
    **dict.fromkeys(["text/markdown", "text/plain", "application/json"], "text:read_text"),
    **dict.fromkeys(["image/png", "image/jpeg", "image/webp", "image/gif"], "images:read_image"),
}
_PAGE_READERS = _READERS | {"text/html": "pages:read_html", "text/markdown": "pages:read_markdown"}
_SIGNATURES = {
    "application/pdf": rb"[\s\xef\xbb\xbf]{0,1000}%PDF-",  # Web servers often send blank lines first.
    "application/rtf": rb"\{\\rtf",
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/webp": rb"(?s)RIFF....WEBP",
    "image/gif": rb"GIF8[79]a",
}
_EXTENSIONS = {
    ".csv": "text/csv",
    ".tsv": "text/tab-separated-values",
    ".json": "application/json",
    ".eml": "message/rfc822",
    **dict.fromkeys([".html", ".htm", ".xhtml"], "text/html"),
    **dict.fromkeys([".md", ".markdown", ".mdx"], "text/markdown"),
}
_WEB_PAGE = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|meta|table)\b", re.IGNORECASE)
# The container of Office's old formats, of its locked files and of Outlook's messages.
_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")


def read_document(name: str, data: bytes, *, in_collection: bool = False) -> tuple[str, Document]:
    """The file's media type, and what is in it."""
    readers = _PAGE_READERS if in_collection else _READERS
    try:
        media_type = _binary_type(data) or _text_type(PurePosixPath(name).suffix.lower(), data)
        document: Document = resolve_name(f"jazz.files.formats.{readers[media_type]}")(data)
    except (JazzError, MemoryError, ImportError):
        raise
    except Exception:
        raise unreadable("The file is damaged or incomplete. Save or download it again.") from None
    check_length(sum(map(len, document.texts)))
    if not (document.image or document.unread_pages) and not any(map(str.strip, document.texts)):
        raise unreadable("The file is empty: it has no text.")
    return media_type, document


def _binary_type(data: bytes) -> str | None:
    if data.startswith(b"PK\x03\x04"):
        if kind := _ZIPPED.get(anydoc.format_from_bytes(data) or ""):
            return kind
        Package(data)  # It raises if the zip is damaged, which is then the cause to name.
        raise other_kind()
    if data.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise locked()
        if "__substg1.0_".encode("utf-16-le") in data:
            raise unreadable("This is an Outlook message (.msg). Save it as EML or PDF.")
        if anydoc.format_from_bytes(data) == "xlsx":
            return "application/vnd.ms-excel"
        raise unreadable("This Office file is in an old format. Save it as DOCX, XLSX or PPTX.")
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, data)), None)


def _text_type(extension: str, data: bytes) -> str:
    if extension in _EXTENSIONS:
        return _EXTENSIONS[extension]
    # Many programs export a web page or a CSV under the name of an Office file.
    if extension and not anydoc.format_from_extension(extension):
        return "text/plain"
    text = decode(data)
    if _WEB_PAGE.match(text):
        return "text/html"
    return "text/csv" if delimiter_of(text)[1] > 0.9 else "text/plain"
