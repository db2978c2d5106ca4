"""Each file and each query gets a new process, so that a hostile one can learn nothing of the next.

Only one workspace's small documents share a process, since starting one takes far longer than reading a page.
"""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from io import SEEK_END
from itertools import chain
from typing import IO

from domain.records.callers import LIBRARIAN, Caller
from domain.records.errors import ErrorCode, JazzError, invalid
from domain.records.library.files import FileContents, Passage, TablePart
from domain.records.library.sheets import QueryResult, SheetTable
from jazz.files.document import too_demanding
from jazz.runtime.workers import WorkerEnded, Workers

logger = logging.getLogger("jazz.files")

_SMALL_BYTES = 2**20


class ProcessFileReader:
    def __init__(self) -> None:
        # No workspace takes both processes, so another's upload never waits for its files.
        self._workers = Workers("jazz.files.worker", 2, single_use=True, forks=True, per_workspace=1)
        self._sql = Workers("jazz.files.sql.worker", 2, single_use=True, forks=True, per_workspace=1)
        self._ocr = Workers("jazz.files.ocr", 1, single_use=True)

    async def read(
        self, caller: Caller, name: str, file: IO[bytes], recognized: Mapping[int, str] | None = None
    ) -> FileContents:
        in_collection = caller.person_id == LIBRARIAN
        batch = caller.workspace_id if in_collection and file.seek(0, SEEK_END) < _SMALL_BYTES else None
        file.seek(0)
        pages = sorted((recognized or {}).items())
        question = chain([name, in_collection, pages], iter(partial(file.read, 2**20), b""))
        try:
            head, *rest = await self._workers.ask(caller, question, batch)
        except WorkerEnded as ended:
            raise ended.outage or too_demanding() from None
        if "code" in head:
            raise JazzError(ErrorCode(head["code"]), head["message"])
        image, count = rest.pop(), head.pop("passage_count")
        passages = [
            Passage("", number, page, heading, body, tuple(map(TablePart._make, parts)))
            for number, (page, heading, body, parts) in enumerate(rest[:count])
        ]
        head["unread_pages"] = tuple(head["unread_pages"])
        head["tables"] = tuple(map(SheetTable._make, head["tables"]))
        return FileContents(passages=passages, terms=rest[count:], image_for_models=image, **head)

    async def recognize(self, caller: Caller, data: bytes, page: int | None) -> str:
        try:
            return str((await self._ocr.ask(caller, [page, data]))[0])
        except WorkerEnded as ended:
            if ended.outage:
                raise ended.outage from None
            logger.warning("A page stays unread: its text recognition failed, or passed a limit")
            return ""

    async def query(
        self, caller: Caller, sql: str, files: Sequence[tuple[str, Sequence[str], bytes]]
    ) -> QueryResult:
        try:
            answer = await self._sql.ask(
                caller, [sql, [each[:2] for each in files], *(each[2] for each in files)]
            )
        except WorkerEnded as ended:
            raise ended.outage or invalid(
                "The query takes more memory or time than is allowed.", []
            ) from None
        if len(answer) == 1:
            raise invalid(answer[0], [])
        return QueryResult(*answer)

    def close(self) -> None:
        for workers in (self._workers, self._sql, self._ocr):
            workers.close()
