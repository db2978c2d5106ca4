"""Real instances on one database, a provider that misbehaves, and the faults that can befall them."""

import random
import re
import time
from collections import Counter
from contextlib import ExitStack

import psycopg

from tests.faults.library import SUBJECT
from tests.faults.tools import task_script
from tests.support.process import JazzProcess
from tests.support.provider import Provider, Script, Usage
from tests.support.tool_server import ToolServer

LEASE_SECONDS = 3
MAX_OUTPUT_TOKENS = 300
TOOL_WORKSPACE = "tools"
PLATFORM_WORKSPACE = "vendor"
SETTINGS = {
    "reply_lease_seconds": LEASE_SECONDS,
    "embedding_model": "openai/scripted-vectors",
    "first_token_seconds": 3,
    "answer_seconds": 6,
    "drain_seconds": 1,
    "max_output_tokens": MAX_OUTPUT_TOKENS,
    "replies_per_minute": 100_000,
    "running_replies_per_person": 1_000,
}


def answer_words(question):
    """What the provider sends for a question, on every attempt."""
    number = re.findall(r"\d+", question)[-1]
    return [f"answer-{number}-{index}-é🎷 " for index in range(random.Random(number).randint(1, 16))]


def whole_answer(question):
    return "".join(answer_words(question)).strip()


class Deployment:
    """With `postgres`, a cluster that it may stop, there are two instances; on SQLite there is one."""

    def __init__(self, database_url, seed, postgres=None, program=None, **tool_keys):
        self.database_url = database_url
        self.postgres = postgres
        self._program = program
        self._tool_keys = tool_keys
        self.faults = Counter()
        self.fault_times = []  # When each began, and when all was running again.
        self.provider_faults = Counter()
        self.library_prompts = []
        self._random = random.Random(f"faults {seed}")
        self._provider_random = random.Random(f"provider {seed}")
        self._pending_faults = []

    def __enter__(self):
        with ExitStack() as opening:
            self.provider = opening.enter_context(Provider(self._script, record=False))
            self.provider.embedding = Script(delay=0.1)  # Long enough for faults to strike calls.
            self.tools = opening.enter_context(ToolServer())
            settings = {"database_url": self.database_url, **self.provider.settings(), **SETTINGS}
            settings |= self.tools.settings(workspaces=[TOOL_WORKSPACE], **self._tool_keys)
            settings["platform_workspace"] = PLATFORM_WORKSPACE
            count = 2 if self.postgres else 1
            self.instances = [
                opening.enter_context(JazzProcess(program=self._program, **settings)) for _ in range(count)
            ]
            self._opened = opening.pop_all()
        return self

    def __exit__(self, *_):
        self._opened.close()

    def inflict_a_fault(self):
        """Each kind comes up once before any comes up again. It returns when all is running again."""
        if not self._pending_faults:
            shared = [
                self._stop,
                self._pause,
                self._pause_past_the_lease,
                self._restart,
                self._crash,
                self._cut,
            ]
            self._pending_faults = [self._kill, *(shared if self.postgres else ())]
            self._random.shuffle(self._pending_faults)
        fault, began = self._pending_faults.pop(), time.monotonic()
        fault(self._random.choice(self.instances))
        self.fault_times.append((began, time.monotonic()))
        self.faults[fault.__doc__] += 1

    def _kill(self, instance):
        """instance killed"""
        instance.kill()
        instance.start()

    def _stop(self, instance):
        """instance stopped with SIGTERM"""
        instance.stop()
        instance.start()

    def _pause(self, instance, seconds=LEASE_SECONDS / 4):
        """instance paused briefly"""
        instance.pause()
        time.sleep(seconds)
        instance.resume()

    def _pause_past_the_lease(self, instance):
        """instance paused past its leases"""
        self._pause(instance, LEASE_SECONDS + self._random.uniform(0, 3))

    def _restart(self, _):
        """PostgreSQL restarted"""
        self.postgres.restart("fast")

    def _crash(self, _):
        """PostgreSQL crashed"""
        self.postgres.restart("immediate")

    def _cut(self, _):
        """database connections cut"""
        with psycopg.connect(self.database_url) as connection:
            connection.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'jazz'"
            )

    def _script(self, request):
        if script := task_script(request, self._provider_random):
            return script
        if SUBJECT in request.question:
            self.library_prompts.append(request.question)
        words, choose = answer_words(request.question), self._provider_random
        fault = choose.choices([None, "503", "stall", "drop", "eof"], [85, 6, 2, 4, 3])[0]
        if fault is None:
            return Script(words, pace=0.02, usage=Usage(input=40, output=len(words)))
        self.provider_faults[fault] += 1
        if fault == "503":
            return Script(status=503)
        return Script(words[: choose.randrange(len(words))], pace=0.02, fault=fault)
