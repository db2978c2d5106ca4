"""Each query runs in a new process, which holds nothing but the tables that it names."""

from collections.abc import Sequence

from domain.records.callers import Caller
from domain.records.errors import invalid
from domain.records.library.sheets import QueryResult
from jazz.runtime.workers import WorkerEnded, Workers


class ProcessSheetRunner:
    def __init__(self) -> None:
        self._workers = Workers("jazz.files.sql.worker", 2, single_use=True, forks=True, per_workspace=1)

    async def query(
        self, caller: Caller, sql: str, files: Sequence[tuple[str, Sequence[str], bytes]]
    ) -> QueryResult:
        question = [sql, [each[:2] for each in files], *(each[2] for each in files)]
        try:
            answer = await self._workers.ask(caller, question)
        except WorkerEnded as ended:
            raise ended.outage or invalid(
                "The query takes more memory or time than is allowed.", []
            ) from None
        if len(answer) == 1:
            raise invalid(answer[0], [])
        return QueryResult(*answer)

    def close(self) -> None:
        self._workers.close()
