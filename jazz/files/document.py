"""What every kind of file is read into, and how one is refused."""

from collections.abc import Iterable
from dataclasses import dataclass

from domain.records.errors import ErrorCode, JazzError
from domain.records.files import MAX_FILE_CHARACTERS


@dataclass(frozen=True, slots=True)
class Document:
    # Its pages if it has any, or else its sheets, or all of it. Headings and tables are in Markdown's form.
    texts: Iterable[str] = ()
    page_count: int | None = None
    # Of a file that is one table, such as a CSV: its row of column names.
    header: str = ""
    image: bytes = b""


def unreadable(message: str) -> JazzError:
    return JazzError(ErrorCode.INVALID_INPUT, message)


def other_kind() -> JazzError:
    return unreadable(
        "Jazz cannot read this kind of file. It reads PDF, DOCX, XLSX, CSV, HTML and other text, "
        "and PNG, JPEG, WebP and GIF images."
    )


def too_demanding() -> JazzError:
    message = "Reading this file takes more memory or time than is allowed. Split it, or save it as text."
    return JazzError(ErrorCode.LIMIT_EXCEEDED, message)


def over_limit(limit: str) -> JazzError:
    return JazzError(ErrorCode.LIMIT_EXCEEDED, f"A file can have up to {limit}. Split this one.")


def check_length(characters: int) -> None:
    if characters > MAX_FILE_CHARACTERS:
        raise over_limit(f"{MAX_FILE_CHARACTERS:,} characters")
