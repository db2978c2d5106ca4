"""Build the search index, for the text that is already stored too."""

from alembic import op

from jazz.storage.fragments import index_entry

revision = "0002"
down_revision = "0001"

# The rules of jazz.storage.fragments. The text is cut into pieces first, since substr walks from the start.
_FRAGMENTS_FUNCTION = r"""
CREATE FUNCTION jazz_fragments(tag text, folded text) RETURNS tsvector
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 200 AS $$
DECLARE
    words text COLLATE "C";
BEGIN
    IF length(folded) > 40000 THEN
        RETURN array_to_tsvector(ARRAY[tag]);
    END IF;
    words = regexp_replace(folded, '[\x01-\x2f\x3a-\x60\x7b-\x7f]+', ' ', 'g');
    RETURN array_to_tsvector(array_remove(ARRAY(
        SELECT tag || split_part(CASE WHEN ascii(ahead) < 11904 THEN ahead ELSE left(ahead, 2) END, ' ', 1)
        FROM (
            SELECT substr(piece, generate_series(1, 64), 6) AS ahead
            FROM (SELECT substr(words, generate_series(1, length(words), 64), 69) AS piece) AS pieces
        ) AS places
    ), tag));
END
$$
"""
# The planner expects a lookup to find a fixed share of the table. In a large one it would start workers
# and compile the query, which takes many times longer than the lookup itself.
_LOOKUP_FUNCTION = """
CREATE FUNCTION jazz_lookup(workspace text, wanted tsquery) RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT ROWS 10
SET enable_seqscan = off SET jit = off SET max_parallel_workers_per_gather = 0 AS $$
BEGIN
    RETURN QUERY
    SELECT conversation_id FROM messages
    WHERE jazz_fragments(search_tag, coalesce(folded, lower(text))) @@ wanted
        AND coalesce(workspace_id = workspace, false)
    UNION
    SELECT id FROM conversations
    WHERE jazz_fragments(search_tag, coalesce(folded, lower(title))) @@ wanted
        AND coalesce(workspace_id = workspace, false);
END
$$
"""
_SOURCES = (("conversations", "id", "0", "title"), ("messages", "conversation_id", "position", "text"))

# Without figures SQLite takes every equality to be selective, the workspace's included. These describe a
# large history, so that a plan is the same on the first day as with a million messages.
_TYPICAL_ROWS = {
    "workspace_id": 100_000,
    "owner_id": 5_000,
    "person_id": 5_000,
    "archived": 4_000,
    "shared": 500,
    "project_id": 100,
    "actor_id": 100,
    "model": 100,
    "conversation_id": 20,
}


def upgrade() -> None:
    if op.get_bind().dialect.name == "sqlite":
        _build_for_sqlite()
        _steady_sqlite_plans()
    else:
        _build_for_postgresql()


def _build_for_postgresql() -> None:
    op.get_bind().exec_driver_sql(_FRAGMENTS_FUNCTION)
    op.get_bind().exec_driver_sql(_LOOKUP_FUNCTION)
    for table, _, _, text in _SOURCES:
        # Every lookup reads the whole list of pending entries, so it is kept short.
        op.execute(
            f"CREATE INDEX search_{table} ON {table}"
            f" USING gin (jazz_fragments(search_tag, coalesce(folded, lower({text}))))"
            " WITH (gin_pending_list_limit = 256)"
        )
        op.execute(f"ALTER INDEX search_{table} ALTER COLUMN 1 SET STATISTICS 0")


def _build_for_sqlite() -> None:
    op.execute(
        "CREATE TABLE search_entries"
        " (id INTEGER PRIMARY KEY, conversation_id TEXT NOT NULL, position INTEGER NOT NULL)"
    )
    op.execute("CREATE UNIQUE INDEX search_entries_by_place ON search_entries (conversation_id, position)")
    op.execute(
        "CREATE VIRTUAL TABLE search_index"
        " USING fts5(fragments, content='', detail=none, columnsize=0, tokenize=ascii)"
    )
    # Fewer, larger merges make writing cheaper.
    op.execute("INSERT INTO search_index (search_index, rank) VALUES ('automerge', 8), ('crisismerge', 32)")
    op.get_bind().connection.create_function("index_entry", 2, index_entry)
    for table, conversation_id, position, text in _SOURCES:
        op.execute(f"INSERT INTO search_entries SELECT NULL, {conversation_id}, {position} FROM {table}")
        op.execute(
            "INSERT INTO search_index (rowid, fragments)"
            f" SELECT entry.id, index_entry(search_tag, coalesce(folded, lower({text})))"
            f" FROM (SELECT {conversation_id} AS place, {position} AS number, * FROM {table}) AS source"
            " CROSS JOIN search_entries AS entry ON (entry.conversation_id, entry.position) = (place, number)"
            " ORDER BY entry.id"
        )


def _steady_sqlite_plans() -> None:
    connection = op.get_bind()
    connection.exec_driver_sql("ANALYZE sqlite_schema")
    indexes = connection.exec_driver_sql(
        "SELECT tbl_name, name, coalesce(sql, '') LIKE '% WHERE %' FROM sqlite_schema"
        " WHERE type = 'index' AND tbl_name NOT IN ('alembic_version', 'chores', 'workspaces')"
    ).all()
    for table, index, is_partial in indexes:
        counts = [100_000 if is_partial else 1_000_000]
        for (column,) in connection.exec_driver_sql("SELECT name FROM pragma_index_info(?)", (index,)).all():
            counts.append(min(counts[-1], _TYPICAL_ROWS.get(column, 1) // (10 if is_partial else 1) or 1))
        figures = " ".join(map(str, counts))
        connection.exec_driver_sql("INSERT INTO sqlite_stat1 VALUES (?, ?, ?)", (table, index, figures))
    connection.exec_driver_sql("ANALYZE sqlite_schema")
