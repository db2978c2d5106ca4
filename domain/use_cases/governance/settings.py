"""Changing a workspace's settings."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from domain.ports import Transaction
from domain.records.callers import Permission
from domain.records.errors import invalid
from domain.records.governance import AuditAction, WorkspaceSettings
from domain.records.inputs import valid_instructions
from domain.records.replies.states import Trigger
from domain.records.signals import ReplyMustStop
from domain.records.text import trimmed_or_none
from domain.use_cases import audit

MAX_ORGANIZATION_NAME_LENGTH = 120
MAX_TOKENS = 2**53 - 1
MAX_RETENTION_DAYS = 36_500

_RANGES = {
    "monthly_tokens": (0, MAX_TOKENS),
    "monthly_tokens_per_person": (0, MAX_TOKENS),
    "retention_days": (1, MAX_RETENTION_DAYS),
}


def update(tx: Transaction, changes: Mapping[str, Any]) -> WorkspaceSettings:
    """`changes` has the fields of WorkspaceSettings that are to change."""
    tx.caller.require(Permission.ADMINISTER, "change the workspace's settings")
    given = {name: _valid(name, value) for name, value in changes.items()}
    tx.lock_workspace()
    before = tx.workspace.settings()
    after = replace(before, **given)
    _check_ceiling(before, after.monthly_tokens)
    if changed := {_api_name(name): value for name, value in given.items() if value != getattr(before, name)}:
        tx.workspace.save(after)
        if changed.get("instructions"):
            changed["instructions"] = True  # The log holds none of what a model is sent.
        audit.record(tx, AuditAction.SETTINGS_CHANGED, detail=json.dumps(changed, ensure_ascii=False))
    if not after.ai_enabled:
        tx.announce(*map(ReplyMustStop, tx.replies.trigger_everyones(Trigger.AI_SWITCHED_OFF)))
    return after


def _check_ceiling(before: WorkspaceSettings, tokens: int | None) -> None:
    """An allowance that was set before the plan was lowered may stay. The plan's limit still applies."""
    ceiling = before.plan.monthly_tokens
    if ceiling is not None and tokens is not None and tokens > ceiling and tokens != before.monthly_tokens:
        message = f"The workspace's plan has {ceiling:,} tokens a month. Its own allowance can only be lower."
        raise invalid(message, ["monthly_tokens"])


def _valid(name: str, value: Any) -> Any:
    field = [name]
    if name == "organization_name":
        return trimmed_or_none(value, "The organisation's name", MAX_ORGANIZATION_NAME_LENGTH, field)
    if name == "instructions":
        return valid_instructions(value)
    if name.endswith(("_enabled", "_with_platform")) and value is None:
        raise invalid(f"{_api_name(name)} is true or false; leave it out to keep it.", field)
    if name in _RANGES and value is not None:
        low, high = _RANGES[name]
        if not low <= value <= high:
            raise invalid(f"{_api_name(name)} is from {low} to {high:,}, or null for no limit.", field)
    return value


def _api_name(name: str) -> str:
    return re.sub("_(.)", lambda found: found[1].upper(), name)
