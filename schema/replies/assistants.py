"""The assistants that a question can name."""

import strawberry
from strawberry import field

from domain.records.replies.assistant import offered_to
from schema.context import Context
from schema.describing import from_record


@strawberry.type(description="A teammate that the operator has shaped for one part of the product.")
class Assistant:
    key: str = field(description="Give it as a question's `assistant`.")
    name: str = field(description="Its name, to show.")
    description: str | None = field(description="What it is for.")
    starters: list[str] = field(description="Questions to suggest on an empty page.")

    @classmethod
    def offered(cls, context: Context) -> "list[Assistant]":
        offered = offered_to(context.caller, context.services.replies.policy.assistants)
        return [from_record(cls, each, starters=list(each.starters)) for each in offered if each.key]
