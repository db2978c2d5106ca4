"""The things that make up a history."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Flag, StrEnum, auto
from typing import NamedTuple

from domain.records.library.files import Citation
from domain.records.replies.evidence import NO_SOURCES, Sources
from domain.records.replies.parts import Part, text_of
from domain.records.signals import Change, ChangeKind


def later_than(previous: datetime, now: datetime) -> datetime:
    """A time that has advanced, even where the clock has not."""
    return max(now, previous + timedelta(microseconds=1))


class Role(StrEnum):
    USER = "USER"
    ASSISTANT = "ASSISTANT"


class ScopeKind(StrEnum):
    QUERY = "QUERY"
    DIRECTORY = "DIRECTORY"


class ConversationState(StrEnum):
    NEW = "NEW"
    ACTIVE = "ACTIVE"
    ARCHIVED = "ARCHIVED"


class ConversationOrder(StrEnum):
    UPDATED_AT = "UPDATED_AT"
    LAST_MESSAGE_AT = "LAST_MESSAGE_AT"


class Rating(StrEnum):
    UP = "UP"
    DOWN = "DOWN"


@dataclass(frozen=True, slots=True)
class Scope:
    kind: ScopeKind
    label: str
    subject_id: str | None = None
    draft_key: str | None = None
    return_url: str | None = None


@dataclass(frozen=True, slots=True)
class Turn:
    """A message before it is stored."""

    role: Role
    text: str
    applied: bool = False
    host_request_id: str | None = None
    truncated: bool = False


@dataclass(slots=True)
class Project:
    id: str
    owner_id: str
    name: str
    description: str | None
    shared: bool
    created_at: datetime
    updated_at: datetime
    # Names what an import made it from, so that importing again adds nothing.
    origin: str | None = None
    instructions: str | None = None

    def updated(self) -> Change:
        """The signal for everyone who can see it."""
        return Change(ChangeKind.UPDATED, self.id, self.owner_id, self.shared, self.shared)


@dataclass(slots=True)
class Conversation:
    id: str
    owner_id: str
    title: str
    # False while the title is the default, which the first user message replaces.
    title_chosen: bool
    created_at: datetime
    updated_at: datetime
    # Retention counts from here: the last update, import or scoped reuse.
    retained_from: datetime
    # When its newest message or answer version was written, but never before created_at.
    last_message_at: datetime
    project_id: str | None = None
    message_count: int = 0
    archived_at: datetime | None = None
    pinned: bool = False
    forked_from_conversation_id: str | None = None
    forked_from_message_id: str | None = None
    origin: str | None = None
    scope: Scope | None = None
    # The assistant that gave the last answer. It answers the next question too, unless that names another.
    assistant_key: str | None = None
    # While it is archived the key is free. It is remembered for a restore, until another one takes it.
    thread_key: str | None = None

    @property
    def state(self) -> ConversationState:
        if self.archived_at is not None:
            return ConversationState.ARCHIVED
        return ConversationState.ACTIVE if self.message_count else ConversationState.NEW

    @property
    def shown_when_shared(self) -> bool:
        return self.archived_at is None and self.scope is None

    def is_shared_by(self, project: Project | None) -> bool:
        """Whether colleagues can read it while it is filed in that project."""
        return project is not None and project.shared and self.shown_when_shared

    def touch(self, now: datetime) -> None:
        self.updated_at = later_than(self.updated_at, now)
        self.retained_from = now

    def note_message(self, written_at: datetime) -> None:
        self.last_message_at = max(self.last_message_at, written_at)

    def sort_key(self, order: ConversationOrder) -> tuple[datetime, str]:
        return self.updated_at if order is ConversationOrder.UPDATED_AT else self.last_message_at, self.id


@dataclass(slots=True)
class Message:
    """Positions run from 1 without gaps. An answer points to its chosen version, and copies its text."""

    id: str
    conversation_id: str
    position: int
    role: Role
    text: str
    created_at: datetime
    applied: bool = False
    host_request_id: str | None = None
    truncated: bool = False
    version: int = 1
    version_count: int = 1

    @property
    def key(self) -> tuple[str, str]:
        return self.conversation_id, self.id


@dataclass(frozen=True, slots=True)
class AnswerVersion:
    """One version of an answer, which only its owner reads. Nothing in it changes but their feedback."""

    conversation_id: str
    message_id: str
    version: int
    created_at: datetime
    # Empty only for the chosen version, which then reads as the message's text.
    parts: tuple[Part, ...] = ()
    truncated: bool = False
    model: str | None = None
    assistant_key: str | None = None
    instruction: str | None = None
    first_sent_position: int | None = None
    last_sent_position: int | None = None
    tool_names: tuple[str, ...] = ()
    sources: Sources = NO_SOURCES
    project_author_id: str | None = None
    citations: tuple[Citation, ...] = ()
    rating: Rating | None = None
    comment: str | None = None
    # The `count_key` of each document that it cites. None where insights never counted it, as with an import.
    counted: tuple[str, ...] | None = None

    @property
    def text(self) -> str:
        return text_of(self.parts)

    @property
    def sent(self) -> list["Span"]:
        """The earlier messages that its model was given: each recalled one, and then the latest."""
        first, last = self.first_sent_position, self.last_sent_position
        # A message that one step recalled can have been among the latest in another.
        recalled = [(each, each) for each in self.sources.recalled_positions if not first or each < first]
        return [Span(self.conversation_id, *ends) for ends in (*recalled, (first or 1, last or 0))]


@dataclass(frozen=True, slots=True)
class ConversationFilter:
    """None selects on nothing. `terms` come from `domain.records.search.parse_search`."""

    terms: tuple[str, ...] = ()
    project_id: str | None = None
    unfiled: bool | None = None
    scoped: bool | None = None
    scope_kind: ScopeKind | None = None
    subject_id: str | None = None
    draft_key: str | None = None
    without_subject: bool = False
    assistant_key: str | None = None
    thread_key: str | None = None
    pinned: bool | None = None
    archived: bool | None = False
    order: ConversationOrder = ConversationOrder.UPDATED_AT


class Bulk(Flag):
    """Which of a version's large fields to load."""

    NONE = 0
    PARTS = auto()
    INSTRUCTION = auto()
    ALL = PARTS | INSTRUCTION


class AnswerDetails(NamedTuple):
    """What a prompt gets of an answer besides its text."""

    # Empty unless it called tools.
    parts: tuple[Part, ...] = ()
    citations: tuple[Citation, ...] = ()


class ProjectCounts(NamedTuple):
    """Of the conversations in a project that the caller can see."""

    unarchived: int = 0
    archived: int = 0
    shareable: int = 0


class Span(NamedTuple):
    """The messages of one conversation from one position to another, both included."""

    conversation_id: str
    first: int
    last: int
