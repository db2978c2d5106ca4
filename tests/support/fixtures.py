"""Servers for tests. `server` and `api` are the cheap default; `start_server` gives a test its own."""

import shutil
from contextlib import ExitStack

import pytest

from jazz.setting_types import sqlite_url
from jazz.storage.migrations import migrate
from jazz.storage.store import connect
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


@pytest.fixture(scope="session")
def migrated_sqlite_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "jazz.db"
    database = connect(sqlite_url(path))
    migrate(database)
    database.engine.dispose()
    return path


@pytest.fixture
def start_server(provider, migrated_sqlite_file, tmp_path):
    """`start_server(database_url, **settings)`. They share one workspace, and end with the test."""
    workspace, usual_file = new_workspace(), tmp_path / "jazz.db"

    def start(database_url, **options):
        # Migrating is most of a start. The demo needs an empty database to add its samples.
        if database_url == sqlite_url(usual_file) and not usual_file.exists() and not options.get("demo"):
            shutil.copy(migrated_sqlite_file, usual_file)
        return servers.enter_context(Server(database_url, provider, **{"workspace": workspace, **options}))

    with ExitStack() as servers:
        yield start


@pytest.fixture(params=["sse", "ws"])
def transport(request):
    """For `client.stream(transport, ...)`."""
    return request.param
