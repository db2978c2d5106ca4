"""The time by PostgreSQL's clock, so that instances agree on leases whatever their own clocks say."""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from domain.records.errors import Unavailable
from jazz.storage.columns import Time
from jazz.storage.store import SqlStore

_NOW = sa.select(sa.func.clock_timestamp(type_=Time))
_CHECK_EVERY_SECONDS = 5
# A smaller error is left alone, so that the time does not step back and forth.
_TOLERANCE_SECONDS = 0.002


class DatabaseClock:
    """Between two readings of the database's time it counts seconds itself, which costs no query."""

    def __init__(self) -> None:
        # The time at which the monotonic clock read zero.
        self._origin = datetime.now(UTC) - timedelta(seconds=time.monotonic())

    def __call__(self) -> datetime:
        return self._origin + timedelta(seconds=time.monotonic())

    async def synchronize(self, store: SqlStore) -> None:
        await store.pools.read(None, self._read)

    async def keep_synchronized(self, store: SqlStore) -> None:
        while True:
            await asyncio.sleep(_CHECK_EVERY_SECONDS)
            with suppress(Unavailable):
                await self.synchronize(store)

    def _read(self, connection: sa.Connection) -> None:
        """Corrects the clock only if the database's time lies outside the query's round trip."""
        asked = self()
        actual: datetime = connection.execute(_NOW).scalar_one()
        error = actual - min(max(actual, asked), self())
        if abs(error.total_seconds()) > _TOLERANCE_SECONDS:
            self._origin += error
