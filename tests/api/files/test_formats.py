"""A file reads as a person sees it on opening it. These call the readers, without a server."""

import io
import re
import struct
import zipfile
from datetime import timedelta
from email.message import EmailMessage

import docx
import pptx
import pytest
import xlwt
from docx.oxml import parse_xml
from openpyxl.comments import Comment

from domain.records.errors import JazzError
from jazz.files.kinds import read_document
from jazz.files.passages import split
from tests.api.files.making import drawn_pdf, picture, saved, shown, workbook
from tests.transfer.helpers import zipped

WORD = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    ' xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)
COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600)


def text_of(data, name="file"):
    return "\n".join(read_document(name, data.encode() if isinstance(data, str) else data)[1].texts)


def word(*elements):
    document = docx.Document()
    for place, xml in enumerate(elements):
        document.element.body.insert(place, parse_xml(xml.replace(">", f" {WORD}>", 1)))
    return document


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def rewritten(data, part, old, new):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[part]
    return zipped(parts | {part: parts[part].replace(old, new)})


def open_document(kind, body, styles=""):
    names = ("office", "text", "table", "style")
    spaces = " ".join(f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"' for each in names)
    content = (
        f"<office:document-content {spaces}><office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"
    )
    manifest = '<manifest:manifest xmlns:manifest="urn:oasis:names:tc:opendocument:xmlns:manifest:1.0"/>'
    mime = f"application/vnd.oasis.opendocument.{kind}"
    return zipped({"mimetype": mime, "content.xml": content, "META-INF/manifest.xml": manifest})


def test_a_cell_reads_as_the_sheet_shows_it():
    cells = [(0.15, "0%"), (1200, '"€"#,##0'), (1200, "$#,##0"), (2134, "00000"), ("#N/A", "General")]
    cells.append((timedelta(hours=37.5), "[h]:mm"))
    book = workbook(Sheet=[list("abcdef"), [value for value, _ in cells]])
    for cell, (_, number_format) in zip(book["Sheet"][2], cells, strict=True):
        cell.number_format = number_format

    assert "| 15% | €1,200 | $1,200 | 02134 | #N/A | 37:30" in text_of(saved(book))


@pytest.mark.parametrize("stored", [b"<v></v>", b"<v>0</v>"])
def test_a_formula_that_was_never_computed_is_given_as_it_is(stored):
    data = saved(workbook(Sheet=[["Count", "Each"], [4, 15], [None, None, "=A2*B2"]]))

    text = text_of(rewritten(data, "xl/worksheets/sheet1.xml", b"<v></v>", stored))

    assert "|  |  | =A2*B2 (not computed) |" in text


def test_notes_and_marks_of_what_is_hidden_stay_with_their_cells_wherever_the_table_begins():
    rows = [["Item", "Price", "Cost"], ["Rope", 15, 6], ["Hook", 5, 2]]
    book = workbook(Workings=[["Secret", 1]], Stock=[[], [], *([None, *row] for row in rows)])
    sheet, book.active, book["Workings"].sheet_state = book["Stock"], 1, "hidden"
    sheet["C4"].comment = Comment("Until June.", "Ann")
    sheet.row_dimensions[5].hidden = sheet.column_dimensions["D"].hidden = True

    assert text_of(saved(book)).strip().splitlines() == [
        "# Sheet: Stock",
        "",
        "| Item | Price | Cost (hidden column) |",
        "| --- | --- | --- |",
        "| Rope | 15 [Comment: Until June.] | 6 |",
        "| Hook (hidden row) | 5 | 2 |",
    ]


@pytest.mark.parametrize("amount", ["300", "€1,200.50", "CHF 300", "300 kg"])
def test_a_merged_label_is_in_each_row_and_a_merged_amount_in_one(amount):
    book = workbook(Sheet=[["Order", "Item", "Fee"], ["A-1", "Rope", amount], [None, "Hook"]])
    book["Sheet"].merge_cells("A2:A3")
    book["Sheet"].merge_cells("C2:C3")
    page = f"<table><tr><td rowspan=2>A-1<td>Rope<td rowspan=2>{amount}<tr><td>Hook</table>"

    for text in (text_of(saved(book)), text_of(page, "page.html")):
        assert (text.count(amount), "| A-1 | Hook | (merged with above) |" in text) == (1, True)


def test_an_old_workbook_keeps_its_formats_and_leaves_out_a_hidden_sheet():
    book = xlwt.Workbook()
    sheet, hidden = book.add_sheet("Rates"), book.add_sheet("Workings")
    sheet.write(0, 0, "Zürich")
    sheet.write(0, 1, 0.15, xlwt.easyxf(num_format_str="0%"))
    hidden.write(0, 0, "Secret")
    hidden.visibility = 1

    kind, document = read_document("rates.xls", saved(book))

    assert kind == "application/vnd.ms-excel"
    assert document.texts == ["# Sheet: Rates\n\n| Zürich | 15% |\n| --- | --- |\n\n"]
    sheet.write(1, 0, "Bern")
    sheet.row(1).hidden = sheet.col(1).hidden = sheet.col(5).hidden = True
    assert "[Hidden, and left out: rows 1, columns 1]" in text_of(saved(book))


def test_a_note_in_an_old_workbook_names_its_cell():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Rates")
    sheet.write(2, 1, "Rope")
    # xlwt writes no notes. These are the records OBJ, TXO, CONTINUE and NOTE, and the sheet's EOF.
    records = {
        0x5D: struct.pack("<5H16x", 0x15, 18, 0x19, 1, 0),
        0x1B6: struct.pack("<10xH6x", 11),
        0x3C: b"\0Until June.",
        0x1C: struct.pack("<5H", 2, 1, 0, 1, 3) + b"\0Ann\0",
        0x0A: b"",
    }
    ending = b"".join(struct.pack("<2H", kind, len(body)) + body for kind, body in records.items())
    written = sheet.get_biff_data
    sheet.get_biff_data = lambda: written()[:-4] + ending

    assert "[Comment by Ann on “B3 Rope”: Until June.]" in text_of(saved(book))


def test_an_open_document_sheet_has_its_notes_and_marks():
    def row(*texts, attributes="", note=""):
        cells = "".join(
            f"<table:table-cell>{note}<text:p>{each}</text:p></table:table-cell>" for each in texts
        )
        return f"<table:table-row {attributes}><table:table-cell/>{cells}</table:table-row>"

    hidden = 'table:visibility="collapse"'
    columns = f'<table:table-column table:number-columns-repeated="2"/><table:table-column {hidden}/>'
    rows = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    rows += row("Item", "Cost") + row("Hook", "15%", attributes=hidden)
    rows += row("Rope", note="<office:annotation><text:p>Until June.</text:p></office:annotation>")
    sheets = f'<table:table table:name="Stock">{columns}{rows}</table:table>'
    sheets += f'<table:table table:name="Workings" table:style-name="gone">{row("Secret")}</table:table>'
    style = (
        '<style:style style:name="gone" style:family="table"><style:table-properties table:display="false"/>'
    )

    text = text_of(open_document("spreadsheet", sheets, f"{style}</style:style>"))

    assert "Stock\n\n| Item | Cost (hidden column) |\n| --- | --- |\n| Hook (hidden row) | 15% |" in text
    assert ("| Rope [Comment: Until June.] |" in text, "Secret" in text) == (True, False)


def test_clauses_have_the_numbers_that_word_shows():
    def clause(level, text, style=""):
        numbering = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="90"/></w:numPr>'
        return f"<w:p><w:pPr>{style}{numbering}</w:pPr>{run(text)}</w:p>"

    heading = '<w:pStyle w:val="Heading1"/>'
    document = word(
        *(clause(0, "Term", heading), clause(0, "Fees", heading), clause(1, "Rent")),
        *(f"<w:p>{run('Aside')}</w:p>", clause(1, "Power"), clause(2, "Day"), clause(2, "Night")),
    )
    levels = "".join(
        f'<w:lvl w:ilvl="{level}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/>'
        f'<w:lvlText w:val="{label}"/></w:lvl>'
        for level, (kind, label) in enumerate(
            [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerRoman", "%3.")]
        )
    )
    definitions = document.part.numbering_part.element
    definitions.insert(0, parse_xml(f'<w:abstractNum {WORD} w:abstractNumId="90">{levels}</w:abstractNum>'))
    definitions.append(parse_xml(f'<w:num {WORD} w:numId="90"><w:abstractNumId w:val="90"/></w:num>'))

    lines = [line.strip() for line in text_of(saved(document)).splitlines() if line]

    assert lines == ["# 1. Term", "# 2. Fees", "2.1 Rent", "Aside", "2.2 Power", "i. Day", "ii. Night"]


def cells(*texts):
    return "".join(f"<w:tc><w:p>{run(text)}</w:p></w:tc>" for text in texts)


IN_WORD = {
    "|  | 35 |": f"<w:tbl><w:tr>{cells('Item', 'Price')}</w:tr>"
    f'<w:tr><w:trPr><w:gridBefore w:val="1"/></w:trPr>{cells("35")}</w:tr></w:tbl>',
    "☒ Insured": '<w:p><w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox><w:checked/></w:checkBox>'
    "</w:ffData></w:fldChar></w:r><w:r><w:instrText>FORMCHECKBOX</w:instrText></w:r>"
    f'<w:r><w:fldChar w:fldCharType="end"/></w:r>{run("Insured")}</w:p>',
    "\\frac{rent}{30}": "<w:p><m:oMath><m:f><m:num><m:r><m:t>rent</m:t></m:r></m:num>"
    "<m:den><m:r><m:t>30</m:t></m:r></m:den></m:f></m:oMath></w:p>",
    "Dear Ann": f'<w:p>{run("Dear ")}<w:fldSimple w:instr="MERGEFIELD Name">{run("Ann")}</w:fldSimple></w:p>',
    "Gate code": f"<w:p><w:r><w:pict><w:txbxContent><w:p>{run('Gate code')}</w:p>"
    "</w:txbxContent></w:pict></w:r></w:p>",
    "~~400~~ 500": f"<w:p>{run('400', '<w:dstrike/>')}{run(' 500')}</w:p>",
    "a_b * List<String>": f"<w:p>{run('a_b * List&lt;String&gt;')}</w:p>",
}


@pytest.mark.parametrize("seen", IN_WORD)
def test_what_word_shows_is_kept(seen):
    assert seen in text_of(saved(word(IN_WORD[seen])))


def test_a_comment_in_word_stands_at_the_words_that_it_is_about():
    document = docx.Document()
    paragraph = document.add_paragraph("The fee is ")
    document.add_comment(paragraph.add_run("200"), "Make it 250.", "Ann")
    paragraph.add_run(" a month.")

    assert text_of(saved(document)) == "The fee is 200 [Comment by Ann on “200”: Make it 250.] a month."


def test_slides_have_their_numbers_titles_and_speakers_notes():
    deck = pptx.Presentation()
    for title in ("Plan", "Budget"):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, f"About the {title}"
    slide.notes_slide.notes_text_frame.text = "Say it slowly."
    slide.element.set("show", "0")

    lines = [line.lstrip("#->* ") for line in text_of(saved(deck)).splitlines() if line]

    assert lines[:3] == ["[Slide 1]", "Plan", "About the Plan"]
    assert lines[3:] == ["[Slide 2, hidden]", "Budget", "About the Budget", "Say it slowly."]


def test_an_open_document_text_has_its_headings_comments_and_exponents():
    style = (
        '<style:style style:name="up"><style:text-properties style:text-position="super 58%"/></style:style>'
    )
    body = (
        '<text:h text:outline-level="1">Fees</text:h>'
        '<text:p>Up to 10<text:span text:style-name="up">6</text:span>'
        "<office:annotation><text:p>Too much.</text:p></office:annotation> a year.</text:p>"
    )

    assert text_of(open_document("text", body, style)) == "# Fees\n\nUp to 10^6 [Comment: Too much.] a year."


def test_rtf_is_read_under_any_name():
    source = rb"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}}\f0 Z\'fcrich pays {\strike 180} 200.\par}"

    assert text_of(source, "letter.doc") == "Zürich pays ~~180~~ 200."


@pytest.mark.parametrize("between", [rb"\chatn", b"\r\n\\chatn \r\n"], ids=["Writer", "Word"])
def test_rtf_keeps_its_comments_and_its_page_header(between):
    note = rb"{\*\annotation{\*\atnref 0}\pard\plain {\chatn}Make it {\b 250}.\par Or more.}"
    author = rb"{\*\atnid Z}{\*\atnauthor Zo\'eb}"
    source = rb"{\rtf1\ansi{\headerr\pard Draft\par}{\footer\par}\pard The fee is 200{%b%b%b} a month.\par}"

    text = " ".join(text_of(source % (author, between, note)).split())

    assert re.search(r"is 200(\[.*?\]) a month.*\1: Comment by Zoë: Make it 250. Or more.", text)
    assert text.startswith("The fee") and text.endswith("more. Page header: Draft")


def test_an_email_has_its_headers_its_body_and_the_names_of_its_attachments():
    message, forwarded = EmailMessage(), EmailMessage()
    message["From"], message["Subject"], forwarded["Subject"] = "Zoë <zoe@example.com>", "Größe", "Earlier"
    message.set_content("See the HTML.")
    message.add_alternative("<p>Für <s>18</s> 15</p>", "html", charset="latin-1", cte="quoted-printable")
    message.add_attachment(b"\0\1", "application", "pdf", filename="offer.pdf")
    forwarded.set_content("It was 18.")
    message.add_attachment(forwarded)

    assert [line for line in text_of(message.as_bytes(), "offer.eml").splitlines() if line] == [
        *(
            "From: Zoë <zoe@example.com>",
            "Subject: Größe",
            "Attachment, not read: offer.pdf",
            "Für ~~18~~ 15",
        ),
        *("Attached message:", "Subject: Earlier", "It was 18."),
    ]


def test_a_web_page_keeps_what_is_struck_out_or_ticked():
    page = (
        '<strike>18</strike> <b style="text-decoration: line-through">7</b> <input type=checkbox checked>Paid'
    )

    assert text_of(page, "page.html") == "~~18~~ ~~7~~ ☒ Paid"


@pytest.mark.parametrize(
    ("name", "data", "kind"),
    [
        ("export.xls", b"<table><tr><td>a<td>b</table>", "text/html"),
        ("export.xls", b"a\tb\n1\t2\n", "text/csv"),
        ("export", b"a;b\n1,5;2\n", "text/csv"),
        ("letter", b"Dear Ann,\n\nIt is late.\n\nRegards,\nAda", "text/plain"),
        ("invoice.pdf", b"<!DOCTYPE html><p>Sign in", "text/html"),
        ("table.csv", drawn_pdf(shown("Text", 60, 780)), "application/pdf"),
        ("order.json", b'{"a": 1}', "application/json"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_is_read_as_what_it_is(name, data, kind):
    assert read_document(name, data)[0] == kind


def only_a_picture():
    document = docx.Document()
    document.add_picture(io.BytesIO(picture()))
    return saved(document)


CAUSES = {
    "only pictures": only_a_picture,
    "blank": lambda: drawn_pdf("", ""),
    "Outlook": lambda: COMPOUND_FILE + "__substg1.0_0037".encode("utf-16-le"),
    "password": lambda: COMPOUND_FILE + "EncryptedPackage".encode("utf-16-le"),
    "5,000,000 characters": lambda: saved(word(*[f"<w:p>{run('word ' * 400_000)}</w:p>"] * 3)),
    "damaged": lambda: rewritten(
        saved(workbook(One=[["a"]], Two=[["b"]])), "xl/worksheets/sheet2.xml", b"</worksheet>", b""
    ),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_a_refusal_names_the_real_cause(cause):
    with pytest.raises(JazzError) as refusal:
        text_of(CAUSES[cause]())

    assert cause in refusal.value.message


@pytest.mark.parametrize("form", ["csv", "xlsx", "one column"])
def test_the_passages_of_a_table_count_each_of_its_rows_once(form):
    rows = [["Name", "Address"], *([f"Firm {n}", f"{n} High Street\nLeeds"] for n in range(300))]
    data = "Customers\n\n" + "".join(f'{name},"{address}"\r\n' for name, address in rows) + ",\n"
    if form != "csv":
        data = saved(workbook(Sheet=rows if form == "xlsx" else [row[:1] for row in rows]))

    passages = split(read_document("file.csv", data.encode() if form == "csv" else data)[1])

    parts = [part for passage in passages for part in passage.table_parts]
    assert (sum(part.rows for part in parts), {part.total for part in parts}) == (300, {300})
