"""The order in which the scheduler starts jobs, and which it refuses. Time passes only inside jobs."""

import asyncio
import threading
from contextlib import closing

import pytest

from domain.records.callers import Caller
from domain.records.errors import ErrorCode
from domain.records.jobs import PURGE, Job
from jazz.runtime.scheduler import MAX_BACKLOG_SECONDS, MAX_WAITING, Scheduler
from tests.support.client import TIMEOUT_SECONDS

ADA, BOB, GRACE = Caller("acme", "ada"), Caller("acme", "bob"), Caller("globex", "grace")


def job(caller, name, seconds=0.01, *, urgent=False):
    return caller, name, seconds, urgent


def schedule(*jobs):
    """Queues all while the first runs. Gives the names in the order run, and the names refused."""
    now, order, all_queued = 0, [], threading.Event()

    def work(name, seconds):
        nonlocal now
        all_queued.wait(TIMEOUT_SECONDS)
        now += seconds
        order.append(name)

    async def run_all(scheduler):
        runs = [
            scheduler.run(caller, lambda name=name, seconds=seconds: work(name, seconds), urgent=urgent)
            for caller, name, seconds, urgent in jobs
        ]
        outcomes = asyncio.gather(*runs, return_exceptions=True)
        await asyncio.sleep(0)
        all_queued.set()
        return await outcomes

    with closing(Scheduler("test", 1, timer=lambda: now)) as scheduler:
        errors = asyncio.run(run_all(scheduler))
    assert all(error.code == ErrorCode.RATE_LIMITED and error.retryable for error in errors if error)
    return order, [name for (_, name, _, _), error in zip(jobs, errors, strict=True) if error]


@pytest.mark.parametrize("other", [BOB, GRACE, None])
def test_many_quick_jobs_wait_for_only_one_of_someone_elses_slow_ones(other):
    order, _ = schedule(*[job(ADA, "slow", 1)] * 3, *[job(other, "quick")] * 20)

    assert order == ["slow", *["quick"] * 20, "slow", "slow"]


def test_a_workspace_of_many_people_gets_no_more_than_a_workspace_of_one():
    crowd = [job(Caller("acme", str(number)), "crowd", 1) for number in range(5)]

    order, _ = schedule(*crowd, job(GRACE, "grace"), job(GRACE, "grace"))

    assert order == ["crowd", "grace", "grace", *["crowd"] * 4]


def test_a_slow_job_is_forgiven_in_time():
    order, _ = schedule(job(ADA, "ada", 8), job(ADA, "ada"), *[job(None, "chore", 1)] * 7)

    assert order[1] == order[-1] == "chore"


def test_background_work_lets_even_the_busiest_person_go_first_but_not_for_ever():
    purge = job(Caller("globex", "", job=Job("globex", "", PURGE, "")), "purge")

    order, _ = schedule(job(ADA, "ada", 0.1), purge, *[job(ADA, "ada", 0.1)] * 4)

    assert order == ["ada", "ada", "ada", "purge", "ada", "ada"]


def test_leases_go_first_and_then_urgent_jobs_even_of_the_busiest_person():
    order, _ = schedule(
        *[job(ADA, "fork", 1)] * 2,
        job(GRACE, "rename"),
        job(ADA, "ending", urgent=True),
        job(None, "leases", urgent=True),
    )

    assert order == ["fork", "leases", "ending", "rename", "fork"]


def test_a_flood_of_urgent_jobs_starves_nobody():
    order, _ = schedule(*[job(ADA, "cancel", 0.25, urgent=True)] * 20, job(GRACE, "rename"))

    assert order.index("rename") == 4


def test_a_full_queue_refuses_only_its_owners_ordinary_jobs():
    _, refused = schedule(
        *[job(ADA, "fits")] * (1 + MAX_WAITING),
        job(ADA, "one too many"),
        job(ADA, "ending", urgent=True),
        job(BOB, "rename"),
    )

    assert refused == ["one too many"]


def test_a_job_is_refused_once_its_owners_earlier_jobs_have_taken_too_long():
    order, refused = schedule(*[job(ADA, "fork", MAX_BACKLOG_SECONDS * 0.4)] * 16, job(BOB, "rename"))

    assert (order, refused) == (["fork", "rename", "fork", "fork"], ["fork"] * 13)


def test_a_workspace_that_is_stuck_leaves_threads_for_others_and_for_urgent_jobs():
    release = threading.Event()

    async def run_beside_stuck_jobs(scheduler):
        def get_stuck(workspace, *, urgent):
            people = [Caller(workspace, f"{urgent}{number}") for number in range(10)]
            runs = [scheduler.run(each, release.wait, urgent=urgent) for each in people]
            return asyncio.gather(*runs)

        async with asyncio.timeout(TIMEOUT_SECONDS):
            stuck = [get_stuck("acme", urgent=False), get_stuck("acme", urgent=True)]
            await asyncio.sleep(0)
            ran = [await scheduler.run(GRACE, lambda: "ordinary")]
            release.set()
            await asyncio.gather(*stuck)
            release.clear()
            stuck = [get_stuck("acme", urgent=False), get_stuck("initech", urgent=False)]
            await asyncio.sleep(0)
            ran.append(await scheduler.run(GRACE, lambda: "urgent", urgent=True))
            release.set()
            await asyncio.gather(*stuck)
        return ran

    with closing(Scheduler("test", 6, per_workspace=4, reserved=1)) as scheduler:
        try:
            assert asyncio.run(run_beside_stuck_jobs(scheduler)) == ["ordinary", "urgent"]
        finally:
            release.set()


async def occupy(scheduler, release):
    """Returns once a job holds the thread, which it keeps until `release` is set."""
    started = threading.Event()

    def work():
        started.set()
        return release.wait(TIMEOUT_SECONDS)

    running = asyncio.ensure_future(scheduler.run(ADA, work))
    assert await asyncio.to_thread(started.wait, TIMEOUT_SECONDS)
    return running


def test_a_cancelled_job_never_runs():
    release, ran = threading.Event(), []

    async def cancel_while_waiting(scheduler):
        running = await occupy(scheduler, release)
        cancelled = asyncio.ensure_future(scheduler.run(ADA, lambda: ran.append("cancelled")))
        await asyncio.sleep(0)
        cancelled.cancel()
        await asyncio.wait([cancelled])
        release.set()
        await asyncio.gather(running, scheduler.run(ADA, lambda: ran.append("next")))

    with closing(Scheduler("test", 1)) as scheduler:
        asyncio.run(cancel_while_waiting(scheduler))
    assert ran == ["next"]


def test_closing_lets_a_running_job_end_and_refuses_those_that_wait():
    release, ran = threading.Event(), []

    async def close_while_running(scheduler):
        running = await occupy(scheduler, release)
        waiting = asyncio.ensure_future(scheduler.run(ADA, lambda: ran.append("waiting")))
        await asyncio.sleep(0)
        scheduler.close(wait=False)
        release.set()
        return await asyncio.gather(running, waiting, return_exceptions=True)

    with closing(Scheduler("test", 1)) as scheduler:
        released, refusal = asyncio.run(close_while_running(scheduler))
    assert (released, refusal.code, ran) == (True, ErrorCode.UNAVAILABLE, [])
