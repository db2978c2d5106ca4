"""The long run of the fault suite. It exits with 1 on a violation, and otherwise with 2 if it ended early."""

import argparse
import math
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from jazz.setting_types import sqlite_url
from tests.faults.deployment import IMPATIENT, Deployment, crashable_cluster
from tests.faults.run import Run

PROGRESS_SECONDS = 30

parser = argparse.ArgumentParser(prog="scripts/fault-suite", description=__doc__)
parser.add_argument("--operations", type=int, default=10_000, help="at least this many (default: 10000)")
parser.add_argument("--faults", type=int, default=100, help="default: 100")
parser.add_argument("--seed", type=int, default=1, help="default: 1")
parser.add_argument("--sqlite", action="store_true", help="one instance on SQLite")
parser.add_argument(
    "--minutes", type=float, default=math.inf, help="after this long, or on SIGTERM, check what has been done"
)
options = parser.parse_args()
started = reported = time.monotonic()
asked_to_stop = threading.Event()


def progress():
    done, seconds = run.journal.operations.total(), time.monotonic() - started
    return (
        f"{done:,} of {options.operations:,} operations,"
        f" {deployment.faults.total()} of {options.faults} faults,"
        f" {seconds:.0f} s, {done / seconds:.1f} a second"
    )


def observe():
    global reported
    if time.monotonic() - reported >= PROGRESS_SECONDS:
        reported = time.monotonic()
        print(progress(), flush=True)
    return asked_to_stop.is_set() or time.monotonic() - started > 60 * options.minutes


with ExitStack() as opened:
    # The process that forks the instances inherits this, and so outlives a SIGTERM to the whole group.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if options.sqlite:
        postgres = None
        url = sqlite_url(Path(opened.enter_context(tempfile.TemporaryDirectory())) / "jazz.db")
    else:
        postgres = opened.enter_context(crashable_cluster())
        url = postgres.create_database()
    deployment = opened.enter_context(
        Deployment(url, options.seed, postgres, reply_lease_seconds=3, **IMPATIENT)
    )
    signal.signal(signal.SIGTERM, lambda *_: asked_to_stop.set())
    run = Run(deployment, options.seed, forks=80, observe=observe)
    violations, journal = run.work(options.operations, options.faults), run.journal
    takeovers = Counter(row.kind for row in deployment.sql("SELECT kind FROM takeovers"))

replies = {reply["id"]: reply for endings in journal.endings.values() for reply in endings}
for name, counts in {
    "operations": journal.operations,
    "faults": deployment.faults,
    "stops": Counter({f"status {status}:": n for status, n in deployment.exit_statuses.items()}),
    "provider faults": deployment.provider_faults,
    "replies": Counter((reply["error"] or {}).get("code", reply["status"]) for reply in replies.values()),
    "replies with tools": Counter(journal.task_endings.values()),
    "tool calls": Counter(call.name for call in deployment.tools.calls),
    "jobs taken over": takeovers,
    "errors seen": journal.codes,
}.items():
    print(
        f"{counts.total():,} {name}: "
        + ", ".join(f"{kind} {count:,}" for kind, count in counts.most_common())
    )
print(f"{len(journal.threads):,} questions in threads, {len(deployment.library_prompts):,} of collections")
print(f"{journal.retries:,} retries, {journal.resumes:,} resumed streams")
print(progress(), *violations, f"{len(violations)} violations", sep="\n")
ended_early = journal.operations.total() < options.operations or deployment.faults.total() < options.faults
sys.exit(1 if violations else 2 if ended_early else 0)
