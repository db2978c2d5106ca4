"""What was stopped, lost, left out or changed by someone else is said."""

import json

from playwright.sync_api import expect

from jazz.setting_types import sqlite_url
from tests.api.files import making
from tests.browser.console import (
    Held,
    add_conversation,
    add_project,
    choose_files,
    generate,
    halting,
    titles,
    update_workspace,
)
from tests.support.provider import Script
from tests.support.server import eventually


def test_a_stop_before_any_text_is_said_and_two_questions_are_never_joined(visit, api, provider):
    console = visit(f"conversation/{add_conversation(api, 'Mine')}")
    page, editor = console.page, console.page.get_by_label("Edited question")
    gate = halting(provider, "")
    console.button("Edit question").click()
    editor.fill("Reworded")
    console.button("Ask").click()
    expect(console.questions).to_have_text(["Reworded"])
    gate.wait()
    console.button("Stop").click()
    expect(page.get_by_text("Stopped before any of the answer was written.")).to_be_visible()
    expect(editor).to_have_value("Reworded")
    eventually(lambda: titles(api) == ["Mine"])
    console.button("Cancel").click()

    gate = halting(provider, "")
    console.ask("First")
    expect(console.questions.last).to_have_text("First")
    gate.wait()
    console.composer.fill("Second")
    update_workspace(api, aiEnabled=False)
    expect(console.alert).to_have_text("This question was not answered.")
    expect(page.get_by_role("blockquote")).to_have_text("First")
    expect(console.composer).to_have_value("Second")


def test_a_reworded_failure_is_gone_elsewhere_and_admin_stores_and_reports_truly(visit, api, provider):
    provider.queue(Script(["Hal"], fault="drop"))
    api.one('mutation { replyGenerate(input: {question: "Frist?"}) { reply { id } } }')
    generate(api, "First?")
    project = add_project(api, "Renewals", shared=True)
    api.mutate(f'mutation {{ projectDelete(id: "{project}") {{ userErrors {{ code }} }} }}')
    update_workspace(api, monthlyTokensPerPerson=5000)
    console = visit()
    expect(console.link("Admin")).to_be_visible()
    expect(console.composer).to_be_empty()

    console.link("Admin").click()
    expect(console.page.get_by_role("cell", name="Shared the project “Renewals”")).to_be_visible()
    console.button("Change allowances").click()
    update_workspace(api, monthlyTokensPerPerson=9000)
    console.confirm("Save")
    assert api.one("{ workspace { monthlyTokensPerPerson } }") == {"monthlyTokensPerPerson": 5000}
    assert (
        console.page.evaluate("import('/console/ui/format.js').then((it) => it.dollars(0.004))") == "<$0.01"
    )


def test_an_upload_outlasts_a_reload_or_says_why_not_and_all_files_have_a_page(visit):
    console = visit()
    page, email = console.page, "The meeting has moved. " * 200
    page.route("**/files?*", lambda route: route.abort())
    page.evaluate("text => navigator.clipboard.writeText(text)", email)
    console.composer.press("Control+V")
    choose_files(console, "Attach files", {"notes.txt": b"Notes."})
    expect(console.button("Try notes.txt again")).to_be_visible()
    expect(console.alert).to_contain_text("Send waits until this is attached or removed.")

    page.reload()
    expect(console.alert).to_contain_text("notes.txt: The page was closed or reloaded")
    expect(console.button("Try Pasted text.txt again")).to_be_visible()
    page.unroute("**/files?*")
    console.button("Try Pasted text.txt again").click()
    console.button("Remove notes.txt").click()
    choose_files(
        console,
        "Attach files",
        {"lease.pdf": making.drawn_pdf(making.shown("Lease", 60, 780), making.SCAN, making.SCAN)},
    )
    expect(page.get_by_text("lease.pdf: Pages 2–3 are scans, and were not read.")).to_be_visible()

    console.choose("Your files", "Settings")
    rows = page.get_by_role("list", name="Files").get_by_role("listitem")
    expect(rows).to_contain_text(["Pages 2–3", "Pasted text.txt"])
    console.choose("Delete", "Actions for lease.pdf")
    console.confirm("Delete")
    expect(rows).to_have_count(1)


def test_each_version_shows_what_it_was_given_and_an_answer_what_it_lacked(
    visit, start_server, provider, tmp_path
):
    models = tmp_path / "models.yaml"
    reach = {"model": "openai/any", "api_base": f"{provider.url}/v1", "api_key": "scripted-key"}
    entries = [{"model_name": name, "litellm_params": reach} for name in ["Quick", "Careful"]]
    models.write_text(json.dumps({"model_list": entries}))
    jazz = start_server(
        sqlite_url(tmp_path / "jazz.db"), models_config=models, model="Quick", platform_workspace="vendor"
    )
    api = jazz.client()
    project = add_project(api, "Support")
    console = visit(f"project/{project}", at=jazz)
    page = console.page
    choose_files(
        console, "Add files", {"handbook.pdf": making.pdf("Holiday is 27 days.", "Holiday needs notice.")}
    )
    expect(console.button("Actions for handbook.pdf")).to_be_visible()
    provider.queue(Script(["So [Source 1, page 2], [2 days later]."]), Script(["Plain."]))
    console.ask("How much holiday?")
    expect(console.answers.get_by_role("button")).to_have_text(["1"])
    console.choose("Careful", "Regenerate with a model")
    console.answered("Plain.")
    console.ask("Thanks")
    console.answered("Plain.", "Hello there.")
    console.button("Previous version").click()
    expect(page.get_by_text("Not the version in use")).to_be_visible()
    console.button("How this answer was made").first.click()
    expect(console.dialog).to_contain_text("Quick was given")
    expect(console.dialog.locator("summary .badge")).to_have_text(["Cited as [1]", "Not cited"])
    console.dialog.get_by_text("Not cited").click()
    expect(console.dialog.locator("details[open] blockquote")).to_contain_text("Holiday")
    console.confirm("Close")

    console.link("Support").click()
    asking = Held(page, "replyStart")
    console.ask("Still there?")
    api.mutate(f'mutation {{ projectDelete(id: "{project}") {{ userErrors {{ code }} }} }}')
    asking.release()
    console.answered("Hello there.")
    expect(page.get_by_text("The project was no longer available")).to_be_visible()

    page.get_by_role("combobox", name="Model").select_option("Careful")
    jazz.client(permissions=["platform:admin"], workspace="vendor").mutate(
        """mutation ($id: String!) {
          workspacePlanSet(workspaceId: $id, plan: {models: ["Quick"]}) { userErrors { message } } }""",
        id=jazz.workspace,
    )
    console.ask("And now?")
    expect(console.alert).to_contain_text("“Careful” is no longer available.")
    console.button("Try again").click()
    console.answered("Hello there.", "Hello there.")
