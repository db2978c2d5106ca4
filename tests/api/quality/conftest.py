"""Servers that have a platform. Their clock only moves forward, a month and more for each test."""

import pytest

from tests.support.migrated import migrated_postgresql_url, migrated_sqlite_url
from tests.support.server import Server, new_workspace


@pytest.fixture(scope="package", params=["sqlite", "postgresql"])
def instance(request, tmp_path_factory, shared_provider):
    if request.param == "sqlite":
        url = migrated_sqlite_url(tmp_path_factory.mktemp("quality") / "jazz.db")
    else:
        url = migrated_postgresql_url(request.getfixturevalue("postgres"))
    with Server(url, shared_provider, platform_workspace="vendor") as server:
        yield server


@pytest.fixture
def server(instance, provider):
    instance.workspace = new_workspace()
    instance.clock.advance(days=40, hours=12 - instance.clock().hour)
    return instance


@pytest.fixture
def operator(server):
    return server.client("olga", workspace="vendor", permissions=["platform:admin"])


@pytest.fixture
def reviewer(server):
    return server.client("rita", permissions=["feedback:review"])
