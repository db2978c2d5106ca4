"""Add reports on answers, running counts, and an index for one actor's audit events."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TIME = sa.BigInteger().with_variant(sa.DateTime(timezone=True), "postgresql")

_REPLY_COUNTS = ("replies", "up", "down", "failed_tool_calls", "searches", "searches_without_passage")


def upgrade() -> None:
    shares = sa.Column("share_feedback_with_platform", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("workspaces", shares)
    op.create_table(
        "reports",
        *(
            sa.Column(name, KEY, primary_key=True)
            for name in ("workspace_id", "conversation_id", "message_id")
        ),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("id", KEY, nullable=False),
        sa.Column("for_platform", sa.Boolean, nullable=False),
        sa.Column("rating", sa.String(32), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("assistant_key", KEY),
        *(
            sa.Column(name, sa.Text)
            for name in ("collection_ids", "model", "tool_names", "cited_titles", "comment")
        ),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("question", "answer")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "conversation_id"],
            ["conversations.workspace_id", "conversations.id"],
            ondelete="CASCADE",
        ),
    )
    op.create_index("reports_by_time", "reports", ["workspace_id", "created_at", "id"])
    op.create_index("reports_for_platform", "reports", ["for_platform", "created_at", "id"])

    op.add_column("answers", sa.Column("counted", sa.Text))
    op.add_column("documents", sa.Column("count_key", KEY))
    op.create_index("documents_by_count_key", "documents", ["workspace_id", "count_key"])
    _add_counts("reply_counts", "assistant_key", *_REPLY_COUNTS)
    _add_counts("document_counts", "count_key", "sent", "cited", "rated_down")

    op.drop_index("audit_events_by_actor")
    columns, named = ["workspace_id", "actor_id", "created_at", "id"], sa.text("actor_id IS NOT NULL")
    op.create_index(
        "audit_events_by_actor", "audit_events", columns, sqlite_where=named, postgresql_where=named
    )


def _add_counts(table: str, subject: str, *counts: str) -> None:
    op.create_table(
        table,
        *(sa.Column(name, KEY, primary_key=True) for name in ("workspace_id", "day")),
        sa.Column("writer", sa.Integer, primary_key=True),
        sa.Column(subject, KEY, primary_key=True),
        *(sa.Column(name, sa.Integer, nullable=False) for name in counts),
    )
    op.create_index(f"{table}_by_day", table, ["day"])
