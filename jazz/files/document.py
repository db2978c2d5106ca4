"""What every kind of file is read into, and how one is refused."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from domain.records.errors import ErrorCode, JazzError
from domain.records.library.files import MAX_FILE_CHARACTERS
from domain.records.text import repair

# Raised text that gets a ^, so that 10⁶ does not read as 106.
EXPONENT = re.compile(r"[-−+]?\d")


@dataclass(frozen=True, slots=True)
class Document:
    # Its pages if it has any, or else its sheets, or all of it. Headings and tables are in Markdown's form.
    texts: Sequence[str] = ()
    page_count: int | None = None
    # The pages that are scans or pictures, so that their words are not in `texts`.
    unread_pages: Sequence[int] = ()
    # Of a file that is one table, such as a CSV: its row of column names, and where each other row ends.
    header: str = ""
    row_ends: Sequence[int] = ()
    image: bytes = b""
    title: str = ""


def has_ocr() -> bool:
    return find_spec("rapidocr") is not None


def clean(text: str) -> str:
    return repair(text).replace("\r\n", "\n").replace("\r", "\n")


def comment(text: str, author: str = "", about: str = "") -> str:
    """A reader's comment or note, to stand in the text at its place."""
    about = " ".join(about.split())
    return f"[Comment{author and f' by {author}'}{about and f' on “{about}”'}: {text}]"


def unreadable(message: str) -> JazzError:
    return JazzError(ErrorCode.INVALID_INPUT, message)


def other_kind() -> JazzError:
    return unreadable(
        "Jazz cannot read this kind of file. It reads PDF, DOCX, XLSX, XLS, PPTX, ODT, ODS, RTF, EML, CSV, "
        "HTML and other text, and PNG, JPEG, WebP and GIF images."
    )


def locked() -> JazzError:
    return unreadable("This file is locked with a password. Save a copy without one.")


def too_demanding() -> JazzError:
    message = "Reading this file takes more memory or time than is allowed. Split it, or save it as text."
    return JazzError(ErrorCode.LIMIT_EXCEEDED, message)


def over_limit(limit: str) -> JazzError:
    return JazzError(ErrorCode.LIMIT_EXCEEDED, f"A file can have up to {limit}. Split this one.")


def check_length(characters: int) -> None:
    if characters > MAX_FILE_CHARACTERS:
        raise over_limit(f"{MAX_FILE_CHARACTERS:,} characters")
