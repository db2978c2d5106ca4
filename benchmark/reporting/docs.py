"""Puts a run's rows in the docs, and leaves the other rows as they are."""

from collections.abc import Sequence
from pathlib import Path

from benchmark.reporting.chart import chart
from benchmark.reporting.recorded import Recorded, read_table, write_table
from benchmark.reporting.report import cells
from benchmark.reporting.results import Row
from benchmark.reporting.sizing import estimate

PAGE, FULL_TABLE = "performance.md", "benchmark-results.md"
CHART = "images/performance.svg"


def write_docs(folder: Path, run: str, rows: Sequence[Row]) -> None:
    measured = [row for row in rows if not row.failures]
    _add_rows(folder / PAGE, "headlines", run, [row for row in measured if row.headline])
    recorded = _add_rows(folder / FULL_TABLE, "results", run, measured)
    (folder / CHART).write_text(chart(recorded), encoding="utf-8")
    before, _, after = _split(folder / PAGE, "sizing")
    (folder / PAGE).write_text(before + estimate(recorded) + after, encoding="utf-8")


def _add_rows(page: Path, name: str, run: str, rows: Sequence[Row]) -> list[Recorded]:
    before, section, after = _split(page, name)
    table = write_table([*read_table(section), *(Recorded._make([*cells(row), run]) for row in rows)])
    page.write_text(before + table + after, encoding="utf-8")
    return read_table(table)


def _split(page: Path, name: str) -> tuple[str, str, str]:
    """Before, between and after a section's marks."""
    content, opening = page.read_text(encoding="utf-8"), f"<!-- {name} -->\n"
    start, end = content.index(opening) + len(opening), content.index(f"\n<!-- /{name} -->")
    return content[:start], content[start:end], content[end:]
