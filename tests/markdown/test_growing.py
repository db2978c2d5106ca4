"""A text that comes in pieces looks as it would whole, for work in proportion to its length."""

import asyncio
import random

import pytest

from jazz.markdown.cuts import render_and_cut
from jazz.markdown.growing import GrowingHtml
from tests.markdown.rendering import render_markdown

LINES = [
    *(
        "",
        "",
        "",
        "",
        "Plain *text",
        "more* 🎷 <b>",
        "# Title",
        "===",
        "---",
        "- a",
        "  - b",
        "-",
        "1. c",
        "3. d",
    ),
    *("1", "    code", "  under", "> quote", ">", "```py", "```", "~~~", "$$", "x^2", r"\[", r"\]", "a | b"),
    *("-|-", "- [x] done", "שלום", "* * *", "\tx", "\u00a0"),
]
LONG = {
    "code": "```python\n" + 'def f(a):\n    """One\n\n    two."""\n    return a < 1  # Why\n\n' * 100 + "```",
    "tight list": "".join(f"- Item *{number}*\n  - below\n" for number in range(250)),
    "loose list": "".join(f"{number}. Item *{number}* of many\n\n" for number in range(3, 250)),
    "table": "| a | b |\n|--:|---|\n" + "| 1 | **two** or so |\n" * 300,
    "no blank lines": "## Title\nSome *words* below.\n" * 200,
}


def grow(text, sizes):
    """Each beginning of the text with its HTML, and how many characters were rendered for them all."""
    rendered = []

    async def render(piece):
        rendered.append(len(piece))
        return render_and_cut(piece)

    async def run():
        growing, at, seen = GrowingHtml(render), 0, []
        while at < len(text):
            size = sizes()
            seen.append((text[: at + size], await growing.add(text[at : at + size])))
            at += size
        return seen

    return asyncio.run(run()), sum(rendered)


@pytest.mark.slow
def test_a_short_text_looks_at_each_step_as_it_would_whole():
    chance = random.Random(1)
    for _ in range(150):
        text = chance.choice(["\n", "\n", "\r\n"]).join(chance.choices(LINES, k=14))
        for so_far, html in grow(text, lambda: chance.randint(3, 9))[0][:-1]:
            assert html == render_markdown(so_far), so_far


@pytest.mark.parametrize("kind", LONG)
def test_one_long_block_is_rendered_a_few_lines_at_a_time(kind):
    text = f"Before.\n\n{LONG[kind]}\n\nAfter it, *words*."
    seen, work = grow(text, lambda: 101)
    for so_far, html in [*seen[::9], seen[-1]]:
        assert html == render_markdown(so_far)
    assert work < 7 * len(text)


def test_a_long_block_is_put_right_when_it_ends():
    text = "- tight\n" * 200 + "\n- now loose\n\nAfter."
    assert grow(text, lambda: 50)[0][-1][1] == render_markdown(text)


@pytest.mark.slow
def test_a_block_that_cannot_be_cut_is_rendered_ever_less_often():
    text = "word " * 4000
    seen, work = grow(text, lambda: 10)
    assert work < 66 * len(text)
    assert len(seen[-1][1]) > 0.98 * len(text)
