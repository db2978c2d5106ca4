"""Starts `jazz` as a fork of a process that has imported it, which saves each start seconds of imports."""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile

_forking = multiprocessing.get_context("forkserver")
_forking.set_forkserver_preload(["tests.support.preloaded"])


class Fork:
    """As much of a Popen as the tests use. It has a session of its own, and appends to the files named.

    `script` is Python that runs in place of `jazz.cli.main`.
    """

    def __init__(self, arguments, *, cwd, env, stdout, stderr, script=None):
        self.args = ["jazz", *arguments]
        self._process = _forking.Process(target=_run, args=(self.args, cwd, env, stdout, stderr, script))
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self._process.kill()


def _run(argv, cwd, env, stdout, stderr, script):
    # The fork server hides an ImportError there, which would only make every fork slow.
    import tests.support.preloaded  # noqa: F401
    from jazz.cli import main

    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None  # So that it goes by the new TMPDIR.
    for descriptor, path in enumerate((stdout, stderr), 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    sys.argv = argv
    exec(script, {}) if script else main()
