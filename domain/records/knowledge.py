"""Collections, and the documents in them."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from domain.records.files import File

# Each is for a whole workspace. The bytes apply where its plan sets no limit.
MAX_COLLECTIONS = 100
MAX_DOCUMENTS = 20_000
MAX_DOCUMENT_PASSAGES = 200_000
MAX_DOCUMENT_BYTES = 5 * 10**9


class Audience(StrEnum):
    WORKSPACE = "WORKSPACE"
    EVERYONE = "EVERYONE"


@dataclass(frozen=True, slots=True)
class Collection:
    """Its workspace is the caller's or, if it is for everyone, the platform's."""

    workspace_id: str
    id: str
    key: str
    name: str
    description: str | None
    permission: str | None
    audience: Audience


@dataclass(frozen=True, slots=True)
class Document:
    """A file at a path. New bytes are a new file."""

    collection_id: str
    path: str
    file_id: str
    # What its file's title is when none is given.
    default_title: str
    url: str | None
    updated_at: datetime


class FiledDocument(NamedTuple):
    document: Document
    file: File


class DocumentTotals(NamedTuple):
    documents: int
    passages: int
    stored_bytes: int
