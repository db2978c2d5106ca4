"""The numbers by which a model is given passages, and cites them."""

from collections.abc import Iterable, Sequence
from itertools import count

from domain.records.files import Citation, Found
from domain.use_cases.replies.prompting.quoting import as_name, as_quoted
from domain.use_cases.replies.prompting.tokens import tokens_of_text


class PassageNumbers:
    """A passage gets its number when it is first sent, and keeps it through all of a reply's steps."""

    def __init__(self, sent_before: Iterable[Citation]) -> None:
        self._numbers = {(each.file_id, each.passage): each.number for each in sent_before}
        self._taken = set(self._numbers.values())

    def cite(self, found: Found) -> Citation:
        key = found.passage.key
        if key not in self._numbers:
            self._numbers[key] = next(number for number in count(1) if number not in self._taken)
            self._taken.add(self._numbers[key])
        return Citation(self._numbers[key], *key)

    def block(self, found: Found) -> str:
        return _block(self.cite(found).number, found)


def tokens_of_passage(found: Found) -> int:
    return tokens_of_text(_block(0, found))


def fitting(candidates: Sequence[Found], room: int) -> list[Found]:
    """Those that fit, taken in order."""
    chosen = []
    for each in candidates:
        if (tokens := tokens_of_passage(each)) <= room:
            chosen.append(each)
            room -= tokens
    return chosen


def _block(number: int, found: Found) -> str:
    file, passage = found
    page = f", page {passage.page}" if passage.page else ""
    return f"<passage>\n[{number}] {as_name(file.name)}{page}\n{as_quoted(passage.text)}\n</passage>"
