"""A small GraphQL client that speaks HTTP, SSE and WebSocket, for tests."""

import json
from collections import defaultdict, deque
from itertools import count

from websockets.sync.client import connect

TIMEOUT_SECONDS = 30


class GraphQLFailure(AssertionError):
    def __init__(self, errors):
        super().__init__(errors)
        self.errors = errors
        self.code = errors[0]["extensions"]["code"]


def data_of(result):
    if result.get("errors"):
        raise GraphQLFailure(result["errors"])
    return result["data"]


def root_field(result):
    (value,) = data_of(result).values()
    return value


class Client:
    """One caller. Variables are keyword arguments."""

    def __init__(self, http, token, workspace=None, person=None):
        self.http = http
        self.token = token
        self.workspace = workspace
        self.person = person
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def request(self, method, path, *, headers=None, **options):
        return self.http.request(method, path, headers={**self.headers, **(headers or {})}, **options)

    def post(self, query, /, **variables):
        """The HTTP response."""
        return self.http.send(self._graphql_request(query, variables, "application/json"))

    def execute(self, query, /, **variables):
        """The whole result, with `data` and `errors`."""
        return self.post(query, **variables).json()

    def data(self, query, /, **variables):
        """The result's `data`. Raises GraphQLFailure if it has `errors`."""
        return data_of(self.execute(query, **variables))

    def one(self, query, /, **variables):
        """The value of the only root field."""
        return root_field(self.execute(query, **variables))

    def mutate(self, query, /, **variables):
        """The only payload, which must have no userErrors."""
        payload = self.one(query, **variables)
        assert not payload.get("userErrors"), payload["userErrors"]
        return payload

    def sse(self, query, /, **variables):
        request = self._graphql_request(query, variables, "text/event-stream")
        return EventStream(self.http.send(request, stream=True))

    def ws(self, query, /, **variables):
        """One operation on a socket of its own."""
        socket = self.socket()
        return socket.subscribe(query, **variables).owning_socket()

    def stream(self, transport, query, /, **variables):
        return {"sse": self.sse, "ws": self.ws}[transport](query, **variables)

    def socket(self, *, sign_in=True, **options):
        socket = Socket(str(self.http.base_url.copy_with(scheme="ws", path="/graphql")), **options)
        if sign_in:
            socket.send({"type": "connection_init", "payload": self.headers})
            assert socket.receive() == {"type": "connection_ack"}
        return socket

    def _graphql_request(self, query, variables, accept):
        # json.dumps escapes half a surrogate pair, which httpx's own encoder cannot send.
        body = json.dumps({"query": query, "variables": variables})
        headers = {**self.headers, "Content-Type": "application/json", "Accept": accept}
        return self.http.build_request("POST", "/graphql", content=body, headers=headers)


class Closing:
    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()


class Stream(Closing):
    """Iterates over an operation's results, each with `data` or `errors`."""

    def __iter__(self):
        return self

    def event(self):
        """The root field of the next result."""
        return root_field(next(self))

    def events(self):
        """The root field of every remaining result, once the operation has ended."""
        return [root_field(result) for result in self]


class EventStream(Stream):
    def __init__(self, response):
        self.response = response
        self.completed = False
        self._lines = _lines(response)

    def __next__(self):
        if self.response.status_code != 200:
            raise GraphQLFailure(json.loads(self.response.read())["errors"])
        heartbeats = 0
        for line in self._lines:
            heartbeats += line == b":"
            assert heartbeats < 4, "Only heartbeats came."
            self.completed |= line == b"event: complete"
            if line.startswith(b"data: "):
                return json.loads(line.removeprefix(b"data: "))
        raise StopIteration

    def close(self):
        self._lines.close()
        self.response.close()


def _lines(response):
    # httpx's iter_lines also splits at U+2028 and the like, which are ordinary text in an event.
    rest = b""
    for chunk in response.iter_bytes():
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines


class Socket(Closing):
    """A graphql-transport-ws connection. Reading from a closed one raises websockets.ConnectionClosed."""

    def __init__(self, url, subprotocols=("graphql-transport-ws",), **options):
        self._opening = connect(
            url, subprotocols=list(subprotocols), max_size=None, proxy=None, close_timeout=1, **options
        )
        self.connection = self._opening.__enter__()
        self._ids = count(1)
        self._unread = defaultdict(deque)

    def send(self, message):
        self.connection.send(json.dumps(message))

    def receive(self):
        """The next message that is not a heartbeat."""
        for _ in range(4):
            message = json.loads(self.connection.recv(TIMEOUT_SECONDS))
            if message["type"] != "ping":
                return message
        raise AssertionError("Only heartbeats came.")

    def subscribe(self, query, /, **variables):
        operation_id = str(next(self._ids))
        self.send(
            {"id": operation_id, "type": "subscribe", "payload": {"query": query, "variables": variables}}
        )
        return SocketStream(self, operation_id)

    def receive_for(self, operation_id):
        while not self._unread[operation_id]:
            message = self.receive()
            self._unread[message.get("id")].append(message)
        return self._unread[operation_id].popleft()

    def close(self):
        self._opening.__exit__(None, None, None)


class SocketStream(Stream):
    def __init__(self, socket, operation_id):
        self.socket = socket
        self.completed = False
        self._id = operation_id
        self._owns_socket = False

    def owning_socket(self):
        self._owns_socket = True
        return self

    def __next__(self):
        if self.completed:
            raise StopIteration
        message = self.socket.receive_for(self._id)
        if message["type"] == "next":
            return message["payload"]
        self.completed = True
        if message["type"] == "error":
            return {"errors": message["payload"]}
        raise StopIteration

    def close(self):
        if self._owns_socket:
            self.socket.close()
        else:
            self.socket.send({"id": self._id, "type": "complete"})
