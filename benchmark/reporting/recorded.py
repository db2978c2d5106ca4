"""A table of the docs, read back, in which each row names the run that measured it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from benchmark.reporting.report import ALIGNMENT, HEADINGS
from benchmark.reporting.results import OPEN_WEBUI


class Recorded(NamedTuple):
    work: str
    sqlite: str
    postgresql: str
    beside: str
    ratio: str
    target: str
    met: str
    run: str

    @property
    def key(self) -> tuple[str, str]:
        """A row is the same one whether or not Open WebUI was measured."""
        return self.work, self.beside.partition(": ")[0] or OPEN_WEBUI


def figure_in(cell: str) -> float | None:
    """The median, where there is a p95 too."""
    found = re.match(r"[\d,.]+", cell.rpartition(": ")[2])
    return float(found[0].replace(",", "")) if found else None


def read_table(text: str) -> list[Recorded]:
    runs = dict(re.findall(r"^(\d+)\. (.+)", text, re.MULTILINE))
    rows = re.findall(r"^\| (.+) \| (\d+) \|$", text, re.MULTILINE)
    return [Recorded._make([*cells.split(" | "), runs[run]]) for cells, run in rows]


def write_table(rows: Iterable[Recorded]) -> str:
    """Of two rows for the same work, the later one stands, in the earlier one's place."""
    latest = {row.key: row for row in rows}.values()
    runs = list(dict.fromkeys(row.run for row in latest))
    return "\n".join(
        [
            f"| {' | '.join(HEADINGS)} | Run |\n{ALIGNMENT}--:|",
            *(f"| {' | '.join(row[:-1])} | {runs.index(row.run) + 1} |" for row in latest),
            "",
            *(f"{number}. {run}" for number, run in enumerate(runs, 1)),
        ]
    )
