"""Real instances on one database, a provider that misbehaves, and the faults that can befall them."""

import random
import re
import time
from collections import Counter
from contextlib import ExitStack

import sqlalchemy as sa

from jazz.settings import Settings
from tests.faults.library import SUBJECT
from tests.faults.tools import task_script
from tests.support.postgres import Postgres
from tests.support.process import JAZZ, JazzProcess
from tests.support.provider import Provider, Script, Usage
from tests.support.tool_server import ToolServer

MAX_OUTPUT_TOKENS = 300
TOOL_WORKSPACE = "tools"
PLATFORM_WORKSPACE = "vendor"
SETTINGS = {
    "platform_workspace": PLATFORM_WORKSPACE,
    "reply_lease_seconds": 15,
    "embedding_model": "openai/scripted-vectors",
    "drain_seconds": 0,
    "max_output_tokens": MAX_OUTPUT_TOKENS,
    "replies_per_minute": 100_000,
    "running_replies_per_person": 1_000,
}
# With deadlines like these, the provider also stalls now and then.
IMPATIENT = {"first_token_seconds": 3, "answer_seconds": 6, "drain_seconds": 1}
_COLD_START_EVERY = 10


def crashable_cluster():
    """Only its processes crash, so a commit has to reach the kernel, but not the disk."""
    return Postgres(settings={"synchronous_commit": "on"})


def answer_words(question):
    """What the provider sends for a question, on every attempt."""
    number = re.findall(r"\d+", question)[-1]
    return [f"answer-{number}-{index}-é🎷 " for index in range(random.Random(number).randint(1, 16))]


def whole_answer(question):
    return "".join(answer_words(question)).strip()


class Deployment:
    """With `postgres`, a cluster that it may stop, there are two instances; otherwise there is one.

    With `skips_leases`, a fault ends the leases at once. They can then be too long for load to outlast.
    Further keywords are settings.
    """

    def __init__(self, database_url, seed, postgres=None, *, skips_leases=False, tool_keys=None, **settings):
        self.postgres = postgres
        self.on_sqlite = database_url.startswith("sqlite")
        self._settings = {"database_url": database_url, **SETTINGS, **settings}
        self.lease_seconds = self._settings["reply_lease_seconds"]
        self._skips_leases = skips_leases
        self._tool_keys = tool_keys or {}
        self._engine = sa.create_engine(
            Settings(database_url=database_url).database_url,
            poolclass=sa.NullPool,
            isolation_level="AUTOCOMMIT",
            connect_args={"timeout": 60} if self.on_sqlite else {},
        )
        self.faults = Counter()
        self.fault_times = []  # Of those that may cost a lease: when each began, and when it was over.
        self.exit_statuses = Counter()
        self.provider_faults = Counter()
        self.library_prompts = []
        self._random = random.Random(f"faults {seed}")
        self._provider_random = random.Random(f"provider {seed}")
        self._pending_faults = []
        self._restarts = 0

    def __enter__(self):
        with ExitStack() as opening:
            self.provider = opening.enter_context(Provider(self._script, record=False))
            self.provider.embedding = Script(delay=0.1)  # Long enough for faults to strike calls.
            self.tools = opening.enter_context(ToolServer())
            settings = self.provider.settings() | self._settings
            settings |= self.tools.settings(workspaces=[TOOL_WORKSPACE], **self._tool_keys)
            count = 2 if self.postgres else 1
            self.instances = [opening.enter_context(JazzProcess(**settings)) for _ in range(count)]
            self._opened = opening.pop_all()
        return self

    def __exit__(self, *_):
        self._opened.close()

    def sql(self, query):
        with self._engine.connect() as connection:
            result = connection.exec_driver_sql(query)
            return result.all() if result.returns_rows else None

    def inflict_a_fault(self):
        """Each kind comes up once before any comes up again. It returns when all is running again."""
        if not self._pending_faults:
            shared = [self._pause, self._restart, self._crash, self._cut] if self.postgres else []
            self._pending_faults = [self._kill, self._stop, self._pause_past_the_lease, *shared]
            self._random.shuffle(self._pending_faults)
        fault, began = self._pending_faults.pop(), time.monotonic()
        fault(self._random.choice(self.instances))
        if self.postgres:
            self.skip_leases()
        # A lone instance has nobody to lose its leases to, so a pause excuses nothing.
        if self.postgres or fault != self._pause_past_the_lease:
            self.fault_times.append((began, time.monotonic()))
        self.faults[fault.__doc__] += 1

    def skip_leases(self):
        if self._skips_leases:
            past, unlocked = ("0", "") if self.on_sqlite else ("'epoch'", "FOR UPDATE SKIP LOCKED")
            for table, key, end, held in (
                ("leases", "reply_id", "expires_at", "true"),
                ("jobs", "token", "due_at", "kind <> 'request'"),
            ):
                keys = f"SELECT {key} FROM {table} WHERE {held} {unlocked}"
                self.sql(f"UPDATE {table} SET {end} = {past} WHERE {key} IN ({keys})")

    def _start_again(self, instance):
        """Mostly as a fork. A cold start costs seconds, and serves while it is still loading LiteLLM."""
        self.skip_leases()
        self._restarts += 1
        instance.start(program=None if self._restarts % _COLD_START_EVERY else JAZZ)

    def _kill(self, instance):
        """instance killed"""
        instance.kill()
        self._start_again(instance)

    def _stop(self, instance):
        """instance stopped with SIGTERM"""
        self.exit_statuses[instance.stop()] += 1
        self._start_again(instance)

    def _pause(self, instance):
        """instance paused briefly"""
        instance.pause()
        time.sleep(0.75)
        instance.resume()

    def _pause_past_the_lease(self, instance):
        """instance paused past its leases"""
        instance.pause()
        if self.postgres and self._skips_leases:
            self.skip_leases()
            time.sleep(1.5)  # For the other instance to notice.
        else:
            time.sleep(self.lease_seconds * self._random.uniform(1.2, 2))
        instance.resume()

    def _restart(self, _):
        """PostgreSQL restarted"""
        self.postgres.restart("fast")

    def _crash(self, _):
        """PostgreSQL crashed"""
        self.postgres.restart("immediate")

    def _cut(self, _):
        """database connections cut"""
        self.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'jazz'")

    def _script(self, request):
        if script := task_script(request, self._provider_random):
            return script
        if SUBJECT in request.question:
            self.library_prompts.append(request.question)
        words, choose = answer_words(request.question), self._provider_random
        stalls = 2 if "answer_seconds" in self._settings else 0
        fault = choose.choices([None, "503", "stall", "drop", "eof"], [85, 6, stalls, 4, 3])[0]
        if fault is None:
            return Script(words, pace=0.02, usage=Usage(input=40, output=len(words)))
        self.provider_faults[fault] += 1
        if fault == "503":
            return Script(status=503)
        return Script(words[: choose.randrange(len(words))], pace=0.02, fault=fault)
