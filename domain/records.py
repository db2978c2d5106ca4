"""The things that make up a history."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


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


@dataclass(slots=True)
class Conversation:
    id: str
    owner_id: str
    title: str
    title_chosen: bool
    created_at: datetime
    updated_at: datetime
    # Retention counts from here: the last update, import or scoped reuse.
    retained_from: datetime
    project_id: str | None = None
    message_count: int = 0
    archived_at: datetime | None = None
    pinned: bool = False
    forked_from_conversation_id: str | None = None
    forked_from_message_id: str | None = None
    origin: str | None = None
    scope: Scope | None = None

    @property
    def state(self) -> ConversationState:
        if self.archived_at is not None:
            return ConversationState.ARCHIVED
        return ConversationState.ACTIVE if self.message_count else ConversationState.NEW


@dataclass(slots=True)
class Message:
    """Positions run from 1 without gaps. An answer's text is that of its chosen version."""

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


@dataclass(slots=True)
class AnswerVersion:
    """What only the owner knows of one version of an answer: its evidence and their feedback."""

    conversation_id: str
    message_id: str
    version: int
    created_at: datetime
    # None while this is the chosen version, whose text is in the message.
    text: str | None = None
    truncated: bool = False
    model: str | None = None
    instruction: str | None = None
    first_sent_position: int | None = None
    last_sent_position: int | None = None
    rating: Rating | None = None
    comment: str | None = None
