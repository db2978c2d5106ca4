"""Servers as child processes on loopback, and what they consume."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import psutil

from benchmark.inputs.cache import progress
from tests.support.postgres import free_port

ROOT = Path(__file__).resolve().parents[2]
START_SECONDS = 600
STOP_SECONDS = 30
IDLE_WAIT_SECONDS = 30
IDLE_WINDOW_SECONDS = 0.2
IDLE_SHARE_OF_A_CORE = 0.1


@dataclass(frozen=True, slots=True)
class Server:
    url: str
    process: psutil.Process
    log: Path

    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def cpu_seconds(self) -> float:
        return sum(times.user + times.system for times in map(psutil.Process.cpu_times, self.family()))

    def resident_bytes(self) -> int:
        return sum(process.memory_info().rss for process in self.family())

    async def until_idle(self) -> None:
        """So that what it still has to do does not fall on whatever is timed next."""
        deadline = time.monotonic() + IDLE_WAIT_SECONDS
        while time.monotonic() < deadline:
            before = self.cpu_seconds()
            await asyncio.sleep(IDLE_WINDOW_SECONDS)
            if self.cpu_seconds() - before < IDLE_SHARE_OF_A_CORE * IDLE_WINDOW_SECONDS:
                return


def clean_environment(folder: Path, source: Path) -> dict[str, str]:
    """It runs the code in `source`. No setting, key or proxy of the user's is in it."""
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "PYTHONPATH": str(source)}


@asynccontextmanager
async def serving(
    command: Sequence[str | Path],
    ready_path: str,
    folder: Path,
    settings: Mapping[str, str] | None = None,
    source: Path = ROOT,
) -> AsyncIterator[Server]:
    """Runs `command --port N` in `folder`."""
    port = free_port()
    log_path = folder / f"server-{port}.log"
    with log_path.open("wb") as log:
        child = await asyncio.create_subprocess_exec(
            *command,
            f"--port={port}",
            cwd=folder,
            env={**clean_environment(folder, source), **(settings or {})},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    server = Server(f"http://127.0.0.1:{port}", psutil.Process(child.pid), log_path)
    try:
        if not await _becomes_ready(child, server.url + ready_path):
            raise RuntimeError(f"The server did not start: {log_path.read_text()[-1000:]}")
        progress(f"  process {child.pid} serves {server.url}, and logs to {log_path}")
        await server.until_idle()
        yield server
    finally:
        await _stop(child, server)


def running_provider(folder: Path) -> AbstractAsyncContextManager[Server]:
    return serving([sys.executable, "-m", "benchmark.servers.provider"], "/stats", folder)


async def _becomes_ready(child: asyncio.subprocess.Process, url: str) -> bool:
    deadline = time.monotonic() + START_SECONDS
    async with aiohttp.ClientSession(raise_for_status=True) as http:
        while child.returncode is None and time.monotonic() < deadline:
            with suppress(aiohttp.ClientError):
                async with http.get(url):
                    return True
            await asyncio.sleep(0.1)
    return False


async def _stop(child: asyncio.subprocess.Process, server: Server) -> None:
    with suppress(psutil.NoSuchProcess):
        server.process.terminate()
        try:
            await asyncio.wait_for(child.wait(), STOP_SECONDS)
        except TimeoutError:
            for process in reversed(server.family()):
                process.kill()
    await child.wait()
