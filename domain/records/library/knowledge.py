"""Collections and their documents, and corpora: a project's or a collection's files, with one index."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from hashlib import sha256
from typing import NamedTuple

from domain.records.callers import Permission
from domain.records.library.files import File
from domain.records.signals import CollectionChange

# Each is for a whole workspace. The bytes apply where its plan sets no limit.
MAX_COLLECTIONS = 100
MAX_DOCUMENTS = 20_000
MAX_DOCUMENT_PASSAGES = 200_000
MAX_DOCUMENT_BYTES = 5 * 10**9

MAX_PATH_BYTES = 1_024
MAX_DOCUMENT_TITLE_LENGTH = 200
# Until a scan has text, the version that it replaces is still searched, unlisted, with this before its path.
# No path has it, and it sorts before every one.
SET_ASIDE = "\n"


class Audience(StrEnum):
    WORKSPACE = "WORKSPACE"
    EVERYONE = "EVERYONE"

    @property
    def editors(self) -> Permission:
        return Permission.ADMINISTER_PLATFORM if self is Audience.EVERYONE else Permission.MANAGE_KNOWLEDGE


class DocumentStatus(StrEnum):
    INDEXING = "INDEXING"
    READY = "READY"
    FAILED = "FAILED"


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

    @property
    def corpus(self) -> "Corpus":
        return Corpus(self.workspace_id, self.id, is_collection=True)

    @property
    def readers(self) -> str:
        return self.permission or ""

    def changed(self, was_read_by: str | None, is_read_by: str | None) -> CollectionChange:
        return CollectionChange(self.id, was_read_by, is_read_by, self.audience is Audience.EVERYONE)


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

    @property
    def count_key(self) -> str:
        """Insights go by this. It is the same for every version, and leaves no deleted path behind."""
        return sha256(f"{self.collection_id}/{self.path.removeprefix(SET_ASIDE)}".encode()).hexdigest()[:24]


class FiledDocument(NamedTuple):
    document: Document
    file: File


class Corpus(NamedTuple):
    """It is the proof that the caller may read those files, even in another workspace."""

    workspace_id: str
    holder_id: str
    # A collection is searched for every question, so it gives passages only to those that it bears on.
    is_collection: bool = False


class Member(NamedTuple):
    """A file, as a corpus has it."""

    file_id: str
    # The corpus's version when this file last changed.
    version: int


class Indexed(NamedTuple):
    """What an index is built from, for one file."""

    title: str
    # Each passage's packed terms. One that an older release stored has its text instead.
    terms: list[bytes | str]
    # Each passage's, or none.
    vectors: list[bytes]
