"""Add corpora: which files each project and collection has, with a version that tells when that changes."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "corpora",
        *(sa.Column(name, KEY, primary_key=True) for name in ("workspace_id", "holder_id")),
        sa.Column("version", sa.Integer, nullable=False),
    )
    op.create_table(
        "corpus_files",
        *(sa.Column(name, KEY, primary_key=True) for name in ("workspace_id", "holder_id", "file_id")),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("payer_id", KEY),
        sa.Column("model", KEY, nullable=False),
        sa.Column("error", sa.Text),
        sa.ForeignKeyConstraint(
            ["workspace_id", "file_id"], ["files.workspace_id", "files.id"], ondelete="CASCADE"
        ),
    )
    op.create_index("corpus_files_by_file", "corpus_files", ["workspace_id", "file_id", "holder_id"])
    op.create_index("corpus_files_by_model", "corpus_files", ["workspace_id", "holder_id", "model"])
    op.execute(
        "INSERT INTO corpus_files SELECT files.workspace_id, project_id, file_id,"
        " row_number() OVER (PARTITION BY files.workspace_id, project_id ORDER BY created_at, file_id),"
        " name, '(operator)', '', NULL"
        " FROM project_files JOIN files ON files.workspace_id = project_files.workspace_id AND id = file_id"
    )
    op.execute(
        "INSERT INTO corpora SELECT workspace_id, holder_id, max(version) FROM corpus_files GROUP BY 1, 2"
    )
