import time
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest
from websockets import ConnectionClosed

from jazz.web.sign_in.jwks import SECONDS_BETWEEN_FETCHES
from tests.support.server import JWT_SECRET, eventually
from tests.web.issuer import CLAIMS, Key

VIEWER = "{ viewer { personId } }"


@pytest.fixture
def server(issuer, start_server, sqlite_file_url):
    url = f"http://127.0.0.1:{issuer.server_port}/keys"
    return start_server(
        sqlite_file_url, jwt_secret=None, jwks_url=url, jwt_issuer="host", jwt_audience="jazz"
    )


def status(server, token):
    return server.client_with(token).post(VIEWER).status_code


def test_rsa_and_elliptic_keys_are_fetched_once_and_nothing_else_signs(server, issuer):
    issuer.keys.append(Key("second", "RS256"))

    assert [status(server, key.token()) for key in issuer.keys * 3] == [200] * 6
    assert status(server, Key("first").token()) == 401
    assert status(server, Key("second").token()) == 401
    shared_secret = jwt.encode({**CLAIMS, "exp": time.time() + 600}, JWT_SECRET, "HS256", {"kid": "first"})
    assert status(server, shared_secret) == 401
    assert issuer.fetches == 1


def test_a_rotated_key_works_at_its_first_use_and_the_withdrawn_one_stops(server, issuer):
    old, new = issuer.keys[0], Key("new")
    assert status(server, old.token()) == 200

    issuer.keys = [new]

    assert status(server, new.token()) == 200
    assert status(server, old.token()) == 401


def test_unknown_keys_share_their_fetches(server, issuer):
    tokens = [Key(f"unknown-{number}").token() for number in range(20)]
    began = time.monotonic()

    with ThreadPoolExecutor(len(tokens)) as pool:
        assert set(pool.map(lambda token: status(server, token), tokens)) == {401}

    assert issuer.fetches <= 1 + (time.monotonic() - began) / SECONDS_BETWEEN_FETCHES


def test_an_outage_is_retryable_and_signs_nobody_out(server, issuer, caplog):
    known, new = issuer.keys[0], Key("new")
    assert status(server, known.token()) == 200
    client = server.client_with(new.token())

    issuer.status = 500
    response = client.post(VIEWER)
    assert response.status_code == 503
    assert response.json()["errors"][0]["extensions"]["retryable"]
    assert any("HTTP Error 500" in getattr(record, "cause", "") for record in caplog.records)

    issuer.status, issuer.page = 200, b"<html>Down for maintenance</html>"
    with client.socket(sign_in=False) as socket, pytest.raises(ConnectionClosed) as closed:
        socket.send({"type": "connection_init", "payload": client.headers})
        socket.receive()
    assert closed.value.rcvd.code == 1013
    assert status(server, known.token()) == 200

    issuer.page, issuer.keys = None, [new]
    assert status(server, new.token()) == 200


def test_a_slow_fetch_holds_up_no_other_request(server, issuer):
    issuer.answering.clear()

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(status, server, issuer.keys[0].token())
        eventually(lambda: issuer.fetches)
        assert server.http.get("/healthz").status_code == 200
        issuer.answering.set()
        assert waiting.result() == 200
