"""Seeded answers in Markdown, as models write them. No two are alike, so no cache of HTML can flatter."""

import re
from collections.abc import Iterator
from itertools import chain, count, islice
from random import Random

from benchmark.inputs.vocabulary import COMMONEST


def _sections(rng: Random) -> Iterator[str]:
    def words(number: int) -> str:
        return " ".join(rng.choices(COMMONEST, k=number))

    def sentence() -> str:
        return words(rng.randint(8, 18)).capitalize() + "."

    def lines(template: str, number: int) -> str:
        return "\n".join(template.format(words(1), words(6), rng.randrange(1000)) for _ in range(number))

    for number in count():
        blocks = [
            f"## {words(3).capitalize()}",
            f"{sentence()} **{words(2)}** {words(6)} `{words(1)}`. {sentence()}",
            lines("- **{0}**: {1}", 3),
            f"{sentence()} {sentence()}",
        ]
        if number % 4 == 1:
            blocks.append("```python\n" + lines('row_{0} = find("{1}", {2})', 4) + "\n```")
        elif number % 4 == 3:
            blocks.append("| Item | Note | Count |\n|---|---|--:|\n" + lines("| {0} | {1} | {2} |", 3))
        yield "\n\n" * bool(number) + "\n\n".join(blocks)


def markdown_tokens(seed: int, tokens: int) -> list[str]:
    """A token is a word or a run of marks, with the space before it."""
    pieces = (re.findall(r"\s*(?:\w+|[^\w\s]+)", section) for section in _sections(Random(seed)))
    return list(islice(chain.from_iterable(pieces), tokens))
