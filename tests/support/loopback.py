"""Runs an ASGI application on a port of its own."""

import socket
import threading
from contextlib import contextmanager

import uvicorn

from tests.support.server import eventually


@contextmanager
def serving(app):
    """Gives its address."""
    listener = socket.create_server(("127.0.0.1", 0))
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    server = uvicorn.Server(uvicorn.Config(app, ws="none", log_config=None))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    eventually(lambda: server.started)
    try:
        yield address
    finally:
        server.should_exit = True
        thread.join(30)
