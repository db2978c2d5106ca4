"""The viewer, their workspace, and what its administrators read."""

from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Annotated

import strawberry
from strawberry import ID, field

from domain.records.governance import (
    AuditAction,
    AuditFilter,
    ModelRequestPurpose,
    ModelRequestStatus,
    UsageGrouping,
    UsageOrder,
    WorkspaceSettings,
)
from domain.records.governance import ModelRequest as ModelRequestRecord
from domain.records.replies.assistant import offered_to
from domain.use_cases.files import uses
from domain.use_cases.governance import allowances, reports
from domain.use_cases.quality.insights import window
from domain.use_cases.replies.admitting.admission import lasting_refusal
from schema.common import After, Connection, First, Long, UserError, connection
from schema.context import Context, Info
from schema.describing import argument, from_record, resolved
from schema.files import File
from schema.platform import Plan
from schema.quality import Days, FeedbackReport, Insights, reports_field

_FOR_ADMINS = " Needs the permission `workspace:admin`."


@strawberry.type(description="Tokens in the current UTC calendar month.")
class Usage:
    used_tokens: Long = field(description="Spent by replies that have ended.")
    held_tokens: Long = field(description="Set aside for replies that are running.")
    remaining_tokens: Long | None = field(description="What the tightest allowance has left; null with none.")
    resets_at: datetime = field(description="When the next month starts.")


@strawberry.type(description="A row of the ledger: one call to a model. It holds no conversation text.")
class ModelRequest:
    id: ID = field(description="Unique, and prefixed with req_.")
    person_id: str | None = field(
        description="Who asked; null once they have been erased, and for a collection's passages."
    )
    purpose: ModelRequestPurpose = field(description="What it was for.")
    reply_id: ID | None = field(
        description="The reply that it was for, if any. Steps, retries and fallbacks share one."
    )
    attempt: int = field(description="Which of that reply's calls it was, from 1.")
    model: str = field(description="The model that was called.")
    assistant_key: str | None = field(description="The assistant that it was for, if any.")
    status: ModelRequestStatus = field(description="How it went.")
    input_tokens: int = field(description="The prompt's tokens, cached ones included.")
    output_tokens: int = field(description="The answer's tokens, reasoning included.")
    cached_tokens: int = field(description="The input tokens that the provider read from its cache.")
    reasoning_tokens: int = field(description="The output tokens that were reasoning.")
    estimated: bool = field(description="The provider gave no full count, so Jazz estimated it.")
    cost_usd: Decimal | None = field(description="In US dollars; null where the model's price is unknown.")
    latency_ms: int | None = field(description="How long the call took.")
    provider_request_id: str | None = field(description="The provider's own id for the call.")
    prompt_hash: str = field(description="SHA-256 of the prompt, in hexadecimal.")
    created_at: datetime = field(description="When the call began.")

    @classmethod
    def of(cls, record: ModelRequestRecord) -> "ModelRequest":
        is_reply = record.purpose is ModelRequestPurpose.REPLY
        return from_record(cls, record, reply_id=record.subject_id if is_reply else None)


@strawberry.type(description="The ledger's totals for one person, model, day or assistant.")
class UsageRow:
    key: str | None = field(description="The person's id, the model, the day or the assistant's key, if any.")
    requests: int = field(description="Calls to a model, failed ones included.")
    input_tokens: Long = field(description="Their prompts' tokens.")
    output_tokens: Long = field(description="Their answers' tokens.")
    cost_usd: Decimal | None = field(description="In US dollars, for the calls whose price is known.")


@strawberry.type(description="Something that was done in the workspace. It holds no conversation text.")
class AuditEvent:
    id: ID = field(description="Unique, and prefixed with audit_.")
    action: AuditAction = field(description="What was done.")
    actor_id: str | None = field(
        description='Who did it: "(operator)" for a command or a plan; null for retention or an erasure.'
    )
    subject_id: str | None = field(
        description="The id of the conversation, project or workspace that it was done to, or of the "
        "person whose history an operator exported. Null for a group."
    )
    detail: str | None = field(
        description="JSON. With SETTINGS_CHANGED: the new values, and `true` for new instructions. "
        "With TOOL_CALLED: `server`, `tool`, `callId` and, once its reply has ended, `status`. "
        "With MENTIONS_ERASED: how many `conversations` and `files`. "
        "With a project's events: the `name` that it had while it was shared."
    )
    created_at: datetime = field(description="When it was done; for a group, when its first was.")
    count: int = field(description="How many events this stands for: 1, unless `groupExpiries` joined some.")


