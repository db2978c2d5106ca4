"""Storing which files each corpus has, and what its index is built from."""

from collections.abc import Collection
from typing import Protocol

from domain.records.corpora import Corpus
from domain.records.files import File


class Corpora(Protocol):
    """Each change gives the corpus a new version. Writes are to the caller's workspace."""

    def add(self, corpus: Corpus, file: File, title: str, replacing: str | None = None) -> None:
        """Also for a new title. The file that it replaces leaves the corpus, and hands over its vectors."""

    def remove(self, holder_id: str, file_ids: Collection[str]) -> None:
        """For files that live on. A deleted file leaves every corpus by itself."""

    def drop(self, holder_ids: Collection[str]) -> None: ...

    def files(self, corpus: Corpus) -> list[File]: ...
