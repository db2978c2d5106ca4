"""Storing the host's turns, and choosing and rating answers."""

from typing import Annotated

import strawberry
from strawberry import ID, UNSET

from domain.records.history import Rating
from domain.use_cases.conversations import answers, creating
from schema.context import Info
from schema.describing import argument
from schema.history import Conversation
from schema.inputs import KEY_DESCRIPTION, MessageInput, required
from schema.messages import Message
from schema.payloads import MessagePayload, MessagesAppendPayload, mutation

AnswerId = Annotated[ID, argument("The answer's message id.")]


@strawberry.type
class MessageMutations:
    @mutation(
        MessagesAppendPayload,
        "Stores turns as they are, next to each other, without calling a model. All or none.",
    )
    async def messages_append(
        self,
        info: Info,
        conversation_id: Annotated[ID, argument("The conversation to add them to.")],
        messages: Annotated[list[MessageInput], argument("1 to 100 turns, oldest first.")],
        idempotency_key: Annotated[str | None, argument(KEY_DESCRIPTION)] = None,
    ) -> MessagesAppendPayload | None:
        turns = [message.to_domain() for message in messages]
        conversation, stored = await info.context.write(
            creating.append, conversation_id, turns, idempotency_key
        )
        return MessagesAppendPayload(
            conversation=Conversation.of(info.context, conversation),
            messages=[Message.of(each) for each in stored],
        )

    @mutation(
        MessagePayload, "Goes back to another version of the last answer. Prompts and search then use it."
    )
    async def message_version_choose(
        self,
        info: Info,
        id: AnswerId,
        version: Annotated[int, argument("From 1 to the message's `versionCount`.")],
    ) -> MessagePayload | None:
        return MessagePayload(
            message=Message.of(await info.context.write(answers.choose_version, id, version))
        )

    @mutation(MessagePayload, "Rates one version of an answer, in place of any earlier feedback on it.")
    async def message_feedback_set(
        self,
        info: Info,
        id: AnswerId,
        rating: Annotated[
            Rating | None, argument("Null clears it. Leaving it out is INVALID_INPUT.")
        ] = UNSET,
        comment: Annotated[str | None, argument("Up to 2,000 characters.")] = None,
        version: Annotated[int | None, argument("The version to rate. Omitted: the chosen one.")] = None,
    ) -> MessagePayload | None:
        rating = required(rating, "Give a rating, or null to clear the feedback.", "rating")
        message = await info.context.write(answers.set_feedback, id, rating, comment, version)
        return MessagePayload(message=Message.of(message))
