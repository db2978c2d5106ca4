"""Subscribers that sit idle or stop reading cost a fixed amount, and nothing once they have gone."""

import asyncio
import gc
import sys
from contextlib import ExitStack, aclosing

from domain.records.callers import Caller
from domain.records.replies.reply import Reply
from domain.records.signals import MAX_PENDING_CHANGES, Change, ChangeKind, SignalHub
from domain.use_cases.replies.generating.generation import Generation
from domain.use_cases.replies.watching.feeds import Feed, Feeds
from tests.api.replies.asking import CANCEL, CHANGES, RESYNC, WATCH, ask, create, start_halfway, stored
from tests.support.server import eventually


def allocated_blocks():
    gc.collect()
    return sys.getallocatedblocks()


def kept_for(workspace):
    """The feeds and runs that this process still has in memory."""
    gc.collect()
    return [
        each
        for each in gc.get_objects()
        if (type(each) is Feed and each.workspace_id == workspace)
        or (type(each) is Generation and each.feed.workspace_id == workspace)
    ]


def test_a_thousand_idle_subscriptions_take_bounded_memory_and_other_requests_are_answered(
    start_server, postgresql_url
):
    server = start_server(postgresql_url)
    api = server.client()
    ask(api)
    tasks, blocks = server.task_count(), allocated_blocks()

    with ExitStack() as opened:
        people = [server.client(f"person-{number}") for number in range(10)]
        sockets = [opened.enter_context(person.socket()) for person in people]
        streams = [[socket.subscribe(CHANGES) for _ in range(100)] for socket in sockets]
        assert all(stream.event() == RESYNC for ones in streams for stream in ones)

        # One takes about 150 blocks, its share of this test's client included.
        assert allocated_blocks() - blocks < 1_000 * 500
        assert stored(api, ask(api)["conversationId"]) == ["Why?", "Hello there."]
        conversation = create(people[0])
        assert [stream.event()["id"] for stream in streams[0]] == [conversation] * 100

    del sockets, streams
    eventually(lambda: server.task_count() <= tasks)
    assert allocated_blocks() - blocks < 1_000 * 20


def test_an_answers_text_leaves_memory_with_its_last_watcher_and_its_end(
    start_server, postgresql_url, provider
):
    running, other = start_server(postgresql_url), start_server(postgresql_url)
    reply, _ = start_halfway(running.client(), provider)

    with ExitStack() as opened:
        for server in (running, other):
            for transport in ("sse", "ws") * 3:
                opened.enter_context(server.client().stream(transport, WATCH, id=reply["id"])).event()
        # The run, its feed, and one mirror for all the watchers of the other instance.
        assert len(kept_for(running.workspace)) == 3
    eventually(lambda: len(kept_for(running.workspace)) == 2)

    running.client().mutate(CANCEL, id=reply["id"])
    eventually(lambda: not kept_for(running.workspace))


def test_a_subscriber_that_stops_reading_keeps_a_bounded_backlog_that_begins_with_resync():
    async def backlog_after(ids):
        hub, backlog = SignalHub(), []
        async with aclosing(hub.changes(Caller("acme", "ada"))) as changes:
            await anext(changes)
            for each in [*ids, "last"]:
                hub.deliver("acme", [Change(ChangeKind.UPDATED, each, "ada")])
            while ("UPDATED", "last") not in backlog:
                backlog.append(await anext(changes))
        return backlog

    assert asyncio.run(backlog_after(["same"] * 10_000)) == [("UPDATED", "same"), ("UPDATED", "last")]
    overflowed = asyncio.run(backlog_after(map(str, range(10_100))))
    assert overflowed[0] == ("RESYNC", None)
    assert len(overflowed) <= MAX_PENDING_CHANGES


def test_the_task_that_follows_other_instances_stops_even_if_it_is_woken_as_it_is_cancelled(sqlite_server):
    now = sqlite_server.clock()

    async def stops_after(turns):
        feeds = Feeds(sqlite_server.services.store.upkeep)
        task = asyncio.create_task(feeds.keep_mirrors_current(15))
        await asyncio.sleep(0)
        with feeds.follow("acme", Reply("reply_1", "ada", "conv_1", "Why?", now, now)):
            pass
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task], timeout=1)
        return task.done()

    assert all(asyncio.run(stops_after(turns)) for turns in range(5))
