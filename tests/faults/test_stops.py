"""A real process is killed or stopped in the middle of each kind of work."""

import json
import random
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, IncompleteRead
from io import BytesIO
from zipfile import ZipFile

import httpx
import psutil
import psycopg
import pytest

from tests.api.files import making
from tests.api.governance import actions
from tests.api.replies.asking import stored
from tests.api.teammate.calling import APPROVE, call_id, calling, idle, statuses
from tests.faults import checks, library
from tests.faults.deployment import TOOL_WORKSPACE, Deployment
from tests.faults.people import START
from tests.support.client import TIMEOUT_SECONDS, Client
from tests.support.provider import Call, Gate, Script
from tests.support.server import eventually
from tests.support.tool_server import Conduct
from tests.transfer.helpers import chat, exported, imported

# Where the process ends; and then the calls of the stored answer, and the tools that ran.
STEPS = {
    "first model call": (None, []),
    "read": (None, ["find_invoices"]),
    "second model call": (None, ["find_invoices"]),
    "wait": (["SUCCEEDED", "SUCCEEDED"], ["find_invoices", "send_reminder"]),
    "write": (["SUCCEEDED", "UNKNOWN"], ["find_invoices", "send_reminder"]),
    "last model call": (["SUCCEEDED", "SUCCEEDED"], ["find_invoices", "send_reminder"]),
}
DOCUMENTS = "/collections/manual/documents"
CONVERSATIONS = 600  # An import stores them in several transactions.


@contextmanager
def client_of(instance, workspace=TOOL_WORKSPACE):
    limits = httpx.Limits(max_keepalive_connections=0)  # It outlives a restart.
    options = {"timeout": TIMEOUT_SECONDS, "limits": limits, "trust_env": False, "verify": False}
    with httpx.Client(base_url=instance.url, **options) as http:
        yield Client(http, instance.token(workspace))


@contextmanager
def holding(postgresql_url, event, condition):
    """Holds a transaction after such a statement. Gives a function that says whether one is being held."""
    body = f"BEGIN PERFORM pg_advisory_xact_lock(1) WHERE {condition}; RETURN NULL; END"
    waiting = "SELECT 1 FROM pg_stat_activity WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
    with psycopg.connect(postgresql_url, autocommit=True) as admin:
        admin.execute(
            f"CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS $${body}$$"
        )
        admin.execute(f"CREATE TRIGGER hold AFTER {event} EXECUTE FUNCTION hold()")
        admin.execute("SELECT pg_advisory_lock(1)")
        yield lambda: admin.execute(waiting).fetchone()


def wait_for_tools(api):
    """A reply goes on without tools that a loaded machine is slow to list. A list is then kept."""
    eventually(lambda: api.one("{ viewer { tools { name } } }")["tools"])


class Replies:
    """Replies that read and then write, each held in the step that it is named for."""

    def __init__(self, deployment, api, steps=STEPS):
        self.gate, self._tools = Gate(), deployment.tools
        deployment.provider.default = self._script
        wait_for_tools(api)
        self._replies = {step: self._begin(api, step) for step in steps}

    def outcomes(self, api):
        """In the form of STEPS, once the one that waits has been approved."""
        wait_for_tools(api)
        found = {}
        for step, reply in self._replies.items():
            if "parts" in reply:  # For the others, this repeats an approval.
                api.mutate(APPROVE, id=call_id(reply))
            ended = idle(api, reply)
            calls = stored(api, ended["conversationId"]) and statuses(ended)
            assert ended["status"] == ("COMPLETED" if calls else "FAILED"), step
            assert calls or (ended["error"]["code"], ended["error"]["retryable"]) == ("INTERRUPTED", True)
            found[step] = (
                calls,
                [call.name for call in self._tools.calls if step in call.arguments.values()],
            )
        return found

    def _begin(self, api, step):
        held = Conduct(gate=self.gate)
        self._tools.queue(*{"read": [held], "write": [Conduct(), held]}.get(step, []))
        asking = {"question": step, "canApprove": True}
        reply = actions.do(api, "replyStart", "reply { id }", input=asking)["reply"]
        if step in ("wait", "write", "last model call"):
            reply = idle(api, reply)
        if step in ("write", "last model call"):
            api.mutate(APPROVE, id=call_id(reply))
        if step != "wait":
            self.gate.wait()
        return reply

    def _script(self, request):
        step, number = next(text for role, text in request.turns if role == "user"), len(request.results)
        held = [self.gate] if f"{('first', 'second', 'last')[number]} model call" in step else []
        calls = [Call("find_invoices", {"customer": step}), Call("send_reminder", {"invoice": step})]
        return calling(calls[number], saying=held) if number < 2 else Script([*held, "Done."])


def test_a_write_runs_at_most_once_wherever_its_instance_is_killed(postgres, postgresql_url):
    with Deployment(postgresql_url, 1, postgres, skips_leases=True) as deployment:
        victim, survivor = deployment.instances
        with client_of(victim) as here, client_of(survivor) as there:
            replies = Replies(deployment, here)
            victim.kill()
            replies.gate.release()
            deployment.skip_leases()

            assert replies.outcomes(there) == STEPS
            eventually(lambda: not list(checks.unfinished(deployment.sql)))


