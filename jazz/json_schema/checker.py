"""Checks for the server: in worker processes, with people taking turns."""

from hashlib import blake2b

from cachetools import LRUCache

from domain.records.callers import Caller
from domain.records.errors import ErrorCode, JazzError
from jazz.runtime.workers import WorkerEnded, Workers

_REMEMBERED_SCHEMAS = 10_000


class BoundedChecker:
    def __init__(self) -> None:
        self._workers = Workers("jazz.json_schema.worker", 2)
        # A client sends the same schemas with every question.
        self._known_valid: LRUCache[tuple[str, str, bytes], bool] = LRUCache(_REMEMBERED_SCHEMAS)

    async def schema_problem(self, caller: Caller, schema: str) -> str | None:
        key = caller.workspace_id, caller.person_id, blake2b(schema.encode(errors="surrogatepass")).digest()
        if self._known_valid.get(key):
            return None
        try:
            problem = await self._ask(caller, schema, None)
        except WorkerEnded:
            return "it is too complex to check"
        if problem is None:
            self._known_valid[key] = True
        return problem

    async def arguments_problem(self, caller: Caller, schema: str, arguments: str) -> str | None:
        """What cannot be checked is left for the tool itself to judge."""
        try:
            return await self._ask(caller, schema, arguments)
        except WorkerEnded:
            return None
        except JazzError as error:
            if error.code is not ErrorCode.RATE_LIMITED:
                raise
            return None

    def close(self) -> None:
        self._workers.close()

    async def _ask(self, caller: Caller, schema: str, arguments: str | None) -> str | None:
        problem: str | None = (await self._workers.ask(caller, [schema, arguments]))[0]
        return problem
