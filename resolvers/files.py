"""Adding files to projects, and deleting them. They are uploaded to `POST /files`."""

from typing import Annotated

import strawberry
from strawberry import ID

from domain.use_cases.files import deleting, uses
from schema.context import Info
from schema.describing import argument
from schema.history import Project
from schema.payloads import DeletePayload, ProjectPayload, mutation

FileId = Annotated[ID, argument("A file of yours.")]


@strawberry.type
class FileMutations:
    @mutation(ProjectPayload, "Adds a file to a project of yours, where every question then searches it.")
    async def project_file_add(
        self,
        info: Info,
        project_id: Annotated[ID, argument("The project's id.")],
        file_id: FileId,
        replace: Annotated[bool, argument("Take out the project's other files of that name.")] = False,
    ) -> ProjectPayload | None:
        project = await info.context.write(uses.add_to_project, project_id, file_id, replacing=replace)
        return ProjectPayload(project=Project.of(info.context, project))

    @mutation(DeletePayload, "Deletes a file for good, from every project, question and fork. Answers stay.")
    async def file_delete(self, info: Info, id: FileId) -> DeletePayload | None:
        return DeletePayload(deleted_id=ID(await info.context.write(deleting.delete, id)))
