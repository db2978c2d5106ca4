"""Attaching files, a project's files, and citations."""

from playwright.sync_api import expect

from tests.api.files.making import filler, pdf
from tests.browser.console import Held, add_project, choose_files, serious_findings
from tests.support.provider import Script

HANDBOOK = pdf("Welcome to the team.", "Full-time staff get 27 days of <b>holiday</b>.")
SEND_FILE = """(target, kind) => {
  const data = new DataTransfer();
  data.items.add(new File([`Sent by ${kind}.`], `${kind}.txt`));
  const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
  target.dispatchEvent(new (kind === "drop" ? DragEvent : ClipboardEvent)(kind, options));
}"""


def chips(console, name="Files to send"):
    return console.root.get_by_role("list", name=name).get_by_role("listitem")


def test_files_come_by_button_drop_and_paste_and_a_refused_one_holds_the_question_back(visit, provider):
    console = visit()
    choose_files(console, "Attach files", {"<i>handbook.pdf": HANDBOOK, "blank.pdf": pdf("")})
    for kind in ("drop", "paste"):
        console.composer.evaluate(SEND_FILE, kind)
    console.composer.fill("How much holiday?")
    expect(console.alert).to_contain_text("its pages are blank")
    expect(console.root.get_by_role("progressbar")).to_have_count(0)
    expect(console.button("Send")).to_be_disabled()
    assert serious_findings(console.page) == []

    console.button("Remove blank.pdf").click()
    console.page.reload()
    names = ["<i>handbook.pdf", "drop.txt", "paste.txt"]
    expect(chips(console)).to_have_text(names)
    console.ask("How much holiday?")
    console.answered("Hello there.")

    expect(chips(console, "Attached files")).to_have_text(names)
    expect(chips(console)).to_have_count(0)
    for text in ("27 days", "Sent by drop.", "Sent by paste."):
        assert text in provider.requests[-1].question
    with console.page.expect_download() as download:
        console.choose("Download", "Actions for <i>handbook.pdf")
    assert download.value.path().read_bytes() == HANDBOOK


def test_a_file_that_was_attached_while_the_page_loaded_stays_through_a_reload(visit, context):
    page = context.new_page()
    loading = Held(page, "query Overview")
    console = visit(page=page, wait=False)
    choose_files(console, "Attach files", {"handbook.pdf": HANDBOOK})
    expect(page.get_by_text("handbook.pdf is ready.")).to_be_attached()
    loading.release()
    expect(console.link("Admin")).to_be_visible()

    page.reload()

    expect(chips(console)).to_have_text(["handbook.pdf"])


def test_a_paste_over_the_limit_is_attached_and_stays_through_a_failure(visit, provider):
    console, email = visit(), "Dear all, the meeting has moved. " * 170
    console.page.evaluate("text => navigator.clipboard.writeText(text)", email)
    console.composer.press("Control+V")
    expect(chips(console)).to_have_text(["Pasted text.txt"])
    expect(console.composer).to_have_value("")

    provider.queue(Script(["Hal"], fault="drop"))
    console.ask("Sum this up.")
    console.button("Try again").click()
    console.answered("Hello there.")
    assert email.strip() in provider.requests[-1].question


def test_removing_an_attachment_frees_its_room(visit, start_server, sqlite_file_url):
    console = visit(at=start_server(sqlite_file_url, file_bytes_per_person=2500))
    choose_files(console, "Attach files", {"first.txt": b"a" * 800})
    expect(console.root.get_by_role("progressbar")).to_have_count(0)
    expect(console.composer).to_have_attribute("placeholder", "Ask a question about what is attached…")

    with console.page.expect_response(lambda response: "fileDelete" in (response.request.post_data or "")):
        console.button("Remove first.txt").click()
    choose_files(console, "Attach files", {"second.txt": b"b" * 800})

    console.composer.fill("What is this?")
    expect(console.button("Send")).to_be_enabled()


def test_a_citation_opens_its_passage_until_the_file_is_deleted(visit, api, provider):
    project = add_project(api, "Support")
    console = visit(f"project/{project}")
    shelf = console.root.get_by_role("region", name="Files")
    choose_files(console, "Add files", {"handbook.pdf": HANDBOOK})
    expect(shelf.get_by_role("listitem")).to_have_text(["handbook.pdf2 pages"])
    assert serious_findings(console.page) == []

    provider.queue(Script(["27 days [1], not [7] or `[1]`."]))
    console.ask("How much holiday?")
    expect(chips(console, "Sources")).to_have_text(["1handbook.pdf, page 2"])
    expect(console.answers.get_by_role("button")).to_have_count(1)
    console.button("Source 1").click()
    expect(console.dialog.get_by_role("heading")).to_have_text("handbook.pdf, page 2")
    expect(console.dialog).to_contain_text("27 days of <b>holiday</b>.")
    console.page.keyboard.press("Escape")

    other = visit(f"project/{project}")
    other.choose("Delete", "Actions for handbook.pdf")
    other.confirm("Delete")
    console.button("Source 1").click()
    expect(console.dialog).to_contain_text("has been deleted")


def test_the_details_say_what_was_left_out(visit):
    console = visit()
    choose_files(console, "Attach files", {"long.txt": filler(800).encode()})
    console.ask("What is paragraph 7 about?")
    console.answered("Hello there.")
    console.button("How this answer was made").click()
    expect(console.dialog).to_contain_text("long.txt was given in part")
