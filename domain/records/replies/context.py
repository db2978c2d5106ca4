"""What a person was looking at when they asked."""

from collections.abc import Sequence
from dataclasses import dataclass

from domain.records.errors import invalid
from domain.records.inputs import MAX_REFERENCE_LENGTH, check_link
from domain.records.text import checked, trimmed

MAX_CONTEXT_ITEMS = 10
MAX_CONTEXT_LENGTH = 32_000


@dataclass(frozen=True, slots=True)
class ContextItem:
    label: str
    text: str
    url: str | None = None

    @property
    def length(self) -> int:
        return len(self.label) + len(self.text) + len(self.url or "")


@dataclass(frozen=True, slots=True)
class QuestionContext:
    """Only the conversation's owner reads it."""

    conversation_id: str
    message_id: str
    items: tuple[ContextItem, ...]


def valid_context(items: Sequence[ContextItem]) -> tuple[ContextItem, ...]:
    if len(items) > MAX_CONTEXT_ITEMS:
        raise invalid(f"A question can have up to {MAX_CONTEXT_ITEMS} items of context.", ["context"])
    if (length := sum(item.length for item in items)) > MAX_CONTEXT_LENGTH:
        message = f"Context can have up to {MAX_CONTEXT_LENGTH:,} characters in all; this has {length:,}."
        raise invalid(message, ["context"])
    return tuple(_valid_item(item, ["context", str(index)]) for index, item in enumerate(items))


def _valid_item(item: ContextItem, field: Sequence[str]) -> ContextItem:
    if item.url:
        check_link(item.url, "A context URL", [*field, "url"])
    return ContextItem(
        trimmed(item.label, "A context label", MAX_REFERENCE_LENGTH, [*field, "label"]),
        checked(item.text, "Context", MAX_CONTEXT_LENGTH, [*field, "text"]),
        item.url or None,
    )
