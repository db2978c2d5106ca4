"""Create the tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TIME = sa.BigInteger().with_variant(sa.DateTime(timezone=True), "postgresql")


def upgrade() -> None:
    op.create_table(
        "audit_events",
        sa.Column("workspace_id", KEY, nullable=False),
        sa.Column("id", KEY, nullable=False),
        sa.Column("action", sa.String(32), nullable=False),
        sa.Column("actor_id", KEY),
        sa.Column("subject_id", KEY),
        sa.Column("detail", sa.Text),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("workspace_id", "id"),
    )
    op.create_index("audit_events_by_actor", "audit_events", ["workspace_id", "actor_id"])
    op.create_index("audit_events_by_time", "audit_events", ["workspace_id", "created_at", "id"])
    op.create_table(
        "chores",
        sa.Column("name", KEY, nullable=False),
        sa.Column("holder", KEY, nullable=False),
        sa.Column("claimed_until", TIME, nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "holds",
        sa.Column("workspace_id", KEY, nullable=False),
        sa.Column("reply_id", KEY, nullable=False),
        sa.Column("person_id", KEY),
        sa.Column("conversation_id", KEY, nullable=False),
        sa.Column("admitted_at", TIME, nullable=False),
        sa.Column("tokens", sa.BigInteger, nullable=False),
        sa.Column("lease_expires_at", TIME, nullable=False),
        sa.Column("request_id", KEY, nullable=False),
        sa.Column("input_estimate", sa.Integer, nullable=False),
        sa.Column("output_estimate", sa.Integer, nullable=False),
        sa.Column("key_digest", KEY),
        sa.Column("stop_reason", sa.String(32)),
        sa.PrimaryKeyConstraint("workspace_id", "reply_id"),
    )
    op.create_table(
        "idempotency_keys",
        sa.Column("workspace_id", KEY, nullable=False),
        sa.Column("owner_id", KEY, nullable=False),
        sa.Column("digest", KEY, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("result", sa.JSON, nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("workspace_id", "owner_id", "digest"),
    )
    op.create_index("idempotency_keys_by_age", "idempotency_keys", ["created_at"])
    op.create_table(
        "model_requests",
        sa.Column("workspace_id", KEY, nullable=False),
        sa.Column("id", KEY, nullable=False),
        sa.Column("person_id", KEY),
        sa.Column("reply_id", KEY, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("model", KEY, nullable=False),
        sa.Column("prompt_hash", sa.Text, nullable=False),
        sa.Column("day", KEY, nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("input_tokens", sa.Integer, nullable=False),
        sa.Column("output_tokens", sa.Integer, nullable=False),
        sa.Column("cached_tokens", sa.Integer, nullable=False),
        sa.Column("reasoning_tokens", sa.Integer, nullable=False),
        sa.Column("estimated", sa.Boolean, nullable=False),
        sa.Column("cost_usd", sa.BigInteger),
        sa.Column("latency_ms", sa.Integer),
        sa.Column("provider_request_id", sa.Text),
        sa.PrimaryKeyConstraint("workspace_id", "id"),
    )
    op.create_index("model_requests_by_person", "model_requests", ["workspace_id", "person_id", "created_at"])
    op.create_index("model_requests_by_time", "model_requests", ["workspace_id", "created_at", "id"])
    op.create_table(
        "monthly_usage",
        sa.Column("workspace_id", KEY, nullable=False),
        sa.Column("person_id", KEY, nullable=False),
        sa.Column("month", KEY, nullable=False),
        sa.Column("tokens", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("workspace_id", "person_id", "month"),
    )
    op.create_table(
        "projects",
        sa.Column("workspace_id", KEY, nullable=False),
        sa.Column("id", KEY, nullable=False),
        sa.Column("owner_id", KEY, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("sort_name", KEY, nullable=False),
        sa.Column("description", sa.Text),
        sa.Column("shared", sa.Boolean, nullable=False),
        sa.Column("origin", KEY),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("updated_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("workspace_id", "id"),
    )
    op.create_index(
        "projects_by_origin",
        "projects",
        ["workspace_id", "owner_id", "origin"],
        unique=True,
        sqlite_where=sa.text("origin IS NOT NULL"),
        postgresql_where=sa.text("origin IS NOT NULL"),
    )
    op.create_index("projects_by_owner", "projects", ["workspace_id", "owner_id", "sort_name", "id"])
    op.create_index("projects_shared", "projects", ["workspace_id", "shared", "sort_name", "id"])
    op.create_table(
        "replies",
        sa.Column("workspace_id", KEY, nullable=False),
        sa.Column("id", KEY, nullable=False),
        sa.Column("owner_id", KEY, nullable=False),
        sa.Column("conversation_id", KEY, nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("regenerated_message_id", KEY),
        sa.Column("question_position", sa.Integer),
        sa.Column("answer_position", sa.Integer),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("ended_at", TIME),
        sa.Column("error", sa.JSON),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("workspace_id", "id"),
    )
    op.create_index("replies_by_conversation", "replies", ["workspace_id", "conversation_id"])
    op.create_index(
        "replies_by_end",
        "replies",
        ["ended_at"],
        sqlite_where=sa.text("ended_at IS NOT NULL"),
        postgresql_where=sa.text("ended_at IS NOT NULL"),
    )
    op.create_index("replies_by_owner", "replies", ["workspace_id", "owner_id", "created_at", "id"])
    op.create_index(
        "replies_running",
        "replies",
        ["workspace_id", "owner_id", "created_at", "id"],
        sqlite_where=sa.text("ended_at IS NULL"),
        postgresql_where=sa.text("ended_at IS NULL"),
    )
    op.create_table(
        "workspaces",
        sa.Column("workspace_id", KEY, nullable=False),
        sa.Column("organization_name", sa.Text),
        sa.Column("ai_enabled", sa.Boolean, nullable=False),
        sa.Column("monthly_tokens", sa.BigInteger),
        sa.Column("monthly_tokens_per_person", sa.BigInteger),
        sa.Column("retention_days", sa.Integer),
        sa.PrimaryKeyConstraint("workspace_id"),
    )
    op.create_table(
        "conversations",
        sa.Column("workspace_id", KEY, nullable=False),
        sa.Column("search_tag", KEY, nullable=False),
        sa.Column("folded", KEY),
        sa.Column("id", KEY, nullable=False),
        sa.Column("owner_id", KEY, nullable=False),
        sa.Column("title", KEY, nullable=False),
        sa.Column("title_chosen", sa.Boolean, nullable=False),
        sa.Column("project_id", KEY),
        sa.Column("message_count", sa.Integer, nullable=False),
        sa.Column("archived", sa.Boolean, nullable=False),
        sa.Column("archived_at", TIME),
        sa.Column("pinned", sa.Boolean, nullable=False),
        sa.Column("scope_kind", sa.String(32)),
        sa.Column("scope_label", sa.Text),
        sa.Column("subject_id", KEY),
        sa.Column("draft_key", KEY),
        sa.Column("return_url", sa.Text),
        sa.Column("forked_from_conversation_id", KEY),
        sa.Column("forked_from_message_id", KEY),
        sa.Column("origin", KEY),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("updated_at", TIME, nullable=False),
        sa.Column("retained_from", TIME, nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id", "project_id"],
            ["projects.workspace_id", "projects.id"],
        ),
        sa.PrimaryKeyConstraint("workspace_id", "id"),
    )
    op.create_index(
        "conversations_by_archive",
        "conversations",
        ["workspace_id", "owner_id", "archived", "updated_at", "id"],
    )
    op.create_index(
        "conversations_by_draft",
        "conversations",
        ["workspace_id", "owner_id", "draft_key"],
        sqlite_where=sa.text("draft_key IS NOT NULL"),
        postgresql_where=sa.text("draft_key IS NOT NULL"),
    )
    op.create_index(
        "conversations_by_origin",
        "conversations",
        ["workspace_id", "owner_id", "origin"],
        unique=True,
        sqlite_where=sa.text("origin IS NOT NULL"),
        postgresql_where=sa.text("origin IS NOT NULL"),
    )
    op.create_index(
        "conversations_by_owner", "conversations", ["workspace_id", "owner_id", "updated_at", "id"]
    )
    op.create_index(
        "conversations_by_project",
        "conversations",
        ["workspace_id", "project_id", "updated_at", "id"],
        sqlite_where=sa.text("project_id IS NOT NULL"),
        postgresql_where=sa.text("project_id IS NOT NULL"),
    )
    op.create_index("conversations_by_retention", "conversations", ["workspace_id", "retained_from"])
    op.create_index(
        "conversations_discarded",
        "conversations",
        ["workspace_id"],
        sqlite_where=sa.text("length(owner_id) = 0"),
        postgresql_where=sa.text("length(owner_id) = 0"),
    )
    op.create_index(
        "conversations_by_subject",
        "conversations",
        ["workspace_id", "owner_id", "subject_id"],
        sqlite_where=sa.text("subject_id IS NOT NULL"),
        postgresql_where=sa.text("subject_id IS NOT NULL"),
    )
    op.create_index("conversations_for_export", "conversations", ["workspace_id", "owner_id", "id"])
    op.create_index(
        "conversations_pinned",
        "conversations",
        ["workspace_id", "owner_id", "updated_at", "id"],
        sqlite_where=sa.text("pinned"),
        postgresql_where=sa.text("pinned"),
    )
    op.create_index(
        "conversations_scoped",
        "conversations",
        ["workspace_id", "owner_id", "updated_at", "id"],
        sqlite_where=sa.text("scope_kind IS NOT NULL"),
        postgresql_where=sa.text("scope_kind IS NOT NULL"),
    )
    op.create_table(
        "answers",
        sa.Column("workspace_id", KEY, nullable=False),
        sa.Column("conversation_id", KEY, nullable=False),
        sa.Column("message_id", KEY, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("truncated", sa.Boolean, nullable=False),
        sa.Column("model", KEY),
        sa.Column("first_sent_position", sa.Integer),
        sa.Column("last_sent_position", sa.Integer),
        sa.Column("rating", sa.String(32)),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("comment", sa.Text),
        sa.Column("instruction", sa.Text),
        sa.Column("text", sa.Text),
        sa.ForeignKeyConstraint(
            ["workspace_id", "conversation_id"],
            ["conversations.workspace_id", "conversations.id"],
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("workspace_id", "conversation_id", "message_id", "version"),
    )
    op.create_index(
        "answers_rated",
        "answers",
        ["workspace_id", "model", "rating"],
        sqlite_where=sa.text("rating IS NOT NULL"),
        postgresql_where=sa.text("rating IS NOT NULL"),
    )
    op.create_table(
        "messages",
        sa.Column("workspace_id", KEY, nullable=False),
        sa.Column("search_tag", KEY, nullable=False),
        sa.Column("folded", KEY),
        sa.Column("conversation_id", KEY, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("id", KEY, nullable=False),
        sa.Column("role", sa.String(32), nullable=False),
        sa.Column("applied", sa.Boolean, nullable=False),
        sa.Column("truncated", sa.Boolean, nullable=False),
        sa.Column("host_request_id", sa.Text),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("version_count", sa.Integer, nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("text", KEY, nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id", "conversation_id"],
            ["conversations.workspace_id", "conversations.id"],
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("workspace_id", "conversation_id", "position"),
    )
    op.create_index("messages_by_id", "messages", ["workspace_id", "id"], unique=True)
