"""Running replies' leases, and their model calls' reservations, in SQL. Both tables are always small."""

from collections.abc import Collection

import sqlalchemy as sa
from sqlmodel import col, delete, select, update

from domain.records.governance import Reservation
from domain.records.replies.reply import Lease
from jazz.storage.repositories import Repository
from jazz.storage.rows import select_record, values_of
from jazz.storage.scope import in_workspace, owned
from jazz.storage.session import possible_ids
from jazz.storage.tables.replies import LeaseRow, ReservationRow

_OWN_LEASE = owned(LeaseRow, "person_id")
_THE_LEASE = in_workspace(LeaseRow) & (col(LeaseRow.reply_id) == sa.bindparam("reply"))
_LOCK_LEASE = select_record(LeaseRow).where(_THE_LEASE).with_for_update()
_RELEASE_LEASE = delete(LeaseRow).where(_THE_LEASE)
_OWN_CONVERSATIONS = select(LeaseRow.conversation_id).where(_OWN_LEASE)

_RESERVATION_OF_SUBJECT = select_record(ReservationRow).where(
    in_workspace(ReservationRow), col(ReservationRow.subject_id) == sa.bindparam("subject")
)
_RELEASE_RESERVATION = delete(ReservationRow).where(
    in_workspace(ReservationRow), col(ReservationRow.request_id) == sa.bindparam("request")
)


class SqlLeases(Repository):
    def lock(self, reply_id: str) -> Lease | None:
        rows = self._session.rows(_LOCK_LEASE, reply=reply_id) if possible_ids([reply_id]) else []
        return next((Lease(**row._asdict()) for row in rows), None)

    def lock_own(self, conversation_ids: Collection[str] | None) -> list[str]:
        query = select(LeaseRow.reply_id).where(_OWN_LEASE).with_for_update()
        if conversation_ids is not None:
            query = query.where(col(LeaseRow.conversation_id).in_(conversation_ids))
        return list(self._session.exec(query))

    def own_conversation_ids(self) -> list[str]:
        return [row.conversation_id for row in self._session.rows(_OWN_CONVERSATIONS)]

    def add(self, lease: Lease) -> None:
        self._session.insert(LeaseRow, [values_of(lease)])

    def release(self, reply_id: str) -> None:
        self._session.run(_RELEASE_LEASE, reply=reply_id)

    def forget_person(self) -> None:
        self._session.exec(update(LeaseRow).where(_OWN_LEASE).values(person_id=None))


class SqlReservations(Repository):
    def of_subject(self, subject_id: str) -> Reservation | None:
        rows = self._session.rows(_RESERVATION_OF_SUBJECT, subject=subject_id)
        return next((Reservation(**row._asdict()) for row in rows), None)

    def add(self, reservation: Reservation) -> None:
        self._session.insert(ReservationRow, [values_of(reservation)])

    def release(self, request_id: str) -> None:
        self._session.run(_RELEASE_RESERVATION, request=request_id)

    def forget_person(self) -> None:
        own = owned(ReservationRow, "person_id")
        self._session.exec(update(ReservationRow).where(own).values(person_id=None))
