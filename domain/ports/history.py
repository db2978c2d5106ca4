"""A history's rows. Every method sees only what the transaction's caller may read."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Protocol

from domain.records.governance import FeedbackTotal
from domain.records.history import (
    AnswerDetails,
    AnswerVersion,
    Bulk,
    Conversation,
    ConversationFilter,
    ConversationOrder,
    Message,
    Project,
    ProjectCounts,
    Span,
)
from domain.records.paging import PageRequest, TimeKey
from domain.records.replies.options import ContextItem, QuestionContext

# A listed conversation, and where a search hit it: a message's position, or None for the title.
Listed = tuple[Conversation, int | None]


class Conversations(Protocol):
    def get(self, ids: Collection[str]) -> dict[str, Conversation]: ...

    def select(self, where: ConversationFilter, page: PageRequest[TimeKey]) -> list[Listed]: ...

    def select_in_projects(
        self,
        project_ids: Collection[str],
        terms: tuple[str, ...],
        order: ConversationOrder,
        page: PageRequest[TimeKey],
    ) -> list[Listed]:
        """One page of each project's unarchived conversations, all in that order."""

    def count_in_projects(self, project_ids: Collection[str]) -> dict[str, ProjectCounts]: ...

    def count_retained_before(self, time: datetime) -> int:
        """Everyone's in the workspace."""

    def own_after(self, conversation_id: str, limit: int) -> list[Conversation]:
        """The caller's own by id, an order that no write changes."""

    def own_ids_after(self, conversation_id: str, limit: int) -> list[str]:
        """As `own_after`, without reading any text, which may be damaged."""

    def await_projects(self, origins: Mapping[str, str]) -> None:
        """Remembers, by a conversation's id, the origin of its project, which has not been imported yet."""

    def stop_awaiting(self, project_origin: str) -> list[Conversation]:
        """Gives the caller's conversations that awaited this project."""

    def hashed_origins(self) -> dict[tuple[datetime, str], str]:
        """Those of the caller's conversations that were imported without an id, by their date and title."""

    def with_origins(self, origins: Collection[str]) -> list[Conversation]:
        """The caller's own."""

    def add(self, conversations: Sequence[Conversation]) -> None:
        """One with a thread key takes it from any archived conversation that remembers it."""

    def save(self, before: Conversation, after: Conversation) -> None: ...

    def delete(self, ids: Collection[str]) -> None:
        """With their messages, answers and search entries."""

    def soft_delete(self, ids: Collection[str]) -> None:
        """Takes them out of their projects and clears their owner, so that no caller can read them."""

    def filed_in(self, project_id: str) -> list[tuple[str, str, bool]]:
        """All conversations in the caller's project: id, owner, and whether sharing would show it."""

    def unfile(self, project_id: str, *, keep_own: bool) -> None: ...

    def free_thread_keys(self, project_id: str) -> None:
        """Those of the caller's conversations in the project, and of the replies asked in it."""


class Messages(Protocol):
    def get(self, ids: Collection[str]) -> dict[str, Message]: ...

    def spans(self, spans: Sequence[Span], *, limited: bool = False) -> list[list[Message]]:
        """The messages of each span, oldest first. With `limited`, it can raise TooMuchToLoad."""

    def matching(self, conversation_id: str, terms: tuple[str, ...], page: PageRequest[int]) -> list[Message]:
        """Those that have every term, newest first. The page's key is a position."""

    def ids(self, spans: Sequence[Span]) -> list[list[str]]: ...

    def add(self, messages: Sequence[Message]) -> None:
        """Much text at once is left for the job INDEX. Searches find it all the same."""

    def index_some(self, subject: str) -> bool:
        """One step of that job. Says whether it found anything to do."""

    def save(self, message: Message) -> None: ...

    def delete(self, span: Span) -> None:
        """With all that belongs to them. The conversation's count is for the caller to change."""


class Answers(Protocol):
    def of(self, messages: Collection[tuple[str, str]]) -> list[AnswerVersion]:
        """The versions of the caller's own messages, named by conversation id and message id."""

    def versions(self, keys: Collection[tuple[str, str, int]], bulk: Bulk) -> list[AnswerVersion]:
        """By conversation id, message id and number. Several at once can raise TooMuchToLoad.

        Of a colleague's answer there is only the chosen version's citations, and its parts `for_colleagues`.
        """

    def chosen_details(self, messages: Collection[tuple[str, str]]) -> dict[str, AnswerDetails]:
        """By message id, of the caller's own answers whose chosen version has any."""

    def save(self, versions: Sequence[AnswerVersion]) -> None:
        """Each takes over its calls' whole results from its reply, or gets copies of those that they hold."""

    def add_result(self, reply_id: str, text: str) -> str | None:
        """Gives the id of a tool's whole result. None if the reply has ended, or has no room for it."""

    def results(self, ids: Collection[str], *, limited: bool = True) -> dict[str, str]:
        """The caller's own. If `limited`, it can raise TooMuchToLoad."""

    def forget_project_author(self, limit: int) -> int:
        """Takes the caller's projects out of the evidence of up to `limit` answers, and says how many."""

    def feedback_totals(self) -> list[FeedbackTotal]:
        """Of the whole workspace."""


class Contexts(Protocol):
    def of(
        self, messages: Collection[tuple[str, str]], *, limited: bool = False
    ) -> dict[str, tuple[ContextItem, ...]]:
        """By message id, for those of the caller's own questions that have any."""

    def add(self, contexts: Sequence[QuestionContext]) -> None: ...


class Projects(Protocol):
    def get(self, ids: Collection[str]) -> dict[str, Project]: ...

    def select(self, page: PageRequest[tuple[str, str]], *, own_only: bool = False) -> list[Project]: ...

    def with_origins(self, origins: Collection[str]) -> list[Project]:
        """The caller's own."""

    def add(self, project: Project) -> None: ...

    def save(self, project: Project) -> None: ...

    def delete(self, project_id: str) -> None: ...
