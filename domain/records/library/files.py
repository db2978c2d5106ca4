"""Files, the passages of their text, and what an answer says of them."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

from domain.records.callers import LIBRARIAN
from domain.records.errors import ErrorCode, JazzError
from domain.records.library.sheets import SheetTable

MAX_FILE_BYTES = 25 * 2**20
MAX_PAGES = 2_000
MAX_FILE_CHARACTERS = 5_000_000
MAX_PIXELS = 50_000_000
MAX_FILE_NAME_LENGTH = 255
MAX_FILES_A_QUESTION = 10
MAX_FILES_A_PROJECT = 1_000
MAX_PASSAGE_LENGTH = 2_000
UNUSED_LIFETIME = timedelta(hours=24)

# Texts to rank by, each with its weight.
Query = Mapping[str, float]


def file_too_large() -> JazzError:
    return JazzError(ErrorCode.LIMIT_EXCEEDED, f"A file can be up to {MAX_FILE_BYTES // 2**20} MB.")


@dataclass(slots=True)
class File:
    """Its bytes never change. Its text does only if it is read again."""

    id: str
    owner_id: str
    name: str
    media_type: str
    size: int
    # With its text, its index and any image for models. Quotas count this.
    stored_bytes: int
    page_count: int | None
    character_count: int
    passage_count: int
    created_at: datetime
    # When to check whether it is still used, and delete it if not. None while it is known to be in use.
    review_at: datetime | None
    # False until all of it is stored.
    ready: bool = False
    # An imported file's id in its export, or the id of a document's collection.
    origin: str | None = None
    # Only a document's file has one.
    title: str | None = None
    # The SHA-256 of its bytes, in hex. An older release's file has none until it is read again.
    digest: str | None = None
    # Pages that are scans or pictures, from 1.
    unread_pages: tuple[int, ...] = ()
    # How many of those, the last ones, text recognition has still to read.
    ocr_pages_left: int = 0
    tables: tuple[SheetTable, ...] = ()

    @property
    def has_words(self) -> bool:
        """Or may have, once its text is recognized."""
        return bool(self.passage_count or self.ocr_pages_left)

    @property
    def collection_id(self) -> str | None:
        return self.origin if self.owner_id == LIBRARIAN else None

    @property
    def content_key(self) -> str:
        return self.digest or self.id

    @property
    def label(self) -> str:
        return self.title or self.name

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")


class Rendition(StrEnum):
    ORIGINAL = "ORIGINAL"
    # An image as models get it: an upright JPEG, within their limits.
    FOR_MODELS = "FOR_MODELS"
    # The text that was recognized on each scanned page, by the page's number.
    RECOGNIZED = "RECOGNIZED"


class TablePart(NamedTuple):
    """What one passage has of a table that spans several."""

    # It tells a file's tables apart.
    table: int
    rows: int
    total: int


@dataclass(frozen=True, slots=True)
class Passage:
    """A file's passages are numbered from 0, scanned pages' last. By page, their bodies are its text."""

    file_id: str
    number: int
    page: int | None
    # The section's title and the table's header, where those stand in an earlier passage.
    heading: str
    body: str
    table_parts: tuple[TablePart, ...] = ()

    @property
    def key(self) -> tuple[str, int]:
        return self.file_id, self.number

    @property
    def text(self) -> str:
        return (self.heading + self.body).strip()

    @property
    def checksum(self) -> int:
        return zlib.crc32(self.text.encode())


class Found(NamedTuple):
    file: File
    passage: Passage


class FileContents(NamedTuple):
    media_type: str
    page_count: int | None
    # Their `file_id` is empty until the file is stored.
    passages: Sequence[Passage]
    # The terms of each passage, packed for ranking.
    terms: Sequence[bytes]
    image_for_models: bytes
    unread_pages: tuple[int, ...]
    digest: str
    # The title written in the file. Empty unless it was read for a collection.
    title: str
    ocr_pages_left: int = 0
    tables: tuple[SheetTable, ...] = ()

    @property
    def description(self) -> dict[str, Any]:
        """The fields of a File that come from reading it."""
        return {
            "media_type": self.media_type,
            "page_count": self.page_count,
            "digest": self.digest,
            "unread_pages": self.unread_pages,
            "ocr_pages_left": self.ocr_pages_left,
            "tables": self.tables,
            "character_count": sum(len(passage.body) for passage in self.passages),
            "passage_count": len(self.passages),
        }

    @property
    def stored_bytes(self) -> int:
        """What these take beside the file's own bytes."""
        text = sum(len(passage.heading.encode()) + len(passage.body.encode()) for passage in self.passages)
        return text + sum(map(len, self.terms)) + len(self.image_for_models)


class Attachment(NamedTuple):
    conversation_id: str
    message_id: str
    position: int
    # Its place among the question's files.
    number: int
    file_id: str

    @classmethod
    def all_of(cls, key: tuple[str, str], position: int, file_ids: Iterable[str]) -> list["Attachment"]:
        return [cls(*key, position, *numbered) for numbered in enumerate(file_ids)]


@dataclass(frozen=True, slots=True)
class Citation:
    """The passage that a number stood for in one prompt."""

    number: int
    file_id: str
    passage: int
    # Of the passage's text, since reading the file again can put other text at that place.
    checksum: int | None = None
    collection_id: str | None = None

    def opens(self, found: Found) -> bool:
        if self.collection_id != found.file.collection_id:
            return False
        if self.checksum is not None:
            return self.checksum == found.passage.checksum
        # An older export has none. Only text without markup is sure to be cut into the same passages.
        return found.file.media_type in ("text/plain", "text/markdown") and "</" not in found.passage.body


class FileExtent(StrEnum):
    WHOLE = "WHOLE"
    PASSAGES = "PASSAGES"
    LEFT_OUT = "LEFT_OUT"


@dataclass(frozen=True, slots=True)
class SentFile:
    file_id: str
    extent: FileExtent
