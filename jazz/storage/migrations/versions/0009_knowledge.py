"""Add jobs, collections, assistants, threads and reports. Have text indexed, and files read, again."""

import json
import zlib
from functools import lru_cache
from importlib import import_module
from typing import Any

import sqlalchemy as sa
from alembic import op

from jazz.storage.fragments import whole_entry

revision = "0009"
down_revision = "0008"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TIME = sa.BigInteger().with_variant(sa.DateTime(timezone=True), "postgresql")
_PARENTS = {"file_id": "files", "conversation_id": "conversations", "reply_id": "replies"}

_NEW_COLUMNS: dict[str, dict[str, Any]] = {
    "conversations": {"assistant_key": KEY, "thread_key": KEY},
    "answers": {"project_author_id": KEY, "assistant_key": KEY, "counted": sa.Text},
    "replies": {"notices": sa.Text, "assistant_key": KEY, "thread_key": KEY, "traceparent": KEY},
    "model_requests": {"assistant_key": KEY},
    "files": {"title": sa.Text, "digest": KEY, "unread_pages": sa.Text, "tables": sa.Text},
    "passages": {"table_parts": sa.Text, "terms": sa.LargeBinary},
}
_NEW_COLUMNS_WITH_DEFAULTS: list[tuple[str, str, Any, Any]] = [
    ("messages", "in_index", sa.Boolean, sa.false()),
    ("model_requests", "purpose", sa.String(32), "REPLY"),
    ("files", "stored_bytes", sa.BigInteger, "0"),
    ("files", "ocr_pages_left", sa.Integer, "0"),
    ("workspaces", "share_feedback_with_platform", sa.Boolean, sa.false()),
]

_HEADING = "This conversation is filed in a project. The block below describes it."
_REMOVED = "[The rest came from a colleague''s project, and has been removed.]"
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

# The rest of the rules of jazz.storage.fragments: the gaps between words, and punctuation.
_GAPS_FUNCTION = r"""
CREATE FUNCTION jazz_gaps_and_marks(tag text, folded text) RETURNS tsvector
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 100 AS $$
DECLARE
    plain text COLLATE "C" = folded;
    words text[];
    marks bytea;
BEGIN
    IF length(folded) > 40000 THEN
        RETURN '';
    ELSIF length(folded) < octet_length(folded) THEN
        plain = translate(plain, '‘’“”–—', E'\'\'""--');
    END IF;
    words = string_to_array(btrim(regexp_replace(
        regexp_replace(plain, '[*_`~]+', '', 'g'), '[\x01-\x2f\x3a-\x60\x7b-\x7f]+', ' ', 'g')), ' ');
    marks = convert_to(regexp_replace(plain, '[^\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e]+', ' ', 'g'), 'UTF8');
    RETURN array_to_tsvector(ARRAY(
        SELECT tag || 'Ä' || right(word, 2) || left(following, 3)
        FROM unnest(words, words[2:]) AS gaps(word, following) WHERE following IS NOT NULL
        UNION ALL
        SELECT tag || 'Ö' || encode(substr(marks, place, size), 'hex')
        FROM generate_series(1, length(marks)) AS place, (VALUES (1), (2)) AS sizes(size)
        WHERE position(' ' IN substr(marks, place, size)) = 0
    ));
END
$$
"""
# Neither function calls the other, which a restore, with its empty search path, would not find.
_ENTRY = (
    "(jazz_fragments(search_tag, coalesce(folded, lower({0})))"
    " || jazz_gaps_and_marks(search_tag, coalesce(folded, lower({0}))))"
)
# As in revision 0002.
_LOOKUP_FUNCTION = f"""
CREATE OR REPLACE FUNCTION jazz_lookup(workspace text, wanted tsquery) RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT ROWS 10
SET enable_seqscan = off SET jit = off SET max_parallel_workers_per_gather = 0 AS $$
BEGIN
    RETURN QUERY
    SELECT conversation_id FROM messages
    WHERE in_index AND {_ENTRY.format("text")} @@ wanted AND coalesce(workspace_id = workspace, false)
    UNION
    SELECT id FROM conversations
    WHERE {_ENTRY.format("title")} @@ wanted AND coalesce(workspace_id = workspace, false);
END
$$
"""


def upgrade() -> None:
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    _change_tables()
    _add_library()
    _add_other_tables()

    _name_authors("instr" if is_sqlite else "strpos")
    _add_checksums(op.get_bind())
    _count_stored_bytes("length(CAST({} AS BLOB))" if is_sqlite else "octet_length({})")
    _fill_corpora()
    _add_jobs()
    # Folding now ignores the nukta. That migration brings stored text in line with today's `fold`.
    import_module("jazz.storage.migrations.versions.0005_fold_more").upgrade()
    # The new index starts with the titles. Jobs add the messages, so the upgrade does not wait for that.
    (_restart_sqlite_index if is_sqlite else _restart_postgresql_index)()


