"""Renders answers for the server: in worker processes, with people taking turns, and with a cache."""

import asyncio
import logging
import sys
from contextlib import suppress
from functools import partial
from hashlib import blake2b

from cachetools import TTLCache

from domain.records.callers import Caller
from domain.records.errors import ErrorCode, JazzError
from jazz.markdown.growing import Cut, GrowingHtml
from jazz.markdown.plain import is_prose, render_plain
from jazz.runtime.workers import WorkerEnded, Workers

MAX_MARKDOWN_LENGTH = 200_000
# Each `html` is a job, and one request can select thousands.
_MAX_WAITING = 20_000
# Up to this length, checking for plain prose is quick enough for the event loop.
_SHORT_LENGTH = 10_000
_CACHE_BYTES = 32 * 2**20
_CACHE_ENTRY_BYTES = 400
_CACHE_SECONDS = 600

logger = logging.getLogger(__name__)


def _is_short_prose(text: str) -> bool:
    return len(text) <= _SHORT_LENGTH and is_prose(text)


def _cache_key(caller: Caller, text: str) -> tuple[str, str, bytes]:
    # Only the text itself finds its entry, so deleted text cannot be read here. Each person has their
    # own entries, so a quick answer does not reveal what somebody else has read.
    return caller.workspace_id, caller.person_id, blake2b(text.encode(errors="surrogatepass")).digest()


class MarkdownRenderer:
    def __init__(self) -> None:
        self._workers = Workers("jazz.markdown.worker", 2, max_waiting=_MAX_WAITING)
        self._cache: TTLCache[tuple[str, str, bytes], str] = TTLCache(
            _CACHE_BYTES, _CACHE_SECONDS, getsizeof=lambda html: sys.getsizeof(html) + _CACHE_ENTRY_BYTES
        )

    async def html(self, caller: Caller, text: str) -> str:
        if (html := self.known_html(caller, text)) is not None:
            return html
        if len(text) > MAX_MARKDOWN_LENGTH:
            return await asyncio.to_thread(render_plain, text)
        rendered = await self._render(caller, text)
        if rendered is None:
            return render_plain(text)
        html, _ = rendered
        with suppress(ValueError):  # It is larger than the whole cache.
            self._cache[_cache_key(caller, text)] = html
        return html

    def known_html(self, caller: Caller, text: str) -> str | None:
        if not text:
            return ""
        if _is_short_prose(text):
            return render_plain(text)
        return self._cache.get(_cache_key(caller, text)) if len(text) <= MAX_MARKDOWN_LENGTH else None

    def growing(self, caller: Caller) -> GrowingHtml:
        return GrowingHtml(partial(self._html_and_cut, caller))

    async def _html_and_cut(self, caller: Caller, text: str) -> tuple[str, Cut]:
        if _is_short_prose(text):
            html = render_plain(text)
            return html, Cut(text.rindex("\n\n") + 2, html.rindex("<p>")) if "\n\n" in text else Cut()
        if len(text) > MAX_MARKDOWN_LENGTH:
            return await self.html(caller, text), Cut()
        return await self._render(caller, text) or (render_plain(text), Cut())

    async def _render(self, caller: Caller, text: str) -> tuple[str, Cut] | None:
        """None where the text is to be shown plain."""
        try:
            html, cut = await self._workers.ask(caller, [text])
            return html, Cut(*cut)
        except WorkerEnded as ended:
            if not ended.outage:
                logger.warning("A Markdown worker ended, so a text is shown plain")
        except JazzError as error:
            # A few slow texts must not keep their whole conversation from opening.
            if error.code is not ErrorCode.RATE_LIMITED:
                raise
        return None

    def close(self) -> None:
        self._workers.close()
