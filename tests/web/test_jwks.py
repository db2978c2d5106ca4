import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from websockets import ConnectionClosed

from jazz.web.jwks import SECONDS_BETWEEN_FETCHES
from tests.support.server import JWT_SECRET, eventually

VIEWER = "{ viewer { personId } }"
CLAIMS = {"sub": "ada", "workspace": "acme", "iss": "host", "aud": "jazz"}


class Key:
    def __init__(self, key_id, algorithm="ES256"):
        self.id, self.algorithm = key_id, algorithm
        is_rsa = algorithm == "RS256"
        self.private = (
            rsa.generate_private_key(65537, 2048) if is_rsa else ec.generate_private_key(ec.SECP256R1())
        )

    def public(self):
        key = jwt.get_algorithm_by_name(self.algorithm).to_jwk(self.private.public_key(), as_dict=True)
        return {**key, "kid": self.id}

    def token(self):
        return jwt.encode(
            {**CLAIMS, "exp": time.time() + 600}, self.private, self.algorithm, {"kid": self.id}
        )


class KeysPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.fetches += 1
        self.server.answering.wait(30)
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(
            self.server.page or json.dumps({"keys": [k.public() for k in self.server.keys]}).encode()
        )

    def log_message(self, *arguments):
        pass


@pytest.fixture
def issuer():
    with ThreadingHTTPServer(("127.0.0.1", 0), KeysPage) as issuer:
        issuer.keys, issuer.fetches, issuer.status, issuer.page = [Key("first")], 0, 200, None
        issuer.answering = threading.Event()
        issuer.answering.set()
        threading.Thread(target=issuer.serve_forever, args=[0.02]).start()
        yield issuer
        issuer.shutdown()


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
