"""Who is asking, and what they may do."""

from dataclasses import dataclass, field
from enum import StrEnum

from domain.records.errors import forbidden
from domain.records.jobs import Job
from domain.records.paging import LoadBudget

MAX_IDENTITY_LENGTH = 200
# No token can name this person.
NOBODY = ""
# Owns the files of documents, and no token can name them. Every change to a collection is made as this
# person, so a workspace's changes are made one at a time.
LIBRARIAN = " "
# Asks an evaluation's questions, which the operator pays for and insights leave out. No token can name them.
EVALUATOR = "  "
# In an audit log: whoever runs the server, acting from outside the workspace.
OPERATOR = "(operator)"


class Permission(StrEnum):
    USE_AI = "ai:use"
    SHARE_PROJECTS = "project:share"
    MANAGE_KNOWLEDGE = "knowledge:manage"
    REVIEW_FEEDBACK = "feedback:review"
    ADMINISTER = "workspace:admin"
    ADMINISTER_PLATFORM = "platform:admin"


@dataclass(frozen=True, slots=True)
class Caller:
    workspace_id: str
    person_id: str
    permissions: frozenset[str] = frozenset()
    # The job that this work is part of. A write is refused once that job's lease is lost.
    job: Job | None = None
    # What their token calls them. It is for the model alone, so a log never shows it.
    name: str | None = field(default=None, repr=False, compare=False)
    # Without one, each read has a budget of its own.
    load_budget: LoadBudget | None = field(default=None, repr=False, compare=False)

    def require(self, permission: Permission, action: str) -> None:
        if permission not in self.permissions:
            raise forbidden(f"To {action}, ask an administrator for the {permission} permission.")
