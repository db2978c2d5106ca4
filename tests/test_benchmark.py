"""The benchmark's arithmetic and reports. Its runs are in tests/integration."""

import asyncio
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from benchmark.inputs.corpus import (
    ABSENT_WORD,
    COMMON_WORD,
    HARD_SEARCHES,
    RARE_HITS,
    RARE_WORD,
    SEARCHES,
    WORDS_NEVER_TOGETHER,
    Corpus,
    History,
)
from benchmark.reporting.chart import chart
from benchmark.reporting.docs import CHART, FULL_TABLE, PAGE, write_docs
from benchmark.reporting.recorded import Recorded, read_table
from benchmark.reporting.report import cells, line
from benchmark.reporting.results import (
    DATABASES,
    RELEASE,
    Earlier,
    Failure,
    Figure,
    Measure,
    System,
    Target,
    Unit,
    beside_open_webui,
)
from benchmark.rows.live import Follower, Lags, most_that_pass
from benchmark.servers.provider import TICK

CORPUS = Corpus(1)
DOCS = Path(__file__).parents[1] / "docs"


def drawn(row):
    return ElementTree.fromstring(chart([Recorded(*cells(row), "a run")]))


@pytest.mark.parametrize("size", [30, 300])
def test_the_searches_are_as_rare_as_their_names_say_at_any_size(size):
    found = History(CORPUS, "reader", size).titles_found([*SEARCHES, *WORDS_NEVER_TOGETHER], limit=size)

    assert len(found[RARE_WORD]) == RARE_HITS
    assert not any(found[search] for search in [ABSENT_WORD, *HARD_SEARCHES.values()])
    assert all(len(found[word]) > size / 2 for word in [COMMON_WORD, *WORDS_NEVER_TOGETHER])


def test_a_seed_fixes_the_text():
    first, again, other = (History(Corpus(seed), "reader", 20).chat(2) for seed in (1, 1, 2))
    assert first == again != other


def test_a_figure_is_the_median_and_the_p95_in_milliseconds():
    assert Figure.of_times(range(100, 0, -1)) == Figure(50_500, 95_000)


def test_one_stray_cost_does_not_count_towards_a_replys_cpu():
    assert Figure.of_cpu([2, 90, 3, 1]) == Figure(2_500)


@pytest.mark.parametrize(
    ("target", "postgresql", "ending"),
    [
        (Target(Measure.SPEED_UP, at_least=4), Figure(10), "| 4.00 / 2.00× faster | ≥ 4× faster | yes |"),
        (Target(Measure.SPEED_UP, at_least=4, databases=DATABASES), Figure(10), "faster, both | **no** |"),
        (Target(Measure.SPEED_UP, at_least=4, databases=DATABASES), Failure("gone"), "both | failed |"),
        (Target(Measure.MULTIPLE, at_most=0.2), Figure(10), "| 0.25 / 0.50× | ≤ 0.2× | **no** |"),
        (
            Target(Measure.P95_MULTIPLE, at_most=5),
            Figure(10, 12),
            "| 0.45 / 0.60× at p95 | ≤ 5× at p95 | yes |",
        ),
        (Target(Measure.DELAY, None, (-10, 12), DATABASES), Figure(30), "-10 / 12 ms later, both | yes |"),
        (Target(Measure.DELAY, None, (12, 8), DATABASES), Figure(30), "both | **no** |"),
        (Target(Measure.DELAY), Figure(30), "| -15 / 10 ms later |  |  |"),
    ],
)
def test_a_target_is_met_only_on_every_database_that_it_names(target, postgresql, ending):
    outcomes = {System.SQLITE: Figure(5, 9), System.POSTGRESQL: postgresql, System.OPEN_WEBUI: Figure(20)}
    assert line(beside_open_webui("Work", outcomes, target)).endswith(ending)


