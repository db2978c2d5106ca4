"""Files: reading one, storing it, and what each corpus's index is built from."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import IO, Protocol

from domain.records.callers import Caller
from domain.records.library.files import Attachment, File, FileContents, Found, Passage, Rendition
from domain.records.library.knowledge import Corpus, Indexed, Member
from domain.records.library.sheets import QueryResult
from domain.records.paging import PageRequest, TimeKey


class FileReader(Protocol):
    async def read(
        self, caller: Caller, name: str, file: IO[bytes], recognized: Mapping[int, str] | None = None
    ) -> FileContents:
        """Takes a file on disk, and its scanned pages' text. Raises INVALID_INPUT or LIMIT_EXCEEDED."""

    async def recognize(self, caller: Caller, data: bytes, page: int | None) -> str:
        """The text on a PDF's page, or in a picture. Empty where none can be read."""


class SheetRunner(Protocol):
    async def query(
        self, caller: Caller, sql: str, files: Sequence[tuple[str, Sequence[str], bytes]]
    ) -> QueryResult:
        """A file is its media type, a name or "" for each of its tables, and its bytes. Raises JazzError."""


class Files(Protocol):
    """The caller sees their own, a colleague's while that colleague shares it, and readable documents'."""

    def get(self, ids: Collection[str]) -> dict[str, File]: ...

    def own(self, limit: int) -> list[File]:
        """Also those that are not ready."""

    def select_own(self, page: PageRequest[TimeKey]) -> list[File]:
        """Newest first."""

    def lock_own(self, ids: Collection[str]) -> list[File]:
        """Also those that are not ready. Colleagues' forks wait until the transaction ends."""

    def with_origin(self, origin: str) -> File | None: ...

    def for_export(self, after_id: str, limit: int) -> list[File]:
        """By id: the caller's own, and those attached in their conversations."""

    def ids_for_export(self, after_id: str, limit: int) -> list[str]:
        """As `for_export`, without reading any text, which may be damaged."""

    def bytes_stored(self, *, whole_workspace: bool) -> int: ...

    def add(self, file: File) -> None: ...

    def save(self, file: File) -> None: ...

    def in_use(self, ids: Collection[str]) -> set[str]:
        """Those that their owner has in a conversation or a project."""

    def soft_delete(self, ids: Collection[str], now: datetime) -> list[tuple[str, str]]:
        """Clears their owner, name and uses. Gives the projects and conversations, with their owners."""

    def release(self, holder_ids: Collection[str]) -> set[str]:
        """Takes the files out of these conversations or projects, and gives their ids."""

    def attach(self, attachments: Sequence[Attachment]) -> None:
        """Skips a file that has been deleted."""

    def of_messages(self, messages: Collection[tuple[str, str]]) -> dict[str, list[File]]:
        """By message id, in the order in which they were attached."""

    def in_conversation(self, conversation_id: str, last_position: int, limit: int) -> list[tuple[int, File]]:
        """With their questions' positions, the latest first."""

    def add_to_project(self, project_id: str, file_id: str) -> None: ...

    def remove_from_project(self, project_id: str, file_ids: Collection[str]) -> None: ...

    def count_in_projects(self, project_ids: Collection[str]) -> dict[str, int]: ...

    def in_project(self, project_id: str, page: PageRequest[TimeKey]) -> list[File]:
        """Newest first."""

    def sheets_in_project(self, project_id: str, limit: int) -> list[File]:
        """Those that have tables, newest first."""


class Contents(Protocol):
    """What files hold. A File is the proof that the caller may read it."""

    def add_piece(self, file: File, rendition: Rendition, number: int, data: bytes) -> None: ...

    def add_passages(self, file: File, passages: Sequence[Passage], terms: Sequence[bytes]) -> None: ...

    def piece(self, file: File, rendition: Rendition, number: int) -> bytes | None: ...

    def recognized(self, file: File) -> dict[int, str]: ...

    def passages(self, wanted: Collection[tuple[File, int]]) -> dict[tuple[str, int], Passage]: ...

    def whole(self, file: File, page: int | None = None) -> list[Passage]:
        """All of the file, or of that page."""

    def terms(self, file: File) -> list[bytes | str]:
        """As `Indexed` has them."""

    def remove_text(self, file: File) -> None:
        """Its passages. Its vectors stay, for those that come back unchanged."""

    def purge_some(self, file: File) -> None:
        """Deletes some of what it holds or, once that is gone, the file."""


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
