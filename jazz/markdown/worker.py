"""The process that renders Markdown: it is sent a text, and answers with its HTML and its Cut.

A lexer's regular expression can backtrack for hours, and holds the interpreter's lock meanwhile. Only a
signal interrupts it, and only in a main thread, so this cannot be a thread of the server.
"""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from jazz.markdown.cuts import render_and_cut
from jazz.markdown.growing import Cut
from jazz.markdown.plain import render_plain
from jazz.runtime.child import serve

_CPU_SECONDS_AN_ATTEMPT = 1.0


class _OutOfTime(BaseException):
    """Not an Exception, which a library might catch."""


def _interrupt(*_: object) -> None:
    raise _OutOfTime


@contextmanager
def _cpu_limit(seconds: float) -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    signal.signal(signal.SIGVTALRM, _interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _render(text: str) -> tuple[str, Cut]:
    """If it takes too long, tries again without highlighting, and then as plain text."""
    has_code = "```" in text or "~~~" in text
    for highlighted in (True, False) if has_code else (False,):
        with suppress(_OutOfTime, Exception), _cpu_limit(_CPU_SECONDS_AN_ATTEMPT):
            return render_and_cut(text, highlighted=highlighted)
    return render_plain(text), Cut()


if __name__ == "__main__":
    serve(_render, megabytes=1024, cpu_seconds=10, seconds=20)
