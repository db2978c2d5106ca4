"""Replies and idempotency keys that the first release left behind."""

import hmac
import json
from contextlib import contextmanager
from datetime import UTC, datetime
from hashlib import sha256

import sqlalchemy as sa

from jazz.settings import Settings
from jazz.storage.columns import Time
from jazz.storage.migrations import migrate
from jazz.storage.store import connect
from tests.api.governance.actions import ledger, pick, used_and_held, workspace_usage
from tests.api.governance.backstage import key_rows
from tests.api.replies.asking import (
    APPEND,
    CREATE,
    CREATE_PROJECT,
    GENERATE,
    REGENERATE,
    SCOPE,
    ask,
    ended,
    fetch,
    outcome,
    turns,
)
from tests.api.replies.parts import FORK, assembled, watch

AWKWARD_TEXT = '"One"\r\n\\ 🎷 100%'


@contextmanager
def released_tables(database_url, revision):
    """Gives `insert(table, **values)`, for Ada's rows in Acme."""
    database = connect(Settings(database_url=database_url).database_url)
    migrate(database, revision)
    with database.engine.connect() as connection:

        def insert(table, **values):
            values["workspace_id"] = "acme"
            types = {name: Time if isinstance(value, datetime) else None for name, value in values.items()}
            connection.execute(sa.table(table, *map(sa.column, types, types.values())).insert(), values)

        yield insert
    database.engine.dispose()


def test_an_ended_reply_keeps_its_text_and_a_running_one_is_interrupted_and_settled(
    database_url, start_server
):
    now, digest = datetime.now(UTC), sha256(b"k").hexdigest()
    reply = {"owner_id": "ada", "conversation_id": "conv_1", "question": "Why?", "created_at": now}
    nothing = dict.fromkeys(("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens"), 0)
    with released_tables(database_url, "0002") as insert:
        insert("replies", id="reply_ended", status="CANCELLED", text=AWKWARD_TEXT, ended_at=now, **reply)
        insert("replies", id="reply_running", status="RUNNING", text="Half", **reply)
        call = {"reply_id": "reply_running", "person_id": "ada"}
        hold = {"conversation_id": "conv_1", "admitted_at": now, "lease_expires_at": now, "tokens": 500}
        insert(
            "holds",
            request_id="req_1",
            input_estimate=90,
            output_estimate=2,
            key_digest=digest,
            **call | hold,
        )
        row = {"attempt": 1, "model": "m", "prompt_hash": "h", "day": f"{now:%F}", "estimated": False}
        insert("model_requests", id="req_1", status="RUNNING", created_at=now, **call | row | nothing)
        key = {"digest": digest, "fingerprint": "f", "result": '["reply_running"]'}
        insert("idempotency_keys", owner_id="ada", created_at=now, **key)

    api = start_server(database_url, workspace="acme").client()

    assert fetch(api, {"id": "reply_ended"})["text"] == AWKWARD_TEXT
    assert assembled(watch(api, {"id": "reply_ended"})) == [("TextPart", AWKWARD_TEXT)]
    interrupted = ended(api, {"id": "reply_running"})
    assert (outcome(interrupted), interrupted["text"]) == (("FAILED", "INTERRUPTED"), "Half")
    assert used_and_held(workspace_usage(api)) == (92, 0)
    assert pick(ledger(api), "status", "estimated") == [("FAILED", True)]
    assert ask(api, idempotencyKey="k")["status"] == "COMPLETED"


def test_keys_have_the_first_releases_fingerprints_so_that_its_keys_still_replay(sqlite_server):
    api = sqlite_server.client()
    reply = ask(api)
    chat, answer = reply["conversationId"], reply["messages"][1]["id"]
    turn, scope = ["USER", "Hi", False, None, False], ["QUERY", "Open invoices", "q1", None, "/queries/q1"]

    def keyed(key, **fields):
        return {"input": {"idempotencyKey": key, **fields}}

    ended(api, api.mutate(REGENERATE, **keyed("regenerate", messageId=answer))["reply"])
    api.mutate(GENERATE, **keyed("ask", question="Où?", conversationId=chat))
    api.mutate(APPEND, id=chat, messages=turns("Hi"), key="append")
    api.mutate(CREATE, **keyed("create", title="T", scope=SCOPE, messages=turns("Hi")))
    api.mutate(FORK, **keyed("fork", messageId=answer))
    api.mutate(CREATE_PROJECT, **keyed("project", name="P"))

    released = {
        b"regenerate": ["reply", [answer]],
        b"ask": ["reply", ["Où?", chat, None]],
        b"append": ["messagesAppend", chat, [turn]],
        b"create": ["conversationCreate", ["T", None, scope, [turn]]],
        b"fork": ["conversationFork", answer, True, None],
        b"project": ["projectCreate", ["P", None, False]],
    }
    assert {row.digest: row.fingerprint for row in key_rows(sqlite_server)} == {
        sha256(key).hexdigest(): hmac.new(key, json.dumps(request).encode(), sha256).hexdigest()
        for key, request in released.items()
    }