def _restart_sqlite_index() -> None:
    op.execute("INSERT INTO search_index (search_index) VALUES ('delete-all')")
    op.execute("DELETE FROM search_entries")
    op.execute("INSERT INTO search_entries SELECT rowid, id, 0 FROM conversations")
    op.get_bind().connection.create_function("whole_entry", 2, whole_entry)
    op.execute(
        "INSERT INTO search_index (rowid, fragments) SELECT rowid,"
        " whole_entry(search_tag, coalesce(folded, lower(title))) FROM conversations ORDER BY rowid"
    )


def _restart_postgresql_index() -> None:
    op.get_bind().exec_driver_sql(_GAPS_FUNCTION)
    op.get_bind().exec_driver_sql(_LOOKUP_FUNCTION)
    for table, text, only in (("conversations", "title", ""), ("messages", "text", "WHERE in_index")):
        op.drop_index(f"search_{table}")
        op.execute(
            f"CREATE INDEX search_{table} ON {table} USING gin ({_ENTRY.format(text)})"
            f" WITH (gin_pending_list_limit = 256) {only}"
        )
        op.execute(f"ALTER INDEX search_{table} ALTER COLUMN 1 SET STATISTICS 0")


def _table(name: str, key: dict[str, Any], required: dict[str, Any], **optional: Any) -> None:
    key = {"workspace_id": KEY, **key}
    op.create_table(
        name,
        *(sa.Column(column, kind, nullable=False) for column, kind in (key | required).items()),
        *(sa.Column(column, kind) for column, kind in optional.items()),
        sa.PrimaryKeyConstraint(*key),
        *(
            sa.ForeignKeyConstraint(
                ["workspace_id", column], [f"{parent}.workspace_id", f"{parent}.id"], ondelete="CASCADE"
            )
            for column, parent in _PARENTS.items()
            if column in key | required | optional
        ),
    )


def _index(name: str, table: str, *columns: str, where: str | None = None, unique: bool = False) -> None:
    only = sa.text(where) if where else None
    op.create_index(
        name, table, ["workspace_id", *columns], unique=unique, sqlite_where=only, postgresql_where=only
    )


def _change_tables() -> None:
    for table in ("chores", "file_buckets", "recall_buckets", "recall_blocks"):
        op.drop_table(table)
    for index in ("conversations_discarded", "audit_events_by_actor"):
        op.drop_index(index)
    for column in ("term_count", "bucket_count"):
        op.drop_column("files", column)
    for table in ("model_requests", "reservations"):
        op.execute(f"ALTER TABLE {table} RENAME COLUMN reply_id TO subject_id")
    for table, columns in _NEW_COLUMNS.items():
        for column, kind in columns.items():
            op.add_column(table, sa.Column(column, kind))
    for table, column, kind, default in _NEW_COLUMNS_WITH_DEFAULTS:
        op.add_column(table, sa.Column(column, kind, nullable=False, server_default=default))

    _index(
        "messages_to_index", "messages", "search_tag", "created_at", "conversation_id", where="NOT in_index"
    )
    keyed = "thread_key IS NOT NULL"
    _index("conversations_by_thread", "conversations", "owner_id", "thread_key", where=keyed, unique=True)
    for name, time in (("by_assistant", "updated_at"), ("by_assistant_by_message", "last_message_at")):
        order = ("owner_id", "assistant_key", time, "id")
        _index(f"conversations_{name}", "conversations", *order, where="assistant_key IS NOT NULL")
    _index("answers_by_project_author", "answers", "project_author_id", where="project_author_id IS NOT NULL")
    _index("files_by_time", "files", "owner_id", "created_at", "id", where="ready")
    _index("files_with_tables", "files", "origin", where="tables IS NOT NULL")
    _index(
        "audit_events_by_actor", "audit_events", "actor_id", "created_at", "id", where="actor_id IS NOT NULL"
    )


def _add_library() -> None:
    collection = {"key": KEY, "name": sa.Text, "audience": sa.String(32)}
    _table("collections", {"id": KEY}, collection, description=sa.Text, permission=KEY)
    _index("collections_by_key", "collections", "key", unique=True)

    document = {"file_id": KEY, "default_title": sa.Text, "updated_at": TIME, "folded": KEY}
    _table("documents", {"collection_id": KEY, "path": KEY}, document, url=sa.Text, count_key=KEY)
    _index("documents_by_file", "documents", "file_id", unique=True)
    _index("documents_by_count_key", "documents", "count_key")

    _table("corpora", {"holder_id": KEY}, {"version": sa.Integer})
    key, member = {"holder_id": KEY, "file_id": KEY}, {"version": sa.Integer, "title": sa.Text, "model": KEY}
    _table("corpus_files", key, member, payer_id=KEY, error=sa.Text, digests=sa.Text)
    _index("corpus_files_by_file", "corpus_files", "file_id", "holder_id")
    _index("corpus_files_by_model", "corpus_files", "holder_id", "model")
    _table("vectors", {"file_id": KEY, "digest": KEY}, {"vector": sa.LargeBinary})


