"""Measures real Jazz servers on both databases, and prints a table. By default, the headline rows."""

import argparse
import asyncio
import resource
import signal
import sys
import time
from contextlib import AsyncExitStack
from pathlib import Path

import platformdirs

from benchmark.inputs.cache import progress, scratch_folder
from benchmark.inputs.data import Data
from benchmark.lab import Lab
from benchmark.reporting.docs import PAGE, write_docs
from benchmark.reporting.report import line, origin, table
from benchmark.reporting.results import DATABASES, Failure, Measure, Row, System, Target
from benchmark.rows import DEFAULT, MEASUREMENTS
from benchmark.servers import commits
from benchmark.servers.processes import ROOT
from benchmark.sizes import SIZES
from tests.support.postgres import MISSING, programs_folder

OPEN_FILES = 10_000


def _names(text: str) -> list[str]:
    names = text.replace(",", " ").split()
    for name in names:
        if name not in [*MEASUREMENTS, *DATABASES]:
            raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join([*MEASUREMENTS, *DATABASES])}")
    return names


def _commit(name: str) -> str:
    if commit := commits.find(name):
        return commit
    raise argparse.ArgumentTypeError(f"this clone has no commit {name}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    add = parser.add_argument
    add("--all", action="store_true", help="every row")
    names = f"rows ({', '.join(MEASUREMENTS)}) and databases ({', '.join(DATABASES)}), separated by commas"
    add("--only", type=_names, action="extend", default=[], metavar="NAMES", help=names)
    add("--open-webui", action="store_true", help="measure it too; the first run installs it from PyPI")
    add("--against", type=_commit, metavar="COMMIT", help="measure that commit too, taking turns with it")
    add("--size", choices=SIZES, default="full", help="small suits --against; tiny only shows that it works")
    cache = platformdirs.user_cache_path("jazz-benchmark")
    add("--cache", type=Path, default=cache, metavar="FOLDER", help="for loaded data (default: %(default)s)")
    add("--public-sets", type=Path, metavar="FOLDER", help="holds xquad.*.json, locomo/ and mtrag/")
    docs = ROOT / "docs"
    add("--write", nargs="?", const=docs, type=Path, metavar="FOLDER", help="put the rows in the docs")
    return parser


def _options() -> argparse.Namespace:
    parser = _parser()
    options = parser.parse_args()
    named_rows = [name for name in MEASUREMENTS if name in options.only]
    options.rows = named_rows or [name for name in MEASUREMENTS if options.all or name in DEFAULT]
    options.systems = {database for database in DATABASES if database in options.only} or set(DATABASES)
    options.systems |= {System.OPEN_WEBUI} if options.open_webui else set()
    if System.POSTGRESQL in options.systems and programs_folder() is None:
        parser.error(f"{MISSING}. Install them, or add --only sqlite.")
    if options.public_sets and not options.public_sets.is_dir():
        parser.error(f"{options.public_sets} is not a folder.")
    if options.write and not (options.write / PAGE).is_file():
        parser.error(f"{options.write} has no {PAGE}.")
    return options


async def _measure(name: str, lab: Lab) -> list[Row]:
    rows: list[Row] = []
    start = time.monotonic()
    try:
        async for row in MEASUREMENTS[name](lab):
            for shown in row.as_shown():
                rows.append(shown)
                progress(line(shown))
    except Exception as error:
        rows.append(Row(name, dict.fromkeys(lab.databases, Failure.of(error)), Target(Measure.ITSELF)))
        progress(line(rows[-1]))
    progress(f"  {name} took {time.monotonic() - start:.0f} s")
    return rows


async def _run(options: argparse.Namespace) -> int:
    data = Data(options.cache.resolve(), SIZES[options.size])
    async with AsyncExitStack() as exits:
        scratch = exits.enter_context(scratch_folder())
        lab = Lab(data, options.systems, scratch, exits, options.against, options.public_sets)
        run = origin(options.size, options.systems)
        rows = [row for name in options.rows for row in await _measure(name, lab)]
        # Before the servers stop, so that one that will not cannot lose the results.
        print(run, table(rows), sep="\n\n", flush=True)
        if options.write:
            write_docs(options.write, run, [row for row in rows if row.beside != options.against])
    return int(any(row.failures for row in rows))


def main() -> int:
    options = _options()
    # SIGTERM cleans up as Ctrl-C does, also in a background job, which starts with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    # A live stream takes three sockets, and the usual limit is 1,024. The servers inherit this one.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(OPEN_FILES, hard) if hard > 0 else OPEN_FILES, hard))
    return asyncio.run(_run(options))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
