"""Storing the host's turns, and choosing and rating answers."""

from typing import Annotated

import strawberry
from strawberry import ID, UNSET

from domain.records.history import Rating
from domain.use_cases.conversations import answers, creating
from domain.use_cases.quality import feedback
from schema.context import Info
from schema.describing import argument, from_record, resolved
from schema.history import Conversation
from schema.inputs import CLEARABLE, KEY_DESCRIPTION, MessageInput, required
from schema.messages import Message
from schema.payloads import MessagePayload, MessagesAppendPayload, mutation
from schema.quality import FeedbackPreview

AnswerId = Annotated[ID, argument("The answer's message id.")]
RatedVersion = Annotated[int | None, argument("The version to rate. Omitted: the chosen one.")]


@strawberry.type
class MessageQueries:
    @resolved(
        "What `messageFeedbackSet` with `share` would share, and with whom. Null unless it is your answer."
    )
    async def feedback_preview(
        self, info: Info, id: AnswerId, version: RatedVersion = None
    ) -> FeedbackPreview | None:
        found = await info.context.read(feedback.preview, id, version)
        return from_record(FeedbackPreview, found[0], permissions=found[1]) if found else None


@strawberry.type
class MessageMutations:
    @mutation("Stores turns as they are, next to each other, without calling a model. All or none.")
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

    @mutation("Goes back to another version of the last answer. Prompts and search then use it.")
    async def message_version_choose(
        self,
        info: Info,
        id: AnswerId,
        version: Annotated[int, argument("From 1 to the message's `versionCount`.")],
    ) -> MessagePayload | None:
        return MessagePayload(
            message=Message.of(await info.context.write(answers.choose_version, id, version))
        )

    @mutation("Rates one version of an answer, in place of any earlier feedback on it.")
    async def message_feedback_set(
        self,
        info: Info,
        id: AnswerId,
        rating: Annotated[Rating | None, CLEARABLE] = UNSET,
        comment: Annotated[str | None, argument("Up to 2,000 characters.")] = None,
        version: RatedVersion = None,
        share: Annotated[bool, argument("True also makes a report. False withdraws one.")] = False,
        with_platform: Annotated[
            bool, argument("False keeps the report from the platform. Pass the preview's `forPlatform`.")
        ] = True,
    ) -> MessagePayload | None:
        rating = required(rating, "Give a rating, or null to clear the feedback.", "rating")
        message = await info.context.write(
            feedback.set_feedback, id, version, rating, comment, share, with_platform
        )
        return MessagePayload(message=Message.of(message))
