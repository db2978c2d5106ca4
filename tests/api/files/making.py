"""Files to upload, and the operations that the tests of files share."""

import io
import zlib

import docx
import openpyxl
from PIL import Image

from tests.api.governance import actions

PASSAGE = "file { name } page text"
DETAILS = f"""text files {{ name }} citations {{ number passage {{ {PASSAGE} }} }} evidence {{
  messageIds recalledMessageCount omittedMessageCount files {{ extent file {{ name }} }} passages {{ number }}
}}"""


def post(api, content, name="notes.txt"):
    content = content.encode() if isinstance(content, str) else content
    return api.request("POST", "/files", params={"name": name}, content=content)


def upload(api, content, name="notes.txt"):
    response = post(api, content, name)
    assert response.status_code == 201, response.text
    return response.json()["id"]


def download(api, file_id):
    return api.request("GET", f"/files/{file_id}")


def refusal(response):
    [error] = response.json()["errors"]
    return response.status_code, error["message"]


def add(api, project_id, file_id):
    query = "mutation($p: ID!, $f: ID!) { projectFileAdd(projectId: $p, fileId: $f) { userErrors { code } } }"
    return [error["code"] for error in api.one(query, p=project_id, f=file_id)["userErrors"]]


def project_with(api, *contents, extension="", **fields):
    project_id = actions.create_project(api, **fields)
    for number, content in enumerate(contents):
        assert add(api, project_id, upload(api, content, f"file {number}{extension}")) == []
    return project_id


def files_of(api, project_id):
    project = api.one("query($id: ID!) { project(id: $id) { files { nodes { id } } } }", id=project_id)
    return [each["id"] for each in project["files"]["nodes"]]


def passages(api, project_id, question, first=5):
    query = f"""query($id: ID!, $q: String!, $n: Int!) {{
      project(id: $id) {{ passages(question: $q, first: $n) {{ {PASSAGE} }} }}
    }}"""
    return api.one(query, id=project_id, q=question, n=first)["passages"]


def messages(api, conversation_id):
    return actions.conversation(api, conversation_id, f"messages {{ nodes {{ id {DETAILS} }} }}")["messages"][
        "nodes"
    ]


def filler(paragraphs):
    return "".join(
        f"Paragraph {number} is about nothing much. {'Lorem ipsum dolor. ' * 40}\n\n"
        for number in range(paragraphs)
    )


SCAN = "q 595 0 0 842 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 /F /AHx ID 80> EI Q "


def shown(text, left, bottom):
    return f"BT /F 10 Tf {left} {bottom} Td ({text}) Tj ET "


def pdf(*pages):
    """Each page is lines of plain ASCII."""
    lines = ("".join(f"({line}) Tj T* " for line in text.splitlines()) for text in pages)
    return drawn_pdf(*(f"BT /F 9 Tf 11 TL 40 800 Td {each}ET" for each in lines))


def drawn_pdf(*pages, annotations=(), meanings=()):
    """Each page is PDF operators. `meanings` are what the glyphs a, b, c and so on stand for."""

    def stream(text):
        packed = zlib.compress(text.encode())
        return b"<< /Length %d /Filter /FlateDecode >>\nstream\n%b\nendstream" % (len(packed), packed)

    first_page = 5 + len(annotations)
    kids = " ".join(f"{first_page + 2 * number} 0 R" for number in range(len(pages)))
    notes = " ".join(f"{number} 0 R" for number in range(5, first_page))
    pairs = " ".join(f"<{97 + at:x}> <{each.encode('utf-16-be').hex()}>" for at, each in enumerate(meanings))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R /AcroForm << /Fields [{notes}] >> >>".encode(),
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>".encode(),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica %b>>" % (b"/ToUnicode 4 0 R" if pairs else b""),
        stream(f"begincmap {len(meanings)} beginbfchar {pairs} endbfchar endcmap"),
        *(f"<< /Type /Annot /Subtype {each} >>".encode() for each in annotations),
    ]
    for operators in pages:
        page = "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources << /Font << /F 3 0 R >> >>"
        objects.append(f"{page} /Annots [{notes}] /Contents {len(objects) + 2} 0 R >>".encode())
        objects.append(stream(operators))
    body, table = bytearray(b"%PDF-1.4\n"), b"0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    ending = b"xref\n0 %d\n%btrailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n"
    return bytes(body) + ending % (len(objects) + 1, table, len(objects) + 1, len(body))


def saved(thing, *arguments, **options):
    buffer = io.BytesIO()
    thing.save(buffer, *arguments, **options)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def word_document(heading, rows):
    document = docx.Document()
    document.add_heading(heading)
    table = document.add_table(len(rows), len(rows[0]))
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    return document


def picture(kind="PNG", size=(40, 20), mode="RGB", colour="red", **options):
    return saved(Image.new(mode, size, colour), kind, **options)
