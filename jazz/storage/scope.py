"""The one place that says which rows a caller may touch. The session fills in who the caller is."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import aliased
from sqlmodel import col, select

from domain.records.callers import NOBODY, Permission
from domain.records.library.knowledge import Audience
from jazz.storage.columns import KEY
from jazz.storage.tables.base import InWorkspace
from jazz.storage.tables.governance import WorkspaceRow
from jazz.storage.tables.history import ConversationRow, ProjectRow
from jazz.storage.tables.library import AttachmentRow, CollectionRow, DocumentRow, FileRow, ProjectFileRow
from jazz.storage.tables.quality import ReportRow

Condition = sa.ColumnElement[bool]
Holder = ConversationRow | ProjectRow

WORKSPACE = sa.bindparam("caller_workspace", type_=KEY)
PERSON = sa.bindparam("caller_person", type_=KEY)
PERMISSIONS = sa.bindparam("caller_permissions", type_=KEY, expanding=True)
# Null where there is none.
PLATFORM = sa.bindparam("platform_workspace", type_=KEY)


def in_workspace(model: type[InWorkspace]) -> Condition:
    return col(model.workspace_id) == WORKSPACE


def in_reach(model: type[InWorkspace]) -> Condition:
    """The caller's workspace or the platform's. Only for the rows of what the caller is known to see."""
    return col(model.workspace_id).in_([WORKSPACE, PLATFORM])


def owned(model: type[InWorkspace], owner_column: str = "owner_id") -> Condition:
    return in_workspace(model) & (col(getattr(model, owner_column)) == PERSON)


def shared_project(project: type[ProjectRow] = ProjectRow) -> Condition:
    """Its owner shows it to the caller. Every read of a colleague's rows comes down to this."""
    return in_workspace(project) & (col(project.shared) == sa.true())


def visible_project() -> Condition:
    return in_workspace(ProjectRow) & unindexed(owned(ProjectRow) | shared_project())


def shown_when_shared(conversation: type[ConversationRow] = ConversationRow) -> Condition:
    return col(conversation.archived_at).is_(None) & col(conversation.scope_kind).is_(None)


def visible_conversation(conversation: type[ConversationRow] = ConversationRow) -> Condition:
    """The caller's own, and colleagues' unarchived, unscoped ones in shared projects."""
    project = aliased(ProjectRow)
    is_shared = row_is(
        project, col(conversation.project_id), in_workspace(project) & unindexed(shared_project(project))
    )
    return in_workspace(conversation) & unindexed(
        (col(conversation.owner_id) == PERSON) | (shown_when_shared(conversation) & is_shared)
    )


def own_conversation() -> Condition:
    return in_workspace(ConversationRow) & unindexed(owned(ConversationRow))


def row_is(model: type[Holder], row_id: sa.SQLColumnExpression[Any], allowed: Condition) -> Condition:
    """The conversation or project with this id meets one of the conditions above."""
    found = select(col(model.id)).where(allowed, col(model.id) == row_id)
    return found.correlate_except(model).scalar_subquery().is_not(None)


def conversation_is(conversation_id: sa.SQLColumnExpression[Any], allowed: Condition) -> Condition:
    return row_is(ConversationRow, conversation_id, allowed)


class FileUse(NamedTuple):
    """A table that puts files in conversations or in projects, which are then the files' holders."""

    table: type[AttachmentRow | ProjectFileRow]
    holder_column: str
    holder: type[Holder]
    visible_holder: Callable[[], Condition]

    def holds_file(self, allowed: Condition) -> Condition:
        """The outer query's file is in a holder that meets the condition."""
        use: Any = aliased(self.table)
        holder_is_allowed = row_is(self.holder, getattr(use, self.holder_column), allowed)
        return (
            sa.exists()
            .where(in_workspace(use), use.file_id == FileRow.id, holder_is_allowed)
            .correlate(FileRow)
        )

    def by_files_owner(self, allowed: Condition) -> Condition:
        return self.holds_file(allowed & unindexed(col(self.holder.owner_id) == col(FileRow.owner_id)))


