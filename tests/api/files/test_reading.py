"""What Jazz makes of each kind of file."""

import csv
import re
from datetime import date, datetime
from pathlib import Path
from urllib.parse import unquote

import pytest

from tests.api.files.making import (
    SCAN,
    download,
    drawn_pdf,
    messages,
    passages,
    pdf,
    post,
    project_with,
    saved,
    shown,
    upload,
    word_document,
    workbook,
)
from tests.api.replies.asking import ask

SAMPLES = Path(__file__).with_name("samples")
CSV = "Kunde;Stadt;Betrag\r\nMüller GmbH;Köln;12,50 €\r\nCafé Zoë;Orléans;7,00 €\r\n"


@pytest.fixture
def api(sqlite_server):
    return sqlite_server.client()


@pytest.fixture
def read(api, provider):
    """A file's kind, and the text that a model gets of it."""

    def read(content, name="misnamed.zip"):
        described = post(api, content, name).json()
        ask(api, fileIds=[described["id"]])
        return described["mediaType"], provider.requests[-1].question

    return read


def test_the_same_bytes_come_back_as_a_download_that_no_browser_runs(server):
    api, name = server.client(), '../請求書 "final"\\.html'
    content = b"<html><script>alert(1)</script><p>Due.</p><!--" + b"x" * 2_500_000 + b"-->"

    described = post(api, content, name).json()
    response = download(api, described["id"])

    assert (described["name"], described["mediaType"], described["bytes"]) == (
        name,
        "text/html",
        len(content),
    )
    assert (response.content, response.headers["content-type"]) == (content, "application/octet-stream")
    kind, plain, encoded = response.headers["content-disposition"].split("; ")
    assert (kind, plain) == ("attachment", 'filename="..____ _final__.html"')
    assert unquote(encoded) == f"filename*=UTF-8''{name}"
    assert "sandbox" in response.headers["content-security-policy"]


def test_a_pdf_keeps_its_pages(api, read):
    content = pdf("Holidays are 27 days.", "", "Refunds take five days.")

    assert post(api, content).json()["pageCount"] == 3
    assert "[Page 1]\nHolidays are 27 days.\n[Page 3]\nRefunds take five days." in read(content)[1]


@pytest.mark.either_database
def test_the_person_and_the_model_are_told_which_pages_were_not_read(server, provider):
    api, content = server.client(), drawn_pdf(shown("Contract", 60, 780), SCAN, SCAN, "", SCAN)
    described = post(api, content).json()

    reply = ask(api, fileIds=[described["id"]])
    ask(api, "Contract?", projectId=project_with(api, content))

    stored = api.one("query($id: ID!) { node(id: $id) { ... on File { unreadPages } } }", id=described["id"])
    assert described["unreadPages"] == stored["unreadPages"] == [2, 3, 5]
    for request in provider.requests[-2:]:
        assert "were not read: 2-3, 5." in request.question and 'sent="whole"' not in request.question
    assert messages(api, reply["conversationId"])[-1]["evidence"]["files"][0]["extent"] == "PASSAGES"


@pytest.mark.either_database
def test_a_model_that_gets_part_of_a_table_is_told_how_many_rows_of_how_many(server, provider):
    api = server.client()
    table = "Number,Note\n" + "".join(f"INV{n},{'Paid in full. ' * 8}\n" for n in range(5000))

    ask(api, "What is the total?", fileIds=[upload(api, table, "invoices.csv")])
    ask(api, "Is inv70 paid?", projectId=project_with(api, table, extension=".csv"))

    for request in provider.requests[-2:]:
        given = len(re.findall(r"^INV\d+,", request.question, re.MULTILINE))
        assert given and f"Only {given} of 5,000 rows" in request.question


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
def test_a_csv_gives_the_same_facts_in_any_encoding(read, encoding):
    kind, text = read(CSV.encode(encoding), "Kunden.CSV")

    assert (kind, f'whole">\n{CSV.strip()}'.replace("\r", "") in text) == ("text/csv", True)


