"""Servers for tests. `server` and `api` are the cheap default; `start_server` gives a test its own."""

from contextlib import ExitStack

import pytest

from jazz.setting_types import sqlite_url
from tests.support.migrated import migrated_postgresql_url, migrated_sqlite_url
from tests.support.provider import Provider
from tests.support.server import Server, new_workspace


@pytest.fixture(scope="session")
def shared_provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def provider(shared_provider):
    """The scripted model behind every server of this test."""
    shared_provider.reset()
    yield shared_provider
    shared_provider.reset()


@pytest.fixture(scope="session")
def shared_sqlite_server(tmp_path_factory, shared_provider):
    with Server(sqlite_url(tmp_path_factory.mktemp("shared") / "jazz.db"), shared_provider) as server:
        yield server


@pytest.fixture(scope="session")
def shared_postgresql_server(postgres, shared_provider):
    with Server(postgres.create_database(), shared_provider) as server:
        yield server


def _lend(server):
    server.workspace = new_workspace()
    yield server
    server.clock.unfreeze()


@pytest.fixture(params=["sqlite", "postgresql"])
def server(request, provider):
    """A shared server on each database, with a workspace that no other test has used."""
    yield from _lend(request.getfixturevalue(f"shared_{request.param}_server"))


@pytest.fixture
def sqlite_server(shared_sqlite_server, provider):
    """Like `server`, for what does not depend on the database."""
    yield from _lend(shared_sqlite_server)


@pytest.fixture
def api(server):
    """Ada, with every permission."""
    return server.client()


@pytest.fixture
def start_server(provider, tmp_path, request):
    """`start_server(database_url, **settings)`. They share one workspace, and end with the test."""
    workspace = new_workspace()

    def migrate_quickly(url):
        if url == sqlite_url(tmp_path / "jazz.db"):
            migrated_sqlite_url(tmp_path / "jazz.db")
        elif "postgresql_url" in request.fixturenames and url == request.getfixturevalue("postgresql_url"):
            migrated_postgresql_url(request.getfixturevalue("postgres"), url)

    def start(database_url, **options):
        if not options.get("demo"):  # It adds its samples only to an empty database.
            migrate_quickly(database_url)
        return servers.enter_context(Server(database_url, provider, **{"workspace": workspace, **options}))

    with ExitStack() as servers:
        yield start


@pytest.fixture(params=["sse", "ws"])
def transport(request):
    """For `client.stream(transport, ...)`."""
    return request.param
