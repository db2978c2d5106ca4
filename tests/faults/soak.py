"""Keeps one worker lightly busy, and exits with 1 unless what it and its children hold levels off."""

import argparse
import sys
import tempfile
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from statistics import median_low

import psutil

from jazz.setting_types import sqlite_url
from tests.faults.deployment import IMPATIENT, Deployment
from tests.faults.run import Approver, Eraser, Librarian, Reader, Run, Tab, Uploader
from tests.support.process import JAZZ

RESTS = {Tab: 5, Approver: 15, Uploader: 3, Eraser: 40, Librarian: 6, Reader: 6}
# How far each may rise from the run's middle third to its last. Pools and allocators grow in steps.
ALLOWED_RISE = {"worker MiB": 8, "children MiB": 8, "threads": 3, "children": 1, "open files": 6}
_ROWS = 9


def sample(worker):
    """In the order of ALLOWED_RISE. Threads and open files include the children's."""
    held = []
    for process in (worker, *worker.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            held.append((process.memory_info().rss // 2**20, process.num_threads(), process.num_fds()))
    memory, threads, files = zip(*held, strict=True)
    return memory[0], sum(memory[1:]), sum(threads), len(held) - 1, sum(files)


def medians(samples, periods):
    """A row for each period. A median leaves out what work in flight holds."""
    ends = [len(samples) * number // periods for number in range(periods + 1)]
    return [list(map(median_low, zip(*samples[a:b], strict=True))) for a, b in pairwise(ends)]


def still_rising(samples):
    _, middle, last = medians(samples, 3)
    for (name, allowed), before, after in zip(ALLOWED_RISE.items(), middle, last, strict=True):
        if after - before > allowed:
            yield f"{name} rose from {before} to {after}"


def soak(minutes, program=JAZZ):
    """Prints the table, and gives what is wrong."""
    samples = []

    def observe():
        if time.monotonic() - started >= len(samples):
            samples.append(sample(worker))
        return len(samples) > max(60 * minutes, _ROWS)

    with (
        tempfile.TemporaryDirectory() as folder,
        Deployment(sqlite_url(Path(folder, "jazz.db")), 1, program=program, **IMPATIENT) as deployment,
    ):
        worker, started = psutil.Process(deployment.instances[0].pid), time.monotonic()
        run = Run(deployment, 1, rests=RESTS, observe=observe)
        violations, done = run.work(sys.maxsize), run.journal.operations
        cpu_seconds = sum(worker.cpu_times()[:4])
    print(*(f"{name:>13}" for name in ("to minute", *ALLOWED_RISE)))
    for number, row in enumerate(medians(samples, _ROWS), 1):
        print(f"{len(samples) / 60 * number / _ROWS:13.1f}", *(f"{value:13}" for value in row))
    print(
        f"{done.total():,} operations, with {done['watch']:,} streams and {done['upload']:,} uploads,"
        f" took the worker {cpu_seconds:.0f} s of CPU"
    )
    return [*violations, *still_rising(samples)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument(
        "--minutes", type=float, default=20, help="the first third is for warming up (default: 20)"
    )
    wrong = soak(parser.parse_args().minutes)
    print("\n".join(wrong) or "All levelled off.")
    sys.exit(bool(wrong))
