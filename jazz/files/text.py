"""Text files, which stay exactly as they were written."""

import csv

import chardet

from jazz.files.document import Document, other_kind
from jazz.files.tables import header_place

_SAMPLE_LENGTH = 64_000


def decode(data: bytes) -> str:
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1, prefer_superset=True)
    if not found["encoding"]:
        raise other_kind()
    return data.decode(found["encoding"], "replace")


def read_text(data: bytes) -> Document:
    return Document([decode(data)])


def read_csv(data: bytes) -> Document:
    text = decode(data)
    sample = text[:_SAMPLE_LENGTH]
    lines, rows, sources, start = sample.splitlines(), [], [], 0
    reader = csv.reader(lines, delimiter=max("\t;,", key=sample.count))
    for cells in reader:  # A quoted cell can take several lines.
        rows.append(cells)
        sources.append("\n".join(lines[start : reader.line_num]))
        start = reader.line_num
    return Document([text], header=sources[header_place(rows) or 0] if rows else "")
