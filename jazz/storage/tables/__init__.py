"""The tables. Every key and index of a workspace's rows starts with the workspace.

A table's columns have the names of its record's fields, except the internal ones, which only storage sees.
"""

from sqlmodel import SQLModel

# Importing a module adds its tables to the metadata.
from jazz.storage.tables import governance, history, library, quality, replies  # noqa: F401

metadata = SQLModel.metadata
# A workspace that has anything stored has a row in one of these.
WORKSPACE_SIGNS = (
    governance.WorkspaceRow,
    library.CollectionRow,
    history.ConversationRow,
    history.ProjectRow,
    library.FileRow,
    governance.ModelRequestRow,
    governance.AuditEventRow,
)
