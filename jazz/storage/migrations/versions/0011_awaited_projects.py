"""Remember the project of a conversation that is imported before its project is."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "awaited_projects",
        sa.Column("workspace_id", KEY, primary_key=True),
        sa.Column("conversation_id", KEY, primary_key=True),
        sa.Column("origin", KEY, nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id", "conversation_id"],
            ["conversations.workspace_id", "conversations.id"],
            ondelete="CASCADE",
        ),
    )
    op.create_index("awaited_projects_by_origin", "awaited_projects", ["workspace_id", "origin"])
