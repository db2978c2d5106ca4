"""One run: people work while faults strike, and then everything is checked."""

import asyncio
import time
from contextlib import contextmanager

import aiohttp
import sqlalchemy as sa

from jazz.settings import Settings
from tests.faults import checks, jobs, leavers, library
from tests.faults.deployment import LEASE_SECONDS, PLATFORM_WORKSPACE, TOOL_WORKSPACE
from tests.faults.neighbour import WORKSPACE, NoisyNeighbour
from tests.faults.people import ALLOW, PLAN, Journal, Tab
from tests.faults.tools import Approver
from tests.faults.uploads import Uploader

PEOPLE = (("roomy", "ada"), ("roomy", "grace"), ("roomy", "edsger"), ("tight", "ada"), ("tight", "alan"))
TABS_EACH = 2
APPROVERS = ("barbara", "donald", "frances", "niklaus")


def client_session():
    timeout = aiohttp.ClientTimeout(sock_connect=2, sock_read=12)
    return aiohttp.ClientSession(timeout=timeout, connector=aiohttp.TCPConnector(limit=0))


@contextmanager
def reading(database_url):
    engine = sa.create_engine(Settings(database_url=database_url).database_url, poolclass=sa.NullPool)
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:

        def sql(query):
            result = connection.exec_driver_sql(query)
            return result.all() if result.returns_rows else None

        yield sql


def run(deployment, *, seed, operations, faults, noisy=False, tasks=0):
    """The journal, and what is wrong afterwards. `noisy` adds a neighbour who writes heavily.

    It lasts for at least so many operations, faults, and tasks with tools.
    """
    journal = Journal()
    with reading(deployment.database_url) as sql:
        jobs.record_takeovers(sql, deployment)
    asyncio.run(_work(deployment, journal, seed, operations, faults, noisy, tasks))
    with reading(deployment.database_url) as sql:
        # A reply whose admission was never acknowledged has nobody watching it, and ends with its lease.
        deadline = time.monotonic() + 5 * LEASE_SECONDS
        while list(checks.unfinished(sql)) and time.monotonic() < deadline:
            time.sleep(0.2)
        return journal, checks.violations(sql, journal, deployment)


async def _work(deployment, journal, seed, operations, faults, noisy, least_tasks):
    urls = [instance.url for instance in deployment.instances]
    # No fault strikes during the neighbour's first burst, so that nothing excuses an interruption there.
    calm_is_over = asyncio.Event()

    def done():
        return (
            calm_is_over.is_set()
            and journal.operations.total() >= operations
            and deployment.faults.total() >= faults
            and journal.operations["task"] >= least_tasks
        )

    async def keep_working(tab):
        # A run that asks only for tasks with tools needs nobody else at work.
        while not done() and (operations or isinstance(tab, Approver)):
            await tab.act()

    async def keep_a_library(librarian, reader):
        if operations:
            await librarian.prepare()
            await reader.act()
            await asyncio.gather(keep_working(librarian), keep_working(reader))

    async def keep_disturbing(neighbour):
        await neighbour.prepare()
        while not journal.ended_at:  # noqa: ASYNC110 - until the instances are warm, and replies are running
            await asyncio.sleep(0.05)
        while not done():
            began = time.monotonic()
            await neighbour.act()
            calm_is_over.set()
            rest_until = time.monotonic() + 4 * (time.monotonic() - began)
            while time.monotonic() < rest_until and not done():  # noqa: ASYNC110
                await asyncio.sleep(0.1)

    async def keep_failing():
        await calm_is_over.wait()
        for number in range(1, faults + 1):
            # Spread over the run, and with enough work between two that each one hits running replies.
            due = max(operations * number // (faults + 1), journal.operations.total() + 25)
            while journal.operations.total() < due:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            await asyncio.to_thread(deployment.inflict_a_fault)

    async with client_session() as http, asyncio.TaskGroup() as tasks:
        operator = Tab(http, urls, deployment.instances[0].token(PLATFORM_WORKSPACE), [], journal, seed)
        for workspace, person in PEOPLE:
            token, conversations = deployment.instances[0].token(workspace, person), []
            tabs = [
                Tab(http, urls, token, conversations, journal, f"{seed} {workspace} {person} {n}")
                for n in range(TABS_EACH)
            ]
            # The tight workspace runs out part of the way through.
            allowance = 10**9 if workspace == "roomy" else 1_500 + 4 * operations
            await operator.send("settings", PLAN, workspace=workspace, tokens=allowance)
            await tabs[0].send("settings", ALLOW, all=None, each=allowance * 3 // 4)
            for tab in tabs:
                tasks.create_task(keep_working(tab))
        for person in APPROVERS:
            token = deployment.instances[0].token(TOOL_WORKSPACE, person)
            approver = Approver(http, urls, token, [], journal, f"{seed} {person}")
            await approver.send("settings", ALLOW, all=10**9, each=10**9)
            tasks.create_task(keep_working(approver))
        token = deployment.instances[0].token("roomy", "uploader")
        tasks.create_task(keep_working(Uploader(http, urls, token, [], journal, f"{seed} uploader")))
        token_for = deployment.instances[0].token
        admin = (http, urls, token_for(leavers.WORKSPACE, "admin"), [], journal, f"{seed} eraser")
        tasks.create_task(keep_working(leavers.Eraser(token_for, operator, *admin)))
        librarian, reader = (
            kind(http, urls, token_for(library.WORKSPACE, kind.__name__), [], journal, f"{seed} {kind}")
            for kind in (library.Librarian, library.Reader)
        )
        tasks.create_task(keep_a_library(librarian, reader))
        if noisy:
            token = deployment.instances[0].token(WORKSPACE, "neighbour")
            tasks.create_task(keep_disturbing(NoisyNeighbour(http, urls, token, [], journal, seed)))
        else:
            calm_is_over.set()
        tasks.create_task(keep_failing())