def test_the_charts_bars_are_in_proportion():
    outcomes = {System.SQLITE: Figure(5), System.OPEN_WEBUI: Figure(20)}
    row = beside_open_webui("Open <one>", outcomes, Target(Measure.SPEED_UP, at_least=4))

    drawing = drawn(row)

    *_, jazz, peer = (rectangle.get("width") for rectangle in drawing.findall("{*}rect"))
    assert float(peer) == 4 * float(jazz)
    assert "Open <one>" in drawing.itertext()


@pytest.mark.parametrize(
    ("work", "verdicts"),
    [("Rename", ["4.00× better", "2.00× worse"]), ("Live streams a worker", ["4.00× worse", "2.00× better"])],
)
def test_the_chart_draws_what_jazz_loses_though_it_has_no_target(work, verdicts):
    outcomes = {System.SQLITE: Figure(5), System.POSTGRESQL: Figure(40), System.OPEN_WEBUI: Figure(20)}
    row = beside_open_webui(work, outcomes, Target(Measure.ITSELF))

    assert [text for text in drawn(row).itertext() if "×" in text] == verdicts


def test_each_chunk_of_a_merged_event_has_its_own_lag():
    lags, stamp = Lags(), f"{100:016.4f}"
    follower = Follower(lags)

    follower.hear(100.01, stamp)
    follower.hear(100.3, stamp + 3 * TICK)

    assert lags.seconds == pytest.approx([0.01, 0.28, 0.26, 0.24])
    assert lags.late == 2


@pytest.mark.parametrize("capacity", [0, 1, 50, 90, 105, 120, 180, 900, 1000])
def test_live_streams_are_a_number_that_passed_and_is_within_a_step_of_the_most(capacity):
    trials = []

    async def passes(number):
        trials.append(number)
        return number <= capacity

    found = asyncio.run(most_that_pass(100, 1000, passes))
    assert capacity / 1.15 <= found <= capacity
    assert found in [0, *trials]
    assert len(trials) <= 10


@pytest.mark.parametrize(
    ("unit", "verdict"), [(Unit.MILLISECONDS, "≤ 1.05×, both | **no**"), (Unit.COUNT, "≥ 0.95×, both | yes")]
)
def test_each_database_stands_beside_another_commit_on_the_same_one(unit, verdict):
    now = {System.SQLITE: Figure(5), System.POSTGRESQL: Figure(11)}
    before = {Earlier("abc", System.SQLITE): Figure(5), Earlier("abc", System.POSTGRESQL): Figure(10)}

    [_, row] = beside_open_webui("Work", now | before, Target(Measure.ITSELF), unit).as_shown()

    assert line(row) == f"| Work | 5 | 11 | abc: 5 / 10 | 1.00 / 1.10× | {verdict} |"


@pytest.mark.parametrize(("commit", "verdict"), [(RELEASE, "no"), ("abc", "yes")])
def test_a_gain_is_asked_for_only_over_the_release(commit, verdict):
    outcomes = {System.SQLITE: Figure(9), Earlier(commit, System.SQLITE): Figure(10)}
    row = beside_open_webui("Work", outcomes, Target(Measure.SPEED_UP))

    [compared] = replace(row, gain=Target(Measure.MULTIPLE, at_most=0.5)).as_shown()

    assert compared.verdict == verdict


def test_a_run_rewrites_its_own_rows_and_the_others_keep_their_origin(tmp_path):
    (tmp_path / CHART).parent.mkdir()
    before = {
        page: read_table(Path(shutil.copy(DOCS / page, tmp_path)).read_text()) for page in (PAGE, FULL_TABLE)
    }
    listed = beside_open_webui("List 60", {System.SQLITE: Figure(1)}, Target(Measure.SPEED_UP)).as_headline()
    failed = replace(listed, work="First token", jazz={System.SQLITE: Failure("gone")})

    write_docs(tmp_path, "A later run.", [listed, failed])

    new = Recorded("List 60", "1", "", "", "", "", "", "A later run.")
    for page, old in before.items():
        expected = [new if row.work == new.work else row for row in old]
        assert read_table((tmp_path / page).read_text()) == expected != old
