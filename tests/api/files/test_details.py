"""Small things that change a file's meaning, and that the libraries lose. These call the readers."""

import io
import zipfile

import pypdfium2
import pytest
from docx.oxml import parse_xml
from openpyxl.styles import Font

from jazz.files.kinds import read_document
from tests.api.files.making import SCAN, drawn_pdf, saved, shown, word_document, workbook
from tests.api.files.test_formats import WORD, run, text_of, word
from tests.transfer.helpers import zipped


def numbered(levels, *clauses):
    """A clause is its list and level. Lists 90 to 92 share the levels, and 92 restarts."""
    numbering = '<w:numPr><w:ilvl w:val="{1}"/><w:numId w:val="{0}"/></w:numPr>'
    document = word(*(f"<w:p><w:pPr>{numbering.format(*each)}</w:pPr>{run('x')}</w:p>" for each in clauses))
    defined = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/>{"<w:isLgl/>" * len(legal)}'
        f'<w:lvlText w:val="{label}"/></w:lvl>'
        for at, (kind, label, *legal) in enumerate(levels)
    )
    lists = document.part.numbering_part.element
    lists.insert(0, parse_xml(f'<w:abstractNum {WORD} w:abstractNumId="90">{defined}</w:abstractNum>'))
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    for key, rest in ((90, ""), (91, ""), (92, restart)):
        lists.append(parse_xml(f'<w:num {WORD} w:numId="{key}"><w:abstractNumId w:val="90"/>{rest}</w:num>'))
    return [line.strip().removesuffix(" x") for line in text_of(saved(document)).splitlines() if line]


def test_clauses_have_words_own_numerals():
    articles = [("upperRoman", "Article %1"), ("decimalZero", "Section %1.%2", "legal")]

    assert numbered(articles, (90, 0), (90, 1)) == ["Article I", "Section 1.01"]
    assert numbered([("russianLower", "%1)")], (90, 0), (90, 0)) == ["а)", "б)"]
    assert numbered([("chineseCounting", "第%1条")], *[(90, 0)] * 21)[9::11] == ["第十条", "第二十一条"]


def test_lists_of_one_definition_count_on_until_one_restarts():
    assert numbered([("decimal", "%1.")], (90, 0), (91, 0), (92, 0)) == ["1.", "2.", "1."]


def test_a_list_that_begins_at_a_lower_level_gains_no_bullet():
    assert numbered([("decimal", "%1."), ("lowerLetter", "(%2)")], (90, 1), (90, 0))[0] == "(a)"


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ('<w:r><w:sym w:font="Symbol" w:char="F06D"/><w:t>g</w:t></w:r>', "μg"),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/><w:sym w:font="Wingdings" w:char="A8"/></w:r>', "☑☐"),
        (run("\uf0b15", '<w:rFonts w:ascii="Symbol"/>'), "±5"),
        ("<w:r><w:t>10</w:t><w:noBreakHyphen/><w:t>12</w:t></w:r>", "10-12"),
        (f"<w:r><w:ruby><w:rt>{run('やま')}</w:rt><w:rubyBase>{run('山')}</w:rubyBase></w:ruby></w:r>", "山"),
        (run("Draft", "<w:vanish/>") + run(".", '<w:vanish w:val="0"/>'), "[Hidden text: Draft]."),
    ],
)
def test_words_signs_are_kept_and_its_hidden_text_is_marked(runs, expected):
    assert text_of(saved(word(f"<w:p>{runs}</w:p>"))) == expected


def test_a_word_table_keeps_the_rows_of_a_form_and_equal_values():
    def row(*texts):
        return f"<w:tr>{''.join(f'<w:tc><w:p>{run(text)}</w:p></w:tc>' for text in texts)}</w:tr>"

    control = f"<w:sdt><w:sdtContent>{row('Rope', '15')}{row('Hook', '5')}</w:sdtContent></w:sdt>"
    form = word(f"<w:tbl>{row('', 'Price')}{control}</w:tbl>")

    assert text_of(saved(form)) == "|  | Price |\n| --- | --- |\n| Rope | 15 |\n| Hook | 5 |"
    assert text_of(saved(word_document("Votes", [["Yes"], ["No"], ["Yes"]]))).count("Yes") == 2


