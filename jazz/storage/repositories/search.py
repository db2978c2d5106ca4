"""Finding a page of matching conversations.

A common word fills a page from the newest few conversations, where the index would list most of the history.
A rare word is the reverse. So a search reads the newest while they keep matching, then asks the index.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import aliased
from sqlmodel import col, select

from domain.ports.history import Listed
from domain.records.history import ConversationFilter
from domain.records.paging import PageRequest, TimeKey
from domain.records.search import Terms
from jazz.storage import fragments, matching
from jazz.storage.databases.database import TITLE_POSITION, Database
from jazz.storage.keyset import NewestFirst
from jazz.storage.repositories import conversation_rows as rows
from jazz.storage.rows import Row, Statement, select_record, table_of
from jazz.storage.scope import Condition, in_workspace, unindexed
from jazz.storage.session import IDS, CallerSession
from jazz.storage.tables.history import ConversationRow, MessageRow

_FIRST_SCAN = 10
_SCAN_GROWTH = 8
_LARGEST_BATCH = 1_000
# Reading goes on while at least one conversation in this many matches.
_WORTH_SCANNING = 6

AWAITS_INDEX: Condition = sa.and_(
    in_workspace(MessageRow),
    col(MessageRow.search_tag).in_(sa.bindparam("tags", expanding=True)),
    # Spelt as its partial index is, or SQLite would not see that the index applies.
    sa.text("NOT in_index"),
)


def hit_position(
    database: Database, conversation: type[ConversationRow], terms: Terms
) -> sa.ColumnElement[Any]:
    """The newest matching message's position, else the title's if that matches, else null."""

    def has_every_term(folded: Any, text: Any) -> Condition:
        return matching.has_every_term(database, folded, text, terms)

    message = aliased(MessageRow)
    newest = (
        select(col(message.position))
        .where(
            in_workspace(message),
            col(message.conversation_id) == col(conversation.id),
            has_every_term(message.folded, message.text),
        )
        .order_by(col(message.position).desc())
        .limit(sa.literal_column("1"))
        .correlate(conversation)
    )
    title = sa.case(
        (has_every_term(conversation.folded, conversation.title), sa.literal_column(str(TITLE_POSITION)))
    )
    return sa.func.coalesce(newest.scalar_subquery(), title)


@lru_cache(maxsize=256)
def _scan(database: Database, shape: ConversationFilter, resumed: bool) -> Statement:
    hit = hit_position(database, ConversationRow, shape.terms)
    return rows.newest_first(shape.order).paged(
        select_record(ConversationRow, hit=hit).where(rows.selected_by(shape)), resumed=resumed
    )


@lru_cache(maxsize=256)
def _proposals(database: Database, shape: ConversationFilter) -> Statement:
    order = rows.newest_first(shape.order)
    # One statement, so that a message is in one or the other even while the job is indexing it.
    proposed: sa.SelectBase = sa.union_all(
        select(MessageRow.conversation_id).where(AWAITS_INDEX), database.index_lookup()
    )
    return select(order.time.label("time"), col(ConversationRow.id)).where(
        in_workspace(ConversationRow),
        database.among(table_of(ConversationRow).c.id, proposed),
        unindexed(rows.selected_by(shape) & order.past_cursor),
    )


@lru_cache(maxsize=256)
def _check(database: Database, shape: ConversationFilter) -> Statement:
    return select_record(ConversationRow, hit=hit_position(database, ConversationRow, shape.terms)).where(
        in_workspace(ConversationRow), col(ConversationRow.id).in_(IDS), unindexed(rows.selected_by(shape))
    )


@lru_cache(maxsize=64)
def _tags(shape: ConversationFilter) -> Statement:
    return select(col(ConversationRow.search_tag)).where(rows.selected_by(shape)).distinct()


class Search:
    def __init__(self, session: CallerSession, where: ConversationFilter) -> None:
        self._session = session
        self._database = session.database
        self._where = where
        self._shape = rows.shape_of(where)
        self._parameters = rows.parameters(where)

    def page(self, page: PageRequest[TimeKey]) -> list[Listed]:
        probes = fragments.probes(self._where.terms)
        found: list[Listed] = []
        batch, after = _FIRST_SCAN, page.after
        while True:
            scanned = self._scan(batch, after)
            hits = rows.load_hits([row for row in scanned if row.hit is not None])
            found += hits
            missing = page.rows - len(found)
            if missing <= 0 or len(scanned) < batch:
                return found[: page.rows]
            [(last, _)] = rows.load_hits(scanned[-1:])
            after = last.sort_key(self._where.order)
            if probes and len(hits) * _WORTH_SCANNING < batch:
                return found + self._from_index(probes, missing, after)
            likely_enough = missing * batch // len(hits) + 2 if hits else _LARGEST_BATCH
            batch = min(likely_enough, batch * _SCAN_GROWTH, _LARGEST_BATCH)

    def _scan(self, count: int, after: TimeKey | None) -> Sequence[Row]:
        statement = _scan(self._database, self._shape, after is not None)
        window = NewestFirst.parameters(PageRequest(count, after)) | {"limit": count}
        return self._session.rows(statement, **self._parameters, **window)

    def _from_index(self, probes: list[fragments.Probe], wanted: int, after: TimeKey) -> list[Listed]:
        tags = [self._session.search_tag]
        if self._where.project_id is not None:
            tags = [
                row.search_tag for row in self._session.rows(_tags(self._shape), **self._parameters)
            ] or tags
        proposals = self._session.rows(
            _proposals(self._database, self._shape),
            index_query=self._database.index_query(tags, probes),
            tags=tags,
            **self._parameters,
            **NewestFirst.parameters(PageRequest(wanted, after)),
        )
        ids = [row_id for _, row_id in sorted(map(tuple, proposals), reverse=True)]
        found: list[Listed] = []
        start, batch = 0, wanted
        while start < len(ids) and len(found) < wanted:
            some = ids[start : start + batch]
            checked = self._session.rows(_check(self._database, self._shape), ids=some, **self._parameters)
            hits = {row.id: row for row in checked if row.hit is not None}
            found += rows.load_hits([hits[each] for each in some if each in hits])
            start, batch = start + batch, min(batch * 2, _LARGEST_BATCH)
        return found[:wanted]
