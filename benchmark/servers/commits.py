"""Another commit of this repository, to measure beside the working tree."""

import subprocess
from pathlib import Path

from benchmark.inputs.cache import cached
from benchmark.servers.processes import ROOT


def find(name: str) -> str | None:
    """The short hash of a branch, tag or commit."""
    command = ["git", "rev-parse", "--verify", "--short", "--end-of-options", f"{name}^{{commit}}"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.strip() or None


def current() -> str:
    """The working tree's. Changes to the docs do not count, as a run makes them."""
    command = ["git", "status", "--porcelain", "--", ":!docs", ":!*.md"]
    changed = subprocess.run(command, cwd=ROOT, capture_output=True).stdout
    return f"`{find('HEAD')}`{' with changes' * bool(changed)}"


def checked_out(commit: str, cache: Path) -> Path:
    def make(folder: Path) -> None:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)

    return cached(cache / f"commit-{commit}", make)
