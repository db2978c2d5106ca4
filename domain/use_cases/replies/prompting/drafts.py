"""Reading what the database has for a reply's prompt: at once what is quick, and then what needs ranking."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from domain.ports import Store, Transaction
from domain.records.callers import Caller
from domain.records.files import File
from domain.records.governance import WorkspaceSettings
from domain.records.history import Role
from domain.records.replies.reply import Reply
from domain.use_cases.access import available_project
from domain.use_cases.files.passages import queries_for
from domain.use_cases.files.uses import all_in_project, has_files
from domain.use_cases.replies.dependencies import ReplyPolicy
from domain.use_cases.replies.prompting import recall
from domain.use_cases.replies.prompting.instruction import write_instruction
from domain.use_cases.replies.prompting.library import MAX_ATTACHMENTS, Attached, read_library
from domain.use_cases.replies.prompting.prompt import Prompt, read_prompt


class Draft(NamedTuple):
    reply: Reply
    # Without files or recalled messages, which `with_sources` adds.
    prompt: Prompt
    settings: WorkspaceSettings
    in_shared_project: bool
    # The latest first, and not yet read.
    attached: Sequence[Attached]
    project_has_files: bool


def read_draft(tx: Transaction, reply: Reply, policy: ReplyPolicy) -> Draft:
    settings, project = tx.workspace.settings(), available_project(tx, reply.project_id)
    instruction = write_instruction(policy, settings, project, tx.now, reply.options.time_zone)
    earlier = (
        tx.files.in_conversation(reply.conversation_id, reply.history_end, MAX_ATTACHMENTS)
        if reply.history_end
        else []
    )
    return Draft(
        reply,
        read_prompt(tx, reply, instruction, earlier),
        settings,
        in_shared_project=bool(project and project.shared),
        attached=_attached(tx, reply.options.file_ids, [file for _, file in earlier]),
        project_has_files=bool(project and has_files(tx, project.id)),
    )


def _attached(tx: Transaction, new_ids: Sequence[str], earlier: Sequence[File]) -> list[Attached]:
    new = tx.files.get(new_ids)
    files = {file.id: file for file in (*filter(None, map(new.get, reversed(new_ids))), *earlier)}
    return [Attached(file, is_new=file.id in new) for file in files.values()][:MAX_ATTACHMENTS]


async def with_sources(store: Store, caller: Caller, draft: Draft, limit: int | None) -> Prompt:
    """`limit` is the smallest of the models'. One that takes the whole conversation needs no recall."""
    reply, prompt = draft.reply, draft.prompt
    has_files = draft.attached or draft.project_has_files
    is_long = reply.history_end > len(prompt.history) or has_files or (limit and prompt.tokens > limit)
    recalls = bool(draft.settings.recall_enabled and reply.history_end and is_long)
    if recalls:
        for block in await store.read(
            caller, recall.missing_blocks, reply.conversation_id, reply.history_end
        ):
            await store.write(caller, recall.index_block, reply.conversation_id, block)
    return await store.read_heavy(caller, _read_sources, draft, recalls) if recalls or has_files else prompt


def _read_sources(tx: Transaction, draft: Draft, recalls: bool) -> Prompt:
    reply, prompt = draft.reply, draft.prompt
    queries = queries_for(
        reply.question, [each.own_text for each in prompt.history if each.role is Role.USER]
    )
    if draft.attached or draft.project_has_files:
        project_files = all_in_project(tx, reply.project_id) if reply.project_id else []
        sent_before = reply.evidence.sources.passages if reply.evidence else ()
        prompt = replace(
            prompt, library=read_library(tx, draft.attached, project_files, queries, sent_before)
        )
    if recalls:
        found = recall.candidates(tx, reply.conversation_id, reply.history_end, len(prompt.history), queries)
        prompt = replace(prompt, recallable=found)
    return prompt
