"""What administrators read."""

import re
from datetime import UTC, datetime, timedelta
from functools import partial

from domain.ports import Transaction
from domain.records.callers import MAX_IDENTITY_LENGTH, Permission
from domain.records.errors import invalid
from domain.records.governance import (
    AuditEvent,
    AuditFilter,
    FeedbackTotal,
    ModelRequest,
    ModelRequestPurpose,
    Month,
    UsageGrouping,
    UsageKey,
    UsageOrder,
    UsageRow,
    valid_bound,
)
from domain.records.paging import Cursors, Page, newest_first
from domain.records.text import checked
from domain.use_cases.governance import allowances
from domain.use_cases.governance.settings import MAX_RETENTION_DAYS, MAX_TOKENS


def _tokens_and_key(text: str) -> UsageKey:
    tokens, key = text.split("|", 1)
    if not 0 <= int(tokens) <= MAX_TOKENS:
        raise ValueError
    return int(tokens), key


_MONTH = re.compile(r"(2[0-9]{3})-(0[1-9]|1[0-2])")
_USAGE_CURSORS: dict[UsageOrder, Cursors[UsageKey]] = {
    UsageOrder.KEY: Cursors("usage", lambda key: (0, key)),
    UsageOrder.TOKENS: Cursors("usage-by-tokens", _tokens_and_key),
}


def workspace_usage(tx: Transaction) -> allowances.Usage:
    tx.caller.require(Permission.ADMINISTER, "read the workspace's usage")
    return allowances.usage(tx, whole_workspace=True)


def usage_report(
    tx: Transaction,
    grouping: UsageGrouping,
    month: str | None,
    first: int,
    after: str | None,
    order: UsageOrder = UsageOrder.KEY,
) -> Page[UsageRow]:
    tx.caller.require(Permission.ADMINISTER, "read the workspace's usage")
    cursors = _USAGE_CURSORS[order]
    request = cursors.request(first, after)

    def cursor_of(row: UsageRow) -> str:
        tokens = [row.input_tokens + row.output_tokens] if order is UsageOrder.TOKENS else []
        return cursors.encode(*tokens, row.key or "")

    period = Month.of(tx.now) if month is None else parse_month(month)
    return request.page(tx.ledger.report(period, grouping, order, request), cursor_of)


def ledger(
    tx: Transaction, purpose: ModelRequestPurpose, first: int, after: str | None
) -> Page[ModelRequest]:
    tx.caller.require(Permission.ADMINISTER, "read the ledger")
    return newest_first("ledger", first, after, partial(tx.ledger.select, purpose))


def audit_events(
    tx: Transaction, where: AuditFilter, first: int, after: str | None, *, group_expiries: bool = False
) -> Page[AuditEvent]:
    tx.caller.require(Permission.ADMINISTER, "read the audit log")
    checked(where.actor_id or "", "An actor's id", MAX_IDENTITY_LENGTH, ["actor_id"])
    start, end = where.start and valid_bound(where.start, "from"), where.end and valid_bound(where.end, "to")
    if start and end and start >= end:
        raise invalid("A period must end after it starts.", ["to"])
    select = partial(tx.audit_log.select, where._replace(start=start, end=end), group_expiries=group_expiries)
    return newest_first("grouped-audit" if group_expiries else "audit", first, after, select)


def conversations_past_retention(tx: Transaction, days: int) -> int:
    tx.caller.require(Permission.ADMINISTER, "count the workspace's conversations")
    if not 1 <= days <= MAX_RETENTION_DAYS:
        raise invalid(f"Retention is from 1 to {MAX_RETENTION_DAYS:,} days.", ["days"])
    return tx.conversations.count_retained_before(tx.now - timedelta(days=days))


def feedback_totals(tx: Transaction) -> list[FeedbackTotal]:
    tx.caller.require(Permission.ADMINISTER, "read the feedback totals")
    return tx.answers.feedback_totals()


def parse_month(text: str) -> Month:
    if match := _MONTH.fullmatch(text):
        return Month(datetime(int(match[1]), int(match[2]), 1, tzinfo=UTC))
    raise invalid("A month is written as its year and number, such as 2026-03.", ["month"])
