"""Telling a model what it was not given of a file, so that it does not take a part for the whole."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from domain.records.library.files import File, Found, Passage
from domain.use_cases.replies.prompting.quoting import as_name

_MOST_RANGES = 20


def omissions(found: Sequence[Found]) -> Iterator[str]:
    """A note for each file of which these passages have part of a table, or that has unread pages."""
    files = {file.id: file for file, _ in found}
    passages = defaultdict(list)
    for file, passage in found:
        passages[file.id].append(passage)
    for file_id, file in files.items():
        if facts := [*_rows_given(passages[file_id]), *filter(None, [unread_pages(file)])]:
            yield f'<incomplete file="{as_name(file.name)}">{" ".join(facts)}</incomplete>'


def unread_pages(file: File) -> str:
    if not file.unread_pages:
        return ""
    if file.is_image:
        return "Its text is still being recognized." if file.ocr_pages_left else ""
    by_run = groupby(enumerate(file.unread_pages), lambda each: each[1] - each[0])
    runs = [[page for _, page in run] for _, run in by_run]
    ranges = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    listed = ", ".join(ranges[:_MOST_RANGES]) + (" and more" if ranges[_MOST_RANGES:] else "")
    state = "are still being read" if file.ocr_pages_left else "were not read"
    return f"These pages are scans or pictures, and {state}: {listed}."


def _rows_given(passages: Sequence[Passage]) -> Iterator[str]:
    given: Counter[tuple[int, int]] = Counter()
    for passage in passages:
        for part in passage.table_parts:
            given[part.table, part.total] += part.rows
    for (_, total), rows in sorted(given.items()):
        if rows < total:
            yield f"Only {rows:,} of {total:,} rows of a table are given."
