"""Serves the console's static files."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from jazz.demo.sample_host import records
from jazz.demo.samples import DEMO_CALLER, MANUAL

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

    samples = [Route(f"/console/manual/{name}", partial(_manual_page, file)) for name, file in MANUAL.items()]
    samples.append(Route("/console/invoices.json", _sample_invoices))
    return [Route("/", page), *(samples if demo else ()), Mount("/console", files)]


async def _sample_invoices(request: Request) -> Response:
    invoices = records.invoices_of(records.WORKSPACE)
    return JSONResponse([asdict(invoice) for invoice in invoices], headers=_HEADERS)


async def _manual_page(file: Path, request: Request) -> Response:
    frame, text = ((each).read_text(encoding="utf-8") for each in (file.with_name("frame.html"), file))
    content = await request.state.services.renderer.html(DEMO_CALLER, text)
    return HTMLResponse(frame.format(content=content), headers=_HEADERS)
