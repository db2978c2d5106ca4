"""Made-up customers and invoices, and the reminders sent since the start. Your database goes here."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

WORKSPACE = "demo"


@dataclass
class Reminder:
    message: str
    sent_by: str
    sent_at: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))


@dataclass
class Invoice:
    number: str
    customer: str
    dollars: int
    # Zero once it is paid.
    days_late: int
    note: str
    reminders: list[Reminder] = field(default_factory=list)


_INVOICES = [
    Invoice("INV-1987", "Harbour Foods", 11_900, 0, "Paid by bank transfer."),
    Invoice("INV-2012", "Oakline Joinery", 3_100, 0, "Paid by card."),
    Invoice("INV-2030", "Tern Logistics", 5_900, 0, "Paid by direct debit."),
    Invoice("INV-2041", "Harbour Foods", 12_400, 64, "It went to an accounts mailbox that has since closed."),
    Invoice("INV-2057", "Lumen Print", 860, 47, "Their card has expired."),
    Invoice("INV-2063", "Oakline Joinery", 7_250, 38, "It waited for a purchase order number, now added."),
    Invoice("INV-2078", "Tern Logistics", 5_900, 21, "The direct debit failed after they changed banks."),
    Invoice("INV-2084", "Juniper Dental", 1_480, 12, "They queried one line, and have had our answer."),
    Invoice("INV-2090", "Kestrel Cycles", 320, 4, "They pay at the end of each month."),
]


def invoices_of(workspace: str) -> list[Invoice]:
    """Oldest first."""
    return _INVOICES if workspace == WORKSPACE else []
