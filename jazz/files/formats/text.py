"""Text files, which stay exactly as they were written."""

import csv
import io
from collections import Counter
from itertools import islice

import chardet

from domain.records.library.files import MAX_FILE_CHARACTERS
from jazz.files.document import Document, check_length, clean, other_kind
from jazz.files.tables import header_place

_SAMPLE_ROWS = 50
# An accent or two fit several encodings this nearly equally. The commonest of them then wins.
_TIE = 0.003

csv.field_size_limit(MAX_FILE_CHARACTERS)


def decode(data: bytes) -> str:
    era = chardet.EncodingEra.MODERN_WEB
    guesses = chardet.detect_all(
        data, ignore_threshold=True, encoding_era=era, max_bytes=len(data) + 1, prefer_superset=True
    )
    found = max(guesses, key=lambda each: each["confidence"] + _TIE * (each["encoding"] == "Windows-1252"))
    if not found["encoding"]:
        raise other_kind()
    return data.decode(found["encoding"], "replace")


def read_text(data: bytes) -> Document:
    return Document([decode(data)])


def read_csv(data: bytes) -> Document:
    text = clean(decode(data))
    check_length(len(text))
    rows: list[list[str]] = []
    stream, spans, start = io.StringIO(text), [], 0
    for cells in csv.reader(iter(stream.readline, ""), delimiter=delimiter_of(text)[0]):
        if any(map(str.strip, cells)):
            rows += [cells] if len(rows) < _SAMPLE_ROWS else []
            spans.append((start, stream.tell()))
        start = stream.tell()
    if not rows:
        return Document()
    place = header_place(rows) or 0
    header = text[slice(*spans[place])].rstrip("\n")
    return Document([text], header=header, row_ends=[end for _, end in spans[place + 1 :]])


def delimiter_of(text: str) -> tuple[str, float]:
    """The one that gives most of the first rows the same number of cells, and their share of those rows."""

    def agreement(delimiter: str) -> tuple[float, int]:
        rows = list(islice(csv.reader(io.StringIO(text[:64_000], None), delimiter=delimiter), _SAMPLE_ROWS))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(
            ((count / len(rows), width) for width, count in widths.items() if count > 1), default=(0, 0)
        )

    best = max(",;\t|", key=agreement)
    return best, agreement(best)[0]
