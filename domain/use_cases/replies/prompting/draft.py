"""A reply before it has a prompt: what all of the prompt's sources start from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from domain.ports import Transaction
from domain.records.callers import Caller
from domain.records.governance import WorkspaceSettings
from domain.records.history import Message, Project, Role, Span
from domain.records.library.files import File, Query
from domain.records.library.knowledge import Collection
from domain.records.replies.assistant import WITHDRAWN, Assistant, find_assistant
from domain.records.replies.reply import Reply
from domain.use_cases.access import available_project
from domain.use_cases.files.passages import queries_for
from domain.use_cases.knowledge.collections import searchable
from domain.use_cases.replies.dependencies import ReplyPolicy
from domain.use_cases.replies.prompting.numbering import PassageNumbers
from domain.use_cases.replies.tools.tool_calls import in_shared_project

HISTORY_LENGTH = 30
# A question can draw on this many of its conversation's files, the latest.
MAX_ATTACHMENTS = 50


@dataclass(frozen=True)
class Draft:
    caller: Caller
    reply: Reply
    assistant: Assistant
    settings: WorkspaceSettings
    organization_name: str
    project: Project | None
    # The latest messages, oldest first.
    recent: Sequence[Message]
    # The files of this question, and those of earlier ones with their positions. Both have the latest first.
    new_files: Sequence[File]
    earlier_files: Sequence[tuple[int, File]]
    # Those that this reply may draw on.
    collections: Sequence[Collection]
    numbers: PassageNumbers

    @cached_property
    def attached_files(self) -> list[File]:
        files = (*self.new_files, *(file for _, file in self.earlier_files))
        return list({file.id: file for file in files}.values())[:MAX_ATTACHMENTS]

    @cached_property
    def queries(self) -> list[Query]:
        """What to search for, in files and in older messages."""
        return queries_for(self.reply.question, [each.text for each in self.recent if each.role is Role.USER])


def read_draft(tx: Transaction, reply: Reply, policy: ReplyPolicy) -> Draft:
    settings, has_collections = tx.workspace.settings_and_has_collections()
    conversation_id, last = reply.conversation_id, reply.history_end
    new_files = tx.files.get(reply.options.file_ids)
    assistant = find_assistant(tx.caller, policy.assistants, reply.assistant_key) or WITHDRAWN
    return Draft(
        caller=tx.caller,
        reply=reply,
        assistant=assistant,
        settings=settings,
        organization_name=settings.organization_name or policy.organization_name,
        project=available_project(tx, reply.project_id),
        recent=tx.messages.spans([Span(conversation_id, last - HISTORY_LENGTH + 1, last)])[0] if last else [],
        new_files=[new_files[each] for each in reversed(reply.options.file_ids) if each in new_files],
        earlier_files=tx.files.in_conversation(conversation_id, last, MAX_ATTACHMENTS) if last else [],
        collections=collections_for(tx, reply, assistant) if has_collections else [],
        numbers=PassageNumbers(reply.evidence.sources.passages if reply.evidence else ()),
    )


def collections_for(tx: Transaction, reply: Reply, assistant: Assistant) -> list[Collection]:
    return searchable(tx, assistant.collections, shared=in_shared_project(tx, reply))
