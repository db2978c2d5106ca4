"""Who is asking, and the administration of their workspace."""

from typing import Annotated
from urllib.parse import quote

import strawberry
from strawberry import ID

from domain.use_cases.governance import removal, settings
from schema.context import Info
from schema.describing import argument, resolved
from schema.governance import Viewer, Workspace
from schema.inputs import WorkspaceUpdateInput, given_fields
from schema.payloads import PersonErasePayload, WorkspacePayload, mutation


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
class WorkspaceMutations:
    @mutation(WorkspacePayload, "Changes the workspace's settings. Needs the permission `workspace:admin`.")
    async def workspace_update(
        self, info: Info, input: Annotated[WorkspaceUpdateInput, argument("What to change.")]
    ) -> WorkspacePayload | None:
        changed = await info.context.write(settings.update, given_fields(input))
        return WorkspacePayload(workspace=Workspace.of(info.context, changed))

    @mutation(
        PersonErasePayload,
        "Removes a person's history, projects and replies for good, and takes their id out of the "
        "ledger and the audit log. Totals stay. Needs the permission `workspace:admin`.",
    )
    async def person_erase(
        self, info: Info, person_id: Annotated[str, argument("Their id, as in their token.")]
    ) -> PersonErasePayload | None:
        erased = await removal.erase_person(info.context.services.store, info.context.caller, person_id)
        return PersonErasePayload(erased_conversations=erased)
