"""The `jazz` command as a real process.

It is a fork, which is quick, unless it is given a `program`, an `env` that imports might read, or workers
and no `script`.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import httpx

from domain.records.callers import Permission
from jazz.settings import PREFIX, Settings, variable_name
from jazz.web.sign_in.auth import issue_token
from tests.support.forks import Fork
from tests.support.postgres import free_port

JAZZ = (sys.executable, "-m", "jazz")
SECRET = "a secret for tests, of 32 bytes or more"
_READ_AT_RUN_TIME = {"TMPDIR", "OTEL_EXPORTER_OTLP_ENDPOINT"}


def environment(folder, settings, extra=None):
    """This process's environment, with only the given Jazz settings, and `folder` for the data folder."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
    for field, value in settings.items():
        if value is not None:
            variables[variable_name(field)] = ",".join(value) if isinstance(value, list) else str(value)
    return variables | {"XDG_DATA_HOME": str(folder)} | (extra or {})


def run_jazz(*arguments, folder, env=None, seconds=120, **settings):
    """Runs a command in `folder`, to its end."""
    variables = environment(folder, settings, env)
    arguments = list(map(str, arguments))
    if env:
        command = [*JAZZ, *arguments]
        return subprocess.run(
            command, cwd=folder, env=variables, capture_output=True, text=True, timeout=seconds
        )
    with tempfile.NamedTemporaryFile("r") as stdout, tempfile.NamedTemporaryFile("r") as stderr:
        fork = Fork(arguments, cwd=folder, env=variables, stdout=stdout.name, stderr=stderr.name)
        try:
            return subprocess.CompletedProcess(fork.args, fork.wait(seconds), stdout.read(), stderr.read())
        finally:
            fork.kill()


def wait_until(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s for {what}"
        time.sleep(0.05)
    return result


class JazzProcess:
    """`with JazzProcess(database_url=url, **provider.settings()) as jazz:` runs `jazz serve` at `jazz.url`.

    Keywords are settings. It has a process group of its own, and keeps its port over a restart.
    """

    def __init__(
        self, *, command=("serve",), workers=1, port=None, env=None, program=None, script=None, **settings
    ):
        self.settings = {"jwt_secret": SECRET, **settings}
        if "demo" in command:  # Or it would download a model.
            self.settings.setdefault("embedding_model", "openai/scripted-vectors")
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self._scratch = tempfile.TemporaryDirectory(prefix="jazz-process-")
        self.folder = Path(self._scratch.name)
        self._output = self.folder / "output.log"
        self._env = env
        self._script = script
        is_cold = set(env or ()) - _READ_AT_RUN_TIME or (workers > 1 and not script)
        self._program = program or (JAZZ if is_cold else None)
        self._arguments = [*command, "--port", str(self.port)]
        if workers > 1:
            self._arguments += ["--workers", str(workers)]

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    @property
    def pid(self):
        return self.process.pid

    @property
    def output(self):
        """All that it has printed, over every start."""
        return self._output.read_text()

    @property
    def log(self):
        whole_lines = self.output.split("\n")[:-1]
        return [json.loads(line) for line in whole_lines if line.startswith("{")]

    def start(self, wait=True, program=None):
        program = program or self._program
        options = {"cwd": self.folder, "env": environment(self.folder, self.settings, self._env)}
        with self._output.open("a") as output:
            if program:
                self.process = subprocess.Popen(
                    [*program, *self._arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                    **options,
                )
            else:
                self.process = Fork(
                    self._arguments, stdout=self._output, stderr=self._output, script=self._script, **options
                )
        if wait:
            wait_until(self.is_ready, "Jazz to be ready")
        return self

    def is_ready(self):
        assert self.process.poll() is None, f"Jazz exited with {self.process.returncode}:\n{self.output}"
        try:
            # Plain HTTP: loading the certificates for each poll would take the CPU that the start needs.
            return httpx.get(f"{self.url}/readyz", trust_env=False, verify=False).status_code == 200
        except httpx.TransportError:
            return False

    def token(self, workspace="acme", person="ada", scopes=tuple(Permission)):
        settings = Settings(jwt_secret=self.settings["jwt_secret"])
        return issue_token(settings, workspace, person, scopes, timedelta(days=1))

    def terminate(self):
        """SIGTERM to the main process only, as an orchestrator sends it."""
        self.process.terminate()

    def wait(self, seconds=35):
        return self.process.wait(seconds)

    def stop(self):
        self.terminate()
        return self.wait()

    def pause(self):
        os.killpg(self.pid, signal.SIGSTOP)

    def resume(self):
        os.killpg(self.pid, signal.SIGCONT)

    def kill(self):
        if self.process and self.process.returncode is None:
            self.process.kill()  # A fork may not have its own group yet.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self.process.wait()

    def close(self):
        self.kill()
        self._scratch.cleanup()
