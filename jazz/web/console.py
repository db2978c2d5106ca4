"""Serves the console's static files."""

from dataclasses import asdict
from pathlib import Path

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from jazz.demo.sample_host import records

_FILES = Path(__file__).parent.parent / "console"
_SAMPLE_HOST = _FILES.parent / "demo" / "sample_host" / "page"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    # File names carry no version, so a browser must ask, or it would mix two releases' modules.
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _ConsoleFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        if path.endswith(".js"):  # Python asks the system, and Windows can answer text/plain.
            response.headers["Content-Type"] = "text/javascript; charset=utf-8"
        elif path.endswith(".d.ts"):  # The system may take .ts for a video.
            response.headers["Content-Type"] = "text/plain; charset=utf-8"
        return response


def console_routes(demo: bool) -> list[BaseRoute]:
    files = _ConsoleFiles(directory=_FILES)
    if demo:
        files.all_directories.append(_SAMPLE_HOST)

    async def page(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    samples = [Route("/console/invoices.json", _sample_invoices)] if demo else []
    return [Route("/", page), *samples, Mount("/console", files)]


async def _sample_invoices(request: Request) -> Response:
    invoices = records.invoices_of(records.WORKSPACE)
    return JSONResponse([asdict(invoice) for invoice in invoices], headers=_HEADERS)
