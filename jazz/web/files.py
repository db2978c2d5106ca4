"""Uploading and downloading files, and putting them in collections as documents."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from domain.records.errors import not_found
from domain.records.library.files import MAX_FILE_BYTES, File, file_too_large
from domain.use_cases.files.uploads import pieces_of, valid_name
from domain.use_cases.knowledge import collections, documents
from domain.use_cases.knowledge.documents import Placement
from domain.use_cases.services import Services
from jazz.transfer.exporter import Download
from jazz.transfer.limits import Limits
from jazz.web.at_once import AtOnce
from jazz.web.bodies import Attachment, Uploads, busy
from jazz.web.errors import malformed
from jazz.web.sign_in.auth import Authenticate

_UPLOADS_A_PERSON = 20
_LIMITS = Limits(upload_bytes=MAX_FILE_BYTES, spooled_bytes=2 * 2**30, small_upload_bytes=2**20)
# A browser could run a page or a script of its own type, even from a blob.
_INERT_TYPE = "application/octet-stream"


def file_routes(authenticate: Authenticate) -> list[Route]:
    too_many = f"You can upload up to {_UPLOADS_A_PERSON} files at once. Wait for one to end."
    uploads = Uploads(_LIMITS, AtOnce(_UPLOADS_A_PERSON, lambda: busy(too_many)), file_too_large)

    async def upload(request: Request) -> Response:
        caller = await authenticate(request)
        services: Services = request.state.services
        if "name" not in request.query_params:
            raise malformed("Send the file itself as the body, and its name as in /files?name=report.pdf.")
        name = valid_name(request.query_params["name"])
        await services.files.check_room(caller, int(request.headers.get("content-length", 0)))
        async with uploads.receiving(request, caller) as (caller, body):
            return JSONResponse(_as_json(await services.files.add(caller, name, body)), 201)

    async def download(request: Request) -> Response:
        caller, file_id = await authenticate(request), request.path_params["id"]
        store = request.state.services.store
        file: File | None = (await store.read(caller, lambda tx: tx.files.get([file_id]))).get(file_id)
        if file is None:
            raise not_found("file")
        media_type = _INERT_TYPE if file.media_type.startswith("text/") else file.media_type
        return Attachment(Download(file.name, media_type, pieces_of(store, caller, file), file.size), _LIMITS)

    async def document(request: Request) -> Response:
        caller, given = await authenticate(request), request.query_params
        services: Services = request.state.services
        place = Placement.valid(**request.path_params, title=given.get("title"), url=given.get("url"))
        if request.method == "DELETE":
            await collections.change(services.store, caller, documents.delete, place)
            return Response(status_code=204)
        await services.store.read(caller, collections.with_key, place.key)
        async with uploads.receiving(request, caller) as (caller, body):
            (filed, file), is_new = await documents.put(services.store, services.files, caller, place, body)
        shown = {"path": filed.path, "title": file.title, "url": filed.url, "digest": file.digest}
        return JSONResponse(shown | {"file": _as_json(file)}, 201 if is_new else 200)

    return [
        Route("/files", upload, methods=["POST"]),
        Route("/files/{id}", download),
        Route("/collections/{key}/documents/{path:path}", document, methods=["PUT", "DELETE"]),
    ]


def _as_json(file: File) -> dict[str, object]:
    return {
        "id": file.id,
        "name": file.name,
        "mediaType": file.media_type,
        "bytes": file.size,
        "pageCount": file.page_count,
        "unreadPages": file.unread_pages,
        "ocrPagesLeft": file.ocr_pages_left,
        "createdAt": file.created_at.isoformat(),
    }
