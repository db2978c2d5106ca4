"""Keep each passage's terms and vector in place of the stored indexes.

A passage has no terms until its file is read again. Until then they are taken from its text.
"""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    for table in ("file_buckets", "recall_buckets", "recall_blocks"):
        op.drop_table(table)
    for column in ("term_count", "bucket_count"):
        op.drop_column("files", column)
    op.add_column("passages", sa.Column("terms", sa.LargeBinary))
    op.add_column("corpus_files", sa.Column("digests", sa.Text))
    op.create_table(
        "vectors",
        *(sa.Column(name, KEY, primary_key=True) for name in ("workspace_id", "file_id", "digest")),
        sa.Column("vector", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id", "file_id"], ["files.workspace_id", "files.id"], ondelete="CASCADE"
        ),
    )
