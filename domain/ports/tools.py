"""The ports to tools, and to JSON Schema."""

from collections.abc import Sequence
from typing import Protocol

from domain.records.callers import Caller
from domain.records.replies.tools import Tool, ToolResult


class ToolFailure(Exception):
    """A call got no result. `reason` is for the log and the model, so it quotes nothing."""

    def __init__(self, reason: str, *, may_have_run: bool) -> None:
        super().__init__(reason)
        self.reason = reason
        self.may_have_run = may_have_run


class Toolset(Protocol):
    """One source of tools. Approval, deadlines and sending a write at most once are the domain's."""

    @property
    def name(self) -> str:
        """The `server` of its tools."""

    def allows(self, caller: Caller) -> bool:
        """Whether the caller's workspace and permissions may use it."""

    async def tools(self, caller: Caller) -> Sequence[Tool]:
        """In a stable order. Raises ToolFailure where they cannot be listed."""

    async def call(
        self, caller: Caller, name: str, arguments: str, *, must_only_read: bool = False
    ) -> ToolResult:
        """Sends the call once, or raises ToolFailure."""


class SchemaChecker(Protocol):
    """Schemas and arguments are untrusted JSON text: a check fetches nothing, and its work is bounded."""

    async def schema_problem(self, caller: Caller, schema: str) -> str | None:
        """Why it is no JSON Schema of an object, as a phrase for the client's developer."""

    async def arguments_problem(self, caller: Caller, schema: str, arguments: str) -> str | None:
        """How they break the schema, as a phrase for the model."""
