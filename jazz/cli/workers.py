"""How workers know that all of them have drained: each shares a lock on one file until it has."""

import asyncio
import sys
from pathlib import Path

if sys.platform != "win32":
    import fcntl


class DrainBarrier:
    """A watcher may be on another worker than its reply, so none closes its connections before the rest.

    The system drops a killed worker's lock. On Windows nobody waits, and such a watcher has to reconnect.
    """

    def __init__(self, lock_file: Path) -> None:
        self._file = lock_file.open("a")
        if sys.platform != "win32":
            fcntl.flock(self._file, fcntl.LOCK_SH)

    async def arrive(self, deadline: float) -> None:
        """Waits for the other workers, until the event loop's clock reaches `deadline`."""
        with self._file:
            if sys.platform == "win32":
                return
            fcntl.flock(self._file, fcntl.LOCK_UN)
            while asyncio.get_running_loop().time() < deadline:
                try:
                    fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    return
                except BlockingIOError:
                    await asyncio.sleep(0.05)
