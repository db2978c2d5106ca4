"""The process that reads one file. It is sent the file's name, and then its bytes in pieces."""

import os
import sys
from importlib import import_module

from domain.records.errors import JazzError
from jazz.files.kinds import read_document
from jazz.files.passages import split
from jazz.ranking.index import build_index
from jazz.runtime.child import serve


def _read(name: str, *pieces: bytes) -> list[object]:
    """Facts about the file, its passages, its index's buckets and its image; or only a refusal."""
    try:
        media_type, document = read_document(name, b"".join(pieces))
    except JazzError as refusal:
        return [{"code": refusal.code, "message": refusal.message}]
    passages = split(document)
    # A question that names the file finds its beginning.
    index = build_index([each.text if each.number else f"{name} {each.text}" for each in passages])
    counts = {"page_count": document.page_count, "passage_count": len(passages)}
    head = {
        "media_type": media_type,
        "term_count": index.term_count,
        "unread": document.unread_pages,
        **counts,
    }
    return [
        head,
        *([each.page, each.heading, each.body, each.table_parts] for each in passages),
        *index.buckets,
        document.image,
    ]


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    import_module(
        "jazz.files.formats.pdf"
    )  # While it waits for a file: the slowest of the usual kinds to load.
    serve(_read, megabytes=1536, cpu_seconds=45, seconds=120)
