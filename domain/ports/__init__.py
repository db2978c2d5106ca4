"""What the domain needs from a database."""

from domain.ports.store import Clock, Store, Transaction, Upkeep

__all__ = ["Clock", "Store", "Transaction", "Upkeep"]
