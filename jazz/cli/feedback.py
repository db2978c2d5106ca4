"""`jazz feedback export`."""

import asyncio
import sys
from functools import partial
from typing import Annotated

import typer

from domain.records.callers import OPERATOR, Caller, Permission
from domain.records.history import Rating
from domain.records.paging import all_pages
from domain.records.quality import Report, ReportFilter
from domain.use_cases.quality import feedback
from jazz.cli.common import Demo, OptionalWorkspace, existing_store, fail, read_settings
from jazz.terminal import printable

app = typer.Typer(help="Work with the reports that people have shared.", no_args_is_help=True)


@app.command()
def export(
    workspace: OptionalWorkspace = None,
    rating: Annotated[Rating | None, typer.Option(case_sensitive=False, help="Only this rating.")] = None,
    demo: Demo = False,
) -> None:
    """Print the reports that the platform may read, as cases to fill in for `jazz eval`."""
    settings = read_settings(demo=demo)
    operator = Caller(OPERATOR, OPERATOR, frozenset(Permission))
    select = partial(feedback.reports, where=ReportFilter(rating, None, workspace), of_platform=True)
    with existing_store(settings) as store:
        found = asyncio.run(store.read_heavy(operator, lambda tx: all_pages(partial(select, tx))))
    reports = [each for each in found if each.question]
    if not reports:
        fail("No report is shared with the platform. A workspace allows it with shareFeedbackWithPlatform.")
    asked_in = workspace or settings.platform_workspace or reports[0].workspace_id
    text = f"workspace: {_quoted(asked_in)}cases:\n" + "\n".join(map(_case, reports))
    sys.stdout.buffer.write(text.encode())


def _case(report: Report) -> str:
    notes = {
        f"Rated {report.rating.lower()} in": report.workspace_id,
        "Comment:": report.comment,
        "Answer:": report.answer,
        "Cited:": ", ".join(report.cited_titles),
        "Called:": ", ".join(report.tool_names),
    }
    lines = [line for label, text in notes.items() if text for line in f"{label} {text}".splitlines()]
    return (
        "".join(f"  # {printable(line)}\n" for line in lines)
        + f"  - name: {_quoted(report.id)}    question: {_quoted(report.question)}"
        + (f"    assistant: {_quoted(report.assistant_key)}" if report.assistant_key else "")
        + "    expect:\n      contains: []\n"
    )


def _quoted(text: str) -> str:
    """One line, with its end. Only in double quotes does every character read back the same."""
    import yaml

    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=sys.maxsize)
