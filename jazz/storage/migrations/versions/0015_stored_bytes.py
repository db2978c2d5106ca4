"""Record what each file takes in the database, and index files for their owner's list."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("files", sa.Column("stored_bytes", sa.BigInteger, nullable=False, server_default="0"))
    text = "length(CAST({} AS BLOB))" if op.get_bind().dialect.name == "sqlite" else "octet_length({})"
    sizes = {
        "file_pieces": "length(data)",
        "passages": f"{text.format('heading')} + {text.format('body')}",
        "file_buckets": "length(postings)",
    }
    totals = (
        f"(SELECT coalesce(sum({size}), 0) FROM {table}"
        " WHERE workspace_id = files.workspace_id AND file_id = files.id)"
        for table, size in sizes.items()
    )
    op.execute(f"UPDATE files SET stored_bytes = {' + '.join(totals)}")
    columns, ready = ["workspace_id", "owner_id", "created_at", "id"], sa.text("ready")
    op.create_index("files_by_time", "files", columns, sqlite_where=ready, postgresql_where=ready)
