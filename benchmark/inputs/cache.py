"""Keeps what is slow to make between runs."""

import fcntl
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_MARKER = "complete"


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def cached(folder: Path, make: Callable[[Path], None]) -> Path:
    """Fills `folder` once, or waits for the run that is filling it. An interrupted attempt is thrown away."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / _MARKER).exists():
            progress(f"  making {folder}, once")
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / _MARKER).touch()
    return folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="jazz-benchmark-") as name:
        Path(name).chmod(0o711)  # Started by root, PostgreSQL runs as another user.
        yield Path(name)


def copy_contents(source: Path, destination: Path) -> None:
    """Keeps owners, which shutil does not. The copy is not yet a complete entry of the cache."""
    entries = [entry for entry in source.iterdir() if entry.name != _MARKER]
    subprocess.run(["cp", "-pR", *entries, destination], check=True)
