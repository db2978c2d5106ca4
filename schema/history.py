"""Conversations, projects and replies, which all refer to each other."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from datetime import datetime
from functools import partial
from typing import Annotated

import strawberry
from strawberry import ID, field

from domain.records import history as records
from domain.records.errors import not_found
from domain.records.history import ConversationOrder, ConversationState, Role, ScopeKind, Span
from domain.records.ids import IdKind
from domain.records.library.knowledge import Corpus
from domain.records.paging import Page
from domain.records.replies import reply as reply_records
from domain.records.replies.evidence import ReplyNotice
from domain.records.replies.states import ReplyStatus
from domain.records.search import parse_search
from domain.use_cases.conversations import reading
from domain.use_cases.files import uses
from schema import loaders
from schema.common import After, Connection, First, Node, PageInfo, UserError, connection
from schema.context import Context, Info
from schema.describing import argument, from_record, resolved
from schema.files import Collection, File, Passage
from schema.governance import Assistant
from schema.messages import ContextItem, Message, SearchMatch
from schema.parts import HTML_DESCRIPTION, Part, present_parts

SEARCH_DESCRIPTION = (
    "Keeps conversations whose title, or any one message, contains every word. Words in double quotes are "
    "one phrase. Case and accents are ignored. Up to 200 characters."
)
OrderBy = Annotated[
    ConversationOrder, argument("The time to sort by, newest first. A cursor serves one order.")
]


@strawberry.type(description="The query or directory whose history a conversation is.")
class Scope:
    kind: ScopeKind = field(description="A query or a directory.")
    subject_id: str | None = field(description="The host's id for it, once it has been saved.")
    draft_key: str | None = field(description="The host's key for it while it is a draft.")
    label: str = field(description="Its name, to show.")
    return_url: str | None = field(description="Where the person can continue the conversation.")


@strawberry.type(description="Where a fork came from.")
class ForkOrigin:
    conversation_id: ID = field(description="The original's id. The original may be gone.")
    message_id: ID = field(description="The original's message at which the fork was made.")

    @resolved("The original, if you can still see it.")
    async def conversation(self, info: Info) -> Conversation | None:
        return await Conversation.find(info.context, self.conversation_id)


@strawberry.type(description="A chat with Jazz or, with a scope, the history of a query or a directory.")
class Conversation(Node):
    record: strawberry.Private[records.Conversation]
    may_have_running_reply: strawberry.Private[bool]
    title: str = field(description="Taken from the first question, unless somebody chose one.")
    state: ConversationState = field(description="New, active or archived.")
    owner_id: str = field(description="The person whose conversation it is.")
    viewer_can_edit: bool = field(description="False for a colleague's conversation in a shared project.")
    pinned: bool = field(description="Whether you pinned it. Pinning does not change the lists' order.")
    scope: Scope | None = field(description="Set for a query's or a directory's, where Jazz does not reply.")
    forked_from: ForkOrigin | None = field(description="Set for a fork.")
    assistant_key: str | None = field(description="That of its last answer, even if that assistant is gone.")
    thread_key: str | None = field(description="Deleting, archiving, scoping or sharing it frees the key.")
    message_count: int = field(description="How many messages it has.")
    archived_at: datetime | None = field(description="When it was archived; null unless it is.")
    created_at: datetime = field(description="When it was created.")
    updated_at: datetime = field(
        description="When it last changed, which includes a rename, move or archive."
    )
    last_message_at: datetime = field(
        description="When its newest message or answer version was written. Never before `createdAt`, "
        "so it is its creation time while it is empty, or a fork with only copied messages."
    )

    @classmethod
    def of(
        cls, context: Context, record: records.Conversation, may_have_running_reply: bool = True
    ) -> Conversation:
        is_own = record.owner_id == context.caller.person_id
        origin = None
        if record.forked_from_conversation_id and record.forked_from_message_id:
            origin = ForkOrigin(
                conversation_id=ID(record.forked_from_conversation_id),
                message_id=ID(record.forked_from_message_id),
            )
        return cls(
            record=record,
            may_have_running_reply=may_have_running_reply,
            id=ID(record.id),
            title=record.title,
            state=record.state,
            owner_id=record.owner_id,
            viewer_can_edit=is_own,
            pinned=is_own and record.pinned,
            scope=from_record(Scope, record.scope) if record.scope else None,
            forked_from=origin,
            assistant_key=record.assistant_key,
            thread_key=None if record.archived_at else record.thread_key,
            message_count=record.message_count,
            archived_at=record.archived_at,
            created_at=record.created_at,
            updated_at=record.updated_at,
            last_message_at=record.last_message_at,
        )

    @classmethod
    async def find(cls, context: Context, conversation_id: str) -> Conversation | None:
        record = await context.load(loaders.conversations, conversation_id)
        return cls.of(context, record) if record else None

    @resolved("Whether `title` is only the start of the first question. Show it with an ellipsis.")
    async def title_truncated(self, info: Info) -> bool:
        for span in reading.possible_title_sources(self.record):
            for message in await info.context.load(loaders.spans, span):
                if message.role is Role.USER:
                    return reading.is_cut_from(self.title, message.text)
        return False

    @resolved("Who answers a question that names none. Null if there is none, or you can no longer use it.")
    def assistant(self, info: Info) -> Assistant | None:
        return next(
            (each for each in Assistant.offered(info.context) if each.key == self.assistant_key), None
        )

    @resolved("The project that it is filed in; null when it is unfiled.")
    async def project(self, info: Info) -> Project | None:
        return await Project.find(info.context, self.record.project_id) if self.record.project_id else None

    @resolved("A page of its messages, oldest first. With no arguments, the last 50.")
    async def messages(
        self,
        info: Info,
        first: Annotated[int | None, argument("How many from the start, from 1 to 100.")] = None,
        after: Annotated[str | None, argument("Only messages later than this cursor.")] = None,
        last: Annotated[int | None, argument("How many from the end, from 1 to 100.")] = None,
        before: Annotated[str | None, argument("Only messages earlier than this cursor.")] = None,
        around: Annotated[
            ID | None, argument("A message to centre the page on, such as a search's hit.")
        ] = None,
    ) -> Connection[Message]:
        centre = None if around is None else await info.context.load(loaders.messages, str(around))
        if around is not None and (centre is None or centre.conversation_id != self.id):
            raise not_found("message", ["around"])
        span = reading.MessageWindow(first, after, last, before).span(self.record, centre)
        found = await info.context.load(loaders.spans, span)
        return connection(reading.message_page(self.record, span, found), Message.of)

    @resolved("A search's best hit in each of its messages that has every word, newest first.")
    async def matches(
        self,
        info: Info,
        search: Annotated[str, argument("As in `ConversationFilter`.")],
        first: First = 30,
        after: After = None,
    ) -> Connection[SearchMatch]:
        page = await info.context.read_heavy(
            reading.matches, self.id, parse_search(search, ["search"]), first, after
        )
        return connection(page, SearchMatch.of)

    @resolved("An answer of yours drew on a collection with a `permission`. Warn before it is shared.")
    async def draws_on_restricted(self, info: Info) -> bool:
        return await info.context.load(loaders.draw_on_restricted, str(self.id), heavy=True)

    @resolved("Its newest message, if it has any.")
    async def last_message(self, info: Info) -> Message | None:
        found = await info.context.load(loaders.spans, Span(self.id, self.message_count, self.message_count))
        return Message.of(found[0]) if found else None

    @resolved("Your replies that are running in it, oldest first. Watch them with `replyStream`.")
    async def running_replies(self, info: Info) -> list[Reply]:
        if not self.may_have_running_reply:
            return []
        running = await info.context.load(loaders.running_replies, self.record.id)
        return [Reply.of(info.context, reply) for reply in running]

    @resolved("Your replies in it that wait for an approval or a result, oldest first.")
    async def waiting_replies(self, info: Info) -> list[Reply]:
        waiting = await info.context.load(loaders.waiting_replies, self.record.id)
        return [Reply.of(info.context, reply) for reply in waiting]


@strawberry.type(description="A conversation in a list, with its cursor and any search hit.")
class ConversationEdge:
    page: strawberry.Private[Page[reading.Entry]]
    entry: strawberry.Private[reading.Entry]
    node: Conversation = field(description="The conversation.")
    match: SearchMatch | None = field(
        description="In a search: the hit in its newest matching message, or else in its title."
    )

    @resolved("Marks this conversation's place in the list.")
    def cursor(self) -> str:
        return self.page.cursor_of(self.entry)


@strawberry.type(description="One page of conversations, newest first.")
class ConversationConnection:
    page: strawberry.Private[Page[reading.Entry]]
    nodes: list[Conversation] = field(description="The conversations, without cursors or search hits.")

    @classmethod
    def of(cls, context: Context, page: Page[reading.Entry]) -> ConversationConnection:
        nodes = [Conversation.of(context, each.conversation, each.has_running_reply) for each in page.items]
        return cls(page=page, nodes=nodes)

    @resolved("The conversations, each with its cursor and any search hit.")
    def edges(self) -> list[ConversationEdge]:
        return [
            ConversationEdge(
                page=self.page,
                entry=entry,
                node=node,
                match=SearchMatch.of(entry.match) if entry.match else None,
            )
            for entry, node in zip(self.page.items, self.nodes, strict=True)
        ]

    @resolved("Whether there is more, and where to continue.")
    def page_info(self) -> PageInfo:
        return PageInfo.of(self.page)


@strawberry.type(
    description="A folder of conversations. Its name and description give their replies context."
)
class Project(Node):
    name: str = field(description="Need not be unique.")
    description: str | None = field(description="Sent to the model with each question asked in the project.")
    instructions: str | None = field(description="What the model is told to do for each question in it.")
    owner_id: str = field(description="The person whose project it is.")
    viewer_can_edit: bool = field(description="False for a colleague's shared project.")
    shared: bool = field(
        description="The whole workspace sees it and its unarchived, unscoped conversations."
    )
    created_at: datetime = field(description="When it was created.")
    updated_at: datetime = field(description="When it was last edited.")

    @classmethod
    def of(cls, context: Context, record: records.Project) -> Project:
        return from_record(cls, record, viewer_can_edit=record.owner_id == context.caller.person_id)

    @classmethod
    async def find(cls, context: Context, project_id: str) -> Project | None:
        record = await context.load(loaders.projects, project_id)
        return cls.of(context, record) if record else None

    @resolved("How many conversations `conversations` lists.")
    async def conversation_count(self, info: Info) -> int:
        return (await info.context.load(loaders.conversation_counts, str(self.id))).unarchived

    @resolved("How many of your own conversations in it are archived.")
    async def archived_conversation_count(self, info: Info) -> int:
        return (await info.context.load(loaders.conversation_counts, str(self.id))).archived

    @resolved("As in Conversation, for any of yours that is filed here. Warn before sharing it.")
    async def draws_on_restricted(self, info: Info) -> bool:
        return await info.context.load(loaders.draw_on_restricted, str(self.id), heavy=True)

    @resolved("How many of its conversations colleagues can read while it is shared.")
    async def shareable_conversation_count(self, info: Info) -> int:
        return (await info.context.load(loaders.conversation_counts, str(self.id))).shareable

    @resolved("Its unarchived conversations, colleagues' included where it is shared.")
    async def conversations(
        self,
        info: Info,
        search: Annotated[str | None, argument(SEARCH_DESCRIPTION)] = None,
        first: First = 30,
        after: After = None,
        order_by: OrderBy = ConversationOrder.UPDATED_AT,
    ) -> ConversationConnection:
        terms = parse_search(search, ["search"])
        request = reading.CONVERSATION_CURSORS[order_by].request(first, after)
        wanted = loaders.ProjectPage(self.id, terms, order_by, request)
        page = await info.context.load(loaders.project_pages, wanted, heavy=bool(terms))
        return ConversationConnection.of(info.context, page)

    @resolved("How many files it has.")
    async def file_count(self, info: Info) -> int:
        return await info.context.load(loaders.file_counts, str(self.id))

    @resolved("Its files, newest first.")
    async def files(self, info: Info, first: First = 30, after: After = None) -> Connection[File]:
        page = await info.context.read(uses.page_in_project, self.id, first, after)
        return connection(page, partial(File.of, info.context))

    @resolved("The passages of its files that best answer a question, best first, as a reply would get them.")
    async def passages(
        self, info: Info, question: Annotated[str, argument("1 to 4,000 characters.")], first: First = 5
    ) -> list[Passage]:
        corpus = Corpus(info.context.caller.workspace_id, self.id)
        return await Passage.best(info.context, [corpus], question, first)


@strawberry.type(description="One attempt to answer one question.")
class Reply(Node):
    record: strawberry.Private[reply_records.Reply]
    # How much of the progress `text` shows. A running reply's may grow while its fields are resolved.
    offset: strawberry.Private[int]
    status: ReplyStatus = field(description="Running, waiting, or how it ended.")
    question: str = field(description="Kept on failure, so that a client can put it back in the composer.")
    text: str = field(description="The answer so far.")
    conversation_id: ID = field(
        description="Known from the start, also for a conversation that this reply will create."
    )
    regenerated_message_id: ID | None = field(description="The answer that this one is a new version of.")
    assistant_key: str | None = field(description="The assistant that answers, where the server has any.")
    thread_key: str | None = field(
        description="The thread that it was asked in, even before it has a conversation."
    )
    error: UserError | None = field(description="Why it failed.")
    notices: list[ReplyNotice] = field(description="What it has to do without. Known from its start.")
    created_at: datetime = field(description="When it started.")

    @classmethod
    def of(cls, context: Context, record: reply_records.Reply) -> Reply:
        record = context.services.replies.with_latest_progress(context.caller, record)
        return from_record(
            cls,
            record,
            record=record,
            offset=record.progress.size,
            status=record.state.status,
            text=record.progress.text(),
            error=UserError.of(record.error) if record.error else None,
        )

    @classmethod
    async def find(cls, context: Context, reply_id: str) -> Reply | None:
        record = await context.load(loaders.replies, reply_id)
        return cls.of(context, record) if record else None

    @resolved(HTML_DESCRIPTION)
    async def html(self, info: Info) -> str:
        return await info.context.html(self.text)

    @resolved("Its reasoning, tool calls and text so far, in order.")
    def parts(self) -> list[Part]:
        return present_parts(self.record.progress.parts(self.offset))

    @resolved("What the question was asked with.")
    def context(self) -> list[ContextItem]:
        return [from_record(ContextItem, item) for item in self.record.options.context]

    @resolved("The question's attached files, except any that were deleted.")
    async def files(self, info: Info) -> list[File]:
        found = await asyncio.gather(
            *(info.context.load(loaders.files, each) for each in self.record.options.file_ids)
        )
        return [File.of(info.context, file) for file in found if file]

    @resolved("The project that it was asked in.")
    async def project(self, info: Info) -> Project | None:
        return await Project.find(info.context, self.record.project_id) if self.record.project_id else None

    @resolved("Null until a new conversation's first exchange is stored.")
    async def conversation(self, info: Info) -> Conversation | None:
        return await Conversation.find(info.context, self.conversation_id)

    @resolved("The stored question and answer; empty unless the exchange was stored.")
    async def messages(self, info: Info) -> list[Message]:
        question, answer = self.record.question_position, self.record.answer_position
        if question is None or answer is None:
            return []
        found = await info.context.load(loaders.spans, Span(self.conversation_id, question, answer))
        return [Message.of(message) for message in found if message.position in (question, answer)]


def find_node(context: Context, node_id: str) -> Awaitable[Node | None]:
    if node_id.startswith(IdKind.PROJECT):
        return Project.find(context, node_id)
    if node_id.startswith(IdKind.COLLECTION):
        return Collection.find(context, node_id)
    if node_id.startswith(IdKind.FILE):
        return File.find(context, node_id)
    if node_id.startswith(IdKind.REPLY):
        return Reply.find(context, node_id)
    if node_id.startswith(IdKind.MESSAGE):
        return Message.find(context, node_id)
    return Conversation.find(context, node_id)
