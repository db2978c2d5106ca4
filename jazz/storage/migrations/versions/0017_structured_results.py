"""Keep tools' whole JSON results apart from answers, so that only a read that wants one loads it."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "structured_results",
        sa.Column("workspace_id", KEY, primary_key=True),
        sa.Column("id", KEY, primary_key=True),
        sa.Column("owner_id", KEY, nullable=False),
        *(sa.Column(name, KEY) for name in ("reply_id", "conversation_id", "message_id")),
        sa.Column("text", sa.Text, nullable=False),
        *(
            sa.ForeignKeyConstraint(
                ["workspace_id", column], [f"{table}.workspace_id", f"{table}.id"], ondelete="CASCADE"
            )
            for column, table in (("reply_id", "replies"), ("conversation_id", "conversations"))
        ),
    )
    op.create_index("results_by_reply", "structured_results", ["workspace_id", "reply_id"])
    op.create_index(
        "results_by_message", "structured_results", ["workspace_id", "conversation_id", "message_id"]
    )
