"""An export from a damaged database has the sound parts, and lists the others."""

from functools import partial

import pytest

from tests.api.files.making import add, upload
from tests.api.governance.actions import create, create_long, create_project, do, turns
from tests.api.replies.asking import ask
from tests.support.damage import GARBLED, garble_a_text, lower_a_key, overwrite_a_page, running
from tests.support.process import run_jazz
from tests.transfer.helpers import document, exported, imported, members, texts


@pytest.fixture
def server(start_server, sqlite_file_url):
    return start_server(sqlite_file_url)


@pytest.fixture
def api(server):
    return server.client()


@pytest.fixture
def export_after(server, start_server, sqlite_file_url, tmp_path):
    def export(damage):
        server.close()
        damage(tmp_path / "jazz.db")
        return exported(start_server(sqlite_file_url).client(workspace=server.workspace))

    return export


def losses(archive):
    return [line.removeprefix("- ") for line in members(archive)["INCOMPLETE.txt"].splitlines()[1:]]


def titles(archive):
    return sorted(each["title"] for each in document(archive)["conversations"])


def test_a_sound_export_lists_no_losses(api):
    create(api, "Fine")
    assert "INCOMPLETE.txt" not in members(exported(api))


@pytest.mark.parametrize(("text", "title"), [(GARBLED, "Hit"), ("Hit", GARBLED)])
def test_a_conversation_that_cannot_be_read_costs_no_other(api, export_after, text, title):
    create(api, "Fine", title="Before")
    hit = create(api, text, title=title)
    create(api, "Fine", title="After")

    archive = export_after(garble_a_text)

    assert (titles(archive), losses(archive)) == (["After", "Before"], [f"Conversation {hit}"])


@pytest.mark.slow
def test_a_long_conversation_keeps_its_sound_beginning_and_imports(api, export_after, sqlite_server):
    hit = create_long(api, hundreds=5)
    do(api, "messagesAppend", conversationId=hit, messages=turns(GARBLED, "Lost", "Lost too"))
    create(api, "Fine")

    archive = export_after(garble_a_text)

    assert losses(archive) == [f"The end of conversation {hit}"]
    assert sorted(len(texts(each)) for each in document(archive)["conversations"]) == [1, 500]
    assert imported(sqlite_server.client(), archive)["messages"] == 501


@pytest.mark.parametrize("position", [1, 2])
def test_a_conversation_that_lacks_a_message_is_listed(api, export_after, caplog, position):
    hit = create(api, "First", "Second")

    archive = export_after(running(f"DELETE FROM messages WHERE position = {position}"))

    assert (titles(archive), losses(archive)) == ([], [f"Conversation {hit}"])
    assert "(damaged)" in caplog.text


@pytest.mark.parametrize("column", ["parts", "citations"])
def test_details_that_cannot_be_decoded_cost_no_message(api, export_after, column):
    hit = ask(api, "Hello?")["conversationId"]

    archive = export_after(running(f"UPDATE answers SET {column} = '[{{'"))

    assert [texts(each) for each in document(archive)["conversations"]] == [["Hello?", "Hello there."]]
    [loss] = losses(archive)
    assert loss.endswith(f"attachments of conversation {hit}")


def test_a_project_that_cannot_be_read_leaves_its_conversations_unfiled(api, export_after):
    create(api, "Fine", title="Filed", projectId=create_project(api, description=GARBLED))

    archive = export_after(garble_a_text)

    [conversation] = document(archive)["conversations"]
    assert (conversation["title"], conversation["projectId"]) == ("Filed", None)
    assert losses(archive)[0] == "The projects"


def test_an_index_that_leads_backwards_is_not_followed(api, export_after):
    *_, last = sorted(create(api, "Fine", title="Sound") for _ in range(3))

    archive = export_after(partial(lower_a_key, index="conversations_for_export", key=last))

    assert (titles(archive), losses(archive)[-1]) == (["Sound"] * 2, "An unknown number of conversations")


def test_a_file_whose_name_cannot_be_read_costs_no_other(api, export_after):
    hit, sound = upload(api, b"Lost", f"{GARBLED}.txt"), upload(api, b"Kept")

    archive = export_after(garble_a_text)

    assert (members(archive)[f"files/{sound}/notes.txt"], losses(archive)) == ("Kept", [f"File {hit}"])


@pytest.mark.parametrize(
    "damage", [partial(overwrite_a_page, table="file_pieces"), running("DELETE FROM file_pieces")]
)
def test_a_file_that_cannot_be_read_costs_no_conversation(api, export_after, sqlite_server, damage):
    create(api, "Fine", title="Sound")
    file = upload(api, b"Notes")
    add(api, create_project(api), file)

    archive = export_after(damage)

    assert (titles(archive), losses(archive)) == (["Sound"], [f"File {file}"])
    assert imported(sqlite_server.client(), archive)["projects"] == 1


def test_damage_that_hides_the_list_of_conversations_is_not_passed_off_as_an_empty_history(api, export_after):
    create(api, "Fine")

    archive = export_after(partial(overwrite_a_page, table="conversations"))

    assert titles(archive) == []
    assert "conversation" in losses(archive)[0].lower()


@pytest.mark.slow
def test_the_command_writes_an_incomplete_zip_only_when_asked(server, api, sqlite_file_url, tmp_path):
    create(api, "Fine", title="Sound")
    create(api, GARBLED, title="Hit")
    server.close()
    garble_a_text(tmp_path / "jazz.db")
    output = tmp_path / "ada.zip"
    output.write_text("An earlier export")
    arguments = ("export", "--workspace", server.workspace, "--person", "ada", "--output", output, "--force")

    refused = run_jazz(*arguments, folder=tmp_path, database_url=sqlite_file_url)
    assert (refused.returncode, output.read_text()) == (1, "An earlier export")
    assert "--skip-damaged" in refused.stderr

    done = run_jazz(*arguments, "--skip-damaged", folder=tmp_path, database_url=sqlite_file_url)
    assert (done.returncode, titles(output.read_bytes())) == (0, ["Sound"])
    assert "INCOMPLETE.txt" in done.stdout
