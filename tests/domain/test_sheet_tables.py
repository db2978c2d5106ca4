"""How sheets become typed tables."""

from datetime import date

import openpyxl
import pytest

from domain.records.library.sheets import sql_name
from jazz.files.sql.columns import typed
from jazz.files.sql.tables import tables_in
from tests.api.files.making import saved


def rows_of(table):
    return list(zip(*(column.values for column in table.columns.values()), strict=True))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,56", "1.000", "-2,5"], [1234.56, 1000, -2.5]),
        (["€1,200.50", "(300)", "-€5", "€ (6)", "7-", "n/a", ""], [1200.5, -300, -5, -6, -7, None, None]),
        (["1 234,50 €", "3 €"], [1234.5, 3]),
        (["CHF 1'200.50", "12,34,567.00"], [1200.5, 1234567]),
        (["$1,200", "$300"], [1200, 300]),
        (["15%", "7.1 %"], [0.15, 0.071]),
        (["0.125", "1.234"], [0.125, 1.234]),
        (["１，２００．５", "－３"], [1200.5, -3]),
        (["1", "2", "TBD"], [1, 2, "TBD"]),
        (["31.12.2026", "01.02.2024"], ["2026-12-31", "2024-02-01"]),
        (["01.02.2024"], ["2024-02-01"]),
        (["01/02/2024", "12/31/24 1:05 PM"], ["2024-01-02", "2024-12-31 13:05:00"]),
        (["01/02/2024", "31/12/2024"], ["2024-02-01", "2024-12-31"]),
        (["2026-03-01", "5 March 2026", "Mar 6, 2026"], ["2026-03-01", "2026-03-05", "2026-03-06"]),
    ],
)
def test_numbers_and_dates_are_typed_in_the_files_convention(cells, values):
    assert typed([cells])[0].values == values


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        (["007", "120"], ""),
        (["4111111111111111"], ""),
        (["1.2.10", "1.3.11"], ""),
        (["01/02/2024", "03/04/2024"], "day or the month"),
        (["1.234", "5.678"], "decimals or thousands"),
        (["€5", "$6"], "mixes units"),
    ],
)
def test_identifiers_stay_text_and_an_ambiguous_column_says_why(cells, why):
    [column] = typed([cells])
    assert (column.type, column.values) == ("TEXT", cells) and why in column.note


def test_an_ambiguous_column_follows_the_files_other_columns():
    assert typed([["1.234"], ["2,5"]])[0].values == [1234]


@pytest.mark.parametrize(
    "text",
    [
        "Report\n\nName;Sum;Day\nA;1,5;\nB;2,5;\nTotal;4;\n\nPrinted by Ada\n",
        "Name,Sum,Day\nA,1.5,\nA subtotal,1.5,\n\nName,Sum,Day\nB,2.5,\n,4,\n",
        "Name,Sum,Day\n,EUR,\nA,1.5,\nB,2.5,\n---,---,\nTotal,4,\n",
        "Name,Sum,Day\nA,1.5,\nB,2.5,\nGrand total:,4.01,\n",
    ],
)
def test_titles_totals_repeated_headers_and_footnotes_are_not_rows(text):
    [table] = tables_in("text/csv", text.encode())
    assert (list(table.columns), rows_of(table)) == (
        ["name", "sum", "day"],
        [("A", 1.5, None), ("B", 2.5, None)],
    )
    assert "totals left out" in table.description


@pytest.mark.parametrize("text", ["Name,Due\nA,5\nTotal,7\nTotal Energies,9\n", "A,5\nB,7\nC,9\n"])
def test_no_record_is_taken_for_a_total_or_a_header(text):
    assert [row[1] for row in rows_of(tables_in("text/csv", text.encode())[0])] == [5, 7, 9]


def test_a_workbook_gives_its_visible_sheets_stored_values():
    book = openpyxl.Workbook()
    for row in [["Sales"], ["Region", "Rate %", "Day"], ["North", 1.234, date(2026, 2, 1)], [None, 5.678]]:
        book.active.append(row)
    book.active.merge_cells("A3:A4")
    book.active["B3"].number_format = "0.0"
    hidden = book.create_sheet("Secret")
    hidden.sheet_state = "hidden"
    for row in [["a", "b"], [1, 2]]:
        hidden.append(row)

    [table] = tables_in("application/vnd.ms-excel", saved(book))

    assert (table.sheet, list(table.columns)) == ("", ["region", "rate_percent", "day"])
    assert rows_of(table) == [("North", 1.234, "2026-02-01"), ("North", 5.678, None)]


def test_a_name_needs_no_escaping_and_is_never_taken_twice():
    names = [sql_name(each, {"due"}, "sheet") for each in ['Due`"; --', "sqlite master", "€", "Größe"]]
    assert names == ["due_2", "_sqlite_master", "sheet", "größe"]
