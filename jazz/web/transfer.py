"""`POST /import` and `GET /export`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from functools import partial

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from domain.records.errors import ErrorCode, JazzError, Unavailable
from domain.use_cases.services import Services
from domain.use_cases.transfer.report import Report
from jazz.transfer.exporter import export_conversation, export_history
from jazz.transfer.importer import import_history
from jazz.transfer.limits import Limits, too_large
from jazz.web.at_once import AtOnce
from jazz.web.bodies import Attachment, Uploads, busy
from jazz.web.errors import HttpError, malformed
from jazz.web.sign_in.auth import Authenticate


def transfer_routes(authenticate: Authenticate, limits: Limits | None = None) -> list[Route]:
    return [route(authenticate, limits or Limits()) for route in (_import_route, _export_route)]


def _import_route(authenticate: Authenticate, limits: Limits) -> Route:
    advice = "Leave the pictures out: zip only the conversations JSON."
    uploads = Uploads(
        limits, _one_each("import"), partial(too_large, "The upload", limits.upload_bytes, advice)
    )
    slots = asyncio.Semaphore(limits.simultaneous_imports)

    @asynccontextmanager
    async def slot() -> AsyncIterator[None]:
        """Taken once the upload is whole, and waited for, because a refusal costs a second upload."""
        try:
            async with asyncio.timeout(limits.import_wait_seconds):
                await slots.acquire()
        except TimeoutError:
            raise _full("import", limits.simultaneous_imports) from None
        try:
            yield
        finally:
            slots.release()

    async def upload(request: Request) -> Response:
        services: Services = request.state.services

        def stop_if_draining(*_: int) -> None:
            if services.replies.runner.draining:
                raise Unavailable("The server is restarting. Try again in a moment.")

        async with uploads.receiving(request, await authenticate(request)) as (caller, file), slot():
            source, report = await import_history(
                services.store, services.files, caller, file, limits, stop_if_draining
            )
        return JSONResponse({"format": source, **_report_json(report)})

    return Route("/import", upload, methods=["POST"])


def _export_route(authenticate: Authenticate, limits: Limits) -> Route:
    exporters = _one_each("export")

    async def download(request: Request) -> Response:
        caller, store = await authenticate(request), request.state.services.store
        if request.method == "HEAD":
            raise HttpError(405, ErrorCode.INVALID_INPUT, "Use GET.", {"Allow": "GET"})
        if request.query_params.keys() - {"conversation"}:
            raise malformed("/export takes one optional parameter: conversation.")
        if (conversation_id := request.query_params.get("conversation")) is not None:
            return Attachment(await export_conversation(store, caller, conversation_id), limits)
        with ExitStack() as held:
            held.enter_context(exporters.one_more(caller))
            if len(exporters.by_person) > limits.simultaneous_exports:
                raise _full("export", limits.simultaneous_exports)
            return Attachment(await export_history(store, caller), limits, held.pop_all())

    return Route("/export", download)


def _report_json(report: Report) -> dict[str, object]:
    skipped = []
    for reason, count in sorted(report.skipped.items()):
        named = [{"id": key, "title": title} for key, title in report.named.get(reason, {}).items()]
        skipped.append({"reason": reason, "count": count} | ({"conversations": named} if named else {}))
    return {
        "conversations": report.conversations,
        "messages": report.messages,
        "projects": report.projects,
        **({"files": report.files} if report.files else {}),
        "skipped": skipped,
    }


def _one_each(job: str) -> AtOnce:
    return AtOnce(1, lambda: busy(f"You already have an {job} running. Wait for it to end."))


def _full(job: str, total: int) -> JazzError:
    return busy(f"The server runs up to {total} {job}s at once. Try again shortly.")
