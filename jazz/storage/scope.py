"""The one place that says which rows a caller may touch. The session fills in who the caller is."""

import sqlalchemy as sa

from jazz.storage.columns import KEY
from jazz.storage.tables import conversations, projects

Condition = sa.ColumnElement[bool]

WORKSPACE = sa.bindparam("caller_workspace", type_=KEY)
PERSON = sa.bindparam("caller_person", type_=KEY)


def in_workspace(table: sa.FromClause) -> Condition:
    return table.c.workspace_id == WORKSPACE


def owned(table: sa.FromClause, owner_column: str = "owner_id") -> Condition:
    return in_workspace(table) & (table.c[owner_column] == PERSON)


def visible_project() -> Condition:
    return in_workspace(projects) & ((projects.c.owner_id == PERSON) | (projects.c.shared == sa.true()))


def shown_when_shared(table: sa.FromClause = conversations) -> Condition:
    return table.c.archived_at.is_(None) & table.c.scope_kind.is_(None)


def visible_conversation(table: sa.FromClause = conversations) -> Condition:
    """The caller's own, and colleagues' unarchived, unscoped ones in shared projects."""
    project = projects.alias()
    is_shared = (
        sa.select(project.c.shared)
        .where(in_workspace(project), project.c.id == table.c.project_id)
        .correlate(table)
        .scalar_subquery()
    )
    return in_workspace(table) & unindexed(
        (table.c.owner_id == PERSON) | (shown_when_shared(table) & is_shared)
    )


def unindexed(condition: Condition) -> Condition:
    """The same test, in a form that cannot lure a planner away from the index that the query is meant for."""
    return sa.func.coalesce(condition, sa.false(), type_=sa.Boolean)
