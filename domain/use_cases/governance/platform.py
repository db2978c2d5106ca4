"""What the operator does across workspaces: plans, billing and erasure. None of it reads a conversation."""

import json
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from domain.ports import Store, Transaction
from domain.records.callers import MAX_IDENTITY_LENGTH, OPERATOR, Caller, Permission
from domain.records.errors import invalid
from domain.records.governance import (
    AuditAction,
    Month,
    Period,
    Plan,
    PlanOverrides,
    WorkspaceUsage,
    valid_bound,
)
from domain.records.paging import Cursors, Page
from domain.records.text import not_blank
from domain.use_cases import audit
from domain.use_cases.governance import removal
from domain.use_cases.knowledge import collections

_CURSORS = Cursors("workspace", str)


def require_operator(caller: Caller) -> None:
    caller.require(Permission.ADMINISTER_PLATFORM, "manage the platform")


def workspaces(
    tx: Transaction, start: datetime | None, end: datetime | None, first: int, after: str | None
) -> Page[WorkspaceUsage]:
    require_operator(tx.caller)
    month, request = Month.of(tx.now), _CURSORS.request(first, after)
    period = Period(valid_bound(start or month.start, "from"), valid_bound(end or month.end, "to"))
    if period.start >= period.end:
        message = "A period must end after it starts. A bound that is left out is this month's."
        raise invalid(message, ["to" if end else "from"])
    return request.page(tx.platform.usage(period, request), lambda row: _CURSORS.encode(row.workspace_id))


async def set_plan(
    store: Store, operator: Caller, workspace_id: str, changes: PlanOverrides | None, models: Collection[str]
) -> Plan:
    """None restores the defaults. `models` are the names that the server knows."""
    inside = _acting_in(operator, workspace_id)
    return await store.write(inside, _save_plan, changes and _valid(changes, models))


async def erase_workspace(store: Store, operator: Caller, workspace_id: str) -> int:
    """Gives the number of conversations erased. If it is cut short, calling it again finishes the work."""
    inside = _acting_in(operator, workspace_id)
    # Who did it is recorded where the erasure will not remove it.
    await store.write(operator, audit.record, AuditAction.WORKSPACE_ERASED, workspace_id)
    # A mistyped id must not create a workspace. One with nothing stored may still have an import arriving.
    if await store.read(inside, lambda tx: tx.workspace.is_known()):
        await store.write(inside, _begin_erasure)
    erased = 0
    async for person in removal.people_in(store, workspace_id):
        erased += await removal.erase_rows_of(store, person)
    await removal.purge(store, workspace_id)
    return erased


def _acting_in(operator: Caller, workspace_id: str) -> Caller:
    require_operator(operator)
    return Caller(
        not_blank(workspace_id, "A workspace's id", MAX_IDENTITY_LENGTH, ["workspace_id"]), OPERATOR
    )


def _valid(changes: PlanOverrides, known_models: Collection[str]) -> PlanOverrides:
    for name in ("monthly_tokens", "file_bytes"):
        if (changes.get(name) or 0) < 0:
            raise invalid("A limit is 0 or more, or null for none.", [name])
    if not (models := changes.get("models")):
        return changes
    if not set(models) <= set(known_models):
        raise invalid(f"A plan can name these models: {', '.join(known_models)}.", ["models"])
    return changes | {"models": list(dict.fromkeys(models))}


def _save_plan(tx: Transaction, changes: PlanOverrides | None) -> Plan:
    tx.lock_workspace()
    before = tx.workspace.settings()
    after = replace(before, plan_overrides={} if changes is None else before.plan_overrides | changes)
    plan = after.plan
    if after != before:
        tx.workspace.save(after)
        shown = {"monthlyTokens": plan.monthly_tokens, "fileBytes": plan.file_bytes, "models": plan.models}
        audit.record(tx, AuditAction.SETTINGS_CHANGED, detail=json.dumps({"plan": shown}, ensure_ascii=False))
    return plan


def _begin_erasure(tx: Transaction) -> None:
    tx.lock_workspace()
    tx.workspace.save(replace(tx.workspace.settings(), instructions=None))
    collections.remove_all(tx)  # Their documents go with the librarian, who owns their files.
    audit.record(tx, AuditAction.WORKSPACE_ERASED, anonymous=True)
