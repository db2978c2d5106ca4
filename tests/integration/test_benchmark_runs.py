"""The benchmark at a tiny size. No figure is judged here: only that it works and reports honestly."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmark.inputs.corpus import (
    RARE_WORD,
)
from benchmark.inputs.data import Data
from benchmark.sizes import SIZES

ROOT = Path(__file__).parents[2]


def run(*arguments):
    command = [sys.executable, "-m", "benchmark", "--size=tiny", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def rows_of(output):
    """The cells of each row, by the row's work. Where one repeats, the last is kept."""
    rows = [[cell.strip() for cell in row.split("|")] for row in re.findall(r"^\| (.*) \|$", output, re.M)]
    return {work: cells for work, *cells in rows if work != "Work"}


@pytest.mark.timeout(900)  # It starts some twenty servers.
def test_every_row_is_measured_and_written_into_the_docs(tmp_path):
    docs = shutil.copytree(ROOT / "docs", tmp_path / "docs")

    done = run("--cache", tmp_path / "cache", "--all", "--only=sqlite", "--write", docs)

    assert done.returncode == 0, done.stdout + done.stderr
    rows = rows_of(done.stdout)
    assert len(rows) > 35
    assert all(re.match(r"\d", sqlite) for sqlite, *_ in rows.values())
    assert rows["8 paced replies at once: stored whole"][0] == "8"
    assert rows["Open one"][-1] == "not run"
    assert rows_of((docs / "benchmark-results.md").read_text())["Open one"][:-1] == rows["Open one"]
    page = (docs / "performance.md").read_text()
    assert rows_of(page)["Live streams a worker"][:-1] == rows["Live streams a worker"]
    assert "Open one" not in page and "Citus" in page


def test_chosen_rows_stand_beside_another_commit(tmp_path, postgres):
    done = run("--cache", tmp_path, "--against=HEAD", "--only=list,reply")

    assert done.returncode == 0, done.stdout + done.stderr
    rows = rows_of(done.stdout)
    assert list(rows) == ["List 60", "A one-chunk reply, until stored"]
    assert all(re.fullmatch(r"[0-9a-f]+: \d.* / \d.*", beside) for _, _, beside, *_ in rows.values())


def test_a_wrong_answer_fails_its_own_row_and_no_other(tmp_path, postgres):
    data = Data(tmp_path, SIZES["tiny"])
    found = data.titles_found(data.histories.reader)
    (expected,) = tmp_path.glob("found-*/titles.json")
    expected.write_text(json.dumps({**found, RARE_WORD: found[RARE_WORD][1:]}))

    done = run("--cache", tmp_path, "--only=postgresql,search,rename")

    assert done.returncode == 1
    failed = {work: postgresql == "failed" for work, (_, postgresql, *_) in rows_of(done.stdout).items()}
    assert failed == {
        "Search for a common word": False,
        "Search for a rare word": True,
        "Search for an absent word": False,
        "Rename": False,
    }
    assert "the search found the wrong conversations" in done.stdout


def test_an_unknown_name_is_refused_with_the_known_ones():
    done = run("--only=serach")
    assert done.returncode == 2
    assert "serach is not one of" in done.stderr and "hard-search" in done.stderr
