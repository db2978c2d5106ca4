"""What an import stores."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from domain.records.incoming import Skip
from tests.support.server import eventually
from tests.transfer.helpers import (
    act,
    chat,
    create,
    create_project,
    exported,
    history,
    imported,
    jazz_file,
    projects,
    refusal,
    sample,
    texts,
    titles,
    upload,
)


def moment(text):
    return datetime.fromisoformat(text)


def test_a_chatgpt_export_gives_what_the_person_saw(api):
    assert imported(api, sample("chatgpt")) == {
        "format": "chatgpt",
        "conversations": 2,
        "messages": 7,
        "projects": 0,
        "skipped": {Skip.NOT_SHOWN: 5, Skip.ABANDONED: 1, Skip.FILES: 4, Skip.CITATIONS: 1},
    }
    launch, notes = history(api)
    assert [(message["role"], message["text"]) for message in launch["messages"]] == [
        ("USER", "[File: menu.pdf]\n\n[Image]\n\nPlan the opening 🎉"),
        ("ASSISTANT", "Open in Zürich in May. ([Guide](https://example.com/guide))\nOrder 42 cups."),
        ("USER", "Draw a poster"),
        ("ASSISTANT", "[Image]"),
        ("ASSISTANT", "[Document: Poster text]\n\nDoors open at nine."),
    ]
    assert (launch["title"], launch["state"]) == ("Café launch", "ACTIVE")
    assert moment(launch["createdAt"]) == moment("2024-03-01T09:00:00.5Z")
    assert moment(launch["updatedAt"]) == moment("2024-03-01T10:00:00Z")
    assert moment(launch["messages"][0]["createdAt"]) == moment("2024-03-01T09:01:00.25Z")
    assert notes["state"] == "ARCHIVED"
    assert moment(notes["updatedAt"]) == moment("2023-03-01T09:01:00Z")
    assert notes["messages"][0]["createdAt"] == notes["createdAt"]
    assert [message["truncated"] for message in notes["messages"]] == [False, True]


@pytest.mark.either_database
def test_a_claude_export_gives_the_newest_branch_without_thinking_or_tools(api):
    summary = imported(api, sample("claude"))
    assert summary["format"] == "claude"
    assert summary["skipped"] == {Skip.ABANDONED: 1, Skip.EMPTY: 1, Skip.FILES: 1, Skip.STEPS: 2}
    rota, untitled = history(api)
    assert texts(rota) == [
        "[Image: wall.JPG]\n\nCheck this rota 📅\n\n[File: rota.csv]\n\n```\nday,name\n```",
        "Friday has a gap.\n\n[Document: Gaps]\n\n```sql\nselect day from rota\n```",
    ]
    assert moment(rota["updatedAt"]) == moment("2025-02-01T10:30:00Z")
    assert untitled["title"] == "Name the newsletter"
    assert texts(untitled) == ["Name   the\nnewsletter", "The Weekly Pour"]


def test_a_jazz_export_gives_projects_scopes_pins_versions_and_feedback(api):
    assert imported(api, sample("jazz"))["projects"] == 1
    slogans, scoped = history(api)
    answer = slogans["messages"][1]
    assert (slogans["pinned"], slogans["project"]["name"]) == (True, "Café")
    assert [(v["text"], v["truncated"]) for v in answer["versions"]] == [
        ("Wake up here.", False),
        ("Beans, but", True),
    ]
    assert slogans["forkedFrom"]["conversation"]["title"] == scoped["title"]
    assert answer["feedback"] == {"rating": "UP", "comment": "Short and clear"}
    assert (scoped["state"], scoped["scope"]["returnUrl"]) == ("ARCHIVED", "/queries/q-7")
    assert (scoped["messages"][0]["applied"], scoped["messages"][0]["hostRequestId"]) == (True, "req-9")


def test_an_import_is_searchable_announced_and_only_the_callers(server, api):
    search = '{ conversations(filter: {search: "zurich cups"}) { nodes { id } } }'
    with api.sse("subscription { changes { kind id } }") as changes:
        assert changes.event()["kind"] == "RESYNC"
        imported(api, sample("chatgpt"))
        [found] = api.one(search)["nodes"]
        assert changes.event() == {"kind": "CREATED", "id": found["id"]}
    colleague = server.client("bo", permissions=())
    assert history(colleague) == []
    assert imported(colleague, sample("chatgpt"))["conversations"] == 2


@pytest.mark.either_database
def test_a_long_message_is_kept_whole_and_a_long_title_is_cut_before_an_emoji(api):
    long = 'a "quoted" [line] \\ é\n' * 40_000
    imported(api, [chat("one", "Hello", long, title="x" * 119 + "👨‍👩‍👧")])
    [conversation] = history(api)
    assert (conversation["title"], texts(conversation)) == ("x" * 119, ["Hello", long])


@pytest.mark.parametrize("vendor", ["chatgpt", "claude", "jazz"])
def test_nul_and_half_a_surrogate_pair_become_the_replacement_character(api, vendor):
    bad = "a\0b\ud83dc\udc00d\ud83d"
    scope = {"kind": "QUERY", "label": bad, "subjectId": bad}
    message = {"role": "USER", "text": bad, "hostRequestId": bad}
    files = {
        "chatgpt": [chat(bad, bad)],
        "claude": [{"uuid": bad, "name": bad, "chat_messages": [{"sender": "human", "text": bad}]}],
        "jazz": jazz_file(
            {"id": bad, "title": bad, "scope": scope, "messages": [message]}, projects=[{"name": bad}]
        ),
    }
    assert imported(api, files[vendor])["skipped"] == {}
    [conversation] = history(api)
    assert [conversation["title"], *texts(conversation)] == ["a\ufffdb\ufffdc\ufffdd\ufffd"] * 2


@pytest.mark.parametrize("name", ["chatgpt", "claude", "jazz"])
def test_importing_twice_adds_nothing(api, name):
    imported(api, sample(name))
    before = history(api), projects(api)
    again = imported(api, sample(name))
    assert (again["conversations"], again["messages"], again["projects"]) == (0, 0, 0)
    assert again["skipped"][Skip.PRESENT] == 2
    assert (history(api), projects(api)) == before


def test_conversations_without_ids_are_known_by_their_contents(api):
    file = [chat(None, "One"), chat(None, "Two"), chat(None, "One")]
    assert [imported(api, file)["conversations"] for _ in range(2)] == [2, 0]


def test_an_export_adds_nothing_where_it_came_from_by_any_route(server, api):
    create(api, "Made here", projectId=create_project(api, "Plans"))
    imported(api, sample("claude"))
    bo = server.client("bo")
    assert imported(bo, exported(api))["conversations"] == 3
    for person, file in [(api, exported(api)), (api, exported(bo)), (bo, sample("claude"))]:
        summary = imported(person, file)
        assert (summary["conversations"], summary["projects"]) == (0, 0)


def test_a_deleted_conversation_comes_back_from_an_export_but_never_into_a_shared_project(api):
    private, shared = create_project(api, "Private"), create_project(api, "Shared", shared=True)
    ids = [create(api, "One", projectId=private), create(api, "Two", projectId=shared)]
    file = exported(api)
    for conversation_id in ids:
        act(api, "conversationDelete", conversation_id)
    imported(api, file)
    assert {c["title"]: c["project"] and c["project"]["name"] for c in history(api)} == {
        "One": "Private",
        "Two": None,
    }


def test_two_instances_that_import_one_file_at_once_store_it_once(database_url, start_server):
    clients = [start_server(database_url).client() for _ in range(2)]
    entries = [
        {
            "id": f"conv_{n}",
            "projectId": "p",
            "messages": [{"role": "USER", "text": "x " * 9000}] * (1 if n else 70),
        }
        for n in range(60)
    ]
    file = jazz_file(*entries, projects=[{"id": "p", "name": "Plans"}])
    with ThreadPoolExecutor() as pool:
        summaries = list(pool.map(lambda client: imported(client, file), clients))
    assert sum(summary["conversations"] for summary in summaries) == 60
    assert sum(summary["messages"] for summary in summaries) == 59 + 70
    assert clients[0].one("{ projects { nodes { conversationCount } } }")["nodes"] == [
        {"conversationCount": 60}
    ]


def test_an_interrupted_import_keeps_whole_conversations_and_can_be_run_again(api):
    file = json.dumps([chat(name, "Question", f"Answer {name}") for name in "abc"]).encode()
    status, _, message = refusal(upload(api, file[: file.index(b"Answer c")]))
    assert (status, titles(api)) == (400, ["a", "b"])
    assert "ends early" in message and "kept (2)" in message
    assert imported(api, file)["conversations"] == 1
    assert [conversation["messageCount"] for conversation in history(api)] == [2, 2, 2]


def test_one_bad_conversation_does_not_stop_the_rest(api):
    good = [json.dumps(chat(name, "Hello")).encode() for name in ("first", "last")]
    bad = [
        b"null",
        b'"text"',
        b'{"mapping": oops}',
        b'{"mapping": 7}',
        b'{"mapping": {}}',
        b'{"title": "\xe9"}',
    ]
    summary = imported(api, b"[" + b",".join([good[0], *bad, good[1]]) + b"]")
    assert titles(api) == ["first", "last"]
    assert summary["skipped"] == {
        Skip.DAMAGED: 3,
        f'{Skip.DAMAGED} ("mapping" is missing or wrong)': 1,
        Skip.EMPTY: 1,
        Skip.NOT_UTF8: 1,
    }


@pytest.mark.parametrize(
    "time",
    ["NaN", "1e999", "9" * 5000, "-1e18", '"soon"', '"9999-12-31T23:59:59-23:00"', "[]"],
    ids=lambda t: t[:8],
)
def test_an_impossible_time_gives_way_to_the_messages_times(sqlite_server, time):
    api = sqlite_server.client()
    file = json.dumps([chat("one", "Hello", "Hi", create_time="T", update_time="T")]).replace('"T"', time)
    imported(api, file.encode())
    [conversation] = history(api)
    assert moment(conversation["createdAt"]).timestamp() == 1_700_000_000
    assert moment(conversation["updatedAt"]).timestamp() == 1_700_000_001


def test_a_tree_with_a_cycle_or_without_a_current_node_is_still_read(sqlite_server):
    api = sqlite_server.client()
    looped, lost = chat("looped", "One", "Two"), chat("lost", "One", "Old", "New", current_node="gone")
    looped["mapping"]["n0"]["parent"] = "n1"
    lost["mapping"]["n2"]["parent"] = "n0"
    imported(api, [looped, lost])
    assert {c["title"]: texts(c) for c in history(api)} == {"looped": ["One", "Two"], "lost": ["One", "New"]}


@pytest.mark.parametrize(
    ("parents", "shown"),
    [([None, "0", None, "2"], ["2", "3"]), ([None, None, None, "2"], ["0", "1", "2", "3"])],
    ids=["a first question that was edited", "older turns before the tree"],
)
def test_a_null_parent_in_claudes_tree_is_a_new_root(sqlite_server, parents, shown):
    api = sqlite_server.client()
    messages = [
        {"uuid": str(n), "parent_message_uuid": parent, "sender": "human", "text": str(n)}
        for n, parent in enumerate(parents)
    ]
    imported(api, [{"chat_messages": messages}])
    assert texts(history(api)[0]) == shown


def test_a_message_from_an_unknown_speaker_is_reported_as_unreadable(sqlite_server):
    odd = chat("odd", "Hello", "Hi")
    odd["mapping"]["n1"]["message"]["author"]["role"] = "bot"
    claude = {"chat_messages": [{"sender": sender, "text": "Hello"} for sender in ("human", "bot", "system")]}
    skipped = imported(sqlite_server.client(), [odd, claude])["skipped"]
    assert skipped == {Skip.DAMAGED_MESSAGE: 2, Skip.NOT_SHOWN: 1}


def test_a_jazz_files_roles_can_be_in_any_case(sqlite_server):
    api = sqlite_server.client()
    imported(api, jazz_file({"messages": [{"role": role, "text": "Hi"} for role in ("user", " Assistant")]}))
    assert [message["role"] for message in history(api)[0]["messages"]] == ["USER", "ASSISTANT"]


@pytest.mark.either_database
def test_a_jazz_file_is_held_to_the_input_rules(api):
    def answer(**fields):
        return [{"role": "ASSISTANT", "text": "Hi", **fields}]

    file = jazz_file(
        {
            "id": "a",
            "scope": {"kind": "QUERY", "label": "Q", "subjectId": "1", "returnUrl": "javascript:go()"},
        },
        {"id": "b", "messages": answer(role="SYSTEM")},
        {"id": "c", "messages": answer(version=3, versions=[{"version": 3, "text": "Hi"}])},
        {
            "id": "d" * 9000,
            "title": "Kept",
            "ownerId": "bo",
            "projectId": "nowhere",
            "createdAt": "2999-01-01T00:00:00Z",
        },
        projects=[{"name": "n" * 81, "description": "d" * 401, "shared": True}],
    )
    assert imported(api, file)["skipped"] == {
        f'{Skip.BAD_SCOPE} ("returnUrl" is missing or wrong)': 1,
        f'{Skip.DAMAGED} ("role" is missing or wrong)': 1,
        f'{Skip.DAMAGED} ("versions" is missing or wrong)': 1,
    }
    [kept], [project] = history(api), projects(api)
    assert (kept["title"], kept["project"]) == ("Kept", None)
    assert moment(kept["createdAt"]) < datetime.now(UTC) + timedelta(days=1)
    assert (len(project["name"]), len(project["description"]), project["shared"]) == (80, 400, False)


def test_a_file_cannot_file_a_conversation_in_a_colleagues_project(server, api):
    theirs = create_project(server.client("bo"), "Theirs", shared=True)
    imported(api, jazz_file({"projectId": theirs}, projects=[{"id": theirs, "name": "Mine"}]))
    assert history(api)[0]["project"]["name"] == "Mine"


def test_retention_counts_from_the_import(database_url, start_server):
    server = start_server(database_url)
    api = server.client()
    api.mutate("mutation { workspaceUpdate(input: {retentionDays: 2}) { userErrors { message } } }")
    create(api, "Made before")
    server.clock.advance(days=1)
    imported(api, sample("chatgpt"))
    server.clock.advance(days=1, hours=1)
    eventually(lambda: "Made before" not in titles(api))
    assert titles(api) == ["Café launch", "Old notes"]
    server.clock.advance(days=1)
    eventually(lambda: titles(api) == [])
