import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain.records.folding import fold
from domain.records.search import locate, parse_search
from domain.records.text import repair
from tests.api.history.plain_search import check_match, comparable


@pytest.mark.parametrize(
    ("text", "search", "marked"),
    [
        ("A category of cat.", "cat", "A category of [cat]."),
        ("A bobcat, a category", "cat", "A bob[cat], a category"),
        ("कमी और कम", "कम", "कमी और [कम]"),
        (f"A category.{' ' * 200}The cat.{' ' * 200}A dog.", "cat dog", "The [cat]."),
        (f"A cat.{' ' * 200}The cat and dog.", "dog cat", "The [cat] and dog."),
        ("The cabinet prices, the **net** price", '"net price"', "The cabinet prices, the **[net** price]"),
    ],
)
def test_a_hit_is_the_whole_word_and_near_the_other_words(text, search, marked):
    match = locate(parse_search(search, []), text, None)

    assert f"{match.before}[{match.text}]{match.after}".strip() == marked


@pytest.mark.slow
def test_a_hit_is_located_after_any_character_that_joins_the_one_before_it():
    """Long text is folded in pieces, and none may begin at such a character."""
    pairs = [
        (first, chr(code))
        for code in range(0x300, 0x20000)
        for first in ("か", "\u1112", "하")
        if len(unicodedata.normalize("NFKC", first + chr(code))) == 1
    ]
    assert len(pairs) > 100
    pairs += [("か", f"{chr(code)}\u3099") for code in range(0x80, 0x20000) if not fold(chr(code))]
    for pair in pairs:
        match = locate(("needle",), "東" + "".join(pair) * 100 + "京" + "".join(pair) * 100 + "needle.", None)
        assert match.text == "needle", pair


AWKWARD = "aAsSßẞﬁİıéeE\u0301\u0323\u0345ᾳΣςｶﾞかが\u3099ᄒ\u1161\u11ab하한ﷺ㍿¨ǅŉ😀  "
AWKWARD += "’–łأ\u064e\u0640\u200d"
ORDINARY = st.characters(min_codepoint=0x3040, max_codepoint=0xD7A3, categories=["L"]) | st.characters(
    max_codepoint=127
)
TEXTS = st.lists(st.text(AWKWARD, min_size=1) | st.text(ORDINARY, min_size=1), min_size=1, max_size=25).map(
    "".join
)


@pytest.mark.slow
@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(TEXTS, st.integers(0, 1000), st.integers(1, 8))
def test_any_piece_of_any_text_is_located_in_it(text, place, length):
    folded = comparable(text)
    if term := folded[place % (len(folded) + 1) :][:length].strip():
        match = locate((term,), text, None)
        check_match(text, [term], match.before, match.text, match.after)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.text(), st.text(max_size=200).map(repair), st.text())
def test_any_search_is_located_in_a_text_that_holds_it(before, search, after):
    if terms := parse_search(search, []):
        text = f"{before} {search} {after}"
        match = locate(terms, text, None)
        assert match.before + match.text + match.after in text
        assert match.text
