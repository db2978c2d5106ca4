"""The table, and the commit and machine that it came from."""

import os
import platform
import re
import sqlite3
import subprocess
import tempfile
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmark.reporting.results import DATABASES, Measure, Row, System, number
from benchmark.servers import commits, open_webui_install
from tests.support.postgres import programs_folder

HEADINGS = ("Work", "SQLite", "PostgreSQL", "Beside", "Ratio", "Target", "Met")
ALIGNMENT = "|---|--:|--:|---|---|---|---|"


def cells(row: Row) -> list[str]:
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
    return f"| {' | '.join(cells(row))} |"


def table(rows: Sequence[Row]) -> str:
    verdicts = [row.verdict for row in rows if str(row.target) and row.verdict != "not run"]
    first_failed = {failure: row.work for row in reversed(rows) for failure in row.failures}
    return "\n".join(
        [
            f"| {' | '.join(HEADINGS)} |\n{ALIGNMENT}",
            *map(line, rows),
            f"\n{verdicts.count('yes')} of {len(verdicts)} targets are met.",
            *(f"- {row.work}: {note}" for row in rows for note in row.notes),
            *(f'- From "{work}": {failure.cause}' for failure, work in reversed(first_failed.items())),
        ]
    )


def _machine(systems: Collection[System]) -> str:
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


def origin(size: str, systems: Collection[System]) -> str:
    return f"{datetime.now(UTC):%Y-%m-%d}, commit {commits.current()}, {size} size: {_machine(systems)}."
