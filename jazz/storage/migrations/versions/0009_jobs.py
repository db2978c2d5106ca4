"""Replace the chores with a table of jobs, and add a job for each workspace with deleted rows to purge."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TIME = sa.BigInteger().with_variant(sa.DateTime(timezone=True), "postgresql")


def upgrade() -> None:
    op.create_table(
        "jobs",
        *(
            sa.Column(name, KEY, primary_key=True)
            for name in ("workspace_id", "person_id", "kind", "subject")
        ),
        sa.Column("token", KEY),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("due_at", TIME, nullable=False),
        sa.Column("added_again", sa.Boolean, nullable=False),
    )
    op.create_index("jobs_by_due", "jobs", ["due_at"])
    op.execute(
        "INSERT INTO jobs SELECT workspace_id, '', 'purge', '', NULL, 0, min(due_at), false FROM ("
        " SELECT workspace_id, retained_from AS due_at FROM conversations WHERE length(owner_id) = 0"
        " UNION ALL SELECT workspace_id, review_at FROM files WHERE review_at IS NOT NULL AND owner_id = ''"
        ") AS deleted GROUP BY workspace_id"
    )
    op.drop_index("conversations_discarded")
    op.drop_table("chores")
