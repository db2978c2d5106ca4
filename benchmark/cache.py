"""Keeps what is slow to make between runs."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import RLock

_making = RLock()


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def cached(folder: Path, make: Callable[[Path], None]) -> Path:
    """Fills `folder` once. What an interrupted attempt left there is thrown away."""
    marker = folder / "complete"
    with _making:
        if not marker.exists():
            progress(f"  making {folder}, once")
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            make(folder)
            marker.touch()
    return folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="jazz-benchmark-") as name:
        Path(name).chmod(0o711)  # Started by root, PostgreSQL runs as another user.
        yield Path(name)


def copy_contents(source: Path, destination: Path) -> None:
    """Keeps owners, which shutil does not."""
    subprocess.run(["cp", "-pR", f"{source}/.", destination], check=True)
