"""Letting a reply start: a read that drafts it, then a transaction that checks it and stores it."""

import secrets
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import NamedTuple

from domain.ports import Transaction
from domain.records.callers import Permission
from domain.records.errors import FieldPath, JazzError, invalid, not_found
from domain.records.governance import ModelRequestPurpose, Month, WorkspaceSettings
from domain.records.history import Conversation, Role, Span
from domain.records.ids import IdKind, new_id
from domain.records.inputs import MAX_QUESTION_LENGTH, MAX_REFERENCE_LENGTH
from domain.records.replies.assistant import require_assistant
from domain.records.replies.evidence import ReplyNotice
from domain.records.replies.options import NO_OPTIONS, ReplyOptions, valid_options
from domain.records.replies.reply import Lease, Reply
from domain.records.signals import Change, ChangeKind
from domain.records.text import not_blank, trimmed
from domain.use_cases.access import available_project, own_conversation, own_files, own_message
from domain.use_cases.conversations.answers import (
    require_answer,
    require_last_answer,
    require_no_write,
    require_room_for_a_version,
)
from domain.use_cases.files.uses import keep_for_a_reply
from domain.use_cases.governance import allowances, metering
from domain.use_cases.idempotency import KEY_FIELD, Idempotency
from domain.use_cases.replies import failures
from domain.use_cases.replies.admitting import preparation, thread_keys
from domain.use_cases.replies.admitting.preparation import Drafted
from domain.use_cases.replies.dependencies import ReplyPolicy
from domain.use_cases.replies.generating.planner import PlannedCall
from domain.use_cases.replies.prompting.draft import HISTORY_LENGTH
from domain.use_cases.replies.prompting.sources.instruction import default_opening
from domain.use_cases.replies.prompting.tokens import tokens_of_text, tokens_of_turns
from domain.use_cases.replies.tools import waiting

_RATE_WINDOW = timedelta(minutes=1)
_RUNNING_RETRY_SECONDS = 2


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    conversation_id: str | None = None
    project_id: str | None = None
    options: ReplyOptions = NO_OPTIONS
    thread_key: str | None = None


@dataclass(frozen=True, slots=True)
class Regeneration:
    message_id: str
    options: ReplyOptions = NO_OPTIONS


Request = Question | Regeneration


class Admitted(NamedTuple):
    reply: Reply
    lease: Lease
    first_call: PlannedCall


def draft(
    tx: Transaction, request: Request, key: str | None, policy: ReplyPolicy
) -> tuple[Drafted, bool] | Reply:
    """The reply that this key already started, or else a draft and whether a reply waits in its conversation.

    A waiting reply has to be superseded first, and this one drafted again.
    """
    if earlier := _replay(tx, Idempotency(tx, key, "reply", request)):
        return earlier
    if isinstance(request, Regeneration):
        return preparation.draft(tx, _ask_again(tx, request, policy), policy), False
    reply, waits = _ask(tx, request, policy)
    return preparation.draft(tx, reply, policy), waits


def supersede(tx: Transaction, conversation_id: str, prompt_tokens: int, policy: ReplyPolicy) -> None:
    """Checks first, so that a question that is refused cancels nothing."""
    check_may_ask(tx, prompt_tokens, policy)
    _check_rate(tx, policy)
    for reply in tx.replies.waiting([conversation_id]):
        waiting.give_up(tx, reply)


def check_first_question(tx: Transaction, question: Question, policy: ReplyPolicy) -> None:
    """Makes the checks that do not need its conversation, which does not exist yet."""
    _ask(tx, question, policy)
    check_may_ask(tx, None, policy)
    _check_rate(tx, policy)


