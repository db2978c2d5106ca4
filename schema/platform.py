"""Plans, and what the operator reads across workspaces."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated

import strawberry
from strawberry import UNSET, field

from domain.records import governance as records
from domain.use_cases.governance import platform
from domain.use_cases.quality.insights import window
from schema.common import After, Connection, First, Long, connection
from schema.context import Info
from schema.describing import argument, from_record, optional, resolved
from schema.quality import Days, FeedbackReport, Insights, reports_field


@strawberry.type(description="The ceilings that the operator has set for a workspace. Null is no limit.")
class Plan:
    monthly_tokens: Long | None = field(description="The workspace's own allowance can only be lower.")
    file_bytes: Long | None = field(description="The `storedBytes` of everyone's files.")
    models: list[str] | None = field(description="The models that may answer, as a choice or as a fallback.")


@strawberry.input(description="An omitted field is kept, and null lifts its limit.")
class PlanInput:
    monthly_tokens: Long | None = optional("Tokens in a UTC calendar month.", default=UNSET)
    file_bytes: Long | None = optional("The `storedBytes` of everyone's files.", default=UNSET)
    models: list[str] | None = optional("Names of the server's models and fallbacks.", default=UNSET)


@strawberry.type(description="One workspace's totals for a period.")
class WorkspaceUsage:
    workspace_id: str = field(description="As in its people's tokens.")
    plan: Plan = field(description="As it is now.")
    requests: int = field(description="Calls to a model, failed ones included.")
    input_tokens: Long = field(description="Their prompts' tokens.")
    output_tokens: Long = field(description="Their answers' tokens.")
    cost_usd: Decimal | None = field(description="In US dollars, for the calls whose price is known.")

    @classmethod
    def of(cls, usage: records.WorkspaceUsage) -> "WorkspaceUsage":
        return from_record(cls, usage, plan=from_record(Plan, usage.plan))


@strawberry.type(description="The operator's view of all workspaces. It leads to no conversation.")
class Platform:
    @resolved("Every workspace by its id, with the usage of the calls that began in [from, to).")
    async def workspaces(
        self,
        info: Info,
        start: Annotated[datetime | None, argument("Omitted: this UTC month's start.", name="from")] = None,
        end: Annotated[datetime | None, argument("Omitted: this UTC month's end.", name="to")] = None,
        first: First = 100,
        after: After = None,
    ) -> Connection[WorkspaceUsage]:
        page = await info.context.read_heavy(platform.workspaces, start, end, first, after)
        return connection(page, WorkspaceUsage.of)

    feedback_reports: Connection[FeedbackReport] = reports_field(
        "The reports of the workspaces that share them, newest first.", of_platform=True
    )

    @resolved("All workspaces' counts together. Its documents are only those for everyone.")
    async def insights(self, info: Info, days: Days = 30) -> Insights:
        return Insights(window=await info.context.read(window, days, of_platform=True))
