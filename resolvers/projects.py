"""Listing, creating, changing and deleting projects."""

from functools import partial
from typing import Annotated

import strawberry
from strawberry import ID

from domain.use_cases import projects
from schema.common import After, Connection, First, connection
from schema.context import Info
from schema.describing import argument, resolved
from schema.history import Project
from schema.inputs import ProjectCreateInput, ProjectUpdateInput, given_fields
from schema.payloads import DeletePayload, ProjectPayload, mutation

ProjectId = Annotated[ID, argument("The project's id.")]


@strawberry.type
class ProjectQueries:
    @resolved("One project.")
    async def project(self, info: Info, id: ProjectId) -> Project | None:
        return await Project.find(info.context, id)

    @resolved("Your projects and the workspace's shared ones, by name.")
    async def projects(self, info: Info, first: First = 100, after: After = None) -> Connection[Project]:
        return connection(
            await info.context.read(projects.select, first, after), partial(Project.of, info.context)
        )


@strawberry.type
class ProjectMutations:
    @mutation(ProjectPayload, "Creates a project.")
    async def project_create(
        self, info: Info, input: Annotated[ProjectCreateInput, argument("Its name and description.")]
    ) -> ProjectPayload | None:
        project = await info.context.write(projects.create, input.to_domain(), input.idempotency_key)
        return ProjectPayload(project=Project.of(info.context, project))

    @mutation(ProjectPayload, "Renames, describes, shares or unshares a project of yours.")
    async def project_update(
        self, info: Info, id: ProjectId, input: Annotated[ProjectUpdateInput, argument("What to change.")]
    ) -> ProjectPayload | None:
        project = await info.context.write(projects.update, id, given_fields(input))
        return ProjectPayload(project=Project.of(info.context, project))

    @mutation(
        DeletePayload,
        "Deletes a project for good, with the files that only it uses. Its conversations stay, unfiled.",
    )
    async def project_delete(self, info: Info, id: ProjectId) -> DeletePayload | None:
        return DeletePayload(deleted_id=ID(await info.context.write(projects.delete, id)))