def _add_other_tables() -> None:
    job = {"failures": sa.Integer, "due_at": TIME, "added_again": sa.Boolean}
    _table("jobs", {"person_id": KEY, "kind": KEY, "subject": KEY}, job, token=KEY)
    op.create_index("jobs_by_due", "jobs", ["due_at"])

    _table("awaited_projects", {"conversation_id": KEY}, {"origin": KEY})
    _index("awaited_projects_by_origin", "awaited_projects", "origin")

    holders = {"reply_id": KEY, "conversation_id": KEY, "message_id": KEY}
    _table("structured_results", {"id": KEY}, {"owner_id": KEY, "text": sa.Text}, **holders)
    _index("results_by_reply", "structured_results", "reply_id")
    _index("results_by_message", "structured_results", "conversation_id", "message_id")

    _table(
        "reports",
        {"conversation_id": KEY, "message_id": KEY, "version": sa.Integer},
        {"id": KEY, "for_platform": sa.Boolean, "rating": sa.String(32), "created_at": TIME}
        | {"question": sa.Text, "answer": sa.Text},
        assistant_key=KEY,
        **dict.fromkeys(("collection_ids", "model", "tool_names", "cited_titles", "comment"), sa.Text),
    )
    _index("reports_by_time", "reports", "created_at", "id")
    op.create_index("reports_for_platform", "reports", ["for_platform", "created_at", "id"])

    of_replies = ("replies", "up", "down", "failed_tool_calls", "searches", "searches_without_passage")
    for table, subject, counts in (
        ("reply_counts", "assistant_key", of_replies),
        ("document_counts", "count_key", ("sent", "cited", "rated_down")),
    ):
        _table(table, {"day": KEY, "writer": sa.Integer, subject: KEY}, dict.fromkeys(counts, sa.Integer))
        op.create_index(f"{table}_by_day", table, ["day"])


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


def _add_checksums(connection: sa.Connection) -> None:
    """Each citation gets its passage's, so that it opens no other once the file has been read again."""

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


def _count_stored_bytes(size: str) -> None:
    sizes = {"file_pieces": "length(data)", "passages": f"{size.format('heading')} + {size.format('body')}"}
    totals = (
        f"(SELECT coalesce(sum({each}), 0) FROM {table}"
        " WHERE workspace_id = files.workspace_id AND file_id = files.id)"
        for table, each in sizes.items()
    )
    op.execute(f"UPDATE files SET stored_bytes = {' + '.join(totals)}")


def _fill_corpora() -> None:
    op.execute(
        "INSERT INTO corpus_files (workspace_id, holder_id, file_id, version, title, model, payer_id)"
        " SELECT files.workspace_id, project_id, file_id,"
        " row_number() OVER (PARTITION BY files.workspace_id, project_id ORDER BY created_at, file_id),"
        " name, '', '(operator)'"
        " FROM project_files JOIN files ON files.workspace_id = project_files.workspace_id AND id = file_id"
    )
    op.execute(
        "INSERT INTO corpora SELECT workspace_id, holder_id, max(version) FROM corpus_files GROUP BY 1, 2"
    )


def _add_jobs() -> None:
    add = "INSERT INTO jobs (workspace_id, person_id, kind, subject, due_at, failures, added_again) SELECT"
    op.execute(
        f"{add} workspace_id, '', 'purge', '', min(due_at), 0, false FROM ("
        " SELECT workspace_id, retained_from AS due_at FROM conversations WHERE length(owner_id) = 0"
        " UNION ALL SELECT workspace_id, review_at FROM files WHERE review_at IS NOT NULL AND owner_id = ''"
        ") AS deleted GROUP BY workspace_id"
    )
    op.execute(
        f"{add} workspace_id, '', 'index', search_tag, min(retained_from), 0, false FROM conversations"
        " GROUP BY workspace_id, search_tag"
    )
    # Until a file is read again, its passages' terms are taken from their text.
    op.execute(
        f"{add} workspace_id, owner_id, 'read_again', id, created_at, 0, false FROM files"
        " WHERE ready AND owner_id <> '' AND passage_count > 0"
    )
