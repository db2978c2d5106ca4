"""A PDF reads as it looks, in whatever order it was drawn. These call the reader."""

import pypdfium2
import pytest

from jazz.files.kinds import read_document
from tests.api.files.making import drawn_pdf, saved, shown
from tests.api.files.test_formats import grid, text_of

LEFTS = (60, 140, 320, 420)
HEADER = ("Date", "What", "Paid out", "Paid in")
STATEMENT = [HEADER, ("3 May", "Rent", "120.00", ""), ("4 May", "Refund", "", "300.00")]


def by_column(rows, step=14, order=None):
    return "".join(
        shown(row[column], LEFTS[column], 760 - step * number)
        for column in order or range(len(rows[0]))
        for number, row in enumerate(rows)
        if row[column]
    )


def rows_in(text):
    lines = (line for line in text.splitlines() if line.startswith("|") and "---" not in line)
    return [tuple(cell.strip() for cell in line[1:-1].split("|")) for line in lines]


@pytest.mark.parametrize("step", [12, 30], ids=["tight", "loose"])
@pytest.mark.parametrize(
    ("rows", "order"),
    [
        (STATEMENT, None),
        (STATEMENT, (3, 2, 1, 0)),
        ([("Item", "Price"), *((f"Rope {number}", f"{number}.50") for number in range(20))], None),
        ([("Name", "Team", "Remote"), ("Ann", "Sales", "yes"), ("Bob", "Legal", "no")], None),
    ],
    ids=["empty cells", "from the right", "two long columns", "only words"],
)
def test_a_table_that_was_drawn_column_by_column_keeps_its_rows(rows, order, step):
    above, below = "These are all the entries that were made this month:", "Ask us about any of them. " * 3
    page = shown(above, 60, 774) + by_column(rows, step, order) + shown(below, 60, 100)

    text = text_of(drawn_pdf(page)).strip()

    assert (rows_in(text), text.startswith(above), text.endswith(below.strip())) == (rows, True, True)


GERMAN = (
    ["Der Hafenmeister vergibt", "Bootsstege nach Eingang", "Ihrer Anmeldung."],
    ["Fahrzeuge verlassen das", "Hafengebiet bis zum", "Einbruch der Dunkelheit."],
)


@pytest.mark.parametrize("draw", [lambda rows: grid((60, 320), *rows), by_column], ids=["lines", "columns"])
def test_short_columns_of_prose_are_read_one_after_the_other(draw):
    left, right = GERMAN
    rows = list(zip(left, right, strict=True))

    page = draw(rows).replace(" 140 ", " 320 ")

    assert text_of(drawn_pdf(page)).splitlines() == left + right


def test_two_wrapped_cells_of_capitalized_words_stay_whole():
    cells = (["Strom Wasser", "Abfall", "Pauschale"], ["Nur Mitglieder", "Ohne", "Sonderpreis"])

    assert text_of(drawn_pdf(by_column(list(zip(*cells, strict=True))))).splitlines() == [
        *cells[0],
        *cells[1],
    ]


def test_a_table_of_sentences_is_not_taken_for_columns_of_prose():
    rows = [
        ("What happened", "What we did"),
        ("A rope broke.", "We replaced it."),
        ("A lamp failed.", "We lit one."),
    ]

    assert "A rope broke. We replaced it." in text_of(drawn_pdf(grid((60, 320), *rows)))


@pytest.mark.parametrize("count", [1, 3])
def test_a_table_that_goes_on_over_pages_keeps_its_header_and_its_empty_columns(count):
    paid_in, paid_out = [("5 May", "Refund", "", "40.00")] * count, [("6 May", "Fee", "9.00", "")] * count
    top = shown("Statement", 60, 820) + shown("2", 420, 820)
    foot = shown("Harbour Bank", 60, 30) + shown("Private", 170, 30) + shown("3", 420, 30)
    data = drawn_pdf(grid(LEFTS, *STATEMENT), top + grid(LEFTS, *paid_in), grid(LEFTS, *paid_out) + foot)

    pages = read_document("a.pdf", data)[1].texts

    assert list(map(rows_in, pages)) == [STATEMENT, [HEADER, *paid_in], [HEADER, *paid_out]]


@pytest.mark.parametrize(
    ("first", "lefts", "second"),
    [
        (STATEMENT, LEFTS, [("Day", "Who", "Hours", "Rate"), ("5 May", "Ann", "8", "20.00")]),
        (STATEMENT, (70, 150, 330), [("Rope", "2", "15.00"), ("Hook", "1", "5.00")]),
        ([("1 May", "Fee", "1.00", "2.00")] * 2, LEFTS, [("5 May", "Rent", "3.00", "4.00")] * 2),
    ],
    ids=["its own header", "other columns", "none to repeat"],
)
def test_another_table_gets_no_header_from_the_page_before(first, lefts, second):
    data = drawn_pdf(grid(LEFTS, *first), grid(lefts, *second))

    assert rows_in(read_document("a.pdf", data)[1].texts[1]) == second


# "180.00 EUR" runs from 88 to 143, on a baseline of 700.
@pytest.mark.parametrize(
    ("mark", "is_struck"),
    [
        ("88 703 m 143 703 l S", True),
        ("88 702.5 55 0.7 re f", True),
        ("88 699 m 143 708 l S", True),
        ("88 698.5 m 143 698.5 l S", False),
        ("88 697 55 12 re f", False),
        ("20 703 m 580 703 l S", False),
    ],
    ids=["line", "bar", "slanted", "underline", "highlight", "a chart's grid"],
)
@pytest.mark.parametrize("is_grouped", [False, True])
def test_words_that_a_line_is_drawn_through_are_marked(mark, is_struck, is_grouped):
    pdf = pypdfium2.PdfDocument(drawn_pdf(f"{shown('Price: 180.00 EUR, now 150.', 60, 700)}{mark}"))
    if is_grouped:
        source, pdf = pdf, pypdfium2.PdfDocument.new()
        group, page = source.page_as_xobject(0, pdf).as_pageobject(), pdf.new_page(595, 842)
        group.transform(pypdfium2.PdfMatrix().scale(0.5, 0.5).translate(30, 30))
        page.insert_obj(group)
        page.gen_content()

    assert text_of(saved(pdf)) == f"Price: {'~~180.00 EUR~~' if is_struck else '180.00 EUR'}, now 150."
