"""The tables. Every key and index of a workspace's rows starts with the workspace.

A table's columns have the names of its record's fields, except the internal ones, which only storage sees.
"""

from sqlmodel import SQLModel

from jazz.storage.tables.base import InWorkspace, Searchable
from jazz.storage.tables.governance import (
    IS_EXPIRY,
    IS_HISTORY_EXPORT,
    IS_NOT_EXPIRY,
    AuditEventRow,
    ModelRequestRow,
    MonthlyUsageRow,
    WorkspaceRow,
)
from jazz.storage.tables.history import (
    AnswerRow,
    AwaitedProjectRow,
    ContextRow,
    ConversationRow,
    MessageRow,
    ProjectRow,
    ResultRow,
)
from jazz.storage.tables.jobs import JobRow
from jazz.storage.tables.library import (
    AttachmentRow,
    CollectionRow,
    CorpusFileRow,
    CorpusRow,
    DocumentRow,
    FilePieceRow,
    FileRow,
    InFile,
    PassageRow,
    ProjectFileRow,
    VectorRow,
)
from jazz.storage.tables.quality import DailyCounts, DocumentCountRow, ReplyCountRow, ReportRow
from jazz.storage.tables.replies import IdempotencyKeyRow, LeaseRow, ProgressRow, ReplyRow, ReservationRow

__all__ = [
    "IS_EXPIRY",
    "IS_HISTORY_EXPORT",
    "IS_NOT_EXPIRY",
    "WORKSPACE_SIGNS",
    "AnswerRow",
    "AttachmentRow",
    "AuditEventRow",
    "AwaitedProjectRow",
    "CollectionRow",
    "ContextRow",
    "ConversationRow",
    "CorpusFileRow",
    "CorpusRow",
    "DailyCounts",
    "DocumentCountRow",
    "DocumentRow",
    "FilePieceRow",
    "FileRow",
    "IdempotencyKeyRow",
    "InFile",
    "InWorkspace",
    "JobRow",
    "LeaseRow",
    "MessageRow",
    "ModelRequestRow",
    "MonthlyUsageRow",
    "PassageRow",
    "ProgressRow",
    "ProjectFileRow",
    "ProjectRow",
    "ReplyCountRow",
    "ReplyRow",
    "ReportRow",
    "ReservationRow",
    "ResultRow",
    "Searchable",
    "VectorRow",
    "WorkspaceRow",
    "metadata",
]

metadata = SQLModel.metadata
# A workspace that has anything stored has a row in one of these.
WORKSPACE_SIGNS = (
    WorkspaceRow,
    CollectionRow,
    ConversationRow,
    ProjectRow,
    FileRow,
    ModelRequestRow,
    AuditEventRow,
)
