"""The domain's storage ports, in SQL."""

from jazz.storage.session import CallerSession


class Repository:
    def __init__(self, session: CallerSession) -> None:
        self._session = session
