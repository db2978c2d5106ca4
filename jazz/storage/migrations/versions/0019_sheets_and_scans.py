"""Give each file its tables for SQL, and the progress of its text recognition."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.add_column("files", sa.Column("tables", sa.Text))
    op.add_column("files", sa.Column("ocr_pages_left", sa.Integer, nullable=False, server_default="0"))
    has_any = sa.text("tables IS NOT NULL")
    columns = ["workspace_id", "origin"]
    op.create_index("files_with_tables", "files", columns, sqlite_where=has_any, postgresql_where=has_any)
