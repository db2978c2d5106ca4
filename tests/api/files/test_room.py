"""What counts against a quota, how room is made, and how long a question's file is kept."""

import asyncio
import io
import threading

import pytest

from domain.records.callers import Caller
from domain.records.library.files import FileContents
from domain.use_cases.files.uploads import FileService
from tests.api.files.making import add, download, post, project_with, refusal, saved, upload, word_document
from tests.api.governance import actions
from tests.api.replies.asking import act, ask
from tests.api.teammate import calling
from tests.support.provider import Call
from tests.support.server import eventually

FILES = """query($after: String) { viewer {
  fileBytes fileBytesLimit
  files(first: 2, after: $after) { nodes { name bytes storedBytes inUse } pageInfo { endCursor } }
} }"""


def test_a_quota_counts_a_files_text_and_index_and_an_unused_file_makes_room_at_once(
    start_server, database_url
):
    server = start_server(database_url, file_bytes_per_person=500_000)
    api = server.client()
    packed = saved(word_document("Report", [["The same words again. " * 8_000]]))
    assert len(packed) < 50_000
    attached = upload(api, packed, "report.docx")
    chat = ask(api, fileIds=[attached])["conversationId"]

    status, message = refusal(post(api, packed, "again.docx"))
    assert (status, "With its text and index" in message, "up to 500,000 bytes" in message) == (
        413,
        True,
        True,
    )

    too_large = "Your files can take up to 500,000 bytes in all. Delete some to make room."
    assert refusal(post(api, "b" * 200_000)) == (413, too_large)
    assert upload(server.client("grace"), packed, "hers.docx")

    act(api, "conversationDelete", chat)
    project = project_with(api)
    assert add(api, project, upload(api, packed, "again.docx")) == []
    act(api, "projectDelete", project)
    assert api.one(FILES)["fileBytes"] == 0


def test_deleting_a_conversation_leaves_the_files_that_something_else_needs(api, provider):
    filed, awaited, loose = (upload(api, "Words.") for _ in range(3))
    add(api, actions.create_project(api), filed)
    chat = ask(api, fileIds=[filed, awaited])["conversationId"]
    running = actions.Running(api, provider, fileIds=[awaited])

    act(api, "conversationDelete", chat)

    assert running.finish()["status"] == "COMPLETED"
    assert [download(api, each).status_code for each in (filed, awaited, loose)] == [200, 200, 200]


def test_a_person_lists_their_own_files_and_a_project_counts_its(server, api):
    project_with(api, "First.", "Second.", shared=True)
    grace = server.client("grace")
    upload(api, "Third.", "loose.txt")
    upload(grace, "Hers.", "hers.txt")

    viewer = api.one(FILES)
    files = (
        viewer["files"]["nodes"]
        + api.one(FILES, after=viewer["files"]["pageInfo"]["endCursor"])["files"]["nodes"]
    )

    assert actions.pick(files, "name", "inUse") == [("loose.txt", False), ("file 1", True), ("file 0", True)]
    assert all(file["storedBytes"] > 2 * file["bytes"] for file in files)
    assert (viewer["fileBytes"], viewer["fileBytesLimit"]) == (
        sum(file["storedBytes"] for file in files),
        10**9,
    )
    assert [file["name"] for file in grace.one(FILES)["files"]["nodes"]] == ["hers.txt"]
    actions.create_project(grace, "None")
    assert grace.one("{ projects { nodes { fileCount } } }")["nodes"] == [{"fileCount": 2}, {"fileCount": 0}]


def test_a_persons_uploads_wait_for_each_other_outside_the_readers_queue(sqlite_server):
    """The reader's queue refuses work that has waited ten seconds behind the same person's."""
    reading, most_at_once = [], []

    class Reader:
        async def read(self, caller, name, file):
            reading.append(caller.person_id)
            most_at_once.append(sorted(reading))
            await asyncio.sleep(0.01)
            reading.remove(caller.person_id)
            return FileContents("text/plain", None, [], [], b"", (), "", "")

    async def upload_all():
        files = FileService(sqlite_server.services.store, Reader(), 10**6)
        callers = [Caller(sqlite_server.workspace, person) for person in ["ada"] * 20 + ["grace"]]
        return await asyncio.gather(*(files.add(caller, "a.txt", io.BytesIO(b"a")) for caller in callers))

    assert len(sqlite_server.run(upload_all())) == 21
    assert max(most_at_once, key=len) == ["ada", "grace"]


@pytest.mark.slow
def test_one_workspaces_slow_files_leave_a_reader_for_another(sqlite_server):
    released = threading.Event()

    class SlowFile(io.BytesIO):
        def read(self, size=-1):
            released.wait(60)
            return super().read(size)

    async def read_all():
        read = sqlite_server.services.files.reader.read
        slow = asyncio.gather(*(read(Caller("busy", who), "a", SlowFile(b"a")) for who in ("ada", "bob")))
        await asyncio.sleep(0)
        try:
            return await read(Caller("other", "eve"), "b.txt", io.BytesIO(b"Quick.")), slow.done()
        finally:
            released.set()
            await slow

    contents, others_were_done = sqlite_server.run(read_all())

    assert (contents.passages[0].body, others_were_done) == ("Quick.", False)


def test_a_questions_file_is_kept_for_as_long_as_its_reply_lives(start_server, sqlite_file_url, provider):
    server = start_server(sqlite_file_url)
    api = server.client(seconds=10**6)
    attached, loose = upload(api, "The code is zebra."), upload(api, "Never attached.")
    step = calling.calling(Call("open_page"))
    provider.queue(step, step)
    reply = calling.ask(api, fileIds=[attached], tools=[calling.client_tool()])

    server.clock.advance(hours=16)
    api.mutate(calling.COMPLETE, id=calling.call_id(reply), result="Open.")
    reply = calling.idle(api, reply)
    server.clock.advance(hours=9)
    eventually(lambda: download(api, loose).status_code == 404)
    api.mutate(calling.COMPLETE, id=calling.call_id(reply), result="Open.")

    assert calling.idle(api, reply)["status"] == "COMPLETED"
    assert "zebra" in str(provider.requests[-1].body)
    assert download(api, attached).status_code == 200
