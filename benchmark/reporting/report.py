"""The table, the machine that it came from, and their place in the manual."""

import os
import platform
import re
import sqlite3
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmark.reporting.chart import chart
from benchmark.reporting.results import DATABASES, OPEN_WEBUI, Measure, Row, System, number
from benchmark.reporting.sizing import estimate
from benchmark.servers import open_webui_install
from benchmark.sizes import Size
from tests.support.postgres import programs_folder

HEADINGS = ("Work", "SQLite", "PostgreSQL", "Beside", "Ratio", "Target", "Met")
PAGE, FULL_TABLE = "performance.md", "benchmark-results.md"
CHART = "images/performance.svg"
Results = Mapping[str, Sequence[Row]]


def _cells(row: Row) -> list[str]:
    measure = row.target.measure
    others = [
        str(row.others[database]) for database in DATABASES if database in row.jazz and database in row.others
    ]
    if len({id(other) for other in row.others.values()}) == 1:
        others = others[:1]
    scores = [number(score) for score in map(row.score, DATABASES) if score is not None]
    both = ", both" if str(row.target) and row.target.databases == DATABASES else ""
    return [
        row.work,
        *(str(row.jazz.get(database, "")) for database in DATABASES),
        f"{row.beside}: {' / '.join(others)}" if others else "",
        measure.format(" / ".join(scores)) if scores and measure is not Measure.ITSELF else "",
        f"{row.target}{both}",
        "**no**" if row.verdict == "no" else row.verdict,
    ]


def line(row: Row) -> str:
    return f"| {' | '.join(_cells(row))} |"


def table(rows: Iterable[Row]) -> str:
    return "\n".join([f"| {' | '.join(HEADINGS)} |", "|---|--:|--:|---|---|---|---|", *map(line, rows)])


def summary(rows: Sequence[Row]) -> str:
    verdicts = [row.verdict for row in rows if str(row.target) and row.verdict != "not run"]
    first_failed = {failure: row.work for row in reversed(rows) for failure in row.failures}
    causes = [f'- From "{work}": {failure.cause}' for failure, work in reversed(first_failed.items())]
    return "\n".join([f"{verdicts.count('yes')} of {len(verdicts)} targets are met.", *causes])


def _table_with_notes(rows: Sequence[Row]) -> str:
    notes = "\n".join(f"- {row.work.partition(':')[0]}: {note}" for row in rows for note in row.notes)
    return f"{table(rows)}\n\n{notes}".strip()


def tables(rows: Sequence[Row]) -> str:
    groups = {
        "Beside Open WebUI": [row for row in rows if row.others and row.beside == OPEN_WEBUI],
        "Other comparisons": [row for row in rows if not (row.others and row.beside == OPEN_WEBUI)],
    }
    parts = [f"## {name}\n\n{_table_with_notes(group)}" for name, group in groups.items() if group]
    return "\n\n".join([*parts, summary(rows)])


def machine(systems: Collection[System]) -> str:
    cpu_info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", cpu_info.read_text()) if cpu_info.exists() else None
    scratch = Path(tempfile.gettempdir()).resolve()
    mounts = [each for each in psutil.disk_partitions(all=True) if scratch.is_relative_to(each.mountpoint)]
    software = [f"Python {platform.python_version()}", f"SQLite {sqlite3.sqlite_version}"]
    if System.POSTGRESQL in systems:
        printed = subprocess.check_output([programs_folder() / "postgres", "--version"], text=True)
        software.append(f"PostgreSQL {printed.split()[2]}")
    software += [f"LiteLLM {version('litellm')}", f"Strawberry {version('strawberry-graphql')}"]
    if System.OPEN_WEBUI in systems:
        software.append(f"Open WebUI {open_webui_install.VERSION}")
    return (
        f"{os.cpu_count()} cores ({named[1] if named else platform.machine()}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}, "
        f"{max(mounts, key=lambda each: len(each.mountpoint)).fstype}; {', '.join(software)}"
    )


def origin(command: str, systems: Collection[System]) -> str:
    return f"`{command}`, on {datetime.now(UTC):%Y-%m-%d}: {machine(systems)}."


def write_docs(folder: Path, run: str, results: Results, size: Size, *, every_row: bool) -> None:
    rows = [row for group in results.values() for row in group]
    headlines = table(row for row in rows if row.headline)
    _replace_section(folder / PAGE, "headlines", f"{headlines}\n\n{run}")
    _replace_section(folder / PAGE, "sizing", estimate(results, size))
    if any(row.others and row.beside == OPEN_WEBUI for row in rows):
        (folder / CHART).write_text(chart(rows, size), encoding="utf-8")
    if every_row:
        _replace_section(folder / FULL_TABLE, "results", f"{run}\n\n{tables(rows)}")


def _replace_section(page: Path, name: str, section: str) -> None:
    content = page.read_text(encoding="utf-8")
    start, end = f"<!-- {name} -->\n", f"\n<!-- /{name} -->"
    before, after = content[: content.index(start)], content[content.index(end) :]
    page.write_text(f"{before}{start}{section}{after}", encoding="utf-8")
