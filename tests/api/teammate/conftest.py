import pytest

from tests.support.migrated import migrated_postgresql_url, migrated_sqlite_url
from tests.support.server import Server, new_workspace
from tests.support.tool_server import ToolServer


@pytest.fixture(scope="package")
def _tool_server():
    with ToolServer() as tools:
        yield tools


@pytest.fixture
def tools(_tool_server):
    _tool_server.reset()
    return _tool_server


@pytest.fixture(scope="package", params=["sqlite", "postgresql"])
def _server_with_tools(request, tmp_path_factory, shared_provider, _tool_server):
    if request.param == "sqlite":
        url = migrated_sqlite_url(tmp_path_factory.mktemp("tools") / "jazz.db")
    else:
        url = migrated_postgresql_url(request.getfixturevalue("postgres"))
    with Server(url, shared_provider, **_tool_server.settings()) as server:
        yield server


@pytest.fixture
def server(_server_with_tools, provider, tools):
    """Like the usual one, with the tool server `billing`."""
    _server_with_tools.workspace = new_workspace()
    return _server_with_tools
