"""A run: people work while faults strike, and then everything is checked."""

import asyncio
import math
import time
import traceback
from contextlib import suppress

import aiohttp

from tests.faults import checks, jobs, leavers, library, neighbour
from tests.faults.deployment import PLATFORM_WORKSPACE, TOOL_WORKSPACE
from tests.faults.leavers import Eraser
from tests.faults.library import Librarian, Reader
from tests.faults.people import ALLOW, PATIENCE_SECONDS, PLAN, Journal, Tab
from tests.faults.tools import Approver
from tests.faults.uploads import Uploader

PEOPLE = (("roomy", "ada"), ("roomy", "grace"), ("roomy", "edsger"), ("tight", "ada"), ("tight", "alan"))
TABS_EACH = 2
APPROVERS = ("barbara", "donald", "frances", "niklaus")
# Seconds between two actions. Reading a file and importing take a core that the others need.
RESTS = {Tab: 0, Approver: 0, Uploader: 1, Eraser: 2, Librarian: 0.3, Reader: 0.2}
_OPERATIONS_A_BURST = 2_000
# So that each fault hits running replies.
_OPERATIONS_BETWEEN_FAULTS = 25
_MAX_SURPRISES = 10


def client_session():
    timeout = aiohttp.ClientTimeout(sock_connect=2, sock_read=12)
    return aiohttp.ClientSession(timeout=timeout, connector=aiohttp.TCPConnector(limit=0))


class Run:
    """With `forks`, a noisy neighbour makes that many at once, now and then.

    `observe` is called ten times a second, and ends the work early by returning True.
    """

    def __init__(self, deployment, seed, *, forks=0, rests=RESTS, observe=lambda: False):
        self.journal = Journal()
        self._deployment = deployment
        self._seed = seed
        self._rounds = 0
        self._forks = forks
        self._rests = rests
        self._observe = observe
        jobs.record_takeovers(deployment)

    def work(self, operations, faults=0):
        """Until the run has had at least so many of each. Gives all that is wrong afterwards."""
        self._rounds += 1
        asyncio.run(self._work(operations, faults))
        # Jobs go on, and a reply whose admission was never acknowledged ends only with its lease.
        # On a busy machine, indexing the neighbour's forks takes minutes, so only a standstill ends the wait.
        before, deadline = None, math.inf
        while (left := list(checks.unfinished(self._deployment.sql))) and time.monotonic() < deadline:
            if left != before:
                before, deadline = left, time.monotonic() + PATIENCE_SECONDS
            time.sleep(0.2)
        return checks.violations(self.journal, self._deployment)

    async def _work(self, operations, faults):
        self._over, self._calm_is_over = asyncio.Event(), asyncio.Event()
        async with client_session() as self._http, asyncio.TaskGroup() as tasks:
            for tab in await self._people(operations):
                tasks.create_task(self._keep_working(tab))
            tasks.create_task(self._keep_disturbing())
            failing = tasks.create_task(self._keep_failing(operations, faults))
            while not (self._observe() or len(self.journal.surprises) >= _MAX_SURPRISES):
                await asyncio.sleep(0.1)
                if failing.done() and self.journal.operations.total() >= operations:
                    break
            self._over.set()

    async def _people(self, operations):
        operator, tabs = self._tab(Tab, PLATFORM_WORKSPACE, "operator"), []
        for workspace, person in PEOPLE:
            conversations = []
            tabs += [self._tab(Tab, workspace, person, conversations, n) for n in range(TABS_EACH)]
            # The tight workspace runs out part of the way through.
            allowance = 10**9 if workspace == "roomy" else min(1_500 + 4 * operations, 10**9)
            await operator.send("settings", PLAN, workspace=workspace, tokens=allowance)
            await tabs[-1].send("settings", ALLOW, all=None, each=allowance * 3 // 4)
        tabs += [self._tab(Approver, TOOL_WORKSPACE, person) for person in APPROVERS]
        await tabs[-1].send("settings", ALLOW, all=10**9, each=10**9)
        librarian = self._tab(Librarian, library.WORKSPACE, "librarian")
        await librarian.prepare()
        eraser = self._tab(Eraser, leavers.WORKSPACE, "admin")
        eraser.token_for, eraser.operator = self._deployment.instances[0].token, operator
        reader, uploader = (
            self._tab(Reader, library.WORKSPACE, "reader"),
            self._tab(Uploader, "roomy", "uploader"),
        )
        return [*tabs, librarian, reader, uploader, eraser]

    def _tab(self, kind, workspace, person, conversations=None, number=0):
        instances = self._deployment.instances
        urls, token = [instance.url for instance in instances], instances[0].token(workspace, person)
        seed = f"{self._seed} {self._rounds} {workspace} {person} {number}"
        return kind(
            self._http, urls, token, [] if conversations is None else conversations, self.journal, seed
        )

    async def _keep_working(self, tab):
        while not self._over.is_set():
            try:
                await tab.act()
            except Exception:
                self.journal.surprises.append(f"a client failed: {traceback.format_exc()}")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._over.wait(), self._rests[type(tab)])

    async def _keep_disturbing(self):
        if self._forks:
            tab = self._tab(neighbour.NoisyNeighbour, neighbour.WORKSPACE, "neighbour")
            await tab.prepare()
            due = self.journal.operations.total() + _OPERATIONS_BETWEEN_FAULTS
            while await self._reach(due):
                await tab.burst(self._forks)
                self._calm_is_over.set()
                due += _OPERATIONS_A_BURST
        self._calm_is_over.set()

    async def _keep_failing(self, operations, faults):
        # No fault strikes during the neighbour's first burst, so that nothing excuses an interruption there.
        await self._calm_is_over.wait()
        for number in range(self._deployment.faults.total() + 1, faults + 1):
            soonest = self.journal.operations.total() + _OPERATIONS_BETWEEN_FAULTS
            if await self._reach(max(operations * number // (faults + 1), soonest)):
                await asyncio.to_thread(self._deployment.inflict_a_fault)

    async def _reach(self, operations):
        """False if the work is over first."""
        while self.journal.operations.total() < operations and not self._over.is_set():  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        return not self._over.is_set()
