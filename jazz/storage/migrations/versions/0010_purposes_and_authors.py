"""Add model calls' purposes, replies' notices, and whose project is in an answer's evidence."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

_HEADING = "This conversation is filed in a project. The block below describes it."
_REMOVED = "[The rest came from a colleague''s project, and has been removed.]"


def upgrade() -> None:
    for table in ("model_requests", "reservations"):
        op.execute(f"ALTER TABLE {table} RENAME COLUMN reply_id TO subject_id")
    op.add_column(
        "model_requests", sa.Column("purpose", sa.String(32), nullable=False, server_default="REPLY")
    )

    op.add_column("replies", sa.Column("notices", sa.Text))
    op.add_column("answers", sa.Column("project_author_id", KEY))
    _name_authors("instr" if op.get_bind().dialect.name == "sqlite" else "strpos")
    named = sa.text("project_author_id IS NOT NULL")
    columns = ["workspace_id", "project_author_id"]
    op.create_index(
        "answers_by_project_author", "answers", columns, sqlite_where=named, postgresql_where=named
    )


def _name_authors(find: str) -> None:
    """The owner of the conversation's project, if the instruction names it. If not, '' for unknown."""
    op.execute(f"""
        UPDATE answers SET project_author_id = (
            SELECT nullif(coalesce(p.owner_id, ''), c.owner_id) FROM conversations c
            LEFT JOIN projects p ON p.workspace_id = c.workspace_id AND p.id = c.project_id
                AND {find}(answers.instruction, 'Name: ' || replace(p.name, '<', '&lt;')) > 0
            WHERE c.workspace_id = answers.workspace_id AND c.id = answers.conversation_id)
        WHERE {find}(instruction, '{_HEADING}') > 0
            AND workspace_id IN (SELECT workspace_id FROM audit_events WHERE action = 'PROJECT_SHARED')""")
    # An unknown author may be somebody who has been erased already.
    op.execute(f"""
        UPDATE answers SET project_author_id = NULL,
            instruction = substr(instruction, 1, {find}(instruction, '{_HEADING}') - 1) || '{_REMOVED}'
        WHERE project_author_id = '' AND EXISTS (
            SELECT 1 FROM audit_events e WHERE e.workspace_id = answers.workspace_id
                AND e.action = 'PERSON_ERASED' AND e.created_at >= answers.created_at)""")
