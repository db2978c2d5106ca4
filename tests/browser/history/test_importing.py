import json

from playwright.sync_api import expect

from tests.transfer.helpers import chat, imported


def export(*conversations):
    return {
        "name": "export.json",
        "mimeType": "application/json",
        "buffer": json.dumps(conversations).encode(),
    }


def test_an_import_tells_what_it_added_and_what_differs_even_if_its_dialog_was_closed(visit, api):
    imported(api, [chat("Grown", "Hello"), chat("Edited <b>", "Hello", "Hi")])
    console, held = visit(), []
    console.page.route("**/import", lambda route: held.append(route), times=1)
    console.choose("Import conversations", "Settings")
    with console.page.expect_request("**/import"):
        later = export(chat("Grown", "Hello", "Hi", "More"), chat("Edited <b>", "Hello", "Retried"))
        console.dialog.get_by_label("Choose a file").set_input_files(later)
    console.confirm("Close")

    console.choose("Import conversations", "Settings")
    expect(console.dialog.get_by_role("progressbar")).to_be_visible()
    console.confirm("Close")
    held[0].continue_()
    added = "Added 2 messages to conversations that were already here."
    expect(console.root.get_by_text(f"{added} Some of the file was skipped.")).to_be_visible()

    console.button("Details").click()
    expect(console.dialog).to_contain_text("conversations that differ from yours")
    console.dialog.get_by_role("link", name="Edited <b>").click()
    expect(console.dialog).to_have_count(0)
    console.answered("Hi")

    console.choose("Import conversations", "Settings")
    expect(console.dialog.get_by_label("Choose a file")).to_be_attached()
    expect(console.dialog).not_to_contain_text(added)
