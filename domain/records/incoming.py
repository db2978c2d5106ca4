"""History as a file describes it. Nothing here is trusted yet: `fitting` checks it."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from domain.records.history import Rating, Role, Scope
from domain.records.library.files import Citation
from domain.records.replies.options import ContextItem
from domain.records.replies.parts import Part

JAZZ_ORIGIN = "jazz:"
HASHED_ORIGIN = "sha256:"
# A message is stored in one transaction, during which other writers may have to wait.
MAX_MESSAGE_LENGTH = 1_000_000


class Skip(StrEnum):
    """Why something was left out. Each reads well after a count."""

    PRESENT = "conversations that are already here"
    DIVERGED = "conversations that differ from yours, or would add to a shared one (delete yours to import)"
    CUT = f"conversations' text past {MAX_MESSAGE_LENGTH:,} characters in one message (the rest is imported)"
    PRESENT_PROJECT = "projects that are already here"
    NO_PROJECT = (
        "conversations' links to projects that are not here yet (they are filed when you import those)"
    )
    EMPTY = "conversations with no visible message"
    TOO_LARGE = "conversations over the limit on size or nesting"
    NOT_UTF8 = "conversations whose text is not UTF-8 (save the file as UTF-8 and import it again)"
    DAMAGED = "entries that are not a readable conversation"
    DAMAGED_FILE = "files in the zip that could not be read to the end"
    DAMAGED_PROJECT = "entries that are not a readable project"
    BAD_SCOPE = "conversations whose scope breaks the input rules"
    DAMAGED_MESSAGE = "messages that could not be read"
    DAMAGED_DOCUMENT = "documents and reports that could not be read"
    NOT_SHOWN = "hidden, empty, system or tool messages"
    ABANDONED = "messages on abandoned branches"
    STEPS = "thinking and tool steps inside messages"
    FILES = "pictures, recordings and files (a placeholder stands for each)"
    CITATIONS = "citations and cards for which the file has no link"
    PROJECT_CONTENTS = "projects' documents, and the ends of over-long descriptions and instructions"
    PROJECT_FILES = "projects' files that are images, or whose project here is full or shared"
    MISSING_FILES = "attached files that were not imported (they are in the export's zip, not in its JSON)"
    REFUSED_FILE = "files that were refused"
    SAMPLE_PROJECT = "Claude's own sample projects"


class Skipped(Exception):
    """One entry of a file cannot be imported. The rest can."""

    def __init__(self, reason: Skip, bad_field: str = "") -> None:
        self.reason = f'{reason} ("{bad_field}" is missing or wrong)' if bad_field else reason.value
        super().__init__(self.reason)


@dataclass(slots=True)
class IncomingVersion:
    version: int
    text: str
    created_at: datetime | None = None
    truncated: bool = False
    rating: Rating | None = None
    comment: str | None = None
    # Empty where the text says it all.
    parts: tuple[Part, ...] = ()
    citations: tuple[Citation, ...] = ()
    assistant_key: str | None = None


@dataclass(slots=True)
class IncomingMessage:
    role: Role
    text: str
    created_at: datetime | None = None
    applied: bool = False
    host_request_id: str | None = None
    truncated: bool = False
    version: int = 1
    versions: tuple[IncomingVersion, ...] = ()
    context: tuple[ContextItem, ...] = ()
    # The ids that the files had in the export, until `link_files` replaces them.
    file_ids: tuple[str, ...] = ()


@dataclass(slots=True)
class IncomingFork:
    """The origins of a fork and of its original, and the place in the original where it was made."""

    origin: str
    original: str
    position: int


@dataclass(slots=True)
class IncomingConversation:
    # The product that it comes from and its id there, as "claude:1f0c...". None if it has no id.
    origin: str | None
    title: str
    messages: list[IncomingMessage]
    created_at: datetime | None = None
    updated_at: datetime | None = None
    archived: bool = False
    archived_at: datetime | None = None
    title_chosen: bool = True
    pinned: bool = False
    scope: Scope | None = None
    # The file's own id of the project.
    project_key: str | None = None
    # For a project that may be in another file.
    project_origin: str | None = None
    # A very large conversation comes in pieces. Each starts with the last message of the piece before.
    messages_before: int = 0
    is_last_piece: bool = True
    fork: IncomingFork | None = None
    assistant_key: str | None = None
    left_out: Counter[str] = field(default_factory=Counter)


@dataclass(slots=True)
class IncomingProject:
    key: str | None
    origin: str | None
    name: str
    description: str | None = None
    instructions: str | None = None
    file_ids: tuple[str, ...] = ()
    created_at: datetime | None = None
    updated_at: datetime | None = None
    left_out: Counter[str] = field(default_factory=Counter)
