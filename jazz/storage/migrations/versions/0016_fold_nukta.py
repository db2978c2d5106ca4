"""Fold stored text again, now that folding ignores the nukta."""

from importlib import import_module

from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    # That migration brings stored text in line with today's `fold`, and writes only the rows that differ.
    import_module("jazz.storage.migrations.versions.0005_fold_more").upgrade()
    # The recall index holds folded words too. Each conversation's is rebuilt at its next question.
    op.execute("DELETE FROM recall_buckets")
    op.execute("DELETE FROM recall_blocks")
