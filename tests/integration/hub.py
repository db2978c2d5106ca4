"""A model hub on loopback, which serves one folder under any name."""

import json
import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_COMMIT = "c" * 40


class Hub(ThreadingHTTPServer):
    """`fault` is None, "down" (every request is refused) or "half" (the weights break off)."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files = {path.name: path for path in folder.iterdir()}
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.fault = None
        self.requests = []
        self.answering = threading.Event()
        self.answering.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()


def _digest(name):
    return sha1(name.encode()).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append(path)
        hub.answering.wait()
        if hub.fault == "down":
            self.send_error(403)
        elif "/resolve/" in path:
            self._send_file(hub.files[path.rpartition("/")[2]])
        elif "/tree/" in path:
            self._send_json(
                [
                    {"type": "file", "path": name, "size": file.stat().st_size, "oid": _digest(name)}
                    for name, file in hub.files.items()
                ]
            )
        else:
            self._send_json({"id": "any/model", "sha": _COMMIT})

    do_HEAD = do_GET

    def _send_file(self, path):
        size = path.stat().st_size
        breaks = self.server.fault == "half" and path.suffix == ".safetensors"
        if breaks and "range" in self.headers:  # The client's attempt to resume.
            self.send_error(403)
            return
        self._send_head({"content-length": size, "etag": _digest(path.name), "x-repo-commit": _COMMIT})
        if self.command == "GET":
            with path.open("rb") as file:
                self.connection.sendfile(file, count=size // 2 if breaks else size)

    def _send_json(self, value):
        self._send_head({"content-type": "application/json"})
        self.wfile.write(json.dumps(value).encode())

    def _send_head(self, headers):
        self.send_response(200)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass
