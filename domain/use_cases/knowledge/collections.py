"""Creating, changing and deleting collections, and which of them a question may draw on."""

import json
import re
from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any

from domain.ports import Store, Transaction
from domain.ports.store import Result, UseCase
from domain.records.callers import LIBRARIAN, Caller, Permission
from domain.records.errors import ErrorCode, FieldPath, JazzError, forbidden, invalid, not_found
from domain.records.governance import AuditAction
from domain.records.ids import IdKind, new_id
from domain.records.inputs import (
    MAX_PROJECT_DESCRIPTION_LENGTH,
    MAX_PROJECT_NAME_LENGTH,
    MAX_REFERENCE_LENGTH,
)
from domain.records.jobs import EMPTY_COLLECTION
from domain.records.library.knowledge import MAX_COLLECTIONS, Audience, Collection
from domain.records.text import trimmed, trimmed_or_none
from domain.use_cases import audit
from domain.use_cases.files import deleting

COLLECTION_KEY = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


def librarian_for(caller: Caller) -> Caller:
    return replace(caller, person_id=LIBRARIAN)


async def change(store: Store, caller: Caller, use_case: UseCase[..., Result], *args: object) -> Result:
    """Runs it as the librarian. After the transaction it takes the id of the person who asked."""
    _require_an_editor(caller)
    return await store.write(librarian_for(caller), use_case, caller.person_id, *args)


def searchable(tx: Transaction, keys: Container[str] | None, *, shared: bool = False) -> list[Collection]:
    """`keys` narrows them. An answer that is `shared` with colleagues draws on none that has a permission."""
    return [
        each
        for each in tx.collections.readable()
        if (keys is None or each.key in keys) and not (shared and each.permission)
    ]


def with_key(tx: Transaction, key: str) -> Collection:
    """One that the caller may change. The workspace's own comes before the platform's."""
    found = [each for each in tx.collections.listed() if each.key == key]
    return _editable(tx, sorted(found, key=lambda each: each.workspace_id != tx.caller.workspace_id), ["key"])


def with_id(tx: Transaction, collection_id: str) -> Collection:
    return _editable(tx, [each for each in tx.collections.listed() if each.id == collection_id], ["id"])


def _require_an_editor(caller: Caller) -> None:
    if Permission.ADMINISTER_PLATFORM not in caller.permissions:
        caller.require(Permission.MANAGE_KNOWLEDGE, "change a collection")


def _editable(tx: Transaction, found: list[Collection], field: FieldPath) -> Collection:
    _require_an_editor(tx.caller)
    if not found:
        raise not_found("collection", field)
    if found[0].workspace_id != tx.caller.workspace_id:
        raise forbidden("That collection is the platform's, and only the platform can change it.", field)
    tx.caller.require(found[0].audience.editors, "change this collection")
    return found[0]


def create(tx: Transaction, actor_id: str, fields: Mapping[str, Any]) -> Collection:
    """`fields` has a key, a name and an audience, and may have a description and a permission."""
    key, audience, own = fields["key"], fields["audience"], tx.collections.own()
    tx.caller.require(audience.editors, "create such a collection")
    if not COLLECTION_KEY.fullmatch(key):
        message = (
            "A key is 1 to 64 letters from A to Z, digits, dots, hyphens and underscores, such as manual."
        )
        raise invalid(message, ["key"])
    if any(each.key == key for each in own):
        raise invalid("The workspace already has a collection with that key.", ["key"])
    if len(own) >= MAX_COLLECTIONS:
        message = f"A workspace can have up to {MAX_COLLECTIONS} collections. Delete one first."
        raise JazzError(ErrorCode.LIMIT_EXCEEDED, message)
    blank = Collection(tx.caller.workspace_id, new_id(IdKind.COLLECTION), key, "", None, None, audience)
    collection = _with_fields(blank, fields)
    tx.collections.save(collection)
    record(tx, actor_id, AuditAction.COLLECTION_CREATED, collection, permission=collection.permission)
    tx.announce(collection.changed(None, collection.readers))
    return collection


def update(tx: Transaction, actor_id: str, collection_id: str, fields: Mapping[str, Any]) -> Collection:
    before = with_id(tx, collection_id)
    if (after := _with_fields(before, fields)) != before:
        tx.collections.save(after)
        record(tx, actor_id, AuditAction.COLLECTION_CHANGED, after, permission=after.permission)
        tx.announce(after.changed(before.readers, after.readers))
    return after


def delete(tx: Transaction, actor_id: str, collection_id: str) -> str:
    collection = with_id(tx, collection_id)
    _remove(tx, collection)
    record(tx, actor_id, AuditAction.COLLECTION_DELETED, collection)
    return collection_id


def remove_all(tx: Transaction) -> None:
    for collection in tx.collections.own():
        _remove(tx, collection)


def _remove(tx: Transaction, collection: Collection) -> None:
    """Nobody can read its documents from now on. A job deletes them, since they may be many."""
    tx.collections.delete(collection.id)
    # Reports that draw on it go too, since nothing would be left to say who may read them.
    if collection.permission:
        tx.reports.remove_drawing_on(collection.id)
    tx.corpora.drop([collection.id])
    tx.jobs.add(EMPTY_COLLECTION, collection.id, person_id=LIBRARIAN)
    tx.announce(collection.changed(collection.readers, None))


def empty_some(tx: Transaction, collection_id: str) -> bool:
    """Says whether there was anything to delete."""
    file_ids = tx.documents.file_ids(collection_id, deleting.FILES_AT_ONCE)
    deleting.remove(tx, file_ids)
    return bool(file_ids)


def record(
    tx: Transaction, actor_id: str, action: AuditAction, collection: Collection, **more: str | None
) -> None:
    """Administrators who cannot read the collection read the log, so it names no document."""
    detail = json.dumps({"key": collection.key, **more}, ensure_ascii=False)
    audit.record(tx, action, collection.id, detail=detail, actor_id=actor_id)


def _with_fields(collection: Collection, fields: Mapping[str, Any]) -> Collection:
    new = replace(collection, **fields)
    permission = trimmed_or_none(new.permission, "A permission", MAX_REFERENCE_LENGTH, ["permission"])
    if permission and new.audience is Audience.EVERYONE:
        message = "A collection for everyone has no permission, since each workspace assigns its own."
        raise invalid(message, ["permission"])
    return replace(
        new,
        name=trimmed(new.name or "", "A collection's name", MAX_PROJECT_NAME_LENGTH, ["name"]),
        description=trimmed_or_none(
            new.description, "A collection's description", MAX_PROJECT_DESCRIPTION_LENGTH, ["description"]
        ),
        permission=permission,
    )
