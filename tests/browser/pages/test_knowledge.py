"""Keeping collections, and what the console says of documents elsewhere."""

from playwright.sync_api import expect

from jazz.setting_types import sqlite_url
from tests.api.files import making
from tests.api.files.test_scans import engine, scan  # noqa: F401
from tests.api.knowledge import keeping
from tests.browser.console import add_project, choose_files, serious_findings
from tests.support.provider import Script


def test_a_collection_is_created_filled_tried_cited_and_deleted(visit, api, provider, tmp_path):
    console = visit("knowledge")
    page = console.page
    console.button("New collection").click()
    console.dialog.get_by_label("Name").fill("Manual")
    console.dialog.get_by_label("Key").fill("manual")
    console.confirm("Create collection")

    folder = tmp_path / "docs"
    (folder / "pay #1").mkdir(parents=True)
    files = {"pay #1/refunds.md": keeping.REFUNDS.encode(), "blank.pdf": making.pdf("")}
    for path, content in (files | {".env": b"secret", "logo.png": making.picture()}).items():
        (folder / path).write_bytes(content)
    with page.expect_file_chooser() as chooser:
        console.button("Add a folder").click()
    chooser.value.set_files(folder)
    rows = page.get_by_role("region", name="Documents").locator(".files li")
    expect(console.alert).to_contain_text("blank.pdf: ")
    expect(page.get_by_text("Skipped 2 files")).to_be_visible()
    expect(rows).to_contain_text(["Refundspay #1/refunds.md"])

    url = "https://example.com/refunds"
    keeping.put(api, "pay #1/refunds.md", keeping.REFUNDS, url=url)
    expect(rows.get_by_role("link")).to_have_attribute("href", url)
    with page.expect_file_chooser() as chooser:
        console.choose("Replace", "Actions for pay #1/refunds.md")
    newer = b"# Refunds <b>now</b>\n\nA refund takes 60 days."
    chooser.value.set_files({"name": "new.md", "mimeType": "", "buffer": newer})
    console.confirm("Replace")
    expect(rows).to_contain_text(["now"])
    page.get_by_role("textbox", name="Question").fill("How long does a refund take?")
    console.button("Try").click()
    expect(page.locator("blockquote")).to_contain_text("60 days")
    assert serious_findings(page) == []

    provider.queue(Script(["60 days [1]."]))
    reader = visit(person="bob", permissions=keeping.READER)
    reader.ask("How long does a refund take?")
    source = reader.page.get_by_role("list", name="Sources").get_by_role("link", name="Refunds")
    expect(source).to_have_attribute("href", url)
    reader.link("Knowledge").click()
    expect(reader.page.get_by_role("list", name="Collections")).to_contain_text("1 document")
    expect(reader.button("New collection")).to_have_count(0)
    reader.page.get_by_role("link", name="Manual").click()
    reader.button("Actions for pay #1/refunds.md").click()
    expect(reader.page.get_by_role("menuitem")).to_have_text(["Download"])
    expect(reader.button("Add files").or_(reader.button("Collection actions"))).to_have_count(0)

    keeping.put(api, "terms.md", "# Terms", url="/terms")
    choose_files(console, "Add files", {"terms.md": b"# New terms"})
    console.confirm("Replace")
    expect(rows.get_by_role("link", name="New terms")).to_have_attribute("href", "/terms")
    console.choose("Delete", "Actions for pay #1/refunds.md")
    console.confirm("Delete")
    expect(rows).to_contain_text(["New terms"])
    console.button("Collection actions").click()
    keeping.put(api, "late.md", "# Added while the menu is open")
    console.root.get_by_role("menuitem", name="Delete").click()
    expect(console.dialog).to_contain_text("“Manual” and its 2 documents")
    console.confirm("Delete collection")
    expect(reader.page.get_by_text("This collection is not here")).to_be_visible()


def test_publishing_an_answer_from_a_restricted_collection_warns_first(visit, server, api):
    permissions = [*keeping.READER, "hr:read"]
    keeping.create(api, "hr", {"pay.md": keeping.SALARIES}, permission="hr:read")
    own = add_project(api, "Own")
    add_project(api, "Team", shared=True)
    asker = server.client(permissions=permissions)
    _, conversation = keeping.ask(asker, "What is the salary of a clerk?", projectId=own)
    console = visit(f"project/{own}", permissions=permissions)
    warning = console.dialog.get_by_text("drew on a restricted collection")

    console.choose("Edit or share", "Project actions")
    console.dialog.get_by_role("switch").check()
    expect(warning).to_be_visible()
    console.confirm("Cancel")

    console.page.evaluate(f"location.hash = '#/conversation/{conversation}'")
    console.choose("Move")
    console.dialog.get_by_label("No project").check()
    expect(warning).to_have_count(0)
    console.dialog.get_by_label("Team").check()
    expect(warning).to_be_visible()
    console.confirm("Move")

    api.mutate(f'mutation {{ conversationArchive(id: "{conversation}") {{ userErrors {{ code }} }} }}')
    console.button("Restore").click()
    expect(warning).to_be_visible()


def test_a_projects_scan_shows_its_progress_and_a_taken_name_asks(engine, start_server, visit, tmp_path):  # noqa: F811
    server = start_server(sqlite_url(tmp_path / "scans.db"))
    console = visit(f"project/{add_project(server.client(), 'Fleet')}", at=server)
    rows = console.page.get_by_role("region", name="Files").locator(".files li")
    (engine / "red").touch()
    choose_files(console, "Add files", {"fleet.pdf": scan("red", "blue")})
    expect(rows).to_contain_text(["Reading scanned pages: 1 of 2"])
    (engine / "blue").touch()
    expect(rows).to_have_text(["fleet.pdf2 pages"])

    choose_files(console, "Add files", {"fleet.pdf": making.pdf("One.")})
    console.dialog.get_by_label("Keep both").check()
    console.confirm("Add")
    expect(rows).to_have_count(2)
    choose_files(console, "Add files", {"fleet.pdf": making.pdf("One.", "Two.", "Three.")})
    console.dialog.get_by_label("Replace").check()
    console.confirm("Add")
    expect(rows).to_have_text(["fleet.pdf3 pages"])
