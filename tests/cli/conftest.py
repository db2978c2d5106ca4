from contextlib import ExitStack

import httpx
import pytest

from tests.support.client import Client
from tests.support.process import JazzProcess


@pytest.fixture
def launch(provider):
    """`launch(**settings)` gives a real process on the scripted model, and Ada's client of it."""
    with ExitStack() as stack:

        def launch(**options):
            jazz = stack.enter_context(JazzProcess(**provider.settings() | options))
            # A connection for each request, so that they spread over the workers.
            limits = httpx.Limits(max_keepalive_connections=0)
            http = httpx.Client(base_url=jazz.url, timeout=60, trust_env=False, limits=limits)
            return jazz, Client(stack.enter_context(http), jazz.token())

        yield launch
