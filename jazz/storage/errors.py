"""The one storage error that a command shows."""


class StorageError(Exception):
    """The database cannot be opened. The message is one line, fit to print."""
