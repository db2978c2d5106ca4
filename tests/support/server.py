"""The real application under a real uvicorn, in a thread of the test process."""

import asyncio
import gc
import secrets
import socket
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from functools import cache

import httpx
import uvicorn

from domain.records.callers import Permission
from jazz.settings import Settings
from jazz.web import UVICORN_OPTIONS
from jazz.web.sign_in.auth import issue_token
from tests.support.client import TIMEOUT_SECONDS, Client, Closing

JWT_SECRET = "a secret that only the tests use, long enough for any HMAC algorithm"
ALL_PERMISSIONS = tuple(each for each in Permission if each is not Permission.ADMINISTER_PLATFORM)


def eventually(check, seconds=TIMEOUT_SECONDS):
    """Polls until `check()` is true, and returns its value."""
    start = time.monotonic()
    while not (value := check()):
        waited = time.monotonic() - start
        assert waited < seconds, f"Still {value!r} after {seconds} seconds."
        time.sleep(min(0.01 + waited / 8, 0.1))  # A long wait leaves the CPU to what it waits for.
    return value


class Clock:
    """Runs with real time, unless it is frozen. Tokens expire by real time alone."""

    def __init__(self):
        self._offset = timedelta()
        self._frozen_at = None

    def __call__(self):
        return (self._frozen_at or datetime.now(UTC)) + self._offset

    def advance(self, **duration):
        self._offset += timedelta(**duration)

    def set(self, moment):
        self._offset = moment - (self._frozen_at or datetime.now(UTC))

    def freeze(self):
        self._frozen_at = self._frozen_at or datetime.now(UTC)

    def unfreeze(self):
        self._frozen_at = None


class Server(Closing):
    """Starts at once. Further keywords are settings."""

    def __init__(
        self, database_url, provider, *, demo=False, clock=None, real_clock=False, workspace=None, **settings
    ):
        from jazz.app import create_app  # Tests that start no server need not import it.

        _load_libraries()
        defaults = {"jwt_secret": JWT_SECRET, "drain_seconds": 0, "replies_per_minute": 10_000}
        self.settings = Settings(database_url=database_url, **{**defaults, **provider.settings(), **settings})
        self.provider = provider
        self.clock = clock or Clock()
        self.workspace = workspace or new_workspace()
        self.app = create_app(self.settings, demo=demo, clock=None if real_clock else self.clock)

        listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(
            base_url=self.url,
            timeout=TIMEOUT_SECONDS,
            limits=httpx.Limits(max_connections=None),
            trust_env=False,
            verify=False,  # Plain HTTP; loading the certificates would only cost time.
        )
        config = uvicorn.Config(
            self.app,
            lifespan="on",
            log_config=None,
            access_log=False,
            timeout_keep_alive=600,
            timeout_graceful_shutdown=2,
            **UVICORN_OPTIONS,
        )
        self._uvicorn = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._run, args=[listener], daemon=True)
        self._thread.start()
        eventually(lambda: self._uvicorn.started or not self._thread.is_alive(), seconds=120)
        assert self._uvicorn.started, "The server did not start; see the captured log."

    @property
    def services(self):
        return self._uvicorn.lifespan.state["services"]

    def token(self, person="ada", *, workspace=None, permissions=ALL_PERMISSIONS, seconds=3600):
        lifetime = timedelta(seconds=seconds)
        return issue_token(self.settings, workspace or self.workspace, person, permissions, lifetime)

    def client(self, person="ada", *, workspace=None, **token_options):
        workspace = workspace or self.workspace
        return Client(self.http, self.token(person, workspace=workspace, **token_options), workspace, person)

    def client_with(self, token):
        """A client that sends this token, or none."""
        return Client(self.http, token)

    def run(self, coroutine):
        """Awaits it on the server's event loop."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(TIMEOUT_SECONDS)

    def task_count(self):
        async def count():
            return len(asyncio.all_tasks())

        return self.run(count())

    def close(self):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self.app.state.closing.set)
            self._uvicorn.should_exit = True
            self._thread.join(60)
            assert not self._thread.is_alive(), "The server did not stop."
        self.http.close()

    def _run(self, listener):
        with listener, asyncio.Runner(loop_factory=self._uvicorn.config.get_loop_factory()) as runner:
            self._loop = runner.get_loop()
            runner.run(self._uvicorn.serve([listener]))
            runner.run(close_litellms_shared_client())


async def close_litellms_shared_client():
    """It is one for the process, and moves to whichever loop used it last. Only tests have several loops.

    With warnings as errors, uvloop cannot close while it has a connection open.
    """
    client = vars(sys.modules["litellm"]).get("module_level_aclient")
    if client and not client._aiohttp_session_bound_elsewhere(asyncio.get_running_loop()):
        await client.close()


@cache
def _load_libraries():
    """Or, on a slow machine, the first reply would wait for LiteLLM until its client gave up."""
    from jazz.gateway.library import load_litellm

    load_litellm()
    gc.freeze()  # As a real server does, so that no collection walks the libraries again.


def new_workspace():
    return f"workspace-{secrets.token_hex(4)}"
