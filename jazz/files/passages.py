"""Cutting a document into passages, at the best break that is near, and never across a page."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence

from domain.records.library.files import MAX_PASSAGE_LENGTH, Passage, TablePart
from jazz.files.document import Document, clean

_LONGEST_BODY = 1_600
_SHORTEST_SECTION = 200
_LONGEST_TITLE = 200
_LONGEST_HEADER = 800
_TITLE = re.compile(r"^#{1,6} +\S.*\n?", re.MULTILINE)
# The row above the header's often names groups of columns.
_TABLE = re.compile(r"^(\|.{0,300}\n)?(\|.*\n)\|[ :|-]+\n((?:\|.*\n?)*+)", re.MULTILINE)
_ROW = re.compile(r".+\n?")
_ROW_END = re.compile(r"\n")
_BREAKS = tuple(map(re.compile, (r"\n\s*\n", r"\n(?=\|)", r"[.!?…؟।][\"'”’)]?\s|[。！？]", r"\n", r"\s")))


def split(document: Document, recognized: Iterable[tuple[int, str]] = ()) -> list[Passage]:
    """The scanned pages' text comes last, so that it moves no passage that may have been cited."""
    passages: list[Passage] = []
    tables_before = 0
    for page, written in [*enumerate(document.texts, 1), *recognized]:
        text, start = clean(written), 0
        tables = list(_TABLE.finditer(text))
        row_ends = [[row.end() for row in _ROW.finditer(text, *table.span(3))] for table in tables]
        counted = [ends for ends in ([document.row_ends] if document.header else row_ends) if ends]
        for heading, body in _pieces(text, document.header, tables) if text.strip() else ():
            parts = tuple(_table_parts(counted, tables_before, start, start := start + len(body)))
            passages.append(
                Passage("", len(passages), page if document.page_count else None, heading, body, parts)
            )
        tables_before += len(counted)
    return passages


def _table_parts(tables: Sequence[Sequence[int]], first: int, start: int, end: int) -> Iterator[TablePart]:
    """Each table is given as where its rows end. A row counts for the passage in which it ends."""
    for place in range(bisect_right(tables, start, key=lambda ends: ends[-1]), len(tables)):
        ends = tables[place]
        if ends[0] > end:
            break
        if (rows := bisect_right(ends, end) - bisect_right(ends, start)) < len(ends):
            yield TablePart(first + place, rows, len(ends))


def _pieces(text: str, header: str, tables: list[re.Match[str]]) -> Iterator[tuple[str, str]]:
    titles = list(_TITLE.finditer(text))
    header_start = text.find(header) if header else len(text)
    start = 0
    while start < len(text):
        title = None if _TITLE.match(text, start) else _last_before(titles, start)
        table = _last_before(tables, start)
        columns = (
            "".join(table.groups("")[:2])
            if table and start < table.end()
            else header * (header_start < start)
        )
        lines = (title and title[0][:_LONGEST_TITLE], columns[:_LONGEST_HEADER])
        heading = "".join(f"{line.rstrip()}\n" for line in lines if line)
        end = _end(text, start, min(_LONGEST_BODY, MAX_PASSAGE_LENGTH - len(heading)), by_rows=bool(header))
        yield heading, text[start:end]
        start = end


def _last_before(found: list[re.Match[str]], offset: int) -> re.Match[str] | None:
    count = bisect_left(found, offset, key=re.Match.start)
    return found[count - 1] if count else None


def _end(text: str, start: int, longest: int, *, by_rows: bool) -> int:
    limit = start + longest
    if title := _TITLE.search(text, start + _SHORTEST_SECTION, limit):
        return title.start()
    if limit >= len(text):
        return len(text)
    for pattern in (_ROW_END, *_BREAKS) if by_rows else _BREAKS:
        if ends := [found.end() for found in pattern.finditer(text, start + longest // 3, limit)]:
            return ends[-1]
    return limit
