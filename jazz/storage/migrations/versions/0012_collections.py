"""Add collections and their documents, and files' titles and digests."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TIME = sa.BigInteger().with_variant(sa.DateTime(timezone=True), "postgresql")


def upgrade() -> None:
    op.create_table(
        "collections",
        *(sa.Column(name, KEY, primary_key=True) for name in ("workspace_id", "id")),
        sa.Column("key", KEY, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("description", sa.Text),
        sa.Column("permission", KEY),
        sa.Column("audience", sa.String(32), nullable=False),
    )
    op.create_index("collections_by_key", "collections", ["workspace_id", "key"], unique=True)
    op.create_table(
        "documents",
        *(sa.Column(name, KEY, primary_key=True) for name in ("workspace_id", "collection_id", "path")),
        sa.Column("file_id", KEY, nullable=False),
        sa.Column("default_title", sa.Text, nullable=False),
        sa.Column("url", sa.Text),
        sa.Column("updated_at", TIME, nullable=False),
        sa.Column("folded", KEY, nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id", "file_id"], ["files.workspace_id", "files.id"], ondelete="CASCADE"
        ),
    )
    op.create_index("documents_by_file", "documents", ["workspace_id", "file_id"], unique=True)
    op.add_column("files", sa.Column("title", sa.Text))
    op.add_column("files", sa.Column("digest", KEY))