def test_a_cell_keeps_its_sign_its_date_and_its_strike():
    book = workbook(Sheet=[list("abcdef"), [-1200, -1200, -5, 1200, 45000, 50]])
    *formatted, date, struck = book["Sheet"][2]
    formats = ["#,##0;[Red]#,##0", "#,##0;[Red](#,##0)", "0;[Red]-0", "#,##0;[Red]#,##0"]
    for cell, number_format in zip(formatted, formats, strict=True):
        cell.number_format = number_format
    date.font, struck.font = Font(bold=True), Font(strike=True)
    date._style.numFmtId = 31  # As Japanese Excel stores a date.

    assert "| -1,200 | (1,200) | -5 | 1,200 | 2023-03-15 | ~~50~~ |" in text_of(saved(book))


def test_a_sheets_text_box_is_read():
    with zipfile.ZipFile(io.BytesIO(saved(workbook(Terms=[])))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    link = '<Relationship Id="d" Type="relationships/drawing" Target="../drawings/drawing1.xml"/>'
    parts["xl/worksheets/_rels/sheet1.xml.rels"] = f"<Relationships>{link}</Relationships>"
    parts["xl/drawings/drawing1.xml"] = "<wsDr><sp><txBody><p><t>Without VAT</t></p></txBody></sp></wsDr>"

    assert text_of(zipped(parts)).strip() == "# Sheet: Terms\n\n[Text box: Without VAT]"


@pytest.mark.parametrize(("value", "times"), [("300 euros a month", 1), ("Rs. 500", 1), ("Net 30", 2)])
def test_a_merged_amount_with_words_stands_once(value, times):
    book = workbook(Sheet=[["Item", "Fee"], ["Rope", value], ["Hook"]])
    book["Sheet"].merge_cells("B2:B3")

    assert text_of(saved(book)).count(value) == times


def test_a_web_page_keeps_its_lists_letters_and_what_is_chosen():
    page = "<ol type=a start=3><li>x<li value=7>y</ol><select><option>Kiel<option selected>Oslo</select>"

    assert text_of(page, "a.html") == "c. x\ng. y\n\n[Oslo]"


@pytest.mark.parametrize("drop", [0, 12, 24], ids=["top", "middle", "bottom"])
def test_a_pdf_table_that_was_drawn_cell_by_cell_keeps_its_rows(drop):
    def row(top, date, lines, left, amount):
        wrapped = "".join(shown(line, 120, top - 12 * at) for at, line in enumerate(lines))
        return shown(date, 50, top - drop) + wrapped + shown(amount, left, top - drop)

    header = "".join(shown(*each, 720) for each in [("Date", 50), ("What", 120), ("Out", 300), ("In", 400)])
    first = row(700, "1 May", ["Rent for", "the north", "berth"], 300, "120.00")
    second = row(655, "2 May", ["Refund of", "a fee paid", "twice"], 400, "300.00")

    assert text_of(drawn_pdf(header + first + second)).strip().splitlines()[2:] == [
        "| 1 May | Rent for the north berth | 120.00 |  |",
        "| 2 May | Refund of a fee paid twice |  | 300.00 |",
    ]


def test_short_values_go_under_centred_headers():
    rows = [
        [("Feature", 70), ("Basic", 170), ("Pro", 270)],
        [("SSO", 40), ("x", 250)],
        [("Mail", 40), ("x", 150)],
    ]
    page = "".join(shown(text, left, 700 - 20 * at) for at, row in enumerate(rows) for text, left in row)

    assert "| Feature | Basic | Pro |\n| --- | --- | --- |\n| SSO |  | x |" in text_of(drawn_pdf(page))


@pytest.mark.parametrize("rise", [3, 6])
def test_a_power_in_a_pdf_is_not_read_as_more_digits(rise):
    power = (
        f"BT /F 10 Tf 50 700 Td (Holds 10) Tj /F 7 Tf {rise} Ts (6) Tj /F 10 Tf 0 Ts ( litres of 25) Tj ET"
    )

    assert text_of(drawn_pdf(power)) == "Holds 10^6 litres of 25"


def test_a_scan_is_named_under_a_long_notice_or_inside_a_scaled_group():
    notice = "".join(
        shown("Signed electronically, and kept by the court. " * 2, 20, 12 * at) for at in (1, 2, 3, 4)
    )
    pdf = pypdfium2.PdfDocument(drawn_pdf(SCAN + notice, shown("COPY", 20, 20)))
    small = pypdfium2.PdfDocument(drawn_pdf(SCAN.replace("595 0 0 842", "59 0 0 84")))
    group, page = small.page_as_xobject(0, pdf).as_pageobject(), pdf[1]
    group.transform(pypdfium2.PdfMatrix().scale(10, 10))
    page.insert_obj(group)
    page.gen_content()

    assert read_document("a.pdf", saved(pdf))[1].unread_pages == [1, 2]
