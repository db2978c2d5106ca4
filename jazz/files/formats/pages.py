"""A page of a manual, as a document in a collection: its title, and its content without what surrounds it."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

import yaml
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from domain.records.library.files import MAX_PASSAGE_LENGTH, Passage
from jazz.files.document import Document, clean
from jazz.files.formats.text import decode
from jazz.files.formats.web import html_text

# It opens with a key, which tells it from text between two rules.
_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n((?:#.*\n|\n)*+[\w\"'-]+ *[:=].*\n(?:.*\n)*?)\1 *(?:\n|$)")
# The classes are those of Sphinx, DocBook and MkDocs.
_NAVIGATION = (
    "head, nav, footer:not(article *, main *), header:not(article *, main *, :has(h1)), [role=navigation],"
    " [role=search], [role=banner], [role=contentinfo], .headerlink, .navheader, .navfooter, .breadcrumb"
)
_LONGEST_HEADING = 120
_BLOCKS = MarkdownIt("commonmark").disable("inline")


class Heading(NamedTuple):
    start: int
    level: int
    text: str


def read_markdown(data: bytes) -> Document:
    text, title = clean(decode(data)), None
    if found := _FRONT_MATTER.match(text):
        text = text[found.end() :]
        with suppress(yaml.YAMLError, ValueError, AttributeError):  # Its first heading then serves.
            fields = yaml.load(found[2], yaml.BaseLoader) if found[1] == "---" else tomllib.loads(found[2])
            title = fields.get("title")
    title = title if isinstance(title, str) else ""
    # A section's first page often has nothing else.
    return Document([text if text.strip() else title], title=title)


def read_html(data: bytes) -> Document:
    page = BeautifulSoup(decode(data), "lxml")
    title = "".join(each.get_text() for each in page.select("head > title", limit=1))
    for each in page.select(_NAVIGATION):
        each.extract()
    content = page.select_one("main, [role=main]") or page
    return Document([html_text(str(content)) or title], title=title)


def headings_in(passages: Sequence[Passage]) -> list[Heading]:
    """Each starts at an offset in their joined bodies. A comment in a block of code is no heading."""
    text = "".join(each.body for each in passages)
    line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    return [
        Heading(line_starts[token.map[0]], int(token.tag[1]), " ".join(inside.content[:1000].split()))
        for token, inside in pairwise(_BLOCKS.parse(text))
        if token.type == "heading_open" and token.map and inside.content
    ]


def first_heading(headings: Sequence[Heading], media_type: str) -> str:
    """Without its markup. A sheet's or a slide's heading names only that part of the file."""
    if not headings or re.search("spreadsheet|excel|presentation", media_type):
        return ""
    [line] = MarkdownIt("commonmark").parseInline(re.sub(r"\{#[\w-]+\}$", "", headings[0].text))
    return "".join(each.content for each in line.children or () if each.type in ("text", "code_inline"))


def under_headings(passages: Sequence[Passage], headings: Sequence[Heading]) -> Iterator[Passage]:
    """Gives each all the headings above it, in place of only the last. The outermost go if room is short."""
    above: list[Heading] = []
    start, waiting = 0, list(reversed(headings))
    for passage in passages:
        while waiting and waiting[-1].start <= start:
            heading = waiting.pop()
            above = [*(each for each in above if each.level < heading.level), heading]
        lines = [
            f"{'#' * each.level} {each.text[:_LONGEST_HEADING]}\n" for each in above if each.start < start
        ]
        table_header = re.sub(r"\A#.*\n", "", passage.heading)
        while lines and len("".join([*lines, table_header, passage.body])) > MAX_PASSAGE_LENGTH:
            del lines[0]
        yield replace(passage, heading="".join([*lines, table_header]))
        start += len(passage.body)
