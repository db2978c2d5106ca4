"""Finding the passages that an answer cites by number."""

import re
from collections.abc import Collection
from itertools import pairwise

from domain.records.library.files import Citation

_CODE = re.compile(r"(```|~~~).*?(?:\1|\Z)|``[^`\n]*``|`[^`\n]*`", re.DOTALL)
# It opens with a number, or with a word for a source and a number, and is no link.
_BRACKET = re.compile(
    r"\[(?:(?:source|passage|ref|reference|doc|document)s?[.:]? ?#?)?(\d{1,3}\b[^\[\]\n]{0,80})\](?!\()",
    re.IGNORECASE,
)
_PAGES = re.compile(r"\b(?:pages?|pp?\.|slides?|sections?) ?\d[\d.]*(?: ?[-–] ?\d+)?", re.IGNORECASE)
_RANGE = re.compile(r"\b(\d{1,3})(?: ?[-–] ?(\d{1,3}))?\b")
_BETWEEN = re.compile(r"(?:[\s,;:&()]|and|sources?|passages?)*", re.IGNORECASE)
_LONGEST_RANGE = 30
_PASSAGE = re.compile(r"<passage>\n\[(\d+)\] .*?\n(.*?)</passage>", re.DOTALL)


def numbers_in(answer: str) -> set[int]:
    """Those in square brackets, outside code: [1], [1, 2], [1; 2], [1-3], [Source 1] or [1, page 3]."""
    numbers: set[int] = set()
    for inside in _BRACKET.findall(_CODE.sub("", answer)) if "[" in answer else ():
        inside = _PAGES.sub("", inside)
        if _BETWEEN.fullmatch(_RANGE.sub("", inside)):  # "[3 days later]" cites nothing.
            for first, last in _RANGE.findall(inside):
                numbers.update(range(int(first), int(last or first) + 1)[:_LONGEST_RANGE])
    return numbers


def missing_marks(answer: str, prompt: str) -> str:
    """For a model too small to cite: the numbers of the passages whose wording it took, such as " [2]"."""
    taken = set() if numbers_in(answer) else _phrases(answer)
    return "".join(f" [{number}]" for number, text in _PASSAGE.findall(prompt) if taken & _phrases(text))


def _phrases(text: str) -> set[tuple[str, ...]]:
    """Four words in a row, and a figure with its unit, since "3 days" can be a whole answer."""
    words = re.findall(r"\w+", text.lower())
    figures = {pair for pair in pairwise(words) if pair[0].isdigit()}
    return {*zip(words, words[1:], words[2:], words[3:], strict=False), *figures}


def citations_in(answer: str, citable: Collection[Citation]) -> tuple[Citation, ...]:
    numbers = numbers_in(answer) if citable else set()
    return tuple(sorted((each for each in citable if each.number in numbers), key=lambda each: each.number))
