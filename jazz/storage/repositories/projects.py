"""Projects in SQL."""

from collections.abc import Collection
from typing import Any

from sqlmodel import col, delete, tuple_

from domain.records.history import Project
from domain.records.paging import PageRequest
from domain.use_cases.projects import sort_name
from jazz.storage.repositories import Repository
from jazz.storage.rows import as_records, select_record, values_of
from jazz.storage.scope import owned, shared_project, visible_project
from jazz.storage.session import IDS
from jazz.storage.tables.history import ProjectRow

_PROJECTS = select_record(ProjectRow)
# Prebuilt: lists of conversations, and every change to a filed one, look their projects up.
_GET = _PROJECTS.where(visible_project(), col(ProjectRow.id).in_(IDS))


class SqlProjects(Repository):
    def get(self, ids: Collection[str]) -> dict[str, Project]:
        return {row.id: Project(**row._asdict()) for row in self._session.rows_by_id(_GET, ids)}

    def select(self, page: PageRequest[tuple[str, str]], *, own_only: bool = False) -> list[Project]:
        order = (col(ProjectRow.sort_name), col(ProjectRow.id))
        following = _PROJECTS.where(tuple_(*order) > (page.after or ("", ""))).order_by(*order)
        # Two queries, because each can read an index in order. One with an OR could not.
        found = {
            project.id: project
            for whose in ([owned(ProjectRow)] if own_only else [owned(ProjectRow), shared_project()])
            for project in as_records(Project, self._session.rows(following.where(whose).limit(page.rows)))
        }
        return sorted(found.values(), key=lambda project: (sort_name(project), project.id))[: page.rows]

    def with_origins(self, origins: Collection[str]) -> list[Project]:
        query = _PROJECTS.where(owned(ProjectRow), col(ProjectRow.origin).in_(origins))
        return as_records(Project, self._session.rows(query))

    def add(self, project: Project) -> None:
        self._session.add_rows(ProjectRow, [_values(project)])

    def save(self, project: Project) -> None:
        self._session.update(
            ProjectRow, _values(project), id=project.id, owner_id=self._session.caller.person_id
        )

    def delete(self, project_id: str) -> None:
        self._session.exec(delete(ProjectRow).where(owned(ProjectRow), col(ProjectRow.id) == project_id))


def _values(project: Project) -> dict[str, Any]:
    return values_of(project) | {"sort_name": sort_name(project)}
