"""Files follow forks, sharing, deletes, retention, erasure, export and import."""

import io
import re
import zipfile
from dataclasses import replace

import pytest

from domain.records.callers import Caller
from domain.records.incoming import Skip
from domain.records.library.files import MAX_FILES_A_PROJECT
from tests.api.files.making import (
    add,
    download,
    files_of,
    filler,
    messages,
    passages,
    pdf,
    picture,
    project_with,
    upload,
)
from tests.api.governance import actions
from tests.api.governance.backstage import tables_holding
from tests.api.replies.asking import act, ask, conversation_ids
from tests.api.replies.parts import FORK
from tests.support.provider import Script
from tests.support.server import eventually, new_workspace
from tests.transfer.helpers import zipped

SECRET = "The vault's code is zebra-4711."
FILE_TABLES = {"files", "file_pieces", "passages"}


def fork(api, reply):
    return api.mutate(FORK, input={"messageId": reply["messages"][1]["id"]})["conversation"]["id"]


def statuses(api, *file_ids):
    return [download(api, file_id).status_code for file_id in file_ids]


def test_only_sharing_shows_a_file_to_anyone_else(server, api):
    project, grace = project_with(api, SECRET), server.client("grace")
    [filed], attached, loose = files_of(api, project), upload(api, SECRET), upload(api, SECRET)
    chat = ask(api, projectId=project, fileIds=[attached])["conversationId"]
    everything = (filed, attached, loose)
    assert statuses(grace, *everything) == [404, 404, 404]

    actions.do(api, "projectUpdate", id=project, input={"shared": True})

    assert statuses(grace, *everything) == [200, 200, 404]
    assert passages(grace, project, "vault")[0]["text"] == SECRET
    assert statuses(server.client(workspace=new_workspace()), *everything) == [404, 404, 404]
    assert statuses(server.client_with(None), filed) == [401]
    assert add(grace, project, upload(grace, "Mine.")) == ["FORBIDDEN"]
    act(api, "conversationArchive", chat)
    assert statuses(grace, attached) == [404]


def test_a_colleague_sees_a_citation_without_the_passage_of_a_private_project(server, api, provider):
    provider.queue(Script(["See [1]."]))
    chat = ask(api, "The vault?", projectId=project_with(api, SECRET))["conversationId"]

    actions.do(api, "conversationMove", id=chat, projectId=actions.create_project(api, shared=True))

    assert messages(server.client("grace"), chat)[1]["citations"] == [{"number": 1, "passage": None}]


@pytest.mark.parametrize("removal", ["delete", "erase"])
@pytest.mark.either_database
def test_a_fork_shares_the_bytes_and_loses_them_with_the_file(server, api, provider, removal):
    project, grace = project_with(api, SECRET, shared=True), server.client("grace")
    [filed], attached = files_of(api, project), upload(api, f"Attached: {SECRET}")
    provider.queue(Script(["It is there [1]."]))
    theirs = fork(grace, ask(api, "The vault?", projectId=project, fileIds=[attached]))
    question, answer = messages(grace, theirs)
    assert (question["files"], answer["citations"][0]["passage"]["text"]) == ([{"name": "notes.txt"}], SECRET)
    ask(grace, "The vault?", conversationId=theirs)
    assert provider.requests[-1].question.count(SECRET) == 2

    if removal == "erase":
        actions.erase(grace, "ada")
    else:
        for file_id in (filed, attached):
            act(api, "fileDelete", file_id)

    ask(grace, "The vault?", conversationId=theirs)
    question, answer, *_ = messages(grace, theirs)
    assert (question["files"], answer["citations"]) == ([], [{"number": 1, "passage": None}])
    assert (answer["text"], "zebra" in str(provider.requests[-1].body)) == ("It is there [1].", False)
    assert statuses(grace, filed, attached) == [404, 404]
    eventually(lambda: not tables_holding(server, filed, attached) & FILE_TABLES)


