"""A corpus: the files of a project or a collection, which are searched through one index."""

from typing import NamedTuple


class Corpus(NamedTuple):
    """It is the proof that the caller may read those files, even in another workspace."""

    workspace_id: str
    holder_id: str
    # A collection is searched for every question, so it gives passages only to those that it bears on.
    is_collection: bool = False