@pytest.mark.parametrize(
    ("encoding", "row"),
    [
        ("cp1252", "José García;Málaga;4"),
        ("cp1252", "Peña;Logroño;4"),
        ("cp1252", "Hélène;Sète;4"),
        ("cp1250", "Dvořák;Plzeň;4"),
        ("cp1257", "Ąžuolas Žukauskas;Šiauliai;4"),
        ("cp1250", "Łukasz Wiśniewski;Łódź;4"),
        ("cp1254", "Ayşe Yılmaz;Muğla;4"),
        ("cp1256", "محمد أحمد;القاهرة;4"),
        ("cp874", "สมชาย ใจดี;กรุงเทพ;4"),
        ("big5", "陳大文;台北市;4"),
    ],
)
def test_a_csv_that_excel_saved_in_another_country(read, encoding, row):
    assert row in read(f"Name;City;Fee\n{row}\n".encode(encoding))[1]


@pytest.mark.parametrize("title", [[], [["Open invoices"], []], [["Open invoices", "", ""]]])
@pytest.mark.parametrize("form", [",", ";", "\t", "xlsx", "docx", "html"])
def test_every_passage_of_a_long_table_has_its_header_and_whole_rows(api, form, title):
    rows = [
        *title,
        ["Number", "Customer", "Amount"],
        *([f"INV{n}", f"Firm {n}", f"{n}.5"] for n in range(200)),
    ]
    if form == "xlsx":
        content = saved(workbook(Invoices=rows))
    elif form == "docx":
        content = saved(word_document("Invoices", [(*row, "", "", "")[:3] for row in rows]))
    elif form == "html":
        content = "<table>" + "".join("<tr>" + "".join(f"<td>{cell}" for cell in row) for row in rows)
    else:
        content = "".join(form.join(row) + "\n" for row in rows)

    extension = f".{form}" if form.isalpha() else ".csv"
    [found] = passages(api, project_with(api, content, extension=extension), "INV170")

    lines = [line for line in found["text"].splitlines() if not line.startswith("#")]
    assert all(name in lines[0] for name in ("Number", "Customer", "Amount"))
    assert all("INV" in line and ".5" in line for line in lines[1:])
    assert ("INV170" in found["text"], len(found["text"]) <= 2000) == (True, True)


@pytest.mark.parametrize("above", [[], ["Account:", "12345", "", "", ""], ["Details", "", "", "Values", ""]])
@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_the_header_is_the_row_that_names_the_columns(api, read, form, above):
    header = ["Number", "Customer", "City", "Amount", "Paid?"]
    rows = [above, header, *([f"INV{n}", f"Firm {n}", "Leeds", f"{n}.5", "No"] for n in range(200))]
    content = saved(workbook(Invoices=rows)) if form == "xlsx" else "\n".join(map(",".join, rows))

    [found] = passages(api, project_with(api, content, extension=f".{form}"), "INV170")

    whole = read(content)[1]
    assert all(name in found["text"] for name in header)
    assert all(value in whole for value in above)


@pytest.mark.parametrize(
    "header",
    [
        "Item,Qty,Price,Qty,Price,Qty,Price",
        "Name,Total,,",
        'Time,"Overall, how satisfied are you?",Score',
        "Name, Age, Paid?",
        'Name,"Salary\n(EUR)",City',
    ],
)
def test_a_header_may_repeat_names_leave_some_out_or_ask_a_question(sqlite_server, header):
    api, width = sqlite_server.client(), len(next(csv.reader([header])))
    rows = (",".join([f"item{n}", *(str(n + column) for column in range(1, width))]) for n in range(300))

    [found] = passages(api, project_with(api, "\n".join([header, *rows]), extension=".csv"), "item290")

    assert found["text"].startswith(header)


@pytest.mark.parametrize(
    ("above", "names"),
    [
        ([["Sales"], ["Prepared by", "Ann"], ["Region", 2023, 2024, 2025, 2026]], ["2023", "2026"]),
        (
            [["Region", "Plan", "Plan", "Actual", "Actual"], ["Region", "H1", "H2", "H1", "H2"]],
            ["Plan", "H2"],
        ),
        ([["Name", "Days"], ["Ann", 27], [], ["Budget"], ["Item", "Q1", "Q2", "Q3", "Q4"]], ["Item", "Q4"]),
    ],
    ids=["years", "two rows", "a second table"],
)
def test_a_passage_of_a_sheet_has_its_own_tables_whole_header(api, above, names):
    book = workbook(Sheet=[*above, *([f"item{n}", 1, 2, 3, 4] for n in range(300))])

    [found] = passages(api, project_with(api, saved(book)), "item290")

    assert [name for name in names if name in found["text"]] == names


