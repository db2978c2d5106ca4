"""A corpus: the files of a project or a collection, which are searched through one index."""

from typing import NamedTuple


class Corpus(NamedTuple):
    """It is the proof that the caller may read those files, even in another workspace."""

    workspace_id: str
    holder_id: str
    # A collection is searched for every question, so it gives passages only to those that it bears on.
    is_collection: bool = False


class Member(NamedTuple):
    """A file, as a corpus has it."""

    file_id: str
    # The corpus's version when this file last changed.
    version: int


class Indexed(NamedTuple):
    """What an index is built from, for one file."""

    title: str
    # Each passage's packed terms. One that an older release stored has its text instead.
    terms: list[bytes | str]
    # Each passage's, or none.
    vectors: list[bytes]
