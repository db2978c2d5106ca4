"""Jazz's own JSON format, read and written. docs/import-export.md describes it."""

from dataclasses import asdict, replace
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from domain.records.errors import ErrorCode, JazzError
from domain.records.history import AnswerVersion, Message, Project, Rating, Role, Scope, ScopeKind
from domain.records.incoming import (
    JAZZ_ORIGIN,
    IncomingConversation,
    IncomingFork,
    IncomingMessage,
    IncomingProject,
    IncomingVersion,
    Skip,
    Skipped,
)
from domain.records.library.files import Citation
from domain.records.replies.options import ContextItem
from domain.records.replies.parts import PART_KINDS, Part, ReasoningPart, TextPart, ToolCall, ToolCallStatus
from domain.use_cases.transfer.exporting import Section
from jazz.transfer.formats.loose import Json, as_time
from jazz.transfer.limits import wrong_file

FORMAT = "jazz-export"
VERSION = 1
FILE_LIST = "files.json"
_NOT_EXPORTED = ("passages", "result_id")

Time = Annotated[datetime | None, BeforeValidator(as_time)]
_ANY_CASE = BeforeValidator(lambda word: word.strip().upper() if isinstance(word, str) else word)


class _Entry(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


class _Original(_Entry):
    id: str | None = None
    origin: str | None = None
    created_at: Time = None
    updated_at: Time = None

    def first_origin(self) -> str | None:
        """What was itself imported keeps its first origin, so importing both files makes no double."""
        return self.origin or (JAZZ_ORIGIN + self.id if self.id else None)


class _Project(_Original):
    name: str
    description: str | None = None
    instructions: str | None = None
    file_ids: tuple[str, ...] = ()


class _Scope(_Entry):
    kind: Annotated[ScopeKind, _ANY_CASE]
    label: str
    subject_id: str | None = None
    draft_key: str | None = None
    return_url: str | None = None


class _Part(_Entry):
    kind: str
    text: str = ""
    # The fields from here on are those of a tool call.
    server: str | None = None
    name: str = ""
    title: str = ""
    status: Annotated[ToolCallStatus, _ANY_CASE] = ToolCallStatus.UNKNOWN
    step: Annotated[int, Field(ge=0, lt=2**31)] = 0
    arguments: str | None = None
    result: str | None = None
    read_only: bool = True
    approved: bool | None = None
    may_have_written: bool = False
    titles: dict[str, str] | None = None
    structured_result: str | None = None


class _ContextItem(_Entry):
    label: str
    text: str = ""
    url: str | None = None


class _Citation(_Entry):
    number: Annotated[int, Field(gt=0, lt=1000)]
    file_id: str
    passage: Annotated[int, Field(ge=0, lt=2**16)]
    checksum: Annotated[int, Field(ge=0, lt=2**32)] | None = None
    collection_id: Annotated[str, Field(pattern=r"^coll_[A-Za-z0-9_-]{20}$")] | None = None


class ListedFile(_Original):
    name: str
    path: str


class _Version(_Entry):
    version: int
    text: str
    created_at: Time = None
    truncated: bool = False
    rating: Annotated[Rating | None, _ANY_CASE] = None
    comment: str | None = None
    assistant_key: str | None = None
    parts: list[dict[str, Any]] = Field(default_factory=list, fail_fast=True)
    citations: list[_Citation] = Field(default_factory=list, fail_fast=True, max_length=1000)


class _Message(_Entry):
    role: Annotated[Role, _ANY_CASE]
    text: str
    created_at: Time = None
    applied: bool = False
    host_request_id: str | None = None
    truncated: bool = False
    version: int = 1
    versions: list[_Version] = Field(default_factory=list, fail_fast=True)
    context: list[_ContextItem] = Field(default_factory=list, fail_fast=True)
    file_ids: tuple[str, ...] = ()


class _ForkPoint(_Original):
    position: int


class _Conversation(_Original):
    title: str = ""
    title_chosen: bool = True
    archived_at: Time = None
    pinned: bool = False
    project_id: str | None = None
    scope: _Scope | None = None
    forked_from: object = None
    assistant_key: str | None = None
    messages: list[Any]


KEYS_BESIDE_MESSAGES = set(map(to_camel, _Conversation.model_fields)) - {"messages"}


def check_version(version: object) -> None:
    if isinstance(version, float) and version > VERSION:
        raise JazzError(
            ErrorCode.INVALID_INPUT,
            f"The export is in version {version:g} of Jazz's format, and this Jazz reads version {VERSION}. "
            "Upgrade Jazz to import it.",
        )
    if version != VERSION:
        raise wrong_file(f'The Jazz export\'s "version" is missing or is not the number {VERSION}.')


def read_project(entry: object) -> IncomingProject:
    try:
        project = _Project.model_validate(entry)
    except ValidationError as error:
        raise Skipped(Skip.DAMAGED_PROJECT, _bad_field(error)) from None
    return IncomingProject(
        key=project.id, origin=project.first_origin(), **project.model_dump(exclude={"id", "origin"})
    )


def read_conversation(entry: object) -> IncomingConversation:
    try:
        source = _Conversation.model_validate(entry)
        messages = [_read_message(_Message.model_validate(message)) for message in source.messages]
    except ValidationError as error:
        raise Skipped(Skip.DAMAGED, _bad_field(error)) from None
    return IncomingConversation(
        origin=source.first_origin(),
        title=source.title,
        messages=messages,
        created_at=source.created_at,
        updated_at=source.updated_at,
        archived=source.archived_at is not None,
        archived_at=source.archived_at,
        title_chosen=source.title_chosen,
        pinned=source.pinned,
        scope=Scope(**vars(source.scope)) if source.scope else None,
        project_key=source.project_id,
        fork=_fork(source),
        assistant_key=source.assistant_key,
    )


def _fork(source: _Conversation) -> IncomingFork | None:
    """A link that cannot be read does not cost the conversation."""
    try:
        point = _ForkPoint.model_validate(source.forked_from)
    except ValidationError:
        return None
    origin, original = source.first_origin(), point.first_origin()
    return IncomingFork(origin, original, point.position) if origin and original else None


def _bad_field(error: ValidationError) -> str:
    names = [step for step in error.errors(include_input=False)[0]["loc"] if isinstance(step, str)]
    return names[-1] if names else ""


def _read_message(message: _Message) -> IncomingMessage:
    fields = dict(vars(message))
    fields["versions"] = tuple(map(_read_version, message.versions))
    fields["context"] = tuple(ContextItem(**vars(item)) for item in message.context)
    return IncomingMessage(**fields)


def _read_version(version: _Version) -> IncomingVersion:
    """A kind of part that this release does not know is passed over, like any unknown field."""
    known = (part for part in version.parts if str(part.get("kind")) in PART_KINDS)
    citations = tuple(Citation(**vars(citation)) for citation in version.citations)
    return replace(IncomingVersion(**vars(version)), parts=tuple(map(_read_part, known)), citations=citations)


def _read_part(entry: Json) -> Part:
    part = _Part.model_validate(entry)
    if part.kind == ToolCall.kind:
        return ToolCall(id="", **part.model_dump(exclude={"kind", "text"}))
    return TextPart(part.text) if part.kind == TextPart.kind else ReasoningPart(part.text)


def project_entry(project: Project, file_ids: list[str]) -> Json:
    return {
        "id": project.id,
        "origin": project.origin,
        "name": project.name,
        "description": project.description,
        **({"instructions": project.instructions} if project.instructions else {}),
        **({"fileIds": file_ids} if file_ids else {}),
        "createdAt": project.created_at,
        "updatedAt": project.updated_at,
    }


def conversation_entry(section: Section) -> Json:
    """Without its messages, which are written a page at a time. A colleague's project is not exported."""
    conversation, project, fork = section.conversation, section.project, section.forked_from
    return {
        "id": conversation.id,
        "origin": conversation.origin,
        "title": conversation.title,
        "titleChosen": conversation.title_chosen,
        "createdAt": conversation.created_at,
        "updatedAt": conversation.updated_at,
        "archivedAt": conversation.archived_at,
        "pinned": conversation.pinned,
        **({"assistantKey": conversation.assistant_key} if conversation.assistant_key else {}),
        "projectId": project.id if project and project.owner_id == conversation.owner_id else None,
        "scope": conversation.scope and _fields(conversation.scope),
        "forkedFrom": fork
        and {"id": fork.original.id, "origin": fork.original.origin, "position": fork.position},
    }


def message_entry(message: Message, section: Section) -> Json:
    context, files = section.contexts.get(message.id), section.files.get(message.id)
    return {
        "id": message.id,
        "role": message.role,
        "text": message.text,
        "createdAt": message.created_at,
        "applied": message.applied,
        "hostRequestId": message.host_request_id,
        "truncated": message.truncated,
        "version": message.version,
        "versions": [_version_entry(version) for version in section.versions.get(message.id, ())],
        **({"context": list(map(asdict, context))} if context else {}),
        **({"fileIds": [file.id for file in files]} if files else {}),
    }


def _version_entry(version: AnswerVersion) -> Json:
    entry: Json = {
        "version": version.version,
        "text": version.text,
        "createdAt": version.created_at,
        "truncated": version.truncated,
        "model": version.model,
        "rating": version.rating,
        "comment": version.comment,
    }
    if version.assistant_key:
        entry["assistantKey"] = version.assistant_key
    if version.parts != (TextPart(version.text),):
        entry["parts"] = [{"kind": part.kind, **_fields(part)} for part in version.parts]
    if version.citations:
        entry["citations"] = list(map(_fields, version.citations))
    return entry


def _fields(record: Part | Citation | Scope) -> Json:
    """Without those that point at rows of this database."""
    fields = {to_camel(name): value for name, value in asdict(record).items() if name not in _NOT_EXPORTED}
    return {name: value for name, value in fields.items() if value or name != "collectionId"}
