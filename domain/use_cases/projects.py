"""The use cases of projects."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from domain.ports import Transaction
from domain.records.callers import Permission
from domain.records.errors import invalid
from domain.records.folding import fold
from domain.records.governance import AuditAction
from domain.records.history import Project, later_than
from domain.records.ids import IdKind, new_id
from domain.records.inputs import MAX_PROJECT_DESCRIPTION_LENGTH, MAX_PROJECT_NAME_LENGTH, valid_instructions
from domain.records.paging import Cursors, Page, text_and_id
from domain.records.signals import Change, ChangeKind
from domain.records.text import trimmed, trimmed_or_none
from domain.use_cases import audit
from domain.use_cases.access import own_project
from domain.use_cases.files import deleting
from domain.use_cases.idempotency import KEY_FIELD, Idempotency

# Folding can make a name many times longer, and an index entry has a size limit.
_SORT_NAME_LENGTH = 160
_CURSORS = Cursors("project", text_and_id)


@dataclass(frozen=True, slots=True)
class NewProject:
    name: str
    description: str | None = None
    shared: bool = False
    instructions: str | None = None


def sort_name(project: Project) -> str:
    return fold(project.name)[:_SORT_NAME_LENGTH]


def select(tx: Transaction, first: int, after: str | None) -> Page[Project]:
    request = _CURSORS.request(first, after)
    return request.page(tx.projects.select(request), lambda row: _CURSORS.encode(sort_name(row), row.id))


def create(tx: Transaction, new: NewProject, key: str | None = None) -> Project:
    name, description = _valid_name(new.name), _valid_description(new.description)
    once = Idempotency(tx, key, "projectCreate", new)
    if earlier := once.earlier_result():
        return own_project(tx, earlier[0], KEY_FIELD)

    project = Project(new_id(IdKind.PROJECT), tx.caller.person_id, name, description, False, tx.now, tx.now)
    project.instructions = valid_instructions(new.instructions)
    if new.shared:
        _share(tx, project)
    tx.projects.add(project)
    tx.announce(Change(ChangeKind.CREATED, project.id, project.owner_id, False, project.shared))
    once.remember(project.id)
    return project


def update(tx: Transaction, project_id: str, changes: Mapping[str, Any]) -> Project:
    """`changes` has the fields of NewProject that are to change."""
    project = own_project(tx, project_id)
    was_shared, name_before = project.shared, project.name
    shared = changes.get("shared", was_shared)
    if shared is None:
        raise invalid("shared is true or false; leave it out to keep it.", ["shared"])
    project.name = _valid_name(changes.get("name", project.name) or "")
    project.description = _valid_description(changes.get("description", project.description))
    project.instructions = valid_instructions(changes.get("instructions", project.instructions))
    if shared and not was_shared:
        _share(tx, project)
        tx.conversations.free_thread_keys(project.id)
    elif was_shared and not shared:
        tx.lock_workspace()  # Colleagues' conversations are about to be unfiled.
        project.shared = False
        audit.record(tx, AuditAction.PROJECT_UNSHARED, project.id, detail=_naming(name_before))

    project.updated_at = later_than(project.updated_at, tx.now)
    tx.projects.save(project)
    tx.announce(Change(ChangeKind.UPDATED, project.id, project.owner_id, was_shared, project.shared))
    if project.shared != was_shared:
        _announce_conversations(tx, project.id, was_shared=was_shared, is_shared=project.shared)
        tx.conversations.unfile(project.id, keep_own=True)
    return project


def delete(tx: Transaction, project_id: str) -> str:
    project = own_project(tx, project_id)
    if project.shared:
        tx.lock_workspace()
    remove(tx, project)
    audit.record(
        tx, AuditAction.PROJECT_DELETED, project_id, detail=_naming(project.name) if project.shared else None
    )
    return project_id


def remove(tx: Transaction, project: Project) -> None:
    """A shared one needs the workspace's lock, because this unfiles colleagues' conversations."""
    _announce_conversations(tx, project.id, was_shared=project.shared, is_shared=False)
    tx.conversations.unfile(project.id, keep_own=False)
    tx.corpora.drop([project.id])
    deleting.release(tx, [project.id])
    tx.projects.delete(project.id)
    tx.announce(Change(ChangeKind.DELETED, project.id, project.owner_id, project.shared, False))


def _share(tx: Transaction, project: Project) -> None:
    tx.caller.require(Permission.SHARE_PROJECTS, "share a project")
    project.shared = True
    audit.record(tx, AuditAction.PROJECT_SHARED, project.id, detail=_naming(project.name))


def _naming(shared_name: str) -> str:
    """An audit event's detail. Administrators read it, so it has only a name that colleagues could see."""
    return json.dumps({"name": shared_name}, ensure_ascii=False)


def _announce_conversations(tx: Transaction, project_id: str, *, was_shared: bool, is_shared: bool) -> None:
    for conversation_id, owner_id, shown in tx.conversations.filed_in(project_id):
        tx.announce(
            Change(ChangeKind.UPDATED, conversation_id, owner_id, shown and was_shared, shown and is_shared)
        )


def _valid_name(name: str) -> str:
    return trimmed(name, "A project's name", MAX_PROJECT_NAME_LENGTH, ["name"])


def _valid_description(description: str | None) -> str | None:
    field = ["description"]
    return trimmed_or_none(description, "A project's description", MAX_PROJECT_DESCRIPTION_LENGTH, field)
