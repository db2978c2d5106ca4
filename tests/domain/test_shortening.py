"""What a model gets of a long JSON result."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from domain.records.replies.shortening import is_shortened, shortened_json

ROWS = [{"id": number, "note": "é" * 40} for number in range(500)]
TEXT = st.builds(str.__mul__, st.sampled_from(["a", '"', "\n", "語"]), st.integers(0, 400))
VALUES = st.recursive(
    st.integers() | TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=30
)


def test_a_list_keeps_whole_items_and_its_total_however_often_it_is_shortened():
    once = shortened_json(json.dumps({"rows": ROWS, "next": "abc"}), 5000)
    twice = shortened_json(once, 1000)

    for text, least in ((once, 70), (twice, 10)):
        value = json.loads(text)
        *rows, note = value["rows"]
        assert (rows, value["next"]) == (ROWS[: len(rows)], "abc")
        assert (note, len(rows) > least) == (f"[Only {len(rows)} of 500 items are shown.]", True)


def test_records_by_key_are_counted_too_and_words_before_the_json_stay():
    words, text = shortened_json("Found.\n\n" + json.dumps(dict(enumerate(ROWS))), 2000).split("\n\n")

    *rows, note = json.loads(text).values()
    assert (words, rows, note) == ("Found.", ROWS[: len(rows)], f"[Only {len(rows)} of 500 items are shown.]")


def test_what_is_not_json_is_left_to_be_cut_as_text():
    assert [shortened_json(text, 100) for text in ("[1] says so", "[NaN]", "[" * 10**5)] == [None] * 3


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(VALUES), st.integers(200, 2000))
def test_the_result_is_valid_json_that_fits_and_is_whole_unless_it_says_otherwise(value, room):
    text = shortened_json(json.dumps(value), room, lambda text: len(text.encode()))

    assert len(text.encode()) <= room
    assert (json.loads(text) == value) != is_shortened(text)
