"""Work that outlives its request."""

from datetime import datetime

import sqlalchemy as sa

from jazz.storage.columns import KEY, Time
from jazz.storage.tables.base import InWorkspace, column


class JobRow(InWorkspace, table=True):
    __tablename__ = "jobs"
    __table_args__ = (sa.Index("jobs_by_due", "due_at"),)

    person_id: str = column(KEY, key=True)
    kind: str = column(KEY, key=True)
    subject: str = column(KEY, key=True)
    token: str | None = column(KEY)
    failures: int
    # When an instance may take it. While it runs, that is the end of its lease.
    due_at: datetime = column(Time)
    # True if it was added while it ran. It then runs again, since that run may have missed the new work.
    added_again: bool
