"""Storing collections and their documents."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from domain.records.library.files import File
from domain.records.library.knowledge import Collection, Document, FiledDocument
from domain.records.paging import PageRequest


class Collections(Protocol):
    """The workspace's own, and the platform's that are for everyone. Lists are by key."""

    def readable(self) -> list[Collection]:
        """Those that have documents, and whose text the caller may read."""

    def listed(self) -> list[Collection]:
        """Also empty ones, and those that the caller may manage without reading them."""

    def own(self) -> list[Collection]:
        """All of the workspace's, whoever the caller is."""

    def any_drawn_on(self, ids: Sequence[str], holder_id: str) -> bool:
        """By an answer of the caller's, in this conversation or project."""

    def save(self, collection: Collection) -> None: ...

    def delete(self, collection_id: str) -> None:
        """Its documents remain until they are deleted, but nobody can read them."""


class Documents(Protocol):
    """A Collection is the proof that the caller may list its documents. A document goes with its file."""

    def at(self, collection: Collection, path: str) -> FiledDocument | None: ...

    def select(self, collection: Collection, page: PageRequest[str], search: str = "") -> list[FiledDocument]:
        """By path. `search` is folded text that the path or the title must contain."""

    def count(self, collection: Collection) -> int: ...

    def sheets(self, collections: Sequence[Collection], limit: int) -> list[File]:
        """The files that have tables, newest first."""

    def unread(self, collection: Collection) -> dict[str, str | None]:
        """By file id, the scans that are being read, and with an error those that had no text."""

    def set_aside_for(self, file_id: str) -> list[str]:
        """The file id of the version that this one has yet to replace, if there is one."""

    def totals(self) -> tuple[int, int]:
        """The workspace's documents, and their passages."""

    def of_files(self, file_ids: Iterable[str]) -> dict[str, FiledDocument]:
        """By file id, those that the caller may read."""

    def file_ids(self, collection_id: str, limit: int) -> list[str]:
        """Some of a collection of the caller's workspace, which may have been deleted."""

    def save(self, document: Document, title: str) -> None: ...
