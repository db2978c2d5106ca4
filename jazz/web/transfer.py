"""`POST /import` and `GET /export`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from domain.records.errors import ErrorCode, JazzError, Unavailable
from domain.use_cases.jobs import until_erased
from domain.use_cases.services import Services
from domain.use_cases.transfer.report import Report
from jazz.transfer.exporter import export_conversation, export_history
from jazz.transfer.importer import import_history
from jazz.transfer.limits import Limits, too_large, wrong_file
from jazz.web.at_once import AtOnce
from jazz.web.bodies import Attachment, Spool, busy
from jazz.web.errors import HttpError, malformed
from jazz.web.sign_in.auth import Authenticate


def transfer_routes(authenticate: Authenticate, limits: Limits | None = None) -> list[Route]:
    transfers = _Transfers(authenticate, limits or Limits())
    return [
        Route("/import", transfers.upload, methods=["POST"]),
        Route("/export", transfers.download, methods=["GET"]),
    ]


class _Transfers:
    def __init__(self, authenticate: Authenticate, limits: Limits) -> None:
        self._authenticate = authenticate
        self._limits = limits
        self._spool = Spool(limits)
        self._importers = _one_each("import")
        self._exporters = _one_each("export")
        self._import_slots = asyncio.Semaphore(limits.simultaneous_imports)

    async def upload(self, request: Request) -> Response:
        caller = await self._authenticate(request)
        services: Services = request.state.services
        if request.headers.get("content-type", "").lower().startswith("multipart/"):
            raise wrong_file("Send the file itself as the request's body, not in a form.")
        self._check_size(int(request.headers.get("content-length", 0)))

        def stop_if_draining(*_: int) -> None:
            if services.replies.runner.draining:
                raise Unavailable("The server is restarting. Try again in a moment.")

        with self._importers.one_more(caller):
            async with (
                until_erased(services.store, caller) as caller,
                self._spool.body_of(request, self._check_size) as file,
                self._import_slot(),
            ):
                source, report = await import_history(
                    services.store, services.files, caller, file, self._limits, stop_if_draining
                )
        return JSONResponse({"format": source, **_report_json(report)})

    async def download(self, request: Request) -> Response:
        caller = await self._authenticate(request)
        store = request.state.services.store
        if request.method == "HEAD":
            raise HttpError(405, ErrorCode.INVALID_INPUT, "Use GET.", {"Allow": "GET"})
        if request.query_params.keys() - {"conversation"}:
            raise malformed("/export takes one optional parameter: conversation.")
        if (conversation_id := request.query_params.get("conversation")) is not None:
            return Attachment(await export_conversation(store, caller, conversation_id), self._limits)
        with ExitStack() as held:
            held.enter_context(self._exporters.one_more(caller))
            if len(self._exporters.by_person) > self._limits.simultaneous_exports:
                raise _full("export", self._limits.simultaneous_exports)
            return Attachment(await export_history(store, caller), self._limits, held.pop_all())

    @asynccontextmanager
    async def _import_slot(self) -> AsyncIterator[None]:
        """Taken once the upload is whole, and waited for, because a refusal costs a second upload."""
        try:
            async with asyncio.timeout(self._limits.import_wait_seconds):
                await self._import_slots.acquire()
        except TimeoutError:
            raise _full("import", self._limits.simultaneous_imports) from None
        try:
            yield
        finally:
            self._import_slots.release()

    def _check_size(self, size: int) -> None:
        if size > self._limits.upload_bytes:
            advice = "Leave the pictures out: zip only the conversations JSON."
            raise too_large("The upload", self._limits.upload_bytes, advice)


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
