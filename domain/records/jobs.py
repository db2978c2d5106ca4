"""Work that outlives one transaction."""

from datetime import timedelta
from typing import NamedTuple

from domain.records.errors import ErrorCode, JazzError

# Gives a corpus's files their vectors.
EMBED = "embed"
# Puts messages into the search index. Its subject is what names their owner there.
INDEX = "index"
# Removes the rows of what was deleted in a workspace.
PURGE = "purge"
# Reads a stored file again.
READ_AGAIN = "read_again"
# Deletes the documents of a deleted collection.
EMPTY_COLLECTION = "empty_collection"
# Recognizes the text of a file's scanned pages.
RECOGNIZE = "recognize"
# An import or an upload, which is run by the request that brought it.
REQUEST = "request"

LONGEST_BACK_OFF = timedelta(minutes=10)


class Job(NamedTuple):
    """Its first four fields name it, so adding one that is already there makes no second."""

    workspace_id: str
    # Whose work it is, or NOBODY. Erasing a person removes their jobs.
    person_id: str
    kind: str
    # What it works on, such as a file's id.
    subject: str
    # Identifies the lease. Each instance that takes the job stores a new one.
    token: str | None = None
    failures: int = 0


class JobLost(JazzError):
    """A write was refused, because its job was erased with its owner or has passed to another instance."""

    def __init__(self) -> None:
        super().__init__(ErrorCode.CONFLICT, "This was stopped, because your data was erased after it began.")
