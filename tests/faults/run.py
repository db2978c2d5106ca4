"""One run: people work while faults strike, and then everything is checked."""

import asyncio
import time
from contextlib import contextmanager

import aiohttp
import sqlalchemy as sa

from jazz.settings import Settings
from tests.faults import checks
from tests.faults.deployment import LEASE_SECONDS
from tests.faults.people import ALLOW, Journal, Tab

PEOPLE = (("roomy", "ada"), ("roomy", "grace"), ("roomy", "edsger"), ("tight", "ada"), ("tight", "alan"))
TABS_EACH = 2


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


def run(deployment, *, seed, operations, faults):
    """The journal, and what is wrong afterwards."""
    journal = Journal()
    asyncio.run(_work(deployment, journal, seed, operations, faults))
    with reading(deployment.database_url) as sql:
        # A reply whose admission was never acknowledged has nobody watching it, and ends with its lease.
        deadline = time.monotonic() + 5 * LEASE_SECONDS
        while list(checks.unfinished(sql)) and time.monotonic() < deadline:
            time.sleep(0.2)
        return journal, checks.violations(sql, journal, deployment)


async def _work(deployment, journal, seed, operations, faults):
    urls = [instance.url for instance in deployment.instances]

    def done():
        return journal.operations.total() >= operations and deployment.faults.total() >= faults

    async def keep_working(tab):
        while not done():
            await tab.act()

    async def keep_failing():
        for number in range(1, faults + 1):
            # Spread over the run, and with enough work between two that each one hits running replies.
            due = max(operations * number // (faults + 1), journal.operations.total() + 25)
            while journal.operations.total() < due:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            await asyncio.to_thread(deployment.inflict_a_fault)

    async with client_session() as http, asyncio.TaskGroup() as tasks:
        for workspace, person in PEOPLE:
            token, conversations = deployment.instances[0].token(workspace, person), []
            tabs = [
                Tab(http, urls, token, conversations, journal, f"{seed} {workspace} {person} {n}")
                for n in range(TABS_EACH)
            ]
            # The tight workspace runs out part of the way through.
            allowance = 10**9 if workspace == "roomy" else 1_500 + 4 * operations
            await tabs[0].send("settings", ALLOW, all=allowance, each=allowance * 3 // 4)
            for tab in tabs:
                tasks.create_task(keep_working(tab))
        tasks.create_task(keep_failing())
