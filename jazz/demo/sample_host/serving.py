"""How `jazz demo` runs the sample's assistants, and its MCP server on a loopback port of its own."""

import json
import secrets
import socket
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from jazz.settings import Settings

if TYPE_CHECKING:
    from starlette.applications import Starlette

ASSISTANTS = Path(__file__).with_name("assistants.yaml")

_CLOSE_SECONDS = 1


def write_assistants(folder: Path, settings: Settings) -> Path:
    """The sample's assistants. Where JAZZ_MCP_CONFIG replaces the sample's server, they get those instead."""
    from jazz.tools.config import read_servers

    path, servers = folder / ASSISTANTS.name, json.dumps(list(read_servers(settings)), ensure_ascii=False)
    path.write_bytes(ASSISTANTS.read_bytes().replace(b"[billing]", servers.encode()))
    return path


class SampleToolServer:
    def __init__(self, listener: socket.socket) -> None:
        import uvicorn

        self._listener = listener
        host, port = listener.getsockname()
        self._url = f"http://{host}:{port}/mcp"
        self._secret = secrets.token_hex(32)
        config = uvicorn.Config(
            self._create_app,
            factory=True,
            log_config=None,
            access_log=False,
            ws="none",
            timeout_graceful_shutdown=_CLOSE_SECONDS,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], name="jazz-sample-tools")

    def write_config(self, folder: Path) -> Path:
        """The file for JAZZ_MCP_CONFIG."""
        path = folder / "mcp.json"
        path.write_text(json.dumps({"mcpServers": {"billing": {"url": self._url, "secret": self._secret}}}))
        return path

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """Must precede Python's exit, or a timer of the server's event loop can crash the process."""
        self._server.should_exit = True
        if self._thread.is_alive():
            self._thread.join()
        self._listener.close()

    def _create_app(self) -> "Starlette":
        from jazz.demo.sample_host.tools import create_app  # Slow to import, so the server's thread does it.

        return create_app(self._url, self._secret)
