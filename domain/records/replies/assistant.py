"""The description of what answers a question, and which one a person gets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from domain.records.callers import Caller
from domain.records.errors import forbidden, invalid

ASSISTANT_KEY = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


@dataclass(frozen=True, slots=True)
class Assistant:
    """It only narrows what a person can reach. Where the operator names none, there is one without a key."""

    key: str | None = None
    name: str = ""
    description: str | None = None
    starters: tuple[str, ...] = ()
    permission: str | None = None
    # In place of Jazz's own sentences.
    instructions: str | None = None
    # For a question that names none, where the plan includes it. None is the workspace's default.
    model: str | None = None
    # The names of the tool servers that it may use. None is all of them.
    servers: frozenset[str] | None = None
    # The keys of the collections that it may search. None is all of them.
    collections: frozenset[str] | None = None

    def uses_server(self, name: str) -> bool:
        return self.servers is None or name in self.servers


# Stands in for an assistant that was withdrawn while its reply waited.
WITHDRAWN = Assistant(servers=frozenset(), collections=frozenset())


def offered_to(caller: Caller, assistants: Sequence[Assistant]) -> list[Assistant]:
    return [each for each in assistants if each.permission is None or each.permission in caller.permissions]


def find_assistant(caller: Caller, assistants: Sequence[Assistant], key: str | None) -> Assistant | None:
    """Without a key, the first that the caller may use."""
    return next((each for each in offered_to(caller, assistants) if key in (None, each.key)), None)


def require_assistant(caller: Caller, assistants: Sequence[Assistant], key: str | None) -> Assistant:
    """Never falls back to another, which could have other instructions and tools."""
    if found := find_assistant(caller, assistants, key):
        return found
    if key is None:
        raise forbidden("No assistant is available to you. Ask an administrator for access to one.")
    if any(each.key == key for each in assistants):
        raise forbidden("You do not have access to that assistant. Choose another.", ["assistant"])
    raise invalid("That assistant is not on offer. Choose another.", ["assistant"])
