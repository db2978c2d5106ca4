"""A PDF reads as it looks, in whatever order it was drawn. These call the reader."""

import pypdfium2
import pytest

from jazz.files.kinds import read_document
from tests.api.files.making import SCAN, drawn_pdf, saved, shown
from tests.api.files.test_formats import text_of

LEFTS = (60, 140, 320, 420)
HEADER = ("Date", "What", "Paid out", "Paid in")
STATEMENT = [HEADER, ("3 May", "Rent", "120.00", ""), ("4 May", "Refund", "", "300.00")]


def grid(lefts, *rows):
    return "".join(
        shown(text, left, 780 - 14 * number)
        for number, row in enumerate(rows)
        for left, text in zip(lefts, row, strict=True)
        if text
    )


@pytest.mark.parametrize("lefts", [(60, 200, 320), (60, 95, 140)], ids=["wide", "tight"])
def test_a_pdf_table_keeps_each_figure_in_its_column(lefts):
    page = grid(lefts, ("Date", "Paid out", "Paid in"), ("3 May", "120.00", ""), ("4 May", "", "300.00"))

    assert "| 3 May | 120.00 |  |\n| 4 May |  | 300.00 |" in text_of(drawn_pdf(page))


def test_columns_that_were_drawn_line_by_line_are_read_one_after_the_other():
    left = ["Boats may stay at the", "north quay for a week", "and pay no fee there."]
    right = ["Cars must be parked by", "the gate and leave again", "before it shuts at dusk."]

    assert text_of(drawn_pdf(grid((60, 320), *zip(left, right, strict=True)))).splitlines() == left + right


def test_a_word_broken_at_a_lines_end_is_whole_and_a_name_keeps_its_hyphen():
    page = grid([60], ["It charges de-"], ["murrage at Baden-"], ["Baden daily."])

    assert text_of(drawn_pdf(page)) == "It charges demurrage at Baden-Baden daily."


def test_a_pdf_has_its_filled_fields_and_its_notes_at_their_places():
    annotations = [
        "/Widget /FT /Tx /T (f1) /TU (Name) /V (Heron) /Rect [150 778 300 790]",
        "/Widget /FT /Btn /T (yes) /V /On /AS /On /Rect [150 764 160 774]",
        "/Widget /FT /Btn /T (no) /V /Off /AS /Off /Rect [200 764 210 774]",
        "/Text /T (Ann) /Contents (Agreed at 180.) /Rect [150 750 160 760]",
        "/FreeText /Contents (Paid.) /Rect [60 700 160 712]",
    ]

    text = text_of(drawn_pdf(grid([60], ["Vessel:"], ["Insured:"], ["Fee: 200"]), annotations=annotations))

    assert text.strip().splitlines() == [
        "Vessel: [Name: Heron]",
        "Insured: [yes: ☒ ticked] [no: ☐ not ticked]",
        "Fee: 200 [Comment by Ann: Agreed at 180.]",
        "Paid.",
    ]


def test_one_glyph_for_lam_and_alef_reads_in_that_order():
    assert text_of(drawn_pdf(shown("abcd", 400, 780), meanings=["ت", "لا", "ح", "ر"])) == "رحلات"


def test_a_thai_syllable_that_is_drawn_in_parts_is_read_once_and_without_a_space():
    syllable = f"/Span << /ActualText <FEFF{'ธิ์'.encode('utf-16-be').hex()}> >> BDC"
    parts = f"{syllable} {shown('a', 60, 780)} {shown('a', 68, 783)} EMC {shown('b', 66, 780)}"

    assert text_of(drawn_pdf(parts + shown("c", 78, 780), meanings=["ธ", "ล", "า"])) == "ธิ์ลา"


def test_scans_are_named_even_with_a_stamp_and_blank_or_illustrated_pages_are_not():
    cover, logo = shown("Contract", 60, 780), SCAN.replace("595 0 0 842", "50 0 0 50")
    data = drawn_pdf(cover, SCAN, "", SCAN + shown("Received 4 May", 60, 20), logo + cover)

    assert read_document("file", data)[1].unread_pages == [2, 4]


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


@pytest.mark.parametrize("case", [str.title, str.lower])
def test_a_small_tight_table_of_words_keeps_its_rows(case):
    ports = {
        "Full name": "Home port",
        "Anna Berg": "North quay",
        "Tom Reed": "South dock",
        "Mia Holt": "West pier",
    }
    rows = [(name, case(port)) for name, port in ports.items()]

    assert rows_in(text_of(drawn_pdf(by_column(rows, 12).replace(" 140 ", " 190 ")))) == rows


@pytest.mark.parametrize("step", [12, 20], ids=["tight", "loose"])
@pytest.mark.parametrize("column", [0, 1])
def test_a_cell_whose_glyphs_stand_for_no_text_is_empty(column, step):
    rows = [("Name", "Port"), ("Anna", "North"), ("Tom", "South"), ("Mia", "West")]
    unknown = rows[2][column]

    text = text_of(drawn_pdf(by_column(rows, step).replace(unknown, r"\000" * 4)))

    assert rows_in(text) == [tuple(cell.replace(unknown, "") for cell in row) for row in rows]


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
