"""The operator's plans, billing and erasure."""

from typing import Annotated

import strawberry
from strawberry import UNSET

from domain.use_cases.governance import platform
from schema.context import Info
from schema.describing import argument, from_record, resolved
from schema.inputs import given_fields
from schema.payloads import PlanPayload, WorkspaceErasePayload, mutation
from schema.platform import Plan, PlanInput, Platform

_FOR_OPERATORS = " Needs the permission `platform:admin`, in the platform's own workspace."

WorkspaceId = Annotated[str, argument("As in its people's tokens.")]


@strawberry.type
class PlatformQueries:
    @resolved("All workspaces' usage and plans." + _FOR_OPERATORS)
    def platform(self, info: Info) -> Platform | None:
        platform.require_operator(info.context.caller)
        return Platform()


@strawberry.type
class PlatformMutations:
    @mutation(PlanPayload, "Sets a workspace's ceilings, even before its first sign-in." + _FOR_OPERATORS)
    async def workspace_plan_set(
        self,
        info: Info,
        workspace_id: WorkspaceId,
        plan: Annotated[PlanInput | None, argument("What to change. Null restores the defaults.")] = UNSET,
    ) -> PlanPayload | None:
        services = info.context.services
        changes = {} if plan is UNSET else given_fields(plan) if plan else None
        models = await services.replies.model_names()
        saved = await platform.set_plan(services.store, info.context.caller, workspace_id, changes, models)
        return PlanPayload(plan=from_record(Plan, saved))

    @mutation(
        WorkspaceErasePayload,
        "Does `personErase` for everyone in a workspace, and clears its instructions. Totals stay, for "
        "billing." + _FOR_OPERATORS,
    )
    async def workspace_erase(self, info: Info, workspace_id: WorkspaceId) -> WorkspaceErasePayload | None:
        erased = await platform.erase_workspace(
            info.context.services.store, info.context.caller, workspace_id
        )
        return WorkspaceErasePayload(erased_conversations=erased)