def test_tool_calls_that_end_within_the_drain_are_finished(sqlite_file_url):
    with Deployment(sqlite_file_url, 1, drain_seconds=600) as deployment:
        [jazz] = deployment.instances
        with client_of(jazz) as api:
            replies = Replies(deployment, api, ["read", "write"])
            jazz.terminate()
            eventually(lambda: not jazz.is_ready())
            replies.gate.release()
            assert jazz.wait() == 0

            assert sorted(deployment.sql("SELECT question, state FROM replies")) == [
                ("read", "WAITING"),
                ("write", "COMPLETED"),
            ]
            [(parts,)] = deployment.sql("SELECT parts FROM answers")
            assert [part["status"] for part in json.loads(parts) if "status" in part] == ["SUCCEEDED"] * 2


def test_a_stop_in_the_middle_of_everything_leaves_nothing_half_done_and_all_can_be_repeated(database_url):
    def begin(workspace, method, route, body=b"", sent=None):
        connection = opened.enter_context(closing(HTTPConnection("127.0.0.1", jazz.port, timeout=60)))
        headers = clients[workspace].headers | {
            "Content-Length": len(body),
            "Content-Type": "application/json",
        }
        connection.request(method, route, body[:sent], headers)
        return connection

    def count(rows):
        return sql(f"SELECT count(*) FROM {rows}")[0][0]

    def put(path):
        return clients["library"].request("PUT", f"{DOCUMENTS}/{path}", content=library.content_of(path, 1))

    def embed_slowly(texts):
        embedding.extend(texts)
        return Script(delay=600)

    history = json.dumps([chat(f"chat {n}", "note", "re: note") for n in range(CONVERSATIONS)]).encode()
    picture = making.picture() + random.Random(1).randbytes(8_000_000)  # More than the sockets can hold.
    with Deployment(database_url, 1) as deployment, ExitStack() as opened:
        [jazz], sql, embedding = deployment.instances, deployment.sql, []
        workspaces = (TOOL_WORKSPACE, "library", "files", "sending", "storing")
        clients = {each: opened.enter_context(client_of(jazz, each)) for each in workspaces}

        replies = Replies(deployment, clients[TOOL_WORKSPACE])
        clients["library"].mutate(library.CREATE, key="manual")
        assert put("embedded").status_code == 201
        eventually(lambda: count("corpus_files WHERE model <> ''"))
        deployment.provider.embedding = embed_slowly
        assert put("embedding").status_code == 201
        eventually(lambda: embedding)
        making.upload(clients["files"], picture, "picture.png")
        export = begin("files", "GET", "/export").getresponse()
        children = psutil.Process(jazz.pid).children(recursive=True)
        for child in children:  # The readers of files are among them.
            child.suspend()
            opened.callback(kill_if_left, child)
        cut_short = [
            begin("library", "PUT", f"{DOCUMENTS}/reading", library.content_of("reading", 1).encode()),
            begin("files", "POST", "/files?name=notes.txt", b"Some notes."),
            begin("sending", "POST", "/import", history, sent=1_000),
        ]
        eventually(lambda: count("jobs WHERE kind = 'request'") == 3)
        with ExitStack() as held:
            if not deployment.on_sqlite:  # There it would hold the only writer.
                halfway = f"(SELECT count(*) FROM conversations) > {CONVERSATIONS // 2}"
                is_held = held.enter_context(holding(database_url, "INSERT ON conversations", halfway))
                cut_short.append(begin("storing", "POST", "/import", history))
                eventually(is_held)
            # It is admitted only when its question's embedding has timed out, which is after the drain.
            asking = {"query": START, "variables": {"input": {"question": "Before the first model call"}}}
            late = begin("library", "POST", "/graphql", json.dumps(asking).encode())
            eventually(lambda: "Before the first model call" in embedding or count("replies") > len(STEPS))
            jazz.terminate()
            eventually(lambda: not jazz.is_ready())

        assert jazz.wait() == 0
        assert [line for line in jazz.log if line["level"] == "error"] == []
        assert "Traceback" not in jazz.output
        assert children
        eventually(lambda: not any(map(is_alive, children)))
        for connection in cut_short:
            response = connection.getresponse()
            [error] = json.load(response)["errors"]
            assert (response.status, error["extensions"]["retryable"]) == (503, True)
        assert json.load(late.getresponse())["data"]["replyStart"]["reply"]
        with pytest.raises((IncompleteRead, ConnectionResetError)):
            export.read()
        assert [count(each) for each in ("leases", "reservations", "files WHERE NOT ready")] == [0, 0, 0]
        assert count("jobs WHERE kind = 'embed' AND token IS NULL") == 1, (
            "The next instance can go on at once."
        )
        assert (count("documents"), count("corpus_files WHERE model <> ''")) == (2, 1)
        kept = count("conversations WHERE workspace_id = 'storing'")
        assert deployment.on_sqlite or 0 < kept < CONVERSATIONS

        replies.gate.release()
        deployment.provider.embedding = Script()
        jazz.start()
        assert replies.outcomes(clients[TOOL_WORKSPACE]) == STEPS
        assert put("reading").status_code == 201
        making.upload(clients["files"], "Some notes.")
        importer = "sending" if deployment.on_sqlite else "storing"
        assert imported(clients[importer], history)["conversations"] == CONVERSATIONS - kept
        assert count("messages WHERE workspace_id IN ('sending', 'storing')") == 2 * CONVERSATIONS
        with ZipFile(BytesIO(exported(clients["files"]))) as archive:
            files = [archive.read(name) for name in archive.namelist() if name.startswith("files/")]
        assert sorted(files, key=len) == [b"Some notes.", picture]
        eventually(lambda: count("corpus_files WHERE model <> ''") == 3)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill_if_left(process):
    with suppress(psutil.NoSuchProcess):
        process.kill()
