"""Keyset paging, newest first."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, TypeVar

import sqlalchemy as sa

from domain.records.paging import PageRequest, TimeKey
from jazz.storage.columns import KEY, Time
from jazz.storage.rows import Statement
from jazz.storage.scope import Condition
from jazz.storage.session import LIMIT

Query = TypeVar("Query", bound=Statement)

# A cursor that is one key.
AFTER = sa.bindparam("after", type_=KEY)
_CURSOR = sa.tuple_(sa.bindparam("after_time", type_=Time), sa.bindparam("after_id", type_=KEY))


class NewestFirst:
    """By a time, then the id. The cursor and the limit are parameters, so a statement can be built once."""

    def __init__(self, time: sa.SQLColumnExpression[datetime], row_id: sa.SQLColumnExpression[str]) -> None:
        self.time = time
        self.past_cursor: Condition = sa.tuple_(time, row_id) < _CURSOR
        self._order = (time.desc(), row_id.desc())

    def paged(self, statement: Query, *, resumed: bool) -> Query:
        if resumed:
            statement = statement.where(self.past_cursor)
        return statement.order_by(*self._order).limit(LIMIT)

    def first_and_later_pages(self, statement: Statement) -> dict[bool, Statement]:
        return {resumed: self.paged(statement, resumed=resumed) for resumed in (False, True)}

    @staticmethod
    def parameters(page: PageRequest[TimeKey]) -> dict[str, object]:
        time, row_id = page.after or (None, None)
        return {"limit": page.rows, "after_time": time, "after_id": row_id}


def least_of(minimums: Iterable[sa.Select[Any]]) -> sa.Select[Any]:
    """The least of several tables' next keys. Each is one step in an index, however many rows share it."""
    found = sa.union_all(*minimums).subquery()
    return sa.select(sa.func.min(found.c[0]))
