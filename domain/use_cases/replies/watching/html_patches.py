"""Keeps a subscriber's HTML of a reply's text parts current, by sending only what changed."""

from bisect import bisect_left
from typing import NamedTuple

from domain.ports.renderer import GrowingText, Renderer
from domain.records.callers import Caller
from domain.records.replies.parts import TextPart
from domain.use_cases.replies.watching.watchers import PartEvent


class HtmlPatch(NamedTuple):
    part_index: int
    keep: int
    append: str


class HtmlPatcher:
    """For one subscription. It assumes nothing of what an earlier one sent."""

    def __init__(self, renderer: Renderer, caller: Caller) -> None:
        self._renderer = renderer
        self._caller = caller
        self._sent: dict[int, str] = {}
        # None for a part that is not text.
        self._growing: dict[int, GrowingText | None] = {}

    async def patches(self, event: PartEvent) -> list[HtmlPatch]:
        index, delta = event.entry.index, event.entry.delta
        if index is not None and delta:
            return await self._grow(event, index, delta)
        # The model has gone on to something else, so the text is rendered as it will be once it is stored.
        self._growing.clear()
        patches = []
        for index, part in enumerate(event.progress.parts(event.offset)):
            if isinstance(part, TextPart):
                patches += self._patch(index, await self._renderer.html(self._caller, part.text))
        return patches

    async def _grow(self, event: PartEvent, index: int, delta: str) -> list[HtmlPatch]:
        if index not in self._growing:
            text = event.text_so_far()
            self._growing[index] = None if text is None else self._renderer.growing(self._caller)
            delta = text or ""
        growing = self._growing[index]
        return self._patch(index, await growing.add(delta)) if growing else []

    def _patch(self, index: int, html: str) -> list[HtmlPatch]:
        before, self._sent[index] = self._sent.get(index, ""), html
        if html == before:
            return []
        keep = bisect_left(range(len(before)), True, key=lambda at: not html.startswith(before[: at + 1]))
        return [HtmlPatch(index, keep, html[keep:])]
