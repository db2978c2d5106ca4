"""Have every stored file read again. Each citation first gets its passage's checksum, to open no other."""

import json
import zlib
from functools import lru_cache

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

_KEY = "workspace_id, conversation_id, message_id, version"
_AFTER = "(:workspace_id, :conversation_id, :message_id, :version)"
_ANSWERS = sa.text(
    f"SELECT {_KEY}, sources, citations FROM answers WHERE ({_KEY}) > {_AFTER}"
    f" AND (sources IS NOT NULL OR citations IS NOT NULL) ORDER BY {_KEY} LIMIT 1000"
)
_UPDATE = sa.text(f"UPDATE answers SET sources = :sources, citations = :citations WHERE ({_KEY}) = {_AFTER}")
_PASSAGE = sa.text(
    "SELECT heading || body FROM passages"
    " WHERE workspace_id = :workspace AND file_id = :file AND number = :number"
)


def upgrade() -> None:
    op.add_column("files", sa.Column("unread_pages", sa.Text))
    op.add_column("passages", sa.Column("table_parts", sa.Text))
    _add_checksums(op.get_bind())
    op.execute(
        "INSERT INTO jobs (workspace_id, person_id, kind, subject, failures, due_at, added_again)"
        " SELECT workspace_id, owner_id, 'read_again', id, 0, created_at, false FROM files"
        " WHERE ready AND owner_id <> '' AND passage_count > 0"
    )


def _add_checksums(connection: sa.Connection) -> None:
    @lru_cache(maxsize=100_000)
    def checksum(workspace: str, file: str, number: int) -> int:
        text = connection.scalar(_PASSAGE, {"workspace": workspace, "file": file, "number": number})
        return zlib.crc32((text or "").strip().encode())

    def with_checksums(workspace: str, stored: str | None) -> str | None:
        try:
            value = json.loads(stored or "")
            for each in value if isinstance(value, list) else value.get("passages", ()):
                each["checksum"] = checksum(workspace, each["file_id"], each["passage"])
        except (ValueError, LookupError, TypeError, AttributeError):  # It is null, or damaged.
            return stored
        return json.dumps(value)

    last = {"workspace_id": "", "conversation_id": "", "message_id": "", "version": 0}
    while rows := [dict(row) for row in connection.execute(_ANSWERS, last).mappings()]:
        for row in rows:
            row |= {name: with_checksums(row["workspace_id"], row[name]) for name in ("sources", "citations")}
        connection.execute(_UPDATE, rows)
        last = {name: rows[-1][name] for name in last}
