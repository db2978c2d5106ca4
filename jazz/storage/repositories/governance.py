"""Settings, the ledger, usage and the audit log in SQL. What every reply runs is prebuilt."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache
from itertools import islice
from operator import attrgetter
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import aliased
from sqlmodel import col, delete, func, select, update

from domain.records.governance import (
    AuditAction,
    AuditEvent,
    AuditFilter,
    Balance,
    ModelRequest,
    ModelRequestPurpose,
    Month,
    Plan,
    UsageGrouping,
    UsageKey,
    UsageOrder,
    UsageRow,
    WorkspaceSettings,
)
from domain.records.paging import PageRequest, TimeKey
from jazz.storage.databases.database import Database
from jazz.storage.keyset import AFTER, NewestFirst, least_of
from jazz.storage.repositories import Repository
from jazz.storage.rows import as_records, select_record, table_of, values_of
from jazz.storage.scope import PERSON, Condition, in_workspace, offered_collection, owned
from jazz.storage.session import CallerSession
from jazz.storage.tables import WORKSPACE_SIGNS
from jazz.storage.tables.governance import (
    IS_EXPIRY,
    IS_HISTORY_EXPORT,
    IS_NOT_EXPIRY,
    AuditEventRow,
    ModelRequestRow,
    MonthlyUsageRow,
    WorkspaceRow,
)
from jazz.storage.tables.history import ConversationRow, ProjectRow
from jazz.storage.tables.library import FileRow
from jazz.storage.tables.replies import IdempotencyKeyRow, JobRow, ReplyRow, ReservationRow

_WHOLE_WORKSPACE = ""
# A call counts in the month in which its reply was admitted, and starts at most this long after that.
_LONGEST_REPLY = timedelta(days=1)
_EVENTS_WITH_PROJECT_NAMES = (
    AuditAction.PROJECT_SHARED,
    AuditAction.PROJECT_UNSHARED,
    AuditAction.PROJECT_DELETED,
)
_USAGE_KEYS = {
    UsageGrouping.PERSON: ModelRequestRow.person_id,
    UsageGrouping.MODEL: ModelRequestRow.model,
    UsageGrouping.DAY: ModelRequestRow.day,
    UsageGrouping.ASSISTANT: ModelRequestRow.assistant_key,
}


def _used(person_id: object) -> sa.ScalarSelect[Any]:
    used = select(MonthlyUsageRow.tokens).where(
        in_workspace(MonthlyUsageRow),
        MonthlyUsageRow.person_id == person_id,
        MonthlyUsageRow.month == sa.bindparam("name"),
    )
    return used.scalar_subquery()


def _held(whose: Condition) -> sa.ScalarSelect[Any]:
    held = select(func.sum(ReservationRow.tokens)).where(
        whose,
        col(ReservationRow.admitted_at) >= sa.bindparam("start"),
        col(ReservationRow.admitted_at) < sa.bindparam("end"),
    )
    return held.scalar_subquery()


def _anonymize(model: type[ModelRequestRow | AuditEventRow], person_column: str, limit: int) -> sa.Update:
    named: Any = aliased(model)
    some = select(named.id).where(owned(named, person_column)).limit(limit)
    return update(model).where(in_workspace(model), col(model.id).in_(some)).values({person_column: None})


@cache
def _charge(database: Database) -> sa.Insert:
    table = table_of(MonthlyUsageRow)
    insert = database.insert(table)
    total = {"tokens": MonthlyUsageRow.tokens + insert.excluded.tokens}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=total)


_GET_SETTINGS = select_record(WorkspaceRow).where(in_workspace(WorkspaceRow))
_OFFERED = select(sa.exists().where(offered_collection()).label("has_collections")).subquery()
_GET_SETTINGS_AND_OFFERED = select_record(
    WorkspaceRow, has_collections=_OFFERED.c.has_collections
).outerjoin_from(_OFFERED, WorkspaceRow, in_workspace(WorkspaceRow))
_NEXT_PERSON = least_of(
    select(func.min(column)).where(in_workspace(model), col(column) > AFTER, *only)
    for model, column, *only in (
        (ConversationRow, ConversationRow.owner_id),
        (ProjectRow, ProjectRow.owner_id),
        (FileRow, FileRow.owner_id),
        (ReplyRow, ReplyRow.owner_id),
        (IdempotencyKeyRow, IdempotencyKeyRow.owner_id),
        (JobRow, JobRow.person_id),
        (ModelRequestRow, ModelRequestRow.person_id),
        (AuditEventRow, AuditEventRow.actor_id),
        (AuditEventRow, AuditEventRow.subject_id, sa.text(IS_HISTORY_EXPORT)),
    )
)
_BALANCES = select(
    _used(_WHOLE_WORKSPACE).label("workspace_used"),
    _held(in_workspace(ReservationRow)).label("workspace_held"),
    _used(PERSON).label("person_used"),
    _held(owned(ReservationRow, "person_id")).label("person_held"),
)
_ADMISSION_TIME = (
    select(ModelRequestRow.created_at)
    .where(
        owned(ModelRequestRow, "person_id"),
        col(ModelRequestRow.created_at) > sa.bindparam("since"),
        ModelRequestRow.purpose == ModelRequestPurpose.REPLY,
        ModelRequestRow.attempt == 1,
    )
    .order_by(col(ModelRequestRow.created_at).desc())
    .limit(1)
    .offset(sa.bindparam("skipped", type_=sa.Integer))
)
_REQUESTS = select_record(ModelRequestRow).where(in_workspace(ModelRequestRow))
_GET_REQUEST = _REQUESTS.where(col(ModelRequestRow.id) == sa.bindparam("request"))
_EVENTS = select_record(AuditEventRow).where(in_workspace(AuditEventRow))
_REQUESTS_BY_TIME = NewestFirst(col(ModelRequestRow.created_at), col(ModelRequestRow.id))
_EVENTS_BY_TIME = NewestFirst(col(AuditEventRow.created_at), col(AuditEventRow.id))


class SqlWorkspace:
    def __init__(self, session: CallerSession, default_plan: Plan) -> None:
        self._session = session
        self._default_plan = default_plan

    def settings(self) -> WorkspaceSettings:
        row = self._session.run(_GET_SETTINGS).first()
        return WorkspaceSettings(**(row._asdict() if row else {}), default_plan=self._default_plan)

    def settings_and_has_collections(self) -> tuple[WorkspaceSettings, bool]:
        values = self._session.run(_GET_SETTINGS_AND_OFFERED).one()._asdict()
        has_collections, is_stored = values.pop("has_collections"), values["ai_enabled"] is not None
        settings = WorkspaceSettings(**(values if is_stored else {}), default_plan=self._default_plan)
        return settings, has_collections

    def save(self, settings: WorkspaceSettings) -> None:
        self._session.upsert(WorkspaceRow, [values_of(settings, without="default_plan")])

    def is_known(self) -> bool:
        stored = (sa.exists().where(in_workspace(model)) for model in WORKSPACE_SIGNS)
        return self._session.exec(select(sa.or_(*stored))).one()

    def person_after(self, person_id: str) -> str | None:
        return self._session.run(_NEXT_PERSON, after=person_id).scalar()


class SqlLedger(Repository):
    def lock_allowance(self) -> None:
        self._session.database.lock_allowance(self._session.get_bind(), self._session.caller.workspace_id)

    def balances(self, month: Month) -> tuple[Balance, Balance]:
        [row] = self._session.rows(_BALANCES, name=month.name, start=month.start, end=month.end)
        return (
            Balance(used=row.workspace_used or 0, held=int(row.workspace_held or 0)),
            Balance(used=row.person_used or 0, held=int(row.person_held or 0)),
        )

    def charge(self, month: Month, person_id: str | None, tokens: int) -> None:
        payers = [_WHOLE_WORKSPACE] if person_id is None else [person_id, _WHOLE_WORKSPACE]
        charges = [{"person_id": payer, "month": month.name, "tokens": tokens} for payer in payers]
        self._session.write_rows(_charge(self._session.database), MonthlyUsageRow, charges)

    def spent_on(self, subject_id: str, since: datetime) -> tuple[int, Decimal | None]:
        row = ModelRequestRow
        its_own = (in_workspace(row), col(row.created_at) >= since, col(row.subject_id) == subject_id)
        calls = self._session.exec(
            select(row.input_tokens + row.output_tokens, col(row.cost_usd)).where(*its_own)
        )
        used = [(tokens, cost) for tokens, cost in calls if tokens]
        costs = [cost for _, cost in used if cost is not None]
        return sum(tokens for tokens, _ in used), sum(costs, Decimal()) if len(costs) == len(used) else None

    def admission_time(self, since: datetime, nth_newest: int) -> datetime | None:
        return self._session.run(_ADMISSION_TIME, since=since, skipped=nth_newest - 1).scalar()

    def get(self, request_id: str) -> ModelRequest:
        return ModelRequest(**self._session.run(_GET_REQUEST, request=request_id).one()._asdict())

    def add(self, request: ModelRequest) -> None:
        self._session.insert(ModelRequestRow, [values_of(request)])

    def save(self, request: ModelRequest) -> None:
        self._session.update(ModelRequestRow, values_of(request), id=request.id)

    def select(self, purpose: ModelRequestPurpose, page: PageRequest[TimeKey]) -> list[ModelRequest]:
        query = _REQUESTS.where(col(ModelRequestRow.purpose) == purpose)
        query = _REQUESTS_BY_TIME.paged(query, resumed=page.after is not None)
        return as_records(ModelRequest, self._session.rows(query, **NewestFirst.parameters(page)))

    def report(
        self, month: Month, grouping: UsageGrouping, order: UsageOrder, page: PageRequest[UsageKey]
    ) -> list[UsageRow]:
        key = func.coalesce(_USAGE_KEYS[grouping], sa.literal_column("''"))
        query = (
            sa.select(
                func.nullif(key, "").label("key"),
                func.count().label("requests"),
                func.sum(ModelRequestRow.input_tokens).label("input_tokens"),
                func.sum(ModelRequestRow.output_tokens).label("output_tokens"),
                func.sum(ModelRequestRow.cost_usd).label("cost_usd"),
            )
            .where(
                in_workspace(ModelRequestRow),
                col(ModelRequestRow.created_at).between(month.start, month.end + _LONGEST_REPLY),
                col(ModelRequestRow.day).startswith(month.name),
                col(ModelRequestRow.purpose) != ModelRequestPurpose.EVALUATION,
            )
            .group_by(key)
            .limit(page.rows)
        )
        if order is UsageOrder.KEY:
            query = query.order_by(key).where(key > page.after[1] if page.after else sa.true())
        else:
            tokens = func.sum(ModelRequestRow.input_tokens) + func.sum(ModelRequestRow.output_tokens)
            query = query.order_by(tokens.desc(), key)
            if page.after:
                last_tokens, last_key = sa.literal(page.after[0], sa.BigInteger), page.after[1]
                query = query.having((tokens < last_tokens) | ((tokens == last_tokens) & (key > last_key)))
        return as_records(UsageRow, self._session.rows(query))

    def forget_person(self, limit: int) -> int:
        self._session.exec(delete(MonthlyUsageRow).where(owned(MonthlyUsageRow, "person_id")))
        return self._session.exec(_anonymize(ModelRequestRow, "person_id", limit)).rowcount


class SqlAuditLog(Repository):
    def add(self, events: Sequence[AuditEvent]) -> None:
        self._session.insert(AuditEventRow, [values_of(event, without="count") for event in events])

    def set_detail(self, event_id: str, detail: str) -> None:
        self._session.update(AuditEventRow, {"detail": detail}, id=event_id)

    def select(
        self, where: AuditFilter, page: PageRequest[TimeKey], *, group_expiries: bool
    ) -> list[AuditEvent]:
        row = AuditEventRow
        only = [
            *([col(row.action) == where.action] if where.action else []),
            *([col(row.actor_id) == where.actor_id] if where.actor_id is not None else []),
            *([col(row.created_at) >= where.start] if where.start else []),
            *([col(row.created_at) < where.end] if where.end else []),
        ]
        if not group_expiries:
            return self._page(page, *only)
        others = self._page(page, sa.text(IS_NOT_EXPIRY), *only)
        expiries = self._expiries_by_day(page.after, only)
        merged = heapq.merge(others, expiries, key=attrgetter("created_at", "id"), reverse=True)
        return list(islice(merged, page.rows))

    def forget_person(self, limit: int) -> int:
        exports_of_them = (owned(AuditEventRow, "subject_id"), sa.text(IS_HISTORY_EXPORT))
        self._session.exec(update(AuditEventRow).where(*exports_of_them).values(subject_id=None))
        names_a_project = col(AuditEventRow.action).in_(_EVENTS_WITH_PROJECT_NAMES)
        detail = sa.case((names_a_project, sa.null()), else_=col(AuditEventRow.detail))
        return self._session.exec(_anonymize(AuditEventRow, "actor_id", limit).values(detail=detail)).rowcount

    def _page(self, page: PageRequest[TimeKey], *conditions: sa.TextClause | Condition) -> list[AuditEvent]:
        query = _EVENTS_BY_TIME.paged(_EVENTS.where(*conditions), resumed=page.after is not None)
        return as_records(AuditEvent, self._session.rows(query, **NewestFirst.parameters(page)))

    def _expiries_by_day(self, after: TimeKey | None, only: Sequence[Condition]) -> Iterator[AuditEvent]:
        """A day at a time, newest first, so that only the days on the page are counted."""
        time = col(AuditEventRow.created_at)
        while newest := self._page(PageRequest(0, after), sa.text(IS_EXPIRY), *only):
            day = newest[0].created_at.replace(hour=0, minute=0, second=0, microsecond=0)
            within = time >= day, time < day + timedelta(days=1)
            that_day = _EVENTS.where(sa.text(IS_EXPIRY), *within, *only)
            count = self._session.run(that_day.with_only_columns(func.count())).scalar_one()
            oldest = that_day.order_by(time, AuditEventRow.id).limit(1)
            [first] = as_records(AuditEvent, self._session.rows(oldest))
            yield first if count == 1 else replace(first, subject_id=None, count=count)
            after = first.created_at, first.id
