import pytest

from domain.use_cases.conversations.writing import title_from

FAMILY = "👨‍👩‍👧"


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("  Plan \t the\n\n launch\u00a0\u3000party ", "Plan the launch party"),
        ("a" * 60, "a" * 60),
        ("a" * 61, "a" * 60),
        ("a " * 200, " ".join("a" * 30)),
        ("a" * 59 + FAMILY, "a" * 59),
        ("a" * 55 + FAMILY + "b", "a" * 55 + FAMILY),
        ("a" * 59 + "e\u0301", "a" * 59),
        ("a" * 57 + "🇫🇷🇩🇪", "a" * 57 + "🇫🇷"),
        ("😀" * 61, "😀" * 60),
        ("e" + "\u0301" * 100, "e" + "\u0301" * 59),
    ],
    ids=lambda value: ascii(value[-6:]),
)
def test_a_title_is_the_text_on_one_line_and_up_to_60_whole_characters(text, title):
    assert title_from(text) == title
