"""The process that reads a file. It is sent the name, whether it is for a collection, and the bytes."""

import os
import sys
from hashlib import sha256
from importlib import import_module

from domain.records.errors import JazzError
from jazz.files.document import clean
from jazz.files.kinds import read_document
from jazz.files.passages import split
from jazz.ranking.index import build_index
from jazz.runtime.child import serve


def _read(name: str, in_collection: bool, *pieces: bytes) -> list[object]:
    """Facts about the file, its passages, its index's buckets and its image; or only a refusal."""
    data = b"".join(pieces)
    try:
        media_type, document = read_document(name, data, in_collection=in_collection)
    except JazzError as refusal:
        return [{"code": refusal.code, "message": refusal.message}]
    passages, title = split(document), document.title
    if in_collection and not document.header:
        from jazz.files.formats import pages

        headings = pages.headings_in(passages)
        passages = list(pages.under_headings(passages, headings))
        title = title.strip() or pages.first_heading(headings, media_type)
    # A question that names the file finds its beginning.
    index = build_index([each.text if each.number else f"{name} {each.text}" for each in passages])
    counts = {"page_count": document.page_count, "passage_count": len(passages)}
    head = {
        "media_type": media_type,
        "term_count": index.term_count,
        "title": " ".join(clean(title).split()),
        "digest": sha256(data).hexdigest(),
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
