"""`jazz eval`."""

import asyncio
import json
import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from domain.records.callers import OPERATOR, Caller, Permission
from domain.records.library.knowledge import Audience
from jazz.cli.common import (
    Demo,
    existing_store,
    fail,
    progress_bars,
    read_settings,
    require_known_workspace,
    run_until_stopped,
)
from jazz.cli.server import with_database_in, with_samples
from jazz.settings import Settings
from jazz.terminal import printable

if TYPE_CHECKING:
    from rich.progress import Progress

    from jazz.evaluation.cases import CasesFile

_STOPPED = "Stopped. Nothing was kept."


def _print_schema(wanted: bool) -> None:
    if wanted:
        from jazz.evaluation.cases import CasesFile

        print(json.dumps(CasesFile.model_json_schema(), indent=2))
        raise typer.Exit


def _writable(path: Path | None) -> Path | None:
    """Checked first, so that no evaluation is paid for and then lost."""
    if path and (path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK)):
        raise typer.BadParameter("must be a file that can be written, in a folder that exists")
    return path


def evaluate(
    cases: Annotated[Path, typer.Argument(metavar="CASES.yaml")],
    repeat: Annotated[int, typer.Option(min=1, max=100, help="Times to ask each case.")] = 1,
    at_once: Annotated[int, typer.Option(min=1, max=16, help="Cases to ask side by side.")] = 4,
    model: Annotated[str | None, typer.Option(help="Answers in place of each assistant's model.")] = None,
    knowledge: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=FOLDER", help="A collection to try. Repeat it. Implies --temporary."),
    ] = None,
    temporary: Annotated[bool, typer.Option("--temporary", help="Use a new, temporary database.")] = False,
    junit: Annotated[Path | None, typer.Option(callback=_writable, help="Write JUnit XML here.")] = None,
    save: Annotated[Path | None, typer.Option(callback=_writable, help="Write JSON for --baseline.")] = None,
    baseline: Annotated[Path | None, typer.Option(help="Show what changed since --save wrote this.")] = None,
    demo: Demo = False,
    schema: Annotated[
        bool,
        typer.Option("--schema", callback=_print_schema, is_eager=True, help="Print the file's JSON Schema."),
    ] = False,
) -> None:
    """Ask each case, and check its answer. No tool writes. Exits with 1 unless every case passes."""
    from jazz.evaluation import report
    from jazz.observability.logs import configure_logging

    # A fallback would answer for a model that cannot be reached, and its case could pass.
    changes = {"model_fallbacks": [], "drain_seconds": 0, "running_replies_per_person": sys.maxsize}
    settings = read_settings(demo=demo).model_copy(
        update=changes | {"log_level": "warning", "log_format": "text"}
    )
    configure_logging(settings)
    try:
        earlier = baseline and report.SAVED.validate_json(baseline.read_bytes())
    except (OSError, ValueError):
        fail(f"--baseline needs a file that --save wrote, and {baseline} is not one.")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it as ignored.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with ExitStack() as opened:
        folder = Path(opened.enter_context(TemporaryDirectory(prefix="jazz-eval-")))
        if demo:
            settings, sample_tools = with_samples(settings, folder, opened)
            if sample_tools:
                sample_tools.start()
        file = _read_cases(cases, settings)
        if not (settings.model or settings.models_config):
            fail("Set JAZZ_MODEL or JAZZ_MODELS_CONFIG, as the server has them.")
        progress = opened.enter_context(progress_bars())
        if temporary or knowledge:
            settings = with_database_in(settings, folder)
            _fill(settings, file.workspace, knowledge or [], progress)
        elif file.workspace != settings.platform_workspace:
            with existing_store(settings) as store:
                require_known_workspace(store, Caller(file.workspace, OPERATOR), "`workspace`")
        from jazz.evaluation.asking import ask_cases

        try:
            runs = asyncio.run(ask_cases(settings, file, model, repeat, at_once, progress))
        except KeyboardInterrupt:
            fail(_STOPPED)
    if save:
        save.write_bytes(report.SAVED.dump_json(runs, indent=2) + b"\n")
    if junit:
        junit.write_bytes(report.as_junit(runs, cases.name))
    lines = [*report.describe(runs), *(report.compare(runs, earlier) if earlier else ())]
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())
    if any(run.outcome != "PASS" for run in runs):
        raise SystemExit(1)


def _read_cases(path: Path, settings: Settings) -> "CasesFile":
    from jazz.assistants import read_assistants
    from jazz.evaluation.cases import CasesFile
    from jazz.yaml_file import read_yaml

    keys = [each.key for each in read_assistants(settings) if each.key]
    try:
        return read_yaml(path, CasesFile, {"assistant": keys, "judge": settings.eval_model})
    except ValueError as error:
        fail(printable(f"{path}: {error}"))


def _fill(settings: Settings, workspace: str, collections: list[str], progress: "Progress") -> None:
    from jazz.app import open_store
    from jazz.sync.database import open_collection
    from jazz.sync.folder import Links, read_folder, synchronize

    operator = Caller(workspace, OPERATOR, frozenset({Permission.MANAGE_KNOWLEDGE}))
    with open_store(settings):
        for key, _, folder in (each.partition("=") for each in collections):
            if not (folder and (found := read_folder(Path(folder).expanduser())).files):
                fail(f"--knowledge takes KEY=FOLDER, and {folder or key} is not a folder with documents.")
            opening = open_collection(settings, operator, key, Audience.WORKSPACE)
            syncing = synchronize(found, opening, Links(None, None), progress, delete=False)
            if failures := run_until_stopped(syncing, _STOPPED).failures:
                fail("\n".join(printable(f"{path}: {cause}") for path, cause in sorted(failures.items())))
