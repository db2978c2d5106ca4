"""The rules of search, read as plainly as possible, with none of Jazz's own code."""

import unicodedata

QUOTES = '"“”„'
CONTEXT = 60


def comparable(text):
    while True:
        letters = unicodedata.normalize("NFKD", text)
        simpler = "".join(each for each in letters if not "\u0300" <= each <= "\u036f").casefold()
        if simpler == text:
            return unicodedata.normalize("NFC", text)
        text = simpler


def terms_of(search):
    quotes = [index for index, character in enumerate(search) if character in QUOTES]
    if len(quotes) < 2:
        return {comparable(word).strip() for word in search.split()} - {""}
    opening, closing = quotes[:2]
    phrase = {comparable(search[opening + 1 : closing]).strip()} - {""}
    return terms_of(search[:opening]) | phrase | terms_of(search[closing + 1 :])


def check_match(stored, terms, before, hit, after):
    """The three pieces are the stored text around its first hit, in whole characters."""
    starts = [
        index
        for index in _occurrences(stored, before + hit + after, len(before))
        if before == stored[max(0, index - CONTEXT) : index]
        and after == stored[index + len(hit) : index + len(hit) + CONTEXT]
    ]
    assert starts, "The pieces are not the stored text."
    assert any(term in comparable(hit) for term in terms), "The hit holds no term."
    first = min(comparable(stored).find(term) for term in terms)
    assert any(
        len(comparable(stored[:start])) <= first < len(comparable(stored[: start + 1])) for start in starts
    ), "The hit does not start at the character where the first term does."
    longest = max(len(term) for term in terms if comparable(stored).startswith(term, first))
    last_letter = max(index for index in range(len(hit)) if comparable(hit[:index]) != comparable(hit))
    assert any(len(comparable(stored[: start + last_letter])) <= first + longest for start in starts), (
        "The hit runs on past its term."
    )


def _occurrences(text, part, shift):
    index = text.find(part)
    while index >= 0:
        yield index + shift
        index = text.find(part, index + 1)
