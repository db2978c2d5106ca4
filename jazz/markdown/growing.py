"""HTML for a text that is still being written, at a cost in proportion to what is new.

Blocks that later text cannot change are rendered once. So are the earlier lines of a long code block, list
or table, which is rendered again as a whole when it has ended.
"""

import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple

_REOPENED = re.compile(r"<[uo]l[^>]*>\n|<pre><code[^>]*>|<table.*?<tbody>\n", re.DOTALL)
# A block that cannot be cut, such as an endless paragraph, is rendered again once it has grown by this share.
_LEAST_GROWTH = 1 / 64


class Cut(NamedTuple):
    """A place before which a text needs no more rendering."""

    in_text: int = 0
    in_html: int = 0
    # Inside a block: the Markdown that opens it again. None between blocks.
    reopening: str | None = None


class GrowingHtml:
    def __init__(self, render: Callable[[str], Awaitable[tuple[str, Cut]]]) -> None:
        self._render = render
        self._text = ""
        self._html = ""
        self._rendered_length = 0
        self._between_blocks = self._cut = Cut()

    async def add(self, delta: str) -> str:
        self._text += delta
        if len(self._text) - self._rendered_length >= (len(self._text) - self._cut.in_text) * _LEAST_GROWTH:
            self._rendered_length = len(self._text)
            await self._render_from(self._cut)
        return self._html

    async def _render_from(self, start: Cut) -> None:
        reopening = start.reopening or ""
        html, cut = await self._render(reopening + self._text[start.in_text :])
        skipped = 0
        if start.reopening is not None:
            reopened = _REOPENED.match(html)
            if not reopened or (cut.in_text and cut.reopening is None):
                self._cut = self._between_blocks
                return await self._render_from(self._cut)
            skipped = reopened.end()
        self._html = self._html[: start.in_html] + html[skipped:]
        if cut.in_text > len(reopening):
            in_text = start.in_text + cut.in_text - len(reopening)
            self._cut = Cut(in_text, start.in_html + cut.in_html - skipped, cut.reopening)
            if cut.reopening is None:
                self._between_blocks = self._cut
        return None
