"""Rendering is bounded for any text, and one person's backlog is nobody else's."""

import asyncio
from contextlib import closing

import psutil
import pytest

from domain.records.callers import Caller
from domain.records.errors import Unavailable
from jazz.markdown.renderer import MarkdownRenderer
from tests.api.governance.actions import conversation
from tests.api.replies.asking import ask
from tests.support.provider import Script
from tests.support.server import eventually

ADA, GRACE = Caller("acme", "ada"), Caller("acme", "grace")
SLOW_TO_PARSE = "![" * 100_000
SLOW_TO_HIGHLIGHT = "```boo\n" + '"\\' * 20_000  # Its lexer backtracks.


def workers():
    found = psutil.Process().children()
    return {each for each in found if "jazz.markdown.worker" in (each.as_dict(["cmdline"])["cmdline"] or [])}


@pytest.fixture
def renderer():
    with closing(MarkdownRenderer()) as opened:
        yield opened


@pytest.fixture
def new_workers():
    before = workers()
    return lambda: workers() - before


def test_text_past_the_length_limit_is_plain_and_is_not_parsed(renderer, new_workers):
    html = asyncio.run(renderer.html(ADA, "**<b>**\n\n" + "![" * 1_000_000))
    assert html == "<p>**&lt;b&gt;**</p>\n<p>" + "![" * 1_000_000 + "</p>\n"
    assert not new_workers()


@pytest.mark.slow
def test_slow_code_loses_only_its_colours_and_slow_markdown_is_plain(renderer):
    async def render():
        return await asyncio.gather(
            renderer.html(ADA, f"**a**\n{SLOW_TO_HIGHLIGHT}"),
            renderer.html(GRACE, f"**a**{SLOW_TO_PARSE[6:]}"),
        )

    code, markdown = asyncio.run(render())
    assert code.startswith("<p><strong>a</strong></p>\n<pre>")
    assert "<span" not in code
    assert markdown.startswith("<p>**a**![![")


def test_a_person_reuses_only_their_own_html_and_a_dead_worker_is_replaced(renderer, new_workers):
    async def render():
        await renderer.html(ADA, "*a*")
        [worker] = new_workers()
        worker.kill()
        eventually(lambda: worker.status() == psutil.STATUS_ZOMBIE)
        assert await renderer.html(ADA, "*a*") == "<p><em>a</em></p>\n"
        assert not new_workers()
        assert await renderer.html(GRACE, "*a*") == "<p><em>a</em></p>\n"
        assert new_workers()

    asyncio.run(render())


def test_closing_ends_the_work_in_hand(renderer, new_workers):
    async def render():
        backlog = asyncio.gather(
            *(renderer.html(ADA, SLOW_TO_PARSE) for _ in range(2)), return_exceptions=True
        )
        await asyncio.to_thread(eventually, new_workers)
        renderer.close()
        assert not new_workers()
        return await backlog

    interrupted, waiting = asyncio.run(render())
    assert interrupted == f"<p>{SLOW_TO_PARSE}</p>\n"
    assert isinstance(waiting, Unavailable)


@pytest.mark.slow
def test_a_backlog_of_markdown_holds_up_no_reply_and_nobody_elses_html(sqlite_server, provider):
    grace = sqlite_server.client("grace")
    renderer, slow = sqlite_server.services.renderer, Caller(sqlite_server.workspace, "ada")
    provider.queue(Script(["**Hello**"]))

    async def begin_a_backlog():
        return [asyncio.ensure_future(renderer.html(slow, SLOW_TO_PARSE[each:])) for each in range(50)]

    async def cancel():
        for job in backlog:
            job.cancel()

    backlog = sqlite_server.run(begin_a_backlog())
    try:
        answered = conversation(grace, ask(grace)["conversationId"], "lastMessage { html }")
        assert not backlog[-1].done()
    finally:
        sqlite_server.run(cancel())
    assert answered == {"lastMessage": {"html": "<p><strong>Hello</strong></p>\n"}}
