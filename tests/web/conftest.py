import pytest


@pytest.fixture
def server(sqlite_server):
    """The web edge does not depend on the database."""
    return sqlite_server


@pytest.fixture(params=["http", "sse", "ws"])
def send(request):
    """`send(client, query, **variables)` gives an operation's first result, over each transport."""

    def first_result(client, query, /, **variables):
        if request.param == "http":
            return client.execute(query, **variables)
        with client.stream(request.param, query, **variables) as stream:
            return next(stream)

    return first_result
