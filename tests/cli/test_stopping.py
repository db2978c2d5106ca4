import json
import os
import signal
import sqlite3
import sys
from contextlib import closing
from http.client import HTTPConnection

import pytest
from websockets import ConnectionClosed

from jazz.setting_types import sqlite_url
from tests.cli.operations import ASK, START, WATCH, titles
from tests.support.process import wait_until
from tests.support.provider import Gate, Script

CHANGES = "subscription { changes { kind } }"
JAZZ_NAMING_ITS_LAST_THREADS = """
import threading
from jazz.cli import main
try:
    main()
finally:
    threading._shutdown()  # What Python does before it finalizes, and a fork has no atexit.
    names = sorted(each.name for each in threading.enumerate())
    print(*(name for name in names if "stop_with_parent" not in name), sep=", ")  # A fork has a parent.
"""
# The test of metrics starts its workers as uvicorn does, which takes each many seconds.
JAZZ_FORKING_ITS_WORKERS = """
import multiprocessing, uvicorn._subprocess
from jazz.cli import main
uvicorn._subprocess.spawn = multiprocessing.get_context("fork")
main()
"""
SIGNAL_AT_THE_LAST_STEP = """
import signal
from jazz.demo.sample_host.serving import SampleToolServer as Tools
Tools.close = lambda tools, close=Tools.close: (signal.raise_signal({number}), close(tools))
"""


def test_on_sigterm_a_running_reply_finishes_for_its_watchers_and_new_ones_are_refused(launch, provider):
    gate = Gate()
    provider.default = Script(chunks=["Begun", gate, " and finished."])
    jazz, api = launch()
    reply = api.mutate(START, question="Go on")["reply"]

    with api.sse(WATCH, id=reply["id"]) as sse, api.ws(WATCH, id=reply["id"]) as ws, api.sse(CHANGES) as idle:
        assert sse.event()["delta"] == ws.event()["delta"] == "Begun"
        jazz.terminate()
        wait_until(lambda: api.http.get("/readyz").status_code == 503, "/readyz to fail")
        assert api.http.get("/healthz").status_code == 200
        assert api.one(START, question="More")["userErrors"] == [{"code": "UNAVAILABLE", "retryable": True}]
        assert titles(api) == set()

        gate.release()
        finished = {"status": "COMPLETED", "text": "Begun and finished.", "error": None}
        assert sse.events()[-1]["reply"] == ws.events()[-1]["reply"] == finished
        assert jazz.wait() == 0
        idle.events()
        assert not idle.completed, "A client that hears `complete` would not reconnect."
        with pytest.raises(ConnectionClosed) as closed:
            ws.socket.receive()
        assert closed.value.rcvd.code == 1012
    assert [line for line in jazz.log if line["level"] != "info"] == []


def test_workers_interrupt_what_outlasts_the_drain_and_tell_its_watchers(launch, provider, postgresql_url):
    provider.default = Script(chunks=["Begun"], fault="stall")
    jazz, api = launch(
        database_url=postgresql_url, workers=2, script=JAZZ_FORKING_ITS_WORKERS, drain_seconds=1
    )
    wait_until(lambda: sum(line["message"] == "Ready" for line in jazz.log) == 2, "both workers")
    reply = api.mutate(START, question="Go on")["reply"]

    # Enough of them that some are on the worker that has no reply of its own to wait for.
    watchers = [api.sse(WATCH, id=reply["id"]) for _ in range(12)]
    assert {watcher.event()["delta"] for watcher in watchers} == {"Begun"}
    jazz.terminate()
    interrupted = {"status": "FAILED", "text": "Begun", "error": {"code": "INTERRUPTED"}}
    assert [[event["reply"] for event in watcher.events()] for watcher in watchers] == [[interrupted]] * 12
    assert jazz.wait() == 0


def test_a_second_ctrl_c_exits_without_waiting_for_replies_and_leaves_no_files(launch, provider, tmp_path):
    provider.default = Script(chunks=["Begun"], fault="stall")
    jazz, api = launch(command=["demo", "--in-memory"], env={"TMPDIR": str(tmp_path)}, drain_seconds=600)
    api.mutate(START, question="Go on")
    assert list(tmp_path.glob("jazz-demo-*"))

    jazz.process.send_signal(signal.SIGINT)
    wait_until(lambda: api.http.get("/readyz").status_code == 503, "the drain to begin")
    jazz.process.send_signal(signal.SIGINT)

    assert jazz.wait() == 130
    assert not list(tmp_path.glob("jazz-demo-*"))


@pytest.mark.parametrize(
    ("command", "database_url"), [("demo", "sqlite"), ("serve", "postgresql")], indirect=["database_url"]
)
def test_only_the_idle_watchdog_outlives_a_stop(launch, database_url, command):
    """A thread that is in native code while Python finalizes can crash the process."""
    script = JAZZ_NAMING_ITS_LAST_THREADS
    # One starts cold, since a fork lacks any thread that an import has started.
    start = {"program": [sys.executable, "-c", script]} if command == "serve" else {"script": script}
    jazz, api = launch(command=[command], database_url=database_url, **start)
    assert api.mutate(ASK, question="Go on")["reply"]["status"] == "COMPLETED"

    assert jazz.stop() == 0
    assert jazz.output.splitlines()[-1] == "MainThread, jazz-watchdog"


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 0)])
def test_a_late_second_signal_does_not_finalize_python_beside_a_thread(launch, tmp_path, number, status):
    source = SIGNAL_AT_THE_LAST_STEP.format(number=number.value) + JAZZ_NAMING_ITS_LAST_THREADS
    jazz, api = launch(script=source, command=["demo"], env={"TMPDIR": str(tmp_path)})
    assert api.mutate(ASK, question="Go on")["reply"]["status"] == "COMPLETED"

    assert jazz.stop() == status
    assert "jazz-sample-tools" not in jazz.output
    assert not list(tmp_path.glob("jazz-demo-*"))


@pytest.fixture
def endless_import(tmp_path):
    """An environment in which importing LiteLLM never ends, as it nearly does on a busy machine."""
    (tmp_path / "litellm.py").write_text("import threading\nthreading.Event().wait()\n")
    return {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}


def test_sigterm_does_not_wait_for_litellm_to_load_and_leaves_no_files(launch, endless_import, tmp_path):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    jazz, _ = launch(command=("demo", "--in-memory"), env=endless_import | {"TMPDIR": str(temporary)})
    assert list(temporary.iterdir())

    assert jazz.stop() == 0  # Past its deadline it would be 1.
    assert not list(temporary.iterdir())


def test_a_request_that_a_stop_cuts_short_is_told_to_try_again(launch, endless_import, tmp_path):
    jazz, api = launch(database_url=sqlite_url(tmp_path / "jazz.db"), env=endless_import)
    erase = json.dumps({"query": 'mutation { personErase(personId: "bo") { erasedConversations } }'})

    with (
        closing(sqlite3.connect(tmp_path / "jazz.db")) as writer,
        closing(HTTPConnection("127.0.0.1", jazz.port, timeout=30)) as connection,
    ):
        writer.execute("BEGIN IMMEDIATE")  # The erasure lasts as long as this lock.
        connection.request("POST", "/graphql", erase, {**api.headers, "Content-Type": "application/json"})
        assert api.http.get("/healthz").status_code == 200
        jazz.terminate()
        with connection.getresponse() as response:
            assert (response.status, response.headers["Retry-After"]) == (503, "1")
            (error,) = json.load(response)["errors"]

    assert error["extensions"] == {"code": "UNAVAILABLE", "retryable": True, "retryAfterSeconds": 1}
    assert jazz.wait() == 0