@pytest.mark.parametrize("ending", ["unshare", "archive", "move", "delete"])
@pytest.mark.either_database
def test_anothers_file_is_read_only_while_its_owner_shares_it(server, api, provider, ending):
    grace, linus = server.client("grace"), server.client("linus")
    project, attached = actions.create_project(api, shared=True), upload(api, filler(600) + SECRET)
    provider.queue(Script(["It is there [1]."]))
    reply = ask(api, "The vault?", projectId=project, fileIds=[attached])
    hers = fork(grace, reply)
    actions.do(grace, "conversationMove", id=hers, projectId=actions.create_project(grace, shared=True))
    his = fork(linus, {"messages": messages(linus, hers)})

    def ways_to_the_file(reader, chat):
        question, answer, *_ = messages(reader, chat)
        ask(reader, "The vault?", conversationId=chat)
        exported = zipfile.ZipFile(io.BytesIO(reader.request("GET", "/export").content))
        return {
            "download": statuses(reader, attached) == [200],
            "node": bool(reader.one(f'{{ node(id: "{attached}") {{ id }} }}')),
            "attachment": bool(question["files"]),
            "citation": bool(answer["citations"][0]["passage"]),
            "prompt": "zebra" in str(provider.requests[-1].body),
            "export": any(b"zebra" in exported.read(name) for name in exported.namelist()),
        }

    assert all(ways_to_the_file(linus, his).values())

    if ending == "unshare":
        actions.do(api, "projectUpdate", id=project, input={"shared": False})
    elif ending == "move":
        actions.do(api, "conversationMove", id=reply["conversationId"], projectId=None)
    else:
        act(api, f"conversation{ending.title()}", reply["conversationId"])

    for reader, chat in ((grace, hers), (linus, his)):
        assert [way for way, is_open in ways_to_the_file(reader, chat).items() if is_open] == []


def test_what_nothing_uses_goes_after_a_day_and_retention_takes_attachments(start_server, database_url):
    server = start_server(database_url)
    api = server.client()
    project, loose, attached = project_with(api, "Kept."), upload(api, SECRET), upload(api, SECRET)
    [filed] = files_of(api, project)
    reply = ask(api, fileIds=[attached])
    fork(api, reply)
    act(api, "conversationDelete", reply["conversationId"])

    server.clock.advance(hours=24, seconds=5)
    eventually(lambda: statuses(api, loose) == [404])
    assert statuses(api, attached, filed) == [200, 200]

    actions.configure(api, retentionDays=1)
    server.clock.advance(minutes=2)
    eventually(lambda: not tables_holding(server, "zebra", attached) & FILE_TABLES)
    assert statuses(api, filed) == [200]
    act(api, "projectDelete", project)
    eventually(lambda: statuses(api, filed) == [404])


@pytest.mark.parametrize(
    ("name", "checksum", "opens"),
    [("a.txt", b'"checksum":1', False), ("a.txt", b'"older":1', True), ("a.html", b'"older":1', False)],
)
def test_an_imported_citation_opens_its_own_text_or_nothing(sqlite_server, provider, name, checksum, opens):
    api, grace = sqlite_server.client(), sqlite_server.client("grace")
    add(api, project := project_with(api), upload(api, SECRET, name))
    provider.queue(Script(["See [1]."]))
    ask(api, SECRET, projectId=project)
    with zipfile.ZipFile(io.BytesIO(api.request("GET", "/export").content)) as exported:
        members = {each: exported.read(each) for each in exported.namelist()}
    members["conversations.json"], count = re.subn(
        rb'"checksum": ?\d+', checksum, members["conversations.json"]
    )

    grace.request("POST", "/import", content=zipped(members))

    [citation] = messages(grace, conversation_ids(grace)[0])[1]["citations"]
    assert (count, bool(citation["passage"])) == (1, opens)


def test_files_and_citations_survive_an_export_and_are_imported_once(server, api, provider):
    handbook = pdf("Cover", "Refunds take five days.")
    provider.queue(Script(["Five days [1]."]))
    attached = upload(api, SECRET, "../conversations.json")
    reply = ask(api, "Refunds?", projectId=project_with(api, handbook), fileIds=[attached])
    exported = api.request("GET", "/export").content
    assert not [name for name in zipfile.ZipFile(io.BytesIO(exported)).namelist() if ".." in name]
    grace = server.client("grace")

    reports = [each.request("POST", "/import", content=exported).json() for each in (grace, grace, api)]

    assert [report.get("files") for report in reports] == [2, None, None]
    assert reports[0]["skipped"] == []
    [copy] = actions.listed(grace)
    for theirs, own in zip(messages(grace, copy), messages(api, reply["conversationId"]), strict=True):
        assert (theirs["files"], theirs["citations"]) == (own["files"], own["citations"])
    [filed] = files_of(grace, actions.conversation(grace, copy, "project { id }")["project"]["id"])
    assert download(grace, filed).content == handbook


