"""The store, on SQLite or PostgreSQL."""

from jazz.storage.errors import StorageError

__all__ = ["StorageError"]
