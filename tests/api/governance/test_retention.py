"""What goes by itself: conversations past the workspace's retention, and the records of old replies."""

import json

import pytest

from domain.records.callers import Caller
from domain.use_cases.governance import removal
from tests.api.governance.actions import (
    Running,
    audit_log,
    configure,
    create,
    create_long,
    create_project,
    do,
    ledger,
    listed,
    pick,
    turns,
    watching,
)
from tests.api.governance.backstage import commits_counted, tables_holding
from tests.api.replies.asking import ask
from tests.support.server import eventually

SCOPE = {"kind": "QUERY", "subjectId": "query-1", "label": "Overdue"}


def sweep_after(server, **duration):
    """Moves the clock on, by a minute or more, and waits until the housekeeping finds nothing more to do."""
    server.clock.advance(**duration)
    eventually(lambda: not server.run(server.services.store.upkeep.expired_conversations(1)))


def kept(api):
    return set(listed(api, archived=None))


@pytest.mark.slow
def test_a_conversation_is_deleted_that_long_after_its_last_update_pinned_or_not(server, api, admin, clock):
    configure(admin, retentionDays=2)
    outsider, project = server.client(workspace=f"{server.workspace}-other"), create_project(api)
    plain, pinned, archived, appended = (create(api, "Hello", projectId=project) for _ in range(4))
    do(api, "conversationPin", id=pinned)
    do(api, "conversationArchive", id=archived)
    unlimited = create(outsider)
    clock.advance(days=1)
    do(api, "messagesAppend", conversationId=appended, messages=turns("More"))

    sweep_after(server, days=1, seconds=-1)
    assert kept(api) == {plain, pinned, archived, appended}
    sweep_after(server, minutes=1)
    assert kept(api) == {appended}
    sweep_after(server, days=1)
    assert (kept(api), kept(outsider)) == (set(), {unlimited})
    assert api.one("{ projects { nodes { id } } }")["nodes"] == [{"id": project}]


def test_retention_counts_from_an_import_or_a_scoped_reuse(server, api, admin, clock):
    configure(admin, retentionDays=2)
    scoped = create(api, scope=SCOPE)
    clock.advance(days=1)
    assert create(api, scope=SCOPE) == scoped
    long_ago = {"created_at": "2020-01-01T00:00:00Z", "updated_at": "2020-01-01T00:00:00Z"}
    export = [
        {"uuid": "old", "name": "Old", "chat_messages": [{"sender": "human", "text": "Hi"}], **long_ago}
    ]
    assert api.request("POST", "/import", content=json.dumps(export)).status_code == 200

    sweep_after(server, days=1, hours=23)
    assert len(kept(api)) == 2
    sweep_after(server, hours=2)
    assert kept(api) == set()


@pytest.mark.slow
def test_a_conversation_is_not_deleted_while_a_reply_runs_in_it(server, api, admin, provider, clock):
    answered, abandoned, _idle = create(api), create(api), create(api)
    clock.advance(days=2)
    answering, abandoning = (Running(api, provider, conversationId=chat) for chat in (answered, abandoned))
    configure(admin, retentionDays=1)
    sweep_after(server, minutes=1)
    assert kept(api) == {answered, abandoned}

    assert answering.finish()["status"] == "COMPLETED"
    do(api, "replyCancel", id=abandoning.id, keepPartial=False)
    abandoning.ended()
    sweep_after(server, minutes=1)
    assert kept(api) == {answered}


def test_what_changed_after_the_sweep_picked_it_is_spared(server, api, admin, provider, clock):
    def expire(*ids):
        server.run(server.services.store.write(Caller(server.workspace, "ada"), removal.expire, ids))

    renamed, answering = create(api), create(api)
    clock.advance(days=2)
    expire(renamed, answering)
    do(api, "conversationRename", id=renamed, title="Still needed")
    running = Running(api, provider, conversationId=answering)
    configure(admin, retentionDays=1)
    expire(renamed, answering)
    assert kept(api) == {renamed, answering}
    running.finish()


def test_expiry_is_audited_and_announced_and_leaves_the_ledger(server, api, admin, clock):
    grace = server.client("grace")
    chat = ask(api, projectId=create_project(api, shared=True))["conversationId"]
    configure(admin, retentionDays=1)
    before = ledger(admin)
    with watching(api) as own, watching(grace) as colleagues:
        sweep_after(server, days=1, minutes=1)
        assert ("DELETED", chat) in own(chat)
        assert ("DELETED", chat) in colleagues(chat)
    assert pick(audit_log(admin), "action", "actorId", "subjectId")[-1] == (
        "CONVERSATION_EXPIRED",
        None,
        chat,
    )
    assert (ledger(admin), tables_holding(server, chat)) == (before, {"audit_events"})


@pytest.mark.slow
def test_a_backlog_goes_in_small_steps_even_within_one_long_conversation(instances, admin, clock):
    server = instances[0]
    ada, grace = server.client(), server.client("grace")
    chats = [create_long(ada, 7), *(create(grace) for _ in range(60))]
    configure(admin, retentionDays=1)
    with commits_counted(instances, "DELETE FROM messages", "DELETE FROM conversations") as steps:
        sweep_after(server, days=1, minutes=1)
        eventually(lambda: tables_holding(server, *chats) == {"audit_events"})

    assert len(steps) >= 4 + 2
    assert sorted(event["subjectId"] for event in audit_log(admin)[1:]) == sorted(chats)


def test_a_long_conversation_expires_whole_in_the_step_that_judges_it(server, api, admin, clock):
    chat = create_long(api, 3)
    clock.advance(days=2)
    configure(admin, retentionDays=1)

    def expire(tx):
        removal.expire(tx, [chat])
        return tx.conversations.get([chat])

    assert server.run(server.services.store.write(Caller(server.workspace, "ada"), expire)) == {}


@pytest.mark.slow
def test_a_replys_record_and_its_key_go_a_day_after_it_ends_and_its_owner_is_told(server, api, clock):
    older = ask(api, idempotencyKey="older")
    clock.advance(minutes=5)
    newer = ask(api)
    with watching(api) as changes:
        clock.advance(hours=23, minutes=56)
        assert changes(older["id"]) == {("DELETED", older["id"])}

    assert api.one("{ replies { nodes { id } } }")["nodes"] == [{"id": newer["id"]}]
    assert tables_holding(server, older["id"]) == {"model_requests"}
    assert kept(api) >= {older["conversationId"], newer["conversationId"]}
