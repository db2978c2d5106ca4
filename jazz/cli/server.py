"""`jazz demo` and `jazz serve`."""

import errno
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from jazz.cli.common import check_files, fail, read_settings
from jazz.demo.sample_host.serving import SampleToolServer, write_assistants
from jazz.setting_types import sqlite_url
from jazz.settings import EMBEDDED, Settings

logger = logging.getLogger("jazz.server")

LOOPBACK = "127.0.0.1"
# Longer than load balancers' usual 60 s, or they send requests on connections that are being closed.
KEEP_ALIVE_SECONDS = 75

Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")]


def demo(
    port: Port = 8000,
    in_memory: Annotated[
        bool, typer.Option("--in-memory", help="Start from the samples, and keep nothing afterwards.")
    ] = False,
) -> None:
    """Try Jazz on this computer, with sample data and no sign-in."""
    settings = read_settings(demo=True)
    with ExitStack() as opened:
        listener = opened.enter_context(_listen(LOOPBACK, port))
        folder = opened.enter_context(TemporaryDirectory(prefix="jazz-demo-"))
        if in_memory:
            settings = with_database_in(settings, Path(folder))
        settings, sample_tools = with_samples(settings, Path(folder), opened)

        def welcome() -> None:
            if sample_tools:
                sample_tools.start()
            _welcome(settings, _address(listener))

        _run(
            settings,
            listener,
            demo=True,
            on_ready=welcome,
            clean_up=partial(rmtree, folder, ignore_errors=True),
        )


def with_database_in(settings: Settings, folder: Path) -> Settings:
    return settings.model_copy(
        update={"database_url": sqlite_url(folder / "demo.db"), "database_listen_url": None}
    )


def with_samples(
    settings: Settings, folder: Path, opened: ExitStack
) -> tuple[Settings, SampleToolServer | None]:
    """The demo's model, tools and assistants, where none are set. The tools' server is yet to be started."""
    changes: dict[str, object] = {}
    if not (settings.model or settings.models_config):
        changes["model"] = EMBEDDED
    if not settings.embedding_model:
        changes["embedding_model"] = EMBEDDED
    if "log_level" not in settings.model_fields_set:
        changes["log_level"] = "warning"  # Request logs would scroll the addresses out of sight.
    sample_tools = None
    if not settings.mcp_config:
        sample_tools = opened.enter_context(closing(SampleToolServer(_listen(LOOPBACK, 0))))
        changes["mcp_config"] = str(sample_tools.write_config(folder))
    settings = settings.model_copy(update=changes)
    if not settings.assistants_config:
        settings = settings.model_copy(update={"assistants_config": write_assistants(folder, settings)})
    return settings, sample_tools


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 for all.")] = LOOPBACK,
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes. More than one needs PostgreSQL.")] = 1,
) -> None:
    """Run Jazz for real use, with sign-in."""
    settings = read_settings()
    if not (settings.jwt_secret or settings.jwks_url):
        fail("Set JAZZ_JWT_SECRET or JAZZ_JWKS_URL, so that callers can sign in. Or try `jazz demo`.")
    if not (settings.model or settings.models_config):
        fail("Set JAZZ_MODEL to a LiteLLM model name, such as openai/gpt-5.4-mini, or to embedded.")
    if workers > 1 and settings.uses_sqlite:
        fail("More than one worker needs PostgreSQL: set JAZZ_DATABASE_URL, or leave out --workers.")
    with _listen(host, port) as listener:
        _run(settings, listener, workers=workers, on_ready=partial(_log_ready, _address(listener)))


def _run(
    settings: Settings,
    listener: socket.socket,
    *,
    on_ready: Callable[[], None],
    clean_up: Callable[[], None] | None = None,
    demo: bool = False,
    workers: int = 1,
) -> None:
    """`clean_up` is called if the process has to exit without returning from here."""
    check_files(settings)
    signal.signal(signal.SIGTERM, _exit_tidily)

    import uvicorn
    from uvicorn.config import STARTUP_FAILURE
    from uvicorn.supervisors import Multiprocess

    from jazz.app import open_store
    from jazz.cli.lifecycle import CLOSE_SECONDS, CTRL_C_STATUS, ServedApp, exit_now
    from jazz.observability import Observability
    from jazz.observability.logs import configure_logging
    from jazz.observability.metrics import SHARED_FOLDER_VARIABLE
    from jazz.storage.databases.server_lock import server_lock
    from jazz.web import UVICORN_OPTIONS

    def config(workers_lock: Path | None) -> uvicorn.Config:
        return uvicorn.Config(
            partial(ServedApp, settings, demo, on_ready, clean_up, workers_lock),
            factory=True,
            interface="asgi3",
            lifespan="on",
            workers=workers,
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=CLOSE_SECONDS,
            timeout_worker_healthcheck=60,  # A busy machine must not get starting workers killed.
            **UVICORN_OPTIONS,
        )

    if workers == 1:
        # uvicorn restores this handler after it stops, so Ctrl-C still works while threads are ending.
        signal.signal(signal.SIGINT, lambda *_: exit_now(CTRL_C_STATUS, clean_up))
        with server_lock(settings.database_url):
            uvicorn.Server(config(None)).run([listener])
        return

    # Tried here first, so that a mistake is reported once, and not by each worker.
    configure_logging(settings)
    Observability(settings).close()
    with open_store(settings):
        pass
    with TemporaryDirectory(prefix="jazz-workers-") as folder:
        os.environ[SHARED_FOLDER_VARIABLE] = folder
        supervisor = Multiprocess(config(Path(folder, "drain.lock")), [listener])
        supervisor.run()
    if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
        raise SystemExit(STARTUP_FAILURE)


def _exit_tidily(*_: object) -> None:
    """uvicorn raises SIGTERM again once it has stopped. Exiting by an exception lets clean-up run."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Another would cut the clean-up short.
    sys.exit(0)


def _listen(host: str, port: int) -> socket.socket:
    """Done before anything slow or lasting, so that a taken port is reported at once."""
    try:
        addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = min(addresses, key=lambda each: each[0] != socket.AF_INET)
        bound = socket.create_server(address, family=family, backlog=2048)
    except UnicodeError:
        fail(f"Cannot listen on {host}: it is not a host name.")
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            fail(f"Port {port} is in use. Stop what is using it, or choose another with --port.")
        fail(f"Cannot listen on {host}, port {port}: {error.strerror}.")
    # asyncio turns Nagle's delay off only on sockets that name TCP as their protocol.
    return socket.socket(family, kind, protocol, bound.detach())


def _address(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _log_ready(address: str) -> None:
    logger.info("Ready", extra={"address": address, "pid": os.getpid()})


def _welcome(settings: Settings, address: str) -> None:
    lines = [
        "Jazz is running. Press Ctrl-C to stop it.",
        f"  Console      {address}/",
        f"  Sample host  {address}/console/host.html",
        f"  GraphiQL     {address}/graphql",
    ]
    if settings.model == EMBEDDED:
        lines.append(
            "Answers come from a small model on this computer; set JAZZ_MODEL to choose a better one."
        )
    else:
        lines.append(f"Answers come from {settings.model or settings.models_config}.")
    print("\n".join(lines), flush=True)
