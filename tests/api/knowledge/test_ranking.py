"""One index for each corpus, ranked by words."""

import tracemalloc
from contextlib import contextmanager
from random import Random

import numpy as np
import sqlalchemy as sa

from jazz.ranking.fusion import rank
from jazz.ranking.index import build, join, keep
from jazz.ranking.matching import Searched
from jazz.ranking.terms import packed_terms
from tests.api.files.making import passages, pdf, project_with
from tests.api.knowledge.keeping import REFUNDS, SALARIES, create, put, remove, texts


@contextmanager
def statements(server):
    seen, engine = [], server.services.store.database.engine

    def note(_connection, _cursor, statement, parameters, *_):
        seen.append(f"{statement} {parameters}")

    sa.event.listen(engine, "before_cursor_execute", note)
    try:
        yield seen
    finally:
        sa.event.remove(engine, "before_cursor_execute", note)


def index_of(lines):
    return build((packed_terms(line), b"") for line in lines)


def test_a_word_finds_its_other_forms_and_not_another_word_that_begins_alike(sqlite_server):
    api = sqlite_server.client()
    project = project_with(api, pdf("Compare prices.", "Both companies grew.", "Run the report."))

    assert [each["page"] for each in passages(api, project, "company")] == [2]
    assert [each["page"] for each in passages(api, project, "running")] == [3]


def test_every_instance_finds_a_document_at_once_and_never_a_replaced_or_deleted_one(
    start_server, postgresql_url
):
    # The second has no room for even one index.
    api, other = start_server(postgresql_url).client(), start_server(postgresql_url, index_bytes=1).client()
    create(api, pages={"refunds.md": REFUNDS, "pay.md": SALARIES})
    assert texts(api, "refund") == texts(other, "refund") == [REFUNDS]

    put(api, "refunds.md", newer := REFUNDS.replace("30", "60"))
    assert texts(api, "refund") == texts(other, "refund") == [newer]

    remove(other, "refunds.md")
    assert texts(api, "refund") == texts(other, "refund") == []
    assert texts(api, "salary") == texts(other, "salary") == [SALARIES]


def test_a_question_lists_no_files_and_a_change_reads_only_the_file_that_changed(sqlite_server):
    api = sqlite_server.client()
    unchanged = create(api) and put(api, "pay.md", SALARIES).json()["file"]["id"]
    texts(api, "salary")
    put(api, "refunds.md", REFUNDS)

    with statements(sqlite_server) as after_the_change:
        assert texts(api, "refund") == [REFUNDS]
    with statements(sqlite_server) as later:
        assert texts(api, "refund") == [REFUNDS]

    assert not [each for each in after_the_change if unchanged in each]
    assert [each for each in after_the_change if "passages.terms" in each]
    assert not [each for each in later if "passages.terms" in each or "FROM corpus_files" in each]


def test_a_passage_that_an_older_release_stored_is_found_before_its_file_is_read_again(server, api):
    project = project_with(api, "Parking is free.", "Refunds take a week.")
    with server.services.store.database.engine.connect() as connection:
        forget = sa.text("UPDATE passages SET terms = NULL WHERE workspace_id = :workspace")
        connection.execute(forget, {"workspace": server.workspace})

    assert [each["text"] for each in passages(api, project, "refunded")] == ["Refunds take a week."]


def test_a_title_counts_for_every_passage_and_a_collection_gives_none_to_an_unrelated_question(sqlite_server):
    api, steps = sqlite_server.client(), f"# One\n\nIt is a {'step ' * 50}\n\n# Two\n\nHow do I go on?"
    create(api, pages={"refunds.md": REFUNDS})
    put(api, "steps.md", steps, title="Dunning")
    pasted = " ".join(f"word{number}" for number in range(100))

    assert len(texts(api, "dunning")) == 2
    assert texts(api, "How do I write a birthday note for a colleague?") == []
    assert REFUNDS in texts(api, "How do I get a refund?")
    assert REFUNDS in texts(api, f"{pasted} Can customers have a refund after paying?")


def test_words_that_every_passage_has_still_bear_on_a_question(sqlite_server):
    api = sqlite_server.client()
    create(
        api, pages={f"{name}.md": f"Lantern moorings in the {name}." for name in ("north", "south", "east")}
    )

    assert len(texts(api, "Lantern moorings tonight?")) == 3


def test_an_index_that_was_changed_ranks_as_a_new_one_does_and_as_its_parts_do():
    random = Random(1)
    lines = [
        " ".join(random.choices(["red", "green", "blue", "teal", "pink"], k=random.randint(0, 9)))
        for _ in range(90)
    ]
    kept = [random.random() < 0.6 for _ in range(60)]
    remaining = [line for line, stays in zip(lines, kept, strict=False) if stays]
    parts = [keep(index_of(lines[:60]), np.array(kept)), index_of(lines[60:])]

    def scores(*indexes):
        [hits] = rank(list(map(Searched, indexes)), [{"red pink": 1, "teal": 0.4}], 90)
        return [(hit.source * len(remaining) + hit.text, round(hit.score, 9)) for hit in hits]

    assert scores(join(parts)) == scores(*parts) == scores(index_of(remaining + lines[60:])) != []


def test_a_word_too_common_to_propose_candidates_still_counts_for_them():
    index = index_of(["rare other", *["common usual"] * 50_000, "rare usual", "usual"])

    [hits] = rank([Searched(index)], [{"rare common usual": 1}], 2)

    assert [hit.text for hit in hits] == [50_001, 0]


def test_a_long_question_takes_no_more_memory_in_a_large_index_than_in_a_small_one():
    random, words = Random(1), [f"w{number}" for number in range(1000, 1650)]
    small = index_of([" ".join(random.sample(words, 200)) for _ in range(2_000)])

    def peak_bytes(index):
        tracemalloc.start()
        try:
            [hits] = rank([Searched(index)], [{" ".join(words): 1}], 8)
            assert len(hits) == 8
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak_bytes(join([small] * 10)) < 1.5 * peak_bytes(small)


def test_a_phone_number_in_an_arabic_question_finds_its_passage_in_either_kind_of_digit(sqlite_server):
    api = sqlite_server.client()
    offices = [f"رقم هاتف المكتب هو \u202a+971 50 {number}\u202c" for number in ("765 4321", "123 4567")]
    project = project_with(api, *offices)

    for number in ("+971 50 123 4567", "٠٥٠-١٢٣-٤٥٦٧", "4567 123 50 971+"):
        assert "123 4567" in passages(api, project, f"لمن الرقم{number}؟")[0]["text"]