@strawberry.type(description="How one model's answers were rated.")
class FeedbackTotal:
    model: str | None = field(description="Null for answers that were imported, or written by the host.")
    up: int = field(description="How many were rated up.")
    down: int = field(description="How many were rated down.")


@strawberry.type(description="A teammate that the operator has shaped for one part of the product.")
class Assistant:
    key: str = field(description="Give it as a question's `assistant`.")
    name: str = field(description="Its name, to show.")
    description: str | None = field(description="What it is for.")
    starters: list[str] = field(description="Questions to suggest on an empty page.")

    @classmethod
    def offered(cls, context: Context) -> "list[Assistant]":
        offered = offered_to(context.caller, context.services.replies.policy.assistants)
        return [from_record(cls, each) for each in offered if each.key]


@strawberry.type(description="A model that a question can name.")
class Model:
    name: str = field(description="Give it as a question's `model`.")
    is_default: bool = field(description="It answers a question that names none.")
    calls_tools: bool = field(description="Whether it is offered tools.")
    sees_images: bool = field(description="Whether the model itself accepts images.")


@strawberry.type(description="A tool on one of the operator's MCP servers.")
class Tool:
    server: str = field(description="The server's name.")
    name: str = field(description="The tool's own name.")
    title: str = field(description="Its name for people.")
    needs_approval: bool = field(description="In a shared project every tool does, whatever this says.")


@strawberry.type(description="The person whom your token names.")
class Viewer:
    id: ID = field(description="Prefixed, so that it cannot collide in a client's cache.")
    person_id: str = field(description="Your id in the workspace.")
    workspace_id: str = field(description="Your workspace's id.")
    permissions: list[str] = field(description="Your token's permissions, sorted.")

    @resolved("Your own usage this month.")
    async def usage(self, info: Info) -> Usage | None:
        return from_record(Usage, await info.context.read(allowances.usage, whole_workspace=False))

    @resolved("The files that you uploaded, newest first.")
    async def files(self, info: Info, first: First = 30, after: After = None) -> Connection[File]:
        return connection(
            await info.context.read(uses.own_page, first, after), partial(File.of, info.context)
        )

    @resolved("The `storedBytes` of all your files.")
    async def file_bytes(self, info: Info) -> Long:
        return Long(await info.context.read(lambda tx: tx.files.bytes_stored(whole_workspace=False)))

    @resolved("The most that `fileBytes` can be. The workspace's plan can also limit everyone's together.")
    def file_bytes_limit(self, info: Info) -> Long:
        return Long(info.context.services.files.bytes_per_person)

    @resolved("The models that you can choose from, the default first.")
    async def models(self, info: Info) -> list[Model]:
        choices = await info.context.services.replies.models(info.context.caller)
        return [from_record(Model, each, is_default=not index) for index, each in enumerate(choices)]

    @resolved("The assistants that you may use, the default first. Empty where the server has none.")
    def assistants(self, info: Info) -> list[Assistant]:
        return Assistant.offered(info.context)

    @resolved("The MCP tools that any assistant can use for you now. A server that is down has none.")
    async def tools(self, info: Info) -> list[Tool]:
        return [
            from_record(Tool, each) for each in await info.context.services.replies.tools(info.context.caller)
        ]

    @resolved("Why a reply would be refused now: a permission, the AI switch or an allowance. Else null.")
    async def reply_refusal(self, info: Info) -> UserError | None:
        refusal = await info.context.read(lasting_refusal, info.context.services.replies.policy)
        return UserError.of(refusal) if refusal else None


