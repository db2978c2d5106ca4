"""Putting a reply's question and answer in its conversation."""

from dataclasses import fields, replace
from typing import NamedTuple

from domain.ports import Transaction
from domain.records.errors import JazzError
from domain.records.files import Attachment
from domain.records.history import AnswerVersion, Conversation, Message, Role, Turn
from domain.records.replies.context import QuestionContext
from domain.records.replies.reply import Reply
from domain.use_cases.access import available_project
from domain.use_cases.conversations import answers, writing
from domain.use_cases.files.passages import citations_in
from domain.use_cases.replies import failures


class Place(NamedTuple):
    # None for one that is yet to be created.
    conversation: Conversation | None
    # The answer that gets a new version, in place of a new exchange.
    regenerated: Message | None = None


def place_for(tx: Transaction, reply: Reply, *, must_store: bool) -> Place:
    """Raises where the answer has none. One that must be stored, and cannot be a version, goes at the end."""
    if reply.creates_conversation:
        return Place(None)
    conversation = tx.conversations.get([reply.conversation_id]).get(reply.conversation_id)
    if conversation is None:
        raise failures.deleted()
    if conversation.scope:
        raise failures.scoped(conversation.scope)
    try:
        return Place(conversation, _regenerated_answer(tx, reply, conversation))
    except JazzError:
        if must_store:
            return Place(conversation)
        raise


def store_answer(tx: Transaction, reply: Reply, place: Place, *, truncated: bool) -> None:
    conversation, regenerated = place
    version = AnswerVersion(
        conversation_id=reply.conversation_id,
        message_id=regenerated.id if regenerated else "",
        version=regenerated.version_count + 1 if regenerated else 1,
        created_at=tx.now,
        parts=reply.progress.parts(),
        truncated=truncated,
    )
    if sent := reply.evidence:
        evidence = {each.name: getattr(sent, each.name) for each in fields(sent)}
        version = replace(version, **evidence, citations=citations_in(version.text, sent.sources.passages))
    if conversation and regenerated:
        answers.show_version(tx, conversation, regenerated, version)
        tx.answers.save([version])
        reply.question_position, reply.answer_position = reply.history_end + 1, regenerated.position
        return
    question, answer = _add_exchange(tx, reply, conversation, version)
    tx.answers.save([replace(version, message_id=answer.id)])
    if reply.options.context:
        tx.contexts.add([QuestionContext(*question.key, reply.options.context)])
    tx.files.attach(Attachment.all_of(question.key, question.position, reply.options.file_ids))
    reply.question_position, reply.answer_position = question.position, answer.position


def _regenerated_answer(tx: Transaction, reply: Reply, conversation: Conversation) -> Message | None:
    if reply.regenerated_message_id is None:
        return None
    [answer] = tx.messages.get([reply.regenerated_message_id]).values()
    if answer.position != conversation.message_count:
        raise failures.overtaken()
    answers.require_room_for_a_version(answer, None)
    answers.require_no_write(tx, answer, None)
    return answer


def _add_exchange(
    tx: Transaction, reply: Reply, conversation: Conversation | None, answer: AnswerVersion
) -> list[Message]:
    turns = [Turn(Role.USER, reply.question), Turn(Role.ASSISTANT, answer.text, truncated=answer.truncated)]
    if conversation:
        return writing.append(tx, conversation, turns)
    project = available_project(tx, reply.project_id)
    blank = writing.blank_conversation(tx, None, project.id if project else None)
    return writing.insert(tx, replace(blank, id=reply.conversation_id), turns)
