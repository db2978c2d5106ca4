"""What all tables are built from."""

from typing import Any

import sqlalchemy as sa
from sqlmodel import Field, SQLModel

from jazz.storage.columns import KEY


def column(sa_type: Any, *, key: bool = False, internal: bool = False) -> Any:
    return Field(sa_type=sa_type, primary_key=key, exclude=internal)


def only_where(condition: str | None) -> dict[str, Any]:
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)} if condition else {}


def index(name: str, *columns: str, where: str | None = None, unique: bool = False) -> sa.Index:
    return sa.Index(name, "workspace_id", *columns, unique=unique, **only_where(where))


def list_indexes(name: str, *columns: str, where: str | None = None) -> tuple[sa.Index, sa.Index]:
    """One for each order in which conversations are listed."""
    return (
        index(name, *columns, "updated_at", "id", where=where),
        index(f"{name}_by_message", *columns, "last_message_at", "id", where=where),
    )


def part_of(parent: str, table: str = "") -> sa.ForeignKeyConstraint:
    table = table or f"{parent}s"
    return sa.ForeignKeyConstraint(
        ["workspace_id", f"{parent}_id"], [f"{table}.workspace_id", f"{table}.id"], ondelete="CASCADE"
    )


# A validation error must not quote what a person wrote.
class InWorkspace(SQLModel, extra="forbid", hide_input_in_errors=True):
    workspace_id: str = column(KEY, key=True, internal=True)


class Searchable(InWorkspace):
    # Names the owner in the search index.
    search_tag: str = column(KEY, internal=True)
    # The text as searches compare it; null where that is only the text with A-Z lowered.
    folded: str | None = column(KEY, internal=True)
