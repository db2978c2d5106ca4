"""The GraphiQL page. Its libraries come from a CDN, pinned by version and hash."""

import json
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from string import Template

from starlette.responses import HTMLResponse

CDN = "https://cdn.jsdelivr.net/npm"

_FOLDER = Path(__file__).parent
_EXAMPLES = ("list", "search", "ask", "stream", "scoped_history")


def graphiql_page(*, needs_token: bool) -> HTMLResponse:
    script = _read("page.js")
    options = {
        "needsToken": needs_token,
        "examples": [_read(f"examples/{name}.graphql") for name in _EXAMPLES],
    }
    html = Template(_read("page.html")).substitute(
        cdn=CDN, script=script, options=json.dumps(options).replace("<", "\\u003c")
    )
    script_hash = b64encode(sha256(script.encode()).digest()).decode()
    libraries = f"{CDN}/react@18.3.1/ {CDN}/react-dom@18.3.1/ {CDN}/graphiql@3.9.0/"
    policy = (
        f"default-src 'none'; script-src 'sha256-{script_hash}' {libraries}; "
        f"style-src 'unsafe-inline' {libraries}; font-src data:; img-src data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return HTMLResponse(html, headers={"Content-Security-Policy": policy, "Vary": "Accept"})


def _read(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")