def admit(
    tx: Transaction, request: Request, key: str | None, reply: Reply, call: PlannedCall, policy: ReplyPolicy
) -> Admitted | Reply | None:
    """Stores the reply with its lease and its first reservation, unless its key was used since the draft.

    None means that it has to be drafted again.
    """
    once = Idempotency(tx, key, "reply", request)
    if earlier := _replay(tx, once):
        return earlier
    reply = replace(reply, created_at=tx.now, admitted_at=tx.now, key_digest=once.digest)
    reply.notices = call.prompt.evidence.sources.notices
    if not thread_keys.confirm(tx, reply):
        return None
    if not reply.creates_conversation:
        field = ["message_id" if reply.regenerated_message_id else "conversation_id"]
        require_unscoped(own_conversation(tx, reply.conversation_id, field), field)
    settings = _permitted(tx)
    _check_rate(tx, policy)

    tx.replies.add(replace(reply, call_count=1))
    once.remember(reply.id)
    tx.announce(Change(ChangeKind.CREATED, reply.id, reply.owner_id))
    lease = take_lease(tx, reply, policy)
    # As late as can be, since the whole workspace's questions take turns at this lock.
    metering.lock_allowance(tx, settings)
    call = reserve(tx, settings, reply, call)
    keep_for_a_reply(tx, reply.options.file_ids)
    return Admitted(reply, lease, call)


def reserve(tx: Transaction, settings: WorkspaceSettings, reply: Reply, call: PlannedCall) -> PlannedCall:
    """Gives the call an output limit that fits the allowance, and counts it. Save the reply afterwards."""
    settings.plan.require(call.model)
    claim = metering.Claim(
        request_id=call.request_id,
        purpose=ModelRequestPurpose.REPLY,
        subject_id=reply.id,
        attempt=reply.call_count + 1,
        model=call.model,
        prompt_hash=call.prompt.digest,
        admitted_at=reply.admitted_at,
        input_tokens=call.prompt.tokens,
        max_output_tokens=call.max_output_tokens,
        history_tokens=tokens_of_turns(call.prompt.history),
        assistant_key=reply.assistant_key,
    )
    call = replace(call, max_output_tokens=metering.reserve(tx, settings, claim))
    reply.call_count = claim.attempt
    return call


def take_lease(tx: Transaction, reply: Reply, policy: ReplyPolicy) -> Lease:
    expires_at = tx.now + timedelta(seconds=policy.lease_seconds)
    lease = Lease(reply.id, reply.owner_id, reply.conversation_id, expires_at, secrets.token_hex(8))
    tx.leases.add(lease)
    return lease


def check_may_ask(tx: Transaction, prompt_tokens: int | None, policy: ReplyPolicy) -> None:
    """The permission, the AI switch, and the allowance for such a prompt: by default the shortest."""
    settings = _permitted(tx)
    if prompt_tokens is None:
        name = settings.organization_name or policy.organization_name
        assistant = require_assistant(tx.caller, policy.assistants, None)
        opening = assistant.instructions or default_opening(name, has_records=False)
        prompt_tokens = tokens_of_text(opening, settings.instructions or "") + tokens_of_text("?")
    allowances.affordable_output(tx, settings, Month.of(tx.now), prompt_tokens, policy.max_output_tokens)


def check_running_limit(tx: Transaction, policy: ReplyPolicy) -> None:
    if len(tx.leases.own_conversation_ids()) >= policy.running_replies_per_person:
        message = (
            f"You have reached the limit of {policy.running_replies_per_person} replies running at once. "
            "Wait for one to finish, or stop it."
        )
        raise failures.rate_limited(message, _RUNNING_RETRY_SECONDS)


def lasting_refusal(tx: Transaction, policy: ReplyPolicy) -> JazzError | None:
    """Why even the shortest question would be refused, leaving aside what a moment's wait would cure."""
    try:
        check_may_ask(tx, None, policy)
    except JazzError as refusal:
        return None if refusal.retryable else refusal
    return None


def _replay(tx: Transaction, once: Idempotency) -> Reply | None:
    earlier = once.earlier_result()
    if earlier is None:
        return None
    if reply := tx.replies.get(earlier).get(earlier[0]):
        return reply
    raise not_found("reply", KEY_FIELD)


def _permitted(tx: Transaction) -> WorkspaceSettings:
    tx.caller.require(Permission.USE_AI, "get answers from Jazz")
    settings = tx.workspace.settings()
    if not settings.ai_enabled:
        raise failures.ai_disabled()
    if settings.plan.models == []:
        raise failures.no_model_in_plan()
    return settings


def _check_rate(tx: Transaction, policy: ReplyPolicy) -> None:
    window_start = tx.now - _RATE_WINDOW
    if oldest := tx.ledger.admission_time(window_start, policy.replies_per_minute):
        message = (
            f"You have reached the limit of {policy.replies_per_minute} replies a minute. Try again shortly."
        )
        raise failures.rate_limited(message, (oldest - window_start).total_seconds())
    check_running_limit(tx, policy)


def _ask(tx: Transaction, request: Question, policy: ReplyPolicy) -> tuple[Reply, bool]:
    """Also says whether a reply waits in its conversation."""
    question = trimmed(request.text, "A question", MAX_QUESTION_LENGTH, ["question"])
    options = valid_options(request.options)
    own_files(tx, options.file_ids, ["file_ids"])
    given, thread = request.conversation_id, _thread_of(tx, request)
    if given is not None and request.project_id is not None:
        raise invalid("Give a conversationId or a projectId, not both.", ["project_id"])
    conversation_id, assistant_key = thread or (given or new_id(IdKind.CONVERSATION), None)
    waits = bool(given or thread) and conversation_id in tx.replies.waiting_conversation_ids()
    reply = replace(_new_reply(tx, question, options, conversation_id, None), thread_key=request.thread_key)

    # A first question that runs or waits has no conversation yet.
    exists = tx.conversations.get([conversation_id]) if thread or waits else given is not None
    if exists:
        conversation = own_conversation(tx, conversation_id)
        require_unscoped(conversation, ["conversation_id"])
        reply.project_id, reply.history_end = conversation.project_id, conversation.message_count
        assistant_key = conversation.assistant_key
    else:
        _start_conversation(tx, reply, request.project_id)
    return _with_assistant(tx, reply, assistant_key, policy), waits


def _thread_of(tx: Transaction, request: Question) -> thread_keys.Thread | None:
    if request.thread_key is None:
        return None
    if request.conversation_id is not None:
        raise invalid("Give a conversationId or a threadKey, not both.", ["thread_key"])
    key = not_blank(request.thread_key, "A thread key", MAX_REFERENCE_LENGTH, ["thread_key"])
    return thread_keys.find(tx, key)


def _start_conversation(tx: Transaction, reply: Reply, project_id: str | None) -> None:
    project = available_project(tx, project_id)
    if project and project.shared and reply.thread_key:
        raise invalid("A thread is private, so it cannot start in a shared project.", ["project_id"])
    reply.creates_conversation, reply.project_id = True, project.id if project else None
    if project_id is not None and project is None:
        reply.notices = (ReplyNotice.PROJECT_UNAVAILABLE,)


def _with_assistant(
    tx: Transaction, reply: Reply, conversations_key: str | None, policy: ReplyPolicy
) -> Reply:
    key = reply.options.assistant
    # Where the operator names no assistants any more, there is no other for a question to name.
    if key is None and policy.assistants[0].key:
        key = conversations_key
    reply.assistant_key = require_assistant(tx.caller, policy.assistants, key).key
    return reply


def _ask_again(tx: Transaction, request: Regeneration, policy: ReplyPolicy) -> Reply:
    field = ["message_id"]
    conversation, answer = own_message(tx, request.message_id)
    require_answer(answer)
    require_unscoped(conversation, field)
    require_last_answer(conversation, answer)
    require_room_for_a_version(answer, field)
    require_no_write(tx, answer, field)
    [earlier] = tx.messages.spans(
        [Span(conversation.id, answer.position - 2 * HISTORY_LENGTH, answer.position - 1)]
    )
    question = next((message for message in reversed(earlier) if message.role is Role.USER), None)
    if question is None:
        raise invalid("That answer has no question before it to ask again.", field)
    context = tx.contexts.of([question.key]).get(question.id, ())
    file_ids = tuple(file.id for file in tx.files.of_messages([question.key]).get(question.id, ()))
    options = replace(valid_options(request.options), context=context, file_ids=file_ids)
    reply = _new_reply(tx, question.text, options, conversation.id, conversation.project_id)
    reply.history_end, reply.regenerated_message_id = question.position - 1, answer.id
    return _with_assistant(tx, reply, conversation.assistant_key, policy)


def _new_reply(
    tx: Transaction, question: str, options: ReplyOptions, conversation_id: str, project_id: str | None
) -> Reply:
    reply = Reply(new_id(IdKind.REPLY), tx.caller.person_id, conversation_id, question, tx.now, tx.now)
    return replace(reply, options=options, project_id=project_id)


def require_unscoped(conversation: Conversation, field: FieldPath) -> None:
    if conversation.scope:
        raise failures.scoped(conversation.scope, field)
