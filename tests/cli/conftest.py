import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.client import Client
from tests.support.process import JazzProcess


@pytest.fixture
def launch(provider):
    """`launch(**settings)` gives a real process on the scripted model, and Ada's client of it."""
    with ExitStack() as stack:

        def launch(**options):
            jazz = stack.enter_context(JazzProcess(**provider.settings() | options))
            # A connection for each request, so that they spread over the workers.
            limits = httpx.Limits(max_keepalive_connections=0)
            http = httpx.Client(base_url=jazz.url, timeout=60, trust_env=False, limits=limits)
            return jazz, Client(stack.enter_context(http), jazz.token())

        yield launch


@pytest.fixture
def collector():
    """Takes OTLP over HTTP."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    def spans():
        batches = map(ExportTraceServiceRequest.FromString, server.bodies)
        found = [
            span for batch in batches for each in batch.resource_spans for span in each.scope_spans[0].spans
        ]
        return sorted(found, key=lambda span: span.start_time_unix_nano)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.spans = [], spans
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