ATTACHMENTS = FileUse(AttachmentRow, "conversation_id", ConversationRow, visible_conversation)
FILE_USES = (ATTACHMENTS, FileUse(ProjectFileRow, "project_id", ProjectRow, visible_project))


def visible_file() -> Condition:
    """The caller's own, and any that its owner has put where the caller can see it.

    A colleague's fork refers to the file, but gives nobody the right to read it.
    """
    shared = (use.by_files_owner(use.visible_holder()) for use in FILE_USES)
    return in_workspace(FileRow) & unindexed(col(FileRow.ready) & sa.or_(owned(FileRow), *shared))


def used_file() -> Condition:
    """Its owner has it in a conversation or a project. A colleague's fork does not keep it."""
    return sa.or_(*(use.by_files_owner(in_workspace(use.holder)) for use in FILE_USES))


def offered_collection() -> Condition:
    """The workspace's own, and the platform's for everyone."""
    for_everyone = col(CollectionRow.audience) == Audience.EVERYONE
    return in_reach(CollectionRow) & unindexed(in_workspace(CollectionRow) | for_everyone)


def readable_collection() -> Condition:
    """Every way to a collection's text comes down to this."""
    permission = col(CollectionRow.permission)
    return offered_collection() & (permission.is_(None) | permission.in_(PERMISSIONS))


def listed_collection() -> Condition:
    """Whoever manages collections sees the names in all the workspace's, but not therefore their text."""
    manages = sa.literal(Permission.MANAGE_KNOWLEDGE.value).in_(PERMISSIONS)
    return offered_collection() & unindexed(manages | readable_collection())


def readable_document() -> Condition:
    its_collection = sa.exists().where(
        readable_collection(),
        col(CollectionRow.workspace_id) == DocumentRow.workspace_id,
        col(CollectionRow.id) == DocumentRow.collection_id,
    )
    return in_reach(DocumentRow) & unindexed(its_collection.correlate(DocumentRow))


def draws_on(collection_id: str | sa.SQLColumnExpression[str]) -> Condition:
    """Of a report. Ids are random and of one length, so finding one in the list's JSON is exact."""
    listed = sa.type_coerce(ReportRow.collection_ids, sa.Text)
    return sa.func.replace(listed, collection_id, "") != listed


def _draws_on_none(closed: Condition) -> Condition:
    """An answer may quote what it drew on, so its whole report is kept from whoever cannot read that."""
    its_workspace = col(CollectionRow.workspace_id) == ReportRow.workspace_id
    return ~sa.exists().where(its_workspace, closed, draws_on(col(CollectionRow.id))).correlate(ReportRow)


def reviewable_report() -> Condition:
    permission = col(CollectionRow.permission)
    return in_workspace(ReportRow) & _draws_on_none(permission.is_not(None) & permission.not_in(PERMISSIONS))


def platforms_report() -> Condition:
    """Its workspace shared reports then, and still does. The platform holds no tenant's permission."""
    its_workspace = col(WorkspaceRow.workspace_id) == ReportRow.workspace_id
    still_shares = select(WorkspaceRow.share_feedback_with_platform).where(its_workspace).scalar_subquery()
    restricted = col(CollectionRow.permission).is_not(None)
    return (col(ReportRow.for_platform) == sa.true()) & still_shares & _draws_on_none(restricted)


def anyones_conversation() -> Condition:
    """For the totals that administrators see. It leaves out only the soft-deleted ones."""
    return in_workspace(ConversationRow) & (col(ConversationRow.owner_id) != NOBODY)


def unindexed(condition: Condition) -> Condition:
    """The same test, in a form that no index can serve, so that the planner picks the intended one."""
    return sa.func.coalesce(condition, sa.false(), type_=sa.Boolean)
