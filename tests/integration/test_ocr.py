"""The real engine of the `ocr` extra, installed from its pins."""

import subprocess
import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from tests.api.files.making import files_of, passages, project_with, saved
from tests.api.files.test_scans import progress
from tests.support.server import eventually

PINS = Path(__file__).parents[2] / "requirements" / "ocr.txt"
SENTENCE = "Staff get 27 days of holiday a year, and refunds take five working days."
TABLE = [("Item", "Count", "Price"), ("Chair", "4", "1,200.50"), ("Desk", "12", "86.00")]


def test_a_crooked_scan_gives_its_sentences_and_its_table(
    start_server, sqlite_file_url, tmp_path, monkeypatch
):
    install = ["install", "--quiet", "--no-deps", "--no-compile", "--require-hashes", "-r", PINS]
    subprocess.run([sys.executable, "-m", "pip", *install, "--target", tmp_path / "extra"], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "extra"))
    page, font = Image.new("RGB", (1240, 1754), "white"), ImageFont.load_default(24)
    pen = ImageDraw.Draw(page)
    pen.text((100, 150), SENTENCE, "black", font)
    for row, cells in enumerate(TABLE):
        for column, cell in enumerate(cells):
            pen.text((100 + 400 * column, 300 + 45 * row), cell, "black", font)
    api = start_server(sqlite_file_url).client()

    project = project_with(api, saved(page.rotate(2, Image.Resampling.BICUBIC, fillcolor="white"), "PDF"))

    eventually(lambda: progress(api, files_of(api, project)[0])[1] == 0, 180)
    [found] = passages(api, project, "holiday")
    assert SENTENCE in found["text"] and "| Chair | 4 | 1,200.50 |" in found["text"]
