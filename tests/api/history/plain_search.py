"""The rules of search, read as plainly as possible, with none of Jazz's own code."""

import re
import unicodedata

QUOTES = '"“”„'
CONTEXT = 60


TYPED = str.maketrans("ʼ‘’“”„–—−⁄\u2028ıłøآأإى", "'''\"\"\"---/ iloاااي")
LEFT_OUT = re.compile("[\u0300-\u036f\u05b0-\u05bd\u0640\u064b-\u0652\u093c\u00ad\u200c\u200d\ufe0f]")


class Quoted(str):
    pass


def comparable(text):
    """For the characters that these tests use."""
    while True:
        simpler = LEFT_OUT.sub("", unicodedata.normalize("NFKD", text)).casefold()
        if simpler == text:
            return unicodedata.normalize("NFC", text).translate(TYPED)
        text = simpler


def terms_of(search):
    quotes = [index for index, character in enumerate(search) if character in QUOTES]
    if len(quotes) < 2:
        return [term for word in search.split() if (term := comparable(word).strip())]
    opening, closing = quotes[:2]
    phrase = " ".join(comparable(search[opening + 1 : closing]).split())
    phrases = [Quoted(phrase)] if phrase else []
    return terms_of(search[:opening]) + phrases + terms_of(search[closing + 1 :])


def first_span(term, text):
    """Where a comparable text first has the term, or None."""
    read = list(enumerate(text))
    if isinstance(term, Quoted):
        read = [(at, each) for at, each in read if each not in "*_`~" or each in term]
        read = [(at, " " if each in "\n\r\t" else each) for at, each in read]
        read = [
            pair for index, pair in enumerate(read) if not index or not pair[1] == read[index - 1][1] == " "
        ]
    start = "".join(each for _, each in read).find(term)
    return None if start < 0 else (read[start][0], read[start + len(term) - 1][0] + 1)


def has(term, text):
    """Markdown's signs inside a word of a script with spaces do count."""
    if not isinstance(term, Quoted):
        return term in text
    words = re.findall("[0-9a-z\x80-\u2e7f]+|[\u2e80-\U0010ffff]", term)
    return bool(
        re.match("".join(f"(?>.*?{word})" for word in words), text, re.DOTALL) and first_span(term, text)
    )


def check_match(stored, terms, before, hit, after):
    """The three pieces are the stored text around a hit, in whole characters."""
    starts = [
        index
        for index in _occurrences(stored, before + hit + after, len(before))
        if before == stored[max(0, index - CONTEXT) : index]
        and after == stored[index + len(hit) : index + len(hit) + CONTEXT]
    ]
    assert starts, "The pieces are not the stored text."
    assert any(first_span(term, comparable(hit)) for term in terms), "The hit holds no term."
    assert not all(
        first_span(term, comparable(hit[1:])) for term in terms if first_span(term, comparable(hit))
    ), "The hit starts before its term."
    last_letter = max(index for index in range(len(hit)) if comparable(hit[:index]) != comparable(hit))
    assert not all(
        first_span(term, comparable(hit[:last_letter])) for term in terms if first_span(term, comparable(hit))
    ), "The hit runs on past its term."


def _occurrences(text, part, shift):
    index = text.find(part)
    while index >= 0:
        yield index + shift
        index = text.find(part, index + 1)
