"""A file that cannot be read is refused with its real cause: the file, a limit, or the reader."""

import asyncio
import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from domain.records.callers import Caller
from domain.records.errors import JazzError
from jazz.files.reader import ProcessFileReader
from jazz.setting_types import sqlite_url
from tests.api.files.making import (
    pdf,
    picture,
    post,
    refusal,
    saved,
    word_document,
    workbook,
)
from tests.api.knowledge.keeping import create, put
from tests.support.server import eventually, new_workspace
from tests.transfer.helpers import zipped

SAMPLES = Path(__file__).with_name("samples")


@pytest.fixture
def api(sqlite_server):
    return sqlite_server.client()


def sparse_workbook(far_cell):
    book = workbook(Sheet=[["Near"]])
    book["Sheet"][far_cell] = "Far"
    return saved(book)


def crowded_document():
    with zipfile.ZipFile(io.BytesIO(saved(word_document("A", [["b"]])))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    body = parts["word/document.xml"].replace(b"<w:body>", b"<w:body>" + b"<w:p/>" * 15_000_000)
    return zipped(parts | {"word/document.xml": body})


REFUSED = {
    "empty": (lambda: b"", 400, "empty"),
    "blank": (lambda: b" \r\n", 400, "empty"),
    "scanned": (lambda: picture("PDF"), 400, "`ocr` extra"),
    "locked": ((SAMPLES / "locked.pdf").read_bytes, 400, "password"),
    "old Office": (lambda: bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600), 400, "old format"),
    "cut PDF": (lambda: pdf("Text")[:60], 400, "damaged"),
    "cut DOCX": (lambda: saved(word_document("A", [["b"]]))[:900], 400, "damaged"),
    "cut PNG": (lambda: picture(size=(900, 900))[:200], 400, "damaged"),
    "program": (lambda: b"\x7fELF" + bytes(range(256)) * 4, 400, "kind of file"),
    "zip": (lambda: zipped({"a.txt": "a"}), 400, "kind of file"),
    "bytes": (lambda: b"a" * (25 * 2**20 + 1), 413, "25 MB"),
    "characters": (lambda: b"a " * 2_500_001, 413, "5,000,000 characters"),
    "pages": (lambda: pdf(*["Text"] * 2001), 413, "2,000 pages"),
    "pixels": (lambda: picture(size=(10_000, 5_001), mode="1"), 413, "50 megapixels"),
    "zip bomb": (lambda: zipped({"word/document.xml": bytes(210 * 2**20)}), 413, "unpacked"),
    "far cell": (lambda: sparse_workbook("XFD1048576"), 400, "far from the others"),
    "memory": (crowded_document, 413, "memory or time"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_its_cause(api, case):
    make, status, cause = REFUSED[case]

    got_status, message = refusal(post(api, make()))

    assert (got_status, cause in message) == (status, True), message


@pytest.mark.parametrize(
    "make",
    [
        lambda: b"word and word. " * 333_333,
        lambda: "".join(chr(0x4E00 + (n * n + n // 9973) % 20_000) for n in range(5_000_000)).encode(),
        lambda: pdf(*["Text"] * 2000),
        lambda: picture(size=(10_000, 5_000), mode="RGBA"),
    ],
    ids=["characters", "ideographs", "pages", "pixels"],
)
def test_a_file_at_a_limit_is_read_within_the_caps(api, make):
    response = api.request("POST", "/files", params={"name": "large"}, content=make(), timeout=150)

    assert response.status_code == 201


@pytest.mark.parametrize("name", ["", " ", "a" * 256, "a\0b"])
def test_a_file_needs_a_usable_name(api, name):
    assert refusal(post(api, "Text", name))[0] == 400


@pytest.mark.parametrize("library", ["anydoc", "xlrd"], ids=["at its start", "for one kind"])
def test_a_reader_that_lacks_a_library_does_not_blame_the_file(library, tmp_path, monkeypatch, caplog):
    (tmp_path / f"{library}.py").write_text("import missing_library")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    with closing(ProcessFileReader()) as reader, pytest.raises(JazzError) as failure:
        asyncio.run(reader.read(Caller("acme", "ada"), "a.xlsx", io.BytesIO(saved(workbook(A=[[1]])))))

    assert (failure.value.code, "missing_library" in caplog.text) == ("UNAVAILABLE", True)


def readers():
    return {each for each in psutil.Process().children() if "jazz.files.worker" in _command(each)}


def test_a_reader_that_is_stopped_from_outside_is_no_fault_of_the_file(start_server, tmp_path):
    others, server = readers(), start_server(sqlite_url(tmp_path / "jazz.db"))
    api = server.client()
    assert post(api, "One.").status_code == 201
    [waiting] = readers() - others
    waiting.kill()
    eventually(lambda: waiting.status() == psutil.STATUS_ZOMBIE)
    assert post(api, "Two.").status_code == 201

    [template], slow = readers() - others, "<p>word</p>" * 500_000
    assert not template.children(), "The process that read a file is gone."
    with ThreadPoolExecutor() as pool:
        stopped = pool.submit(post, api, slow, "slow.html")
        [busy] = eventually(template.children)
        eventually(lambda: busy.cpu_times().user > 0.1)
        # A colleague waits for the workspace's turn, and another workspace does not.
        colleague = pool.submit(post, server.client("grace"), "Three.")
        assert post(server.client(workspace=new_workspace()), "Four.").status_code == 201
        assert not colleague.done()
        busy.terminate()

    assert (stopped.result().status_code, colleague.result().status_code) == (503, 201)

    # One that is kept for more of a collection's documents.
    create(api, pages={"one.md": "One."})
    [kept] = [fork for each in readers() - others for fork in each.children()]
    kept.kill()
    eventually(lambda: kept.status() == psutil.STATUS_ZOMBIE)
    assert put(api, "two.md", "Two.").status_code == 201

    started = readers() - others
    started |= {fork for each in started for fork in each.children()}
    server.close()
    eventually(lambda: not any(map(_command, started)))


def _command(process):
    with suppress(psutil.Error):
        return process.cmdline()
    return []
