"""Servers whose clock a test may move. It only ever moves forward, so tests can share them in any order."""

import pytest

from tests.api.governance.actions import FALLBACK, LEASE_SECONDS, MODEL, REPLIES_PER_MINUTE
from tests.support.migrated import migrated_postgresql_url, migrated_sqlite_url
from tests.support.server import Server, new_workspace

SETTINGS = {
    "model": MODEL,
    "model_fallbacks": [FALLBACK],
    "reply_lease_seconds": LEASE_SECONDS,
    "replies_per_minute": REPLIES_PER_MINUTE,
}


@pytest.fixture(scope="package")
def sqlite_instances(tmp_path_factory, shared_provider):
    url = migrated_sqlite_url(tmp_path_factory.mktemp("governance") / "jazz.db")
    with Server(url, shared_provider, **SETTINGS) as only:
        yield only, only


@pytest.fixture(scope="package")
def postgresql_instances(postgres, shared_provider):
    url = migrated_postgresql_url(postgres)
    with (
        Server(url, shared_provider, **SETTINGS) as first,
        Server(url, shared_provider, clock=first.clock, **SETTINGS) as second,
    ):
        yield first, second


@pytest.fixture(params=["sqlite", "postgresql"])
def instances(request, provider):
    """Two instances on one database and one clock, early in a month. On SQLite they are the same one."""
    first, second = request.getfixturevalue(f"{request.param}_instances")
    first.workspace = second.workspace = new_workspace()
    while first.clock().day > 10:
        first.clock.advance(days=5)
    return first, second


@pytest.fixture
def server(instances):
    return instances[0]


@pytest.fixture
def clock(server):
    """Stands still unless the test moves it."""
    server.clock.freeze()
    yield server.clock
    server.clock.unfreeze()


@pytest.fixture
def admin(instances):
    """On the other instance, with no permission but an administrator's."""
    return instances[1].client("root", permissions=["workspace:admin"])
