"""Text recognition, with a stand-in for the `ocr` extra's engine. `tests/integration` has the real one."""

import pytest
from PIL import Image
from pypdfium2 import PdfDocument

from tests.api.files.making import add, messages, passages, pdf, picture, saved, upload
from tests.api.governance import actions
from tests.api.knowledge import keeping
from tests.api.replies.asking import ask
from tests.support.process import run_jazz
from tests.support.provider import Script
from tests.support.server import ALL_PERMISSIONS, eventually

# It reads a page's colour, once a file of that name exists. Green ends its process, and white has no text.
ENGINE = """
import pathlib, time, types

HERE = pathlib.Path(__file__).parent

def RapidOCR(params):
    def read(picture):
        bits = tuple(each > 100 for each in picture.getpixel((9, 9))[:3])
        colour = {(1, 0, 0): "red", (0, 0, 1): "blue", (1, 1, 1): "white"}[bits]
        with (HERE / "log").open("a") as log:
            print(colour, file=log)
        while not (HERE / colour).exists():
            time.sleep(0.02)
        texts = () if colour == "white" else (f"The lorry is {colour}.",)
        return types.SimpleNamespace(txts=texts, boxes=[[(0, 0), (9, 0), (9, 2), (0, 2)]])
    return read
"""


@pytest.fixture
def engine(tmp_path, monkeypatch):
    (tmp_path / "rapidocr.py").write_text(ENGINE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return tmp_path


def scan(*colours, then=None):
    pages = [Image.new("RGB", (40, 20), colour) for colour in colours]
    document = PdfDocument(saved(pages[0], "PDF", save_all=True, append_images=pages[1:]))
    if then:
        document.import_pages(PdfDocument(pdf(then)))
    return saved(document)


def progress(api, file_id):
    query = "query($id: ID!) { node(id: $id) { ... on File { unreadPages ocrPagesLeft } } }"
    return tuple(api.one(query, id=file_id).values())


@pytest.mark.slow
def test_scanned_pages_are_read_once_across_a_restart_and_earlier_citations_stay(
    engine, start_server, database_url, provider
):
    (engine / "red").touch()
    first = start_server(database_url, reply_lease_seconds=1)
    api = first.client()
    file_id = upload(api, scan("red", "blue", "green", then="Parking is free."), "fleet.pdf")
    project = actions.create_project(api)
    add(api, project, file_id)
    eventually(lambda: progress(api, file_id) == ([1, 2, 3], 2))
    provider.queue(Script(["It is [1]."]))
    chat = ask(api, "Is parking free?", projectId=project)["conversationId"]
    assert "are still being read: 1-3." in provider.requests[-1].question

    first.close()
    (engine / "blue").touch()
    api = start_server(database_url).client()

    eventually(lambda: progress(api, file_id) == ([3], 0))
    assert (engine / "log").read_text().count("red") == 1
    assert passages(api, project, "blue")[0]["page"] == 2
    assert messages(api, chat)[1]["citations"][0]["passage"]["text"] == "Parking is free."
    ask(api, fileIds=[file_id])
    sent = provider.requests[-1].question
    assert "were not read: 3." in sent and sent.index("is red") < sent.index("is blue") < sent.index(
        "Parking"
    )


@pytest.mark.slow
def test_pictures_and_scans_are_read_for_collections_projects_and_a_model_that_cannot_see(
    engine, start_server, sqlite_file_url, provider
):
    api = start_server(sqlite_file_url, **provider.settings("openai/gpt-3.5-turbo")).client()
    file_id, project = upload(api, picture(), "sign.png"), actions.create_project(api)
    collection = keeping.create(api, pages={"a.pdf": scan("blue"), "b.png": picture(colour="white")})

    def statuses():
        return [each["status"] for each in keeping.documents(api, collection)]

    assert (add(api, project, file_id), statuses()) == ([], ["INDEXING"] * 2)
    assert "still being read" in actions.refusal(api, fileIds=[file_id])["message"]
    ask(api, projectId=project)
    assert "still being read: sign.png" in provider.requests[-1].question

    for colour in ("red", "blue", "white"):
        (engine / colour).touch()

    eventually(lambda: statuses() == ["READY", "FAILED"] and progress(api, file_id) == ([], 0))
    assert keeping.texts(api, "blue lorry") == ["The lorry is blue."]
    assert passages(api, project, "lorry")[0]["text"] == "The lorry is red."
    ask(api, "What does it say?", fileIds=[file_id])
    assert "The lorry is red." in provider.requests[-1].question


@pytest.mark.slow
def test_a_scan_takes_the_place_of_a_version_only_once_all_its_text_is_read(
    engine, start_server, database_url
):
    server = start_server(database_url)
    api, old = server.client(permissions=[*ALL_PERMISSIONS, "hr:read"]), "The lorry is grey."
    collection = keeping.create(
        api, pages={"a.pdf": pdf(old), "b.pdf": pdf("Parking.")}, permission="hr:read"
    )

    def state():
        return [each["status"] for each in keeping.documents(api, collection)], sorted(
            keeping.texts(api, "lorry")
        )

    keeping.put(api, "b.pdf", scan("white"))
    keeping.remove(api, "b.pdf")
    assert keeping.put(api, "a.pdf", scan("white")).status_code == 200
    assert (state(), keeping.texts(api, "parking")) == ((["INDEXING"], [old]), [])
    assert keeping.listed(api)[0]["documentCount"] == 1
    (engine / "white").touch()
    eventually(lambda: state() == (["FAILED"], [old]))

    partly_scanned = scan("blue", then="A lorry list.")
    keeping.put(api, "a.pdf", partly_scanned)
    keeping.put(api, "a.pdf", partly_scanned, title="Fleet")
    assert state() == (["INDEXING"], [old])
    project = actions.create_project(api)
    add(api, project, upload(api, pdf(old), "a.pdf"))
    replace = """mutation($project: ID!, $file: ID!) {
      projectFileAdd(projectId: $project, fileId: $file, replace: true) { userErrors { message } } }"""
    [error] = api.one(replace, project=project, file=upload(api, partly_scanned, "a.pdf"))["userErrors"]
    assert "still being read" in error["message"] and passages(api, project, "lorry")[0]["text"] == old

    (engine / "blue").touch()
    eventually(lambda: state() == (["READY"], ["A lorry list.", "The lorry is blue."]))
    keeping.put(api, "a.pdf", scan("red"))
    keeping.put(api, "a.pdf", pdf(old))
    assert state() == (["READY"], [old])


@pytest.mark.slow
def test_recognized_text_needs_room_and_a_broken_engine_costs_no_page(
    engine, start_server, sqlite_file_url, caplog
):
    (engine / "red").touch()
    (engine / "rapidocr.py").write_text("import missing_library")
    content = scan("red")
    api = start_server(sqlite_file_url, file_bytes_per_person=2 * len(content) + 70).client()
    first = upload(api, content, "a.pdf")
    eventually(lambda: "missing_library" in caplog.text)
    assert progress(api, first) == ([1], 1)

    (engine / "rapidocr.py").write_text(ENGINE)
    eventually(lambda: progress(api, first) == ([], 0), 30)
    second = upload(api, content, "b.pdf")

    eventually(lambda: progress(api, second) == ([1], 0))
    viewer = api.one("{ viewer { fileBytes fileBytesLimit } }")
    assert viewer["fileBytes"] <= viewer["fileBytesLimit"]


@pytest.mark.slow
def test_a_sync_in_the_database_names_a_scan_without_text(engine, sqlite_file_url):
    (engine / "white").touch()
    (engine / "docs").mkdir()
    (engine / "docs/blank.pdf").write_bytes(scan("white"))
    arguments = ("knowledge", "sync", "docs", "--workspace", "acme", "--collection", "manual")
    synced = run_jazz(*arguments, folder=engine, database_url=sqlite_file_url)
    assert (synced.returncode, "blank.pdf: No text was found" in synced.stderr) == (1, True)
