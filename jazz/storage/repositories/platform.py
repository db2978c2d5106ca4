"""Every workspace's totals and plan. Only the platform's administrators read them."""

import sqlalchemy as sa
from sqlmodel import col, func, select

from domain.records.governance import ModelRequestPurpose, Period, Plan, WorkspaceSettings, WorkspaceUsage
from domain.records.paging import PageRequest
from jazz.storage.keyset import AFTER, least_of
from jazz.storage.session import CallerSession
from jazz.storage.tables import WORKSPACE_SIGNS
from jazz.storage.tables.governance import ModelRequestRow, WorkspaceRow

_NEXT_WORKSPACE = least_of(
    select(func.min(model.workspace_id)).where(col(model.workspace_id) > AFTER) for model in WORKSPACE_SIGNS
)
_TOTALS = sa.select(
    func.count().label("requests"),
    func.coalesce(func.sum(ModelRequestRow.input_tokens), 0).label("input_tokens"),
    func.coalesce(func.sum(ModelRequestRow.output_tokens), 0).label("output_tokens"),
    func.sum(ModelRequestRow.cost_usd).label("cost_usd"),
).where(
    col(ModelRequestRow.workspace_id) == sa.bindparam("workspace"),
    col(ModelRequestRow.created_at) >= sa.bindparam("start"),
    col(ModelRequestRow.created_at) < sa.bindparam("end"),
    col(ModelRequestRow.purpose) != ModelRequestPurpose.EVALUATION,
)
_OVERRIDES = select(WorkspaceRow.plan_overrides).where(
    col(WorkspaceRow.workspace_id) == sa.bindparam("workspace")
)


class SqlPlatform:
    def __init__(self, session: CallerSession, default_plan: Plan) -> None:
        self._session = session
        self._default_plan = default_plan

    def usage(self, period: Period, page: PageRequest[str]) -> list[WorkspaceUsage]:
        """No table lists the workspaces, so each is found by a step along the tables' keys."""
        found: list[WorkspaceUsage] = []
        last = page.after or ""
        while len(found) < page.rows and (
            last := self._session.run(_NEXT_WORKSPACE, after=last).scalar_one()
        ):
            overrides = self._session.run(_OVERRIDES, workspace=last).scalar() or {}
            plan = WorkspaceSettings(plan_overrides=overrides, default_plan=self._default_plan).plan
            totals = self._session.run(_TOTALS, workspace=last, **period._asdict()).one()
            found.append(WorkspaceUsage(last, plan, **totals._asdict()))
        return found
