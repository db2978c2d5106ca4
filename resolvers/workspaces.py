"""Who is asking, the administration of their workspace, and the operator's of all workspaces."""

from typing import Annotated
from urllib.parse import quote

import strawberry
from strawberry import ID, UNSET

from domain.use_cases.governance import platform, removal, settings
from schema.context import Info
from schema.describing import argument, from_record, resolved
from schema.governance import Viewer, Workspace
from schema.inputs import WorkspaceUpdateInput, given_fields
from schema.payloads import PersonErasePayload, PlanPayload, WorkspaceErasePayload, WorkspacePayload, mutation
from schema.platform import Plan, PlanInput, Platform

_FOR_OPERATORS = " Needs the permission `platform:admin`, in the platform's own workspace."

WorkspaceId = Annotated[str, argument("As in its people's tokens.")]


@strawberry.type
class WorkspaceQueries:
    @resolved("Who you are, according to your token.")
    def viewer(self, info: Info) -> Viewer:
        caller = info.context.caller
        return Viewer(
            id=ID(f"viewer_{quote(caller.workspace_id)}:{quote(caller.person_id)}"),
            person_id=caller.person_id,
            workspace_id=caller.workspace_id,
            permissions=sorted(caller.permissions),
        )

    @resolved("Your workspace.")
    async def workspace(self, info: Info) -> Workspace:
        return Workspace.of(info.context, await info.context.read(lambda tx: tx.workspace.settings()))


@strawberry.type
class PlatformQueries:
    @resolved("All workspaces' usage and plans." + _FOR_OPERATORS)
    def platform(self, info: Info) -> Platform | None:
        platform.require_operator(info.context.caller)
        return Platform()


@strawberry.type
class WorkspaceMutations:
    @mutation("Sets a workspace's ceilings, even before its first sign-in." + _FOR_OPERATORS)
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
        "Does `personErase` for everyone in a workspace, and clears its instructions. Totals stay, for "
        "billing." + _FOR_OPERATORS
    )
    async def workspace_erase(self, info: Info, workspace_id: WorkspaceId) -> WorkspaceErasePayload | None:
        erased = await platform.erase_workspace(
            info.context.services.store, info.context.caller, workspace_id
        )
        return WorkspaceErasePayload(erased_conversations=erased)

    @mutation("Changes the workspace's settings. Needs the permission `workspace:admin`.")
    async def workspace_update(
        self, info: Info, input: Annotated[WorkspaceUpdateInput, argument("What to change.")]
    ) -> WorkspacePayload | None:
        changed = await info.context.write(settings.update, given_fields(input))
        return WorkspacePayload(workspace=Workspace.of(info.context, changed))

    @mutation(
        "Removes a person's history, projects and replies for good, and takes their id out of the "
        "ledger and the audit log. Totals stay. Needs the permission `workspace:admin`."
    )
    async def person_erase(
        self, info: Info, person_id: Annotated[str, argument("Their id, as in their token.")]
    ) -> PersonErasePayload | None:
        erased = await removal.erase_person(info.context.services.store, info.context.caller, person_id)
        return PersonErasePayload(erased_conversations=erased)
