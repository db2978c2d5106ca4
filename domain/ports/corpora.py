"""Storing which files each corpus has, and what its index is built from."""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

from domain.records.library.corpora import Corpus, Indexed, Member
from domain.records.library.files import File, Found


class Corpora(Protocol):
    """Each change gives the corpus a new version. Writes are to the caller's workspace."""

    def add(self, corpus: Corpus, file: File) -> None:
        """Also for a new title."""

    def renew(self, file_id: str) -> None:
        """For a file whose text has changed."""

    def remove(self, holder_id: str, file_ids: Collection[str]) -> None:
        """For files that live on. A deleted file leaves every corpus by itself."""

    def drop(self, holder_ids: Collection[str]) -> None: ...

    def versions(self, corpora: Sequence[Corpus]) -> list[int]: ...

    def members(self, corpus: Corpus) -> list[Member]:
        """As they were at one moment, by version."""

    def indexed(self, corpus: Corpus, members: Sequence[Member], model: str | None) -> dict[str, Indexed]:
        """By file id, with only this model's vectors. It leaves out those that have changed meanwhile."""

    def passages(self, wanted: Sequence[tuple[Corpus, Member, int]]) -> list[Found]:
        """In that order. It leaves out those whose files have changed meanwhile."""


class Vectors(Protocol):
    """A vector belongs to a file, and is named by a digest of its model and its text."""

    def backlog(self, corpus: Corpus, model: str) -> dict[str, str | None]:
        """The files that wait for this model's vectors, each with its last error."""

    def waiting(self, holder_id: str, model: str, limit: int) -> list[tuple[Member, File]]:
        """Some of those that the caller pays for. One that has failed comes alone."""

    def hand_over(self, old_file_id: str, file_id: str) -> None:
        """Copies a version's vectors to the next, which keeps those of its unchanged passages."""

    def digests(self, file_id: str) -> set[str]: ...

    def add(self, vectors: Mapping[tuple[str, str], bytes]) -> None:
        """By file id and digest. It skips a file that has been deleted."""

    def finish(self, holder_id: str, member: Member, model: str, digests: Sequence[str]) -> None:
        """Names each passage's vector, and deletes the file's others, unless it has changed meanwhile."""

    def fail(self, holder_id: str, model: str, error: str) -> None:
        """Marks all that wait, and that the caller pays for."""