def test_importing_again_adds_a_projects_new_file(server, api):
    project, grace = project_with(api, "First."), server.client("grace")
    grace.request("POST", "/import", content=api.request("GET", "/export").content)
    add(api, project, upload(api, "Second."))
    [copy] = grace.one("{ projects { nodes { id } } }")["nodes"]

    with actions.watching(grace) as changes:
        grace.request("POST", "/import", content=api.request("GET", "/export").content)
        assert changes() == {("UPDATED", copy["id"])}

    assert len(files_of(grace, copy["id"])) == 2


@pytest.mark.either_database
def test_an_import_puts_no_image_in_a_project_and_says_so(server, api):
    project_with(api, "Kept.", "Swapped.")
    exported, grace = (
        zipfile.ZipFile(io.BytesIO(api.request("GET", "/export").content)),
        server.client("grace"),
    )
    members = {name: exported.read(name) for name in exported.namelist()}
    edited = zipped({name: picture() if data == b"Swapped." else data for name, data in members.items()})

    [skipped] = grace.request("POST", "/import", content=edited).json()["skipped"]

    [copy] = grace.one("{ projects { nodes { id } } }")["nodes"]
    assert [download(grace, file_id).text for file_id in files_of(grace, copy["id"])] == ["Kept."]
    assert (skipped["reason"], skipped["count"]) == (Skip.PROJECT_FILES, 1)


def fill_with_copies(server, api, project_id):
    """Straight into the store, since a thousand uploads take too long."""
    there = files_of(api, project_id)

    def fill(tx):
        file = tx.files.get(there)[there[0]]
        for number in range(MAX_FILES_A_PROJECT - len(there)):
            copy = replace(file, id=f"{file.id}{number}", origin=None)
            tx.files.add(copy)
            tx.files.add_to_project(project_id, copy.id)

    server.run(server.services.store.write(Caller(api.workspace, api.person), fill))


def test_a_full_project_takes_no_more_files_by_hand_or_by_import(server, api):
    project, grace = project_with(api, "First.", "Second."), server.client("grace")
    grace.request("POST", "/import", content=api.request("GET", "/export").content)
    [copy] = [node["id"] for node in grace.one("{ projects { nodes { id } } }")["nodes"]]
    fill_with_copies(server, grace, copy)
    newest = files_of(grace, copy)

    assert add(api, project, upload(api, "Third.")) == []
    report = grace.request("POST", "/import", content=api.request("GET", "/export").content).json()

    assert files_of(grace, copy) == newest
    assert {row["reason"]: row["count"] for row in report["skipped"]}[Skip.PROJECT_FILES] == 1
    fourth = upload(grace, "Fourth.")
    assert (add(grace, copy, fourth), add(grace, copy, newest[0])) == (["LIMIT_EXCEEDED"], [])
    act(grace, "fileDelete", newest[0])
    assert add(grace, copy, fourth) == []


@pytest.mark.either_database
def test_a_conversations_markdown_names_its_attachments_and_sources(api, provider):
    provider.queue(Script(["Five days [1]."]))
    project = project_with(api, pdf("Cover", "Refunds take five days."))
    reply = ask(api, "Refunds?", projectId=project, fileIds=[upload(api, SECRET, "<b>.txt")])

    text = api.request("GET", "/export", params={"conversation": reply["conversationId"]}).text

    assert "Refunds?\n\nAttached: \\<b\\>.txt\n" in text
    assert text.endswith("Five days [1].\n\nSource 1: file 0, page 2\n")


def test_an_import_cannot_attach_a_file_by_naming_its_id(server, api):
    ask(api, fileIds=[upload(api, SECRET)])
    bare = zipfile.ZipFile(io.BytesIO(api.request("GET", "/export").content)).read("conversations.json")
    grace = server.client("grace")

    [skipped] = grace.request("POST", "/import", content=bare).json()["skipped"]

    assert "attached files that were not imported" in skipped["reason"]
    assert messages(grace, actions.listed(grace)[0])[0]["files"] == []
