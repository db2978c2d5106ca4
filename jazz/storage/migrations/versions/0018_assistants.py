"""Add which assistant answered, and threads' keys."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    for table in ("conversations", "answers", "replies", "model_requests"):
        op.add_column(table, sa.Column("assistant_key", KEY))
    for table in ("conversations", "replies"):
        op.add_column(table, sa.Column("thread_key", KEY))

    def index(name: str, key: str, *order: str) -> None:
        named = sa.text(f"{key} IS NOT NULL")
        columns = ["workspace_id", "owner_id", key, *order]
        op.create_index(
            name, "conversations", columns, unique=not order, sqlite_where=named, postgresql_where=named
        )

    index("conversations_by_thread", "thread_key")
    index("conversations_by_assistant", "assistant_key", "updated_at", "id")
    index("conversations_by_assistant_by_message", "assistant_key", "last_message_at", "id")