@strawberry.type(description="Your organisation's settings and, for its administrators, its records.")
class Workspace:
    id: ID = field(description="Prefixed, so that it cannot collide in a client's cache.")
    organization_name: str = field(description="The name that the model is told it works for.")
    ai_enabled: bool = field(description="The AI switch. While it is off, history works and replies do not.")
    monthly_tokens: Long | None = field(
        description="The workspace's own allowance; null leaves only the plan's."
    )
    monthly_tokens_per_person: Long | None = field(description="Each person's allowance; null is no limit.")
    retention_days: int | None = field(
        description="Days after its last update that a conversation is deleted."
    )
    instructions: str | None = field(description="Sent to the model with every question in the workspace.")
    tools_enabled: bool = field(description="The switch for MCP tools. It leaves a client's own tools alone.")
    recall_enabled: bool = field(description="A question also gets up to 30 older messages that bear on it.")
    share_feedback_with_platform: bool = field(
        description="The platform reads the reports made while this is on."
    )
    plan: Plan = field(description="The operator's ceilings, which its own settings cannot lift.")

    @classmethod
    def of(cls, context: Context, settings: WorkspaceSettings) -> "Workspace":
        return from_record(
            cls,
            settings,
            id=f"workspace_{context.caller.workspace_id}",
            organization_name=settings.organization_name or context.services.replies.policy.organization_name,
            plan=from_record(Plan, settings.plan),
        )

    @resolved("Everyone's usage this month." + _FOR_ADMINS)
    async def usage(self, info: Info) -> Usage | None:
        return from_record(Usage, await info.context.read(reports.workspace_usage))

    @resolved("A month's usage." + _FOR_ADMINS)
    async def usage_report(
        self,
        info: Info,
        group_by: Annotated[UsageGrouping, argument("What each row stands for.")],
        month: Annotated[str | None, argument("A UTC month, such as 2026-03. Omitted: this one.")] = None,
        first: First = 100,
        after: After = None,
        order_by: Annotated[UsageOrder, argument("A cursor serves one order.")] = UsageOrder.KEY,
    ) -> Connection[UsageRow] | None:
        page = await info.context.read_heavy(reports.usage_report, group_by, month, first, after, order_by)
        return connection(page, partial(from_record, UsageRow))

    @resolved("The ledger, newest first." + _FOR_ADMINS)
    async def model_requests(
        self,
        info: Info,
        first: First = 30,
        after: After = None,
        purpose: Annotated[
            ModelRequestPurpose, argument("Only the calls that were for this.")
        ] = ModelRequestPurpose.REPLY,
    ) -> Connection[ModelRequest] | None:
        return connection(await info.context.read(reports.ledger, purpose, first, after), ModelRequest.of)

    @resolved("The audit log, newest first." + _FOR_ADMINS)
    async def audit_events(
        self,
        info: Info,
        first: First = 30,
        after: After = None,
        group_expiries: Annotated[
            bool, argument("Shows each UTC day's CONVERSATION_EXPIRED events as one, with their `count`.")
        ] = False,
        action: Annotated[AuditAction | None, argument("Only this action.")] = None,
        actor_id: Annotated[str | None, argument("Only what this person did.")] = None,
        start: Annotated[datetime | None, argument("From this time on.", name="from")] = None,
        end: Annotated[datetime | None, argument("Before this time.", name="to")] = None,
    ) -> Connection[AuditEvent] | None:
        read = info.context.read_heavy if group_expiries or action else info.context.read
        where = AuditFilter(action, actor_id, start, end)
        page = await read(reports.audit_events, where, first, after, group_expiries=group_expiries)
        return connection(page, partial(from_record, AuditEvent))

    @resolved("How many of everyone's conversations are older than this retention allows." + _FOR_ADMINS)
    async def conversations_past_retention(
        self, info: Info, days: Annotated[int, argument("A value for `retentionDays`, from 1 to 36,500.")]
    ) -> int:
        return await info.context.read_heavy(reports.conversations_past_retention, days)

    @resolved("The ratings of the answers that are still stored, by model." + _FOR_ADMINS)
    async def feedback_totals(self, info: Info) -> list[FeedbackTotal] | None:
        return [
            from_record(FeedbackTotal, total)
            for total in await info.context.read_heavy(reports.feedback_totals)
        ]

    feedback_reports: Connection[FeedbackReport] | None = reports_field(
        "The reports that you can read, newest first. Needs the permission `feedback:review`.",
        of_platform=False,
    )

    @resolved("How its answers are doing. Needs the permission `workspace:admin` or `feedback:review`.")
    async def insights(self, info: Info, days: Days = 30) -> Insights | None:
        return Insights(window=await info.context.read(window, days, of_platform=False))