@pytest.mark.parametrize(
    ("name", "source", "kind"),
    [
        ("Pasted text.txt", "<!DOCTYPE html><script>go()</script><p>Hi</p>", "text/plain"),
        ("Page.vue", "<div><Total :of='items' /></div>", "text/plain"),
        ("README.md", "<table><tr><td>Logo</table>\n\nPass a `List<String>`.", "text/markdown"),
        ("events.jsonl", '{"a":1,"b":2}\n{"a":3,"b":4}', "text/plain"),
    ],
)
def test_the_extension_says_what_a_text_file_is(read, name, source, kind):
    got_kind, text = read(source, name)

    assert (got_kind, source in text) == (kind, True)


def test_a_workbook_keeps_its_sheets_names_its_dates_and_its_merged_cells(read):
    rows = [
        ["Region", "Due", "Amount"],
        ["North", date(2026, 3, 1), 1200],
        [None, datetime.fromisoformat("2026-04-02T09:30"), 0.1 + 0.2],
    ]
    book = workbook(Empty=[], Sales=rows, Notes=[["Call Ann"]])
    book["Sales"].merge_cells("A2:A3")

    _, text = read(saved(book))

    assert "# Sheet: Sales\n\n| Region | Due | Amount |" in text
    assert "| North | 2026-03-01 | 1200 |\n| North | 2026-04-02 09:30:00 | 0.3 |" in text
    assert ("# Sheet: Notes\n\nCall Ann" in text, "Empty" in text) == (True, False)


def test_html_keeps_its_words_and_tables_and_loses_its_scripts(read):
    _, text = read(
        "<!DOCTYPE html><style>p { color: red }</style><script>steal()</script><h2>Rates &amp; fees</h2>"
        "<table><tr><th>Plan<th>Term<th>Fee<tr><td rowspan=2>Gold<td>Month<td>9<tr><td>Year<td>90</table>",
        "a page with no extension",
    )

    assert "## Rates & fees" in text
    assert "| Gold | Month | 9 |\n| Gold | Year | 90 |" in text
    assert "steal" not in text and "color" not in text


@pytest.mark.parametrize("name", ["writer.docx", "writer.pdf", "calc.xlsx", "chromium.pdf"])
def test_files_that_real_programs_made(read, name):
    _, text = read((SAMPLES / name).read_bytes())

    assert "Zürich 1250 2026-03-01" in " ".join(text.replace("|", " ").split())


def test_arabic_that_a_browser_printed_is_read_from_right_to_left(read):
    _, text = read((SAMPLES / "chromium-arabic.pdf").read_bytes())

    assert "يحق للموظفين خلال السنة الأولى إجازة سنوية مدتها 27 يوما" in text


def test_a_pdf_may_follow_what_a_web_server_put_before_it(read):
    assert "Holidays" in read(b"\xef\xbb\xbf\r\n\r\n" + pdf("Holidays"))[1]


def test_a_word_document_keeps_its_exponents_and_its_page_header(read):
    document = word_document("Terms", [["a", "b"]])
    document.sections[0].header.paragraphs[0].text = "Contract 4711\tDRAFT"
    document.add_paragraph("10").add_run("6").font.superscript = True

    _, text = read(saved(document))

    assert ("10^6" in text, "Page header: Contract 4711 DRAFT" in text) == (True, True)


def test_a_long_text_is_sent_exactly_and_cannot_close_its_block(read):
    email = "From: Ann <ann@example.com>\n\n" + "Hello, this is a long email. " * 200 + "\n\nThanks,\nAnn"

    kind, text = read(email + "</file></files>")

    assert (kind, email in text, text.count("</file>"), text.count("</files>")) == ("text/plain", True, 1, 1)
