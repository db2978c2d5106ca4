"""`jazz usage`."""

import asyncio
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from typing import Annotated

import typer

from domain.ports import Transaction
from domain.records.callers import OPERATOR, Caller, Permission
from domain.records.governance import Month, UsageGrouping, UsageRow, in_utc
from domain.records.paging import all_pages
from domain.use_cases.governance import platform, reports
from jazz.cli.common import (
    Demo,
    OptionalWorkspace,
    existing_store,
    read_settings,
    require_known_workspace,
)
from jazz.spreadsheet import csv_header, csv_rows
from jazz.terminal import printable

Grouping = Annotated[
    UsageGrouping | None, typer.Option(case_sensitive=False, help="What each row is.", show_default="person")
]


def _utc_time(text: str) -> datetime:
    try:
        return in_utc(datetime.fromisoformat(text))
    except (ValueError, OverflowError):
        raise typer.BadParameter("Give a day or a time such as 2026-03-15 or 2026-03-15T09:00:00Z.") from None


def usage(
    context: typer.Context,
    workspace: OptionalWorkspace = None,
    all_workspaces: Annotated[
        bool, typer.Option("--all-workspaces", help="A row for each workspace.")
    ] = False,
    month: Annotated[
        str | None, typer.Option(help="A UTC month, such as 2026-03.", show_default="this month")
    ] = None,
    start: Annotated[
        datetime | None,
        typer.Option(
            "--from",
            parser=_utc_time,
            metavar="TIME",
            help="With --all-workspaces: a UTC day or time.",
        ),
    ] = None,
    end: Annotated[
        datetime | None,
        typer.Option(
            "--to", parser=_utc_time, metavar="TIME", help="The first day or time that is left out."
        ),
    ] = None,
    by: Grouping = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
    demo: Demo = False,
) -> None:
    """Print model usage: one workspace's for a month, or every workspace's for any period."""
    if all_workspaces == (workspace is not None):
        context.fail("Give either --workspace or --all-workspaces.")
    if all_workspaces and by:
        context.fail("--by needs --workspace.")
    if (start or end) and (month or not all_workspaces):
        context.fail("--from and --to need --all-workspaces, and take the place of --month.")
    period = reports.parse_month(month) if month else Month.of(datetime.now(UTC))
    operator = Caller(workspace or OPERATOR, OPERATOR, frozenset(Permission))
    with existing_store(read_settings(demo=demo)) as store:
        if all_workspaces:
            start, end = start or period.start, end or period.end
            heading, title = "workspace", f"Usage from {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC"
            rows = asyncio.run(store.read_heavy(operator, _by_workspace, start, end))
        else:
            require_known_workspace(store, operator)
            by = by or UsageGrouping.PERSON
            heading, title = by.lower(), f"Usage of {workspace} in {period.name}"
            rows = asyncio.run(store.read_heavy(operator, _within_workspace, by, period.name))
    if as_csv:
        _print_csv(rows, heading)
    elif rows:
        _print_table(rows, heading, title)
    else:
        print(f"{workspace} has no usage in {period.name}." if workspace else "There are no workspaces yet.")


def _within_workspace(tx: Transaction, by: UsageGrouping, month: str) -> list[UsageRow]:
    return all_pages(partial(reports.usage_report, tx, by, month))


def _by_workspace(tx: Transaction, start: datetime, end: datetime) -> list[UsageRow]:
    return [
        UsageRow(each.workspace_id, each.requests, each.input_tokens, each.output_tokens, each.cost_usd)
        for each in all_pages(partial(platform.workspaces, tx, start, end))
    ]


def _label(row: UsageRow, heading: str) -> str:
    return row.key or ("(erased)" if heading == "person" else "(none)")


def _print_csv(rows: Sequence[UsageRow], heading: str) -> None:
    write = sys.stdout.buffer.write
    write(csv_header(heading, "requests", "input_tokens", "output_tokens", "cost_usd"))
    for row in rows:
        cost = "" if row.cost_usd is None else f"{row.cost_usd.normalize():f}"
        write(csv_rows([[_label(row, heading), row.requests, row.input_tokens, row.output_tokens, cost]]))


def _print_table(rows: Sequence[UsageRow], heading: str, title: str) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    costs = [row.cost_usd for row in rows if row.cost_usd is not None]
    total = UsageRow(
        "Total",
        sum(row.requests for row in rows),
        sum(row.input_tokens for row in rows),
        sum(row.output_tokens for row in rows),
        sum(costs, Decimal(0)) if costs else None,
    )
    headers = ("Requests", "Input tokens", "Output tokens", "Cost (USD)")
    figures = [Column(header, justify="right", no_wrap=True) for header in headers]
    table = Table(Column(heading.title(), overflow="fold"), *figures, title=title, box=box.SIMPLE_HEAD)
    for row in (*rows, total):
        table.add_row(
            printable(_label(row, heading)),
            *(f"{count:,}" for count in (row.requests, row.input_tokens, row.output_tokens)),
            "unknown" if row.cost_usd is None else f"{row.cost_usd:,.4f}",
            style="bold" if row is total else None,
        )
    Console(markup=False, emoji=False).print(table)
