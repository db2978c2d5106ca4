from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from tests.api.history.person import Person


@pytest.fixture
def ada(server):
    return Person(server.client("ada"))


@pytest.fixture
def grace(server):
    """Ada's colleague, with no permission at all."""
    return Person(server.client("grace", permissions=()))


@pytest.fixture
def at_once(server, start_server):
    """`at_once(count, act)` runs `act(ada, number)` simultaneously: on two instances, with PostgreSQL."""
    url = server.settings.database_url
    instances = [server]
    if url.startswith("postgres"):
        instances.append(start_server(url, workspace=server.workspace))

    def run(count, act):
        start = Barrier(count)

        def one(number):
            person = Person(instances[number % len(instances)].client("ada"))
            start.wait()
            return act(person, number)

        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(one, range(count)))

    return run
