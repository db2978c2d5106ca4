"""Projects, and the files in them. A file is uploaded to `POST /files`."""

from functools import partial
from typing import Annotated

import strawberry
from strawberry import ID

from domain.use_cases import projects
from domain.use_cases.files import deleting, uses
from schema.common import After, Connection, First, connection
from schema.context import Info
from schema.describing import argument, resolved
from schema.history import Project
from schema.inputs import ProjectCreateInput, ProjectUpdateInput, given_fields
from schema.payloads import DeletePayload, ProjectPayload, mutation

ProjectId = Annotated[ID, argument("The project's id.")]


FileId = Annotated[ID, argument("A file of yours.")]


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
    @mutation("Adds a file to a project of yours, where every question then searches it.")
    async def project_file_add(
        self,
        info: Info,
        project_id: Annotated[ID, argument("The project's id.")],
        file_id: FileId,
        replace: Annotated[bool, argument("Take out the project's other files of that name.")] = False,
    ) -> ProjectPayload | None:
        project = await info.context.write(uses.add_to_project, project_id, file_id, replacing=replace)
        return ProjectPayload(project=Project.of(info.context, project))

    @mutation("Deletes a file for good, from every project, question and fork. Answers stay.")
    async def file_delete(self, info: Info, id: FileId) -> DeletePayload | None:
        return DeletePayload(deleted_id=ID(await info.context.write(deleting.delete, id)))

    @mutation("Creates a project.")
    async def project_create(
        self, info: Info, input: Annotated[ProjectCreateInput, argument("Its name and description.")]
    ) -> ProjectPayload | None:
        project = await info.context.write(projects.create, input.to_domain(), input.idempotency_key)
        return ProjectPayload(project=Project.of(info.context, project))

    @mutation("Renames, describes, shares or unshares a project of yours.")
    async def project_update(
        self, info: Info, id: ProjectId, input: Annotated[ProjectUpdateInput, argument("What to change.")]
    ) -> ProjectPayload | None:
        project = await info.context.write(projects.update, id, given_fields(input))
        return ProjectPayload(project=Project.of(info.context, project))

    @mutation(
        "Deletes a project for good, with the files that only it uses. Its conversations stay, unfiled."
    )
    async def project_delete(self, info: Info, id: ProjectId) -> DeletePayload | None:
        return DeletePayload(deleted_id=ID(await info.context.write(projects.delete, id)))
