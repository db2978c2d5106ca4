"""Jobs, with a kind of the test's own, on the instances' database and clock."""

import asyncio
import secrets
from datetime import timedelta

import pytest
import sqlalchemy as sa

from domain.records.callers import Caller
from domain.records.jobs import JobLost
from domain.use_cases.jobs import JobKind, JobRunner
from jazz.storage.tables.replies import JobRow
from tests.api.governance.actions import erase
from tests.support.server import Clock

LEASE_SECONDS = 0.2


class Jobs:
    def __init__(self, instances):
        self.server, self.kind = instances[0], f"test-{secrets.token_hex(4)}"
        self.stores = [instance.services.store for instance in instances]
        self.caller = Caller(self.server.workspace, "ada")

    async def add(self, subject="", **options):
        await self.stores[0].write(self.caller, lambda tx: tx.jobs.add(self.kind, subject, **options))

    async def finish(self, step):
        runner = JobRunner(self.stores[0], [JobKind(self.kind, step)], self.server.clock, LEASE_SECONDS)
        await runner.finish([self.kind], self.caller.workspace_id)

    async def take(self):
        """As another instance would."""
        return await self.stores[1].jobs.take([self.kind], None, self.server.clock())


@pytest.fixture
def jobs(instances, clock):
    return Jobs(instances)


def test_a_job_is_stored_with_its_transaction_once_and_runs_step_by_step(server, jobs):
    steps = []

    def add_and_fail(tx):
        tx.jobs.add(jobs.kind, "rolled back")
        raise LookupError

    async def step(caller, subject):
        steps.append((caller.person_id, subject))
        return len(steps) < 3

    with pytest.raises(LookupError):
        server.run(jobs.stores[0].write(jobs.caller, add_and_fail))
    for _ in range(2):
        server.run(jobs.add("file_1", person_id="grace"))
    server.run(jobs.finish(step))

    assert steps == [("grace", "file_1")] * 3


def test_a_job_that_is_added_while_it_runs_runs_again_but_not_beside_itself(server, jobs):
    taken_meanwhile = []

    async def step(_caller, _subject):
        if not taken_meanwhile:
            await jobs.add()
        taken_meanwhile.append(await jobs.take())

    server.run(jobs.add())
    server.run(jobs.finish(step))

    assert taken_meanwhile == [None, None]


def test_a_job_that_fails_waits_twice_as_long_each_time(server, jobs, clock):
    async def fail(_caller, _subject):
        raise LookupError

    server.run(jobs.add())
    for seconds in (1, 2, 4):
        with pytest.raises(LookupError):
            server.run(jobs.finish(fail))
        clock.advance(seconds=seconds - 0.01)
        assert server.run(jobs.take()) is None
        clock.advance(seconds=0.01)
    assert server.run(jobs.take()).failures == 3


def test_a_one_off_job_does_not_wait_for_a_clock_that_is_set_back(server, jobs, clock):
    async def fail(_caller, _subject):
        raise LookupError

    server.run(jobs.add("failed"))
    with pytest.raises(LookupError):
        server.run(jobs.finish(fail))
    server.run(jobs.add("new"))

    for set_back, subject in ((timedelta(seconds=5), "new"), (timedelta(hours=1), "failed")):
        clock.advance(seconds=-set_back.total_seconds())
        taken = server.run(jobs.take())
        assert taken.subject == subject
        server.run(jobs.stores[1].jobs.release(taken, None))
        assert subject == "failed" or server.run(jobs.take()) is None


def test_a_recurring_job_goes_on_after_the_clock_is_set_back(sqlite_server):
    clock, store, name = Clock(), sqlite_server.services.store, f"test-{secrets.token_hex(4)}"
    clock.set(sqlite_server.clock() + timedelta(days=1))
    scheduled, ran = asyncio.Event(), asyncio.Event()

    async def step(_caller, _subject):
        ran.set()

    def read_clock():
        scheduled.set()
        return clock()

    async def serve():
        kind = JobKind(name, step, every=timedelta(milliseconds=1))
        serving = asyncio.create_task(JobRunner(store, [kind], read_clock, 10).serve())
        await scheduled.wait()
        clock.advance(days=-1, seconds=-1)
        try:
            await asyncio.wait_for(ran.wait(), 5)
        finally:
            serving.cancel()

    sqlite_server.run(serve())

    assert ran.is_set()


def test_a_slow_step_keeps_its_lease_and_an_instance_that_lost_it_stores_nothing(server, jobs, clock):
    written = []

    async def step(caller, _subject):
        clock.advance(seconds=LEASE_SECONDS)
        while await jobs.stores[0].pools.read(None, is_due):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await jobs.stores[0].write(caller, lambda _: written.append("renewed"))
        while (other := await jobs.take()) is None:
            clock.advance(seconds=LEASE_SECONDS)
        with pytest.raises(JobLost):
            await jobs.stores[0].write(caller, lambda _: written.append("lost"))
        await jobs.stores[1].jobs.release(other, None)

    def is_due(connection):
        mine = sa.select(JobRow.due_at).where(JobRow.kind == jobs.kind)
        return connection.scalar(mine) <= clock()

    server.run(jobs.add())
    server.run(jobs.finish(step))

    assert written == ["renewed"]


def test_erasing_a_person_ends_their_job_and_no_other(server, jobs, admin):
    written = []

    async def step(caller, subject):
        await asyncio.to_thread(erase, admin, "ada")
        await jobs.stores[0].write(caller, lambda _: written.append(subject))

    server.run(jobs.add("hers", person_id="ada"))
    jobs.server.clock.advance(seconds=1)
    server.run(jobs.add("the workspace's"))
    server.run(jobs.finish(step))

    assert written == ["the workspace's"]
