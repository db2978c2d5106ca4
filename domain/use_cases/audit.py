"""Writing the audit log."""

from domain.ports import Transaction
from domain.records.governance import AuditAction, AuditEvent
from domain.records.ids import IdKind, new_id


def record(
    tx: Transaction,
    action: AuditAction,
    *subject_ids: str,
    detail: str | None = None,
    anonymous: bool = False,
    actor_id: str | None = None,
) -> None:
    """One event for each subject, or one without a subject."""
    actor_id = None if anonymous else actor_id or tx.caller.person_id
    tx.audit_log.add(
        [
            AuditEvent(new_id(IdKind.AUDIT_EVENT), action, actor_id, subject_id, detail, tx.now)
            for subject_id in subject_ids or [None]
        ]
    )
