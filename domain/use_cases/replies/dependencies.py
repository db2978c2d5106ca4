"""What replies need from outside: the ports, and the operator's settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from domain.ports import Store
from domain.ports.files import SheetRunner
from domain.ports.model import ModelGateway
from domain.ports.retriever import Retriever
from domain.ports.telemetry import Telemetry
from domain.ports.tools import SchemaChecker, Toolset
from domain.records.replies.assistant import Assistant


@dataclass(frozen=True, slots=True)
class ReplyPolicy:
    organization_name: str
    assistants: Sequence[Assistant]
    max_output_tokens: int
    first_token_seconds: float
    answer_seconds: float
    tool_seconds: float
    lease_seconds: float
    drain_seconds: float
    replies_per_minute: int
    running_replies_per_person: int


@dataclass(frozen=True, slots=True)
class Dependencies:
    store: Store
    gateway: ModelGateway
    toolsets: Sequence[Toolset]
    retriever: Retriever
    sheets: SheetRunner
    schemas: SchemaChecker
    telemetry: Telemetry
    policy: ReplyPolicy
    # Goes around each toolset of a reply, Jazz's own too.
    wrap_toolset: Callable[[Toolset], Toolset] = lambda toolset: toolset
