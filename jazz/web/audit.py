"""`GET /audit.csv`."""

from collections.abc import AsyncGenerator
from datetime import datetime

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from domain.records.governance import AuditAction, AuditEvent, AuditFilter
from domain.records.paging import MAX_PAGE_SIZE, Page
from domain.use_cases.governance import reports
from domain.use_cases.services import Services
from jazz.spreadsheet import csv_header, csv_rows
from jazz.transfer.exporter import Download
from jazz.transfer.limits import Limits
from jazz.web.bodies import Attachment
from jazz.web.errors import malformed
from jazz.web.sign_in.auth import Authenticate

_USAGE = (
    "/audit.csv takes action (such as PERSON_ERASED), actorId, and from and to"
    " (such as 2026-03-15 or 2026-03-15T09:00:00Z), each at most once."
)


def audit_route(authenticate: Authenticate) -> Route:
    async def download(request: Request) -> Response:
        caller, where = await authenticate(request), _filter(request)
        services: Services = request.state.services

        async def read(after: str | None) -> Page[AuditEvent]:
            return await services.store.read_heavy(caller, reports.audit_events, where, MAX_PAGE_SIZE, after)

        async def chunks(page: Page[AuditEvent]) -> AsyncGenerator[bytes, None]:
            yield csv_header("time", "action", "actor", "subject", "detail") + _rows(page)
            while page.has_next:
                page = await read(page.cursor_of(page.items[-1]))
                yield _rows(page)

        # The first page is read before the response begins, so that a refusal gets its status.
        return Attachment(Download("audit.csv", "text/csv", chunks(await read(None))), Limits())

    return Route("/audit.csv", download)


def _rows(page: Page[AuditEvent]) -> bytes:
    rows = ((e.created_at.isoformat(), e.action, e.actor_id, e.subject_id, e.detail) for e in page.items)
    return csv_rows(rows)


def _filter(request: Request) -> AuditFilter:
    given = dict(request.query_params)
    action, actor_id, start, end = (given.pop(name, None) for name in ("action", "actorId", "from", "to"))
    if given or len(request.query_params.multi_items()) > len(request.query_params):
        raise malformed(_USAGE)
    try:
        times = (datetime.fromisoformat(each) if each else None for each in (start, end))
        return AuditFilter(AuditAction(action) if action else None, actor_id or None, *times)
    except ValueError:
        raise malformed(_USAGE) from None
