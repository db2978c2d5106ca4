"""A throwaway PostgreSQL cluster on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from functools import cache
from pathlib import Path

import psycopg

MISSING = "PostgreSQL's server programs (initdb, pg_ctl) are not installed"
FAST = {"fsync": "off", "synchronous_commit": "off", "full_page_writes": "off"}


@cache
def programs_folder():
    """Where initdb and pg_ctl are, or None. Debian keeps them off the PATH."""
    on_path = shutil.which("initdb")
    if on_path:
        return Path(on_path).resolve().parent
    versioned = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(versioned, key=lambda path: float(path.parts[-3]), default=None)
    return newest and newest.parent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    """`with Postgres() as cluster: url = cluster.create_database()`.

    A given `folder` is kept, and reused next time. `durable` keeps PostgreSQL's own commit settings, for
    benchmarks and for crashes. `settings` are further server settings.
    """

    def __init__(self, folder=None, *, durable=False, settings=None):
        if programs_folder() is None:
            raise RuntimeError(MISSING)
        self._temporary = folder is None
        self.folder = Path(folder or tempfile.mkdtemp(prefix="jazz-postgres-")).resolve()
        self.port = free_port()
        self._data = self.folder / "data"
        self._log = self.folder / "postgres.log"
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        self._settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 200,
            **({} if durable else FAST),
            **(settings or {}),
        }

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def running(self):
        return (self._data / "postmaster.pid").exists()

    def start(self):
        if not self._data.exists():
            self._initialise()
        lines = (f"{name} = '{value}'\n" for name, value in self._settings.items())
        (self._data / "postgresql.auto.conf").write_text("".join(lines))
        self._run("pg_ctl", "start", "--wait", "--timeout=120", "--log", self._log)

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash: the next start recovers from the write-ahead log."""
        self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def close(self):
        if self.running:
            self.stop("immediate" if self._temporary else "fast")
        if self._temporary:
            shutil.rmtree(self.folder)

    def url(self, database="postgres"):
        """As a hosting provider prints it, which both Jazz and psycopg take."""
        return f"postgresql://jazz@127.0.0.1:{self.port}/{database}"

    def create_database(self, name=None, template="template1"):
        """Returns its URL. One of that name that exists already is kept."""
        name = name or f"jazz_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
                connection.execute(f'CREATE DATABASE "{name}" TEMPLATE "{template}"')
        return self.url(name)

    def drop_database(self, url):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f'DROP DATABASE IF EXISTS "{url.rpartition("/")[2]}" WITH (FORCE)')

    def _initialise(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        if self._user:
            shutil.chown(self.folder, self._user)
        locale = "C.UTF-8" if os.uname().sysname == "Linux" else "en_US.UTF-8"
        self._run("initdb", "-U", "jazz", "--auth=trust", "-E", "UTF8", "--locale", locale, "--no-sync")

    def _run(self, program, *arguments):
        command = [programs_folder() / program, "--pgdata", self._data, *arguments]
        done = subprocess.run(command, user=self._user, cwd="/", capture_output=True, text=True)
        if done.returncode:
            log = self._log.read_text()[-2000:] if self._log.exists() else ""
            raise RuntimeError(f"{program} failed:\n{done.stdout}{done.stderr}{log}")
