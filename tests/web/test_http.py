import json

import pytest
from websockets import InvalidStatus

from jazz.setting_types import sqlite_url
from jazz.web.limits import MAX_BODY_BYTES
from tests.support.server import Server

VIEWER = b'{"query": "{ viewer { personId } }"}'
HOST_PAGE = "https://console.example.com"


def post(client, body, **headers):
    return client.request(
        "POST", "/graphql", content=body, headers={"Content-Type": "application/json", **headers}
    )


def with_variables(value):
    return b'{"query": "{ viewer { personId } }", "variables": {"unused": %b}}' % value


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"", "malformed"),
        (b'{"query": "{ viewer', "malformed"),
        (b'{"query": "\xff"}', "UTF-8"),
        (VIEWER.decode().encode("utf-16"), "UTF-8"),
        (b"null", "one JSON object"),
        (b"[%b]" % VIEWER, "one JSON object"),
        (b'{"query": 1}', "`query`"),
        (b'{"query": "{ viewer { id } }", "variables": "{}"}', "`variables`"),
        (b'{"query": "{ viewer { id } }", "operationName": []}', "`operationName`"),
        (with_variables(b"NaN"), "NaN"),
        (with_variables(b"9" * 5000), "number"),
        (with_variables(b"[" * 31 + b"]" * 31), "32 levels"),
        (b"[" * 1_000_000, "32 levels"),
        (with_variables(b"[%b0]" % (b"0," * 10_000)), "10,000 values"),
        (with_variables(b"[%b0]" % (b'"",' * 1_000_000)), "10,000 values"),
        (b'"' + b'\\"' * 1_000_000, "malformed"),
    ],
    ids=lambda value: ascii(value[-24:]),
)
def test_a_malformed_body_is_400_with_its_cause(api, body, words):
    response = post(api, body)

    assert response.status_code == 400
    assert words in response.json()["errors"][0]["message"]


@pytest.mark.parametrize(
    "body",
    [
        b"\xef\xbb\xbf" + VIEWER + b"\r\n",
        with_variables(b"[" * 30 + b"]" * 30),
        with_variables(json.dumps('[{,"\\' * 20_000).encode()),
        VIEWER.ljust(MAX_BODY_BYTES),
    ],
    ids=["byte order mark", "deepest JSON", "punctuation inside a string", "largest body"],
)
def test_an_unusual_but_valid_body_is_answered(api, body):
    assert post(api, body).json() == {"data": {"viewer": {"personId": "ada"}}}


@pytest.mark.parametrize("frame", [bytes, lambda body: iter([body])], ids=["with a length", "chunked"])
def test_a_body_over_10_mb_is_413(api, frame):
    response = post(api, frame(VIEWER.ljust(MAX_BODY_BYTES + 1)))

    assert response.status_code == 413
    assert "10 MB" in response.json()["errors"][0]["message"]


@pytest.mark.parametrize(
    ("accept", "answer"),
    [
        ("application/graphql-response+json;q=0.5, application/json", "application/json"),
        (
            "multipart/mixed, application/graphql-response+json, */*;q=0.1",
            "application/graphql-response+json",
        ),
        ("text/event-stream, application/json", "application/json"),
        ("text/event-stream", "text/event-stream"),
    ],
)
def test_the_answer_has_the_type_that_the_client_prefers(api, accept, answer):
    assert post(api, VIEWER, Accept=accept).headers["content-type"] == f"{answer}; charset=utf-8"


def test_other_media_types_are_refused(api):
    assert post(api, VIEWER, Accept="application/xml").status_code == 406
    assert post(api, VIEWER, **{"Content-Type": "text/plain"}).status_code == 415
    assert api.post("subscription { changes { kind } }").status_code == 406


@pytest.mark.parametrize("accept", ["application/json", "text/event-stream", "*/*, text/event-stream"])
@pytest.mark.parametrize(
    "query",
    ['mutation { replyStart(input: {question: "Hi"}) { reply { id } } }', "subscription { changes { id } }"],
)
def test_a_get_starts_nothing(api, accept, query):
    response = api.request("GET", "/graphql", params={"query": query}, headers={"Accept": accept})

    assert (response.status_code, response.headers["allow"]) == (405, "POST")
    assert api.one("{ replies { nodes { id } } }") == {"nodes": []}


def test_a_get_answers_a_query_that_no_cache_may_keep(api):
    response = api.request("GET", "/graphql", params={"query": "{ viewer { personId } }"})

    assert response.json() == {"data": {"viewer": {"personId": "ada"}}}
    assert response.headers["cache-control"] == "no-store"
    assert api.request("GET", "/graphql?query=%FF").status_code == 400


def test_a_draining_instance_is_alive_but_not_ready(start_server, sqlite_file_url):
    server = start_server(sqlite_file_url)
    assert server.http.get("/readyz").status_code == 200

    server.run(server.services.replies.runner.drain())

    assert server.http.get("/readyz").status_code == 503
    assert server.http.get("/healthz").status_code == 200


def test_only_listed_origins_can_read_answers_and_errors(server, start_server, sqlite_file_url):
    def allowed(server, origin):
        asks = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        preflight = server.http.options("/graphql", headers={"Origin": origin, **asks})
        refusal = post(server.client_with(None), VIEWER, Origin=origin)
        return [answer.headers.get("access-control-allow-origin") for answer in (preflight, refusal)]

    listing = start_server(sqlite_file_url, cors_origins=[HOST_PAGE])

    assert allowed(listing, HOST_PAGE) == [HOST_PAGE, HOST_PAGE]
    assert allowed(listing, "https://other.example.com") == [None, None]
    assert allowed(server, HOST_PAGE) == [None, None]


class TestTheDemo:
    @pytest.fixture(scope="class")
    @classmethod
    def visitor(cls, tmp_path_factory, shared_provider):
        url = sqlite_url(tmp_path_factory.mktemp("demo") / "jazz.db")
        with Server(url, shared_provider, demo=True, cors_origins=[HOST_PAGE]) as demo:
            yield demo.client_with(None)

    def test_needs_no_sign_in(self, visitor, send):
        assert "ai:use" in send(visitor, "{ viewer { permissions } }")["data"]["viewer"]["permissions"]

    @pytest.mark.parametrize("path", ["/", "/graphql", "/export"])
    @pytest.mark.parametrize("host", ["example.com", "localhost.example.com", "127.0.0.1.example.com:80"])
    def test_refuses_a_foreign_host(self, visitor, path, host):
        assert visitor.request("GET", path, headers={"Host": host}).status_code == 403

    @pytest.mark.parametrize("origin", ["https://example.com", "http://127.0.0.1:1", "null"])
    def test_refuses_a_foreign_origin(self, visitor, origin):
        assert post(visitor, VIEWER, Origin=origin).status_code == 403
        with pytest.raises(InvalidStatus, match="403"):
            visitor.socket(origin=origin)

    def test_answers_its_own_origin_and_listed_ones(self, visitor):
        for origin in (str(visitor.http.base_url).rstrip("/"), HOST_PAGE):
            assert post(visitor, VIEWER, Origin=origin).status_code == 200
            visitor.socket(origin=origin).close()
        assert post(visitor, VIEWER, Host="localhost:9", Origin="http://localhost:9").status_code == 200
