"""What goes with a question: the page's context, instructions and the choice of a model."""

import json

from playwright.sync_api import expect

from jazz.setting_types import sqlite_url
from tests.browser.console import Held, add_project
from tests.support.provider import Script

# As React does, it sets a new function on every render.
SHOW_CUSTOMER = """(chat, name) => {
  window.customer = name;
  for (let count = 0; count < 20; count++)
    chat.getContext = async () => [
      { label: customer, text: `${customer} owes ${window.owed ?? 100}.`, url: "/customers/1", id: 1 },
      { label: "<b>Notes</b>", text: "Private notes." },
    ];
}"""


def test_context_is_shown_sent_as_it_is_now_and_kept_for_another_try(visit, provider):
    console = visit()
    page, chat = console.page, console.page.locator("jazz-chat")
    chips = page.get_by_role("list", name="Sent with your question").get_by_role("listitem")
    sent = console.messages.get_by_role("list", name="Context").get_by_role("listitem")
    chat.evaluate(SHOW_CUSTOMER, "Harbour")
    expect(chips).to_have_text(["Harbour", "<b>Notes</b>"])
    console.button("Remove <b>Notes</b>").press("Enter")
    expect(console.composer).to_be_focused()
    page.reload()
    chat.evaluate(SHOW_CUSTOMER, "Harbour")
    expect(chips).to_have_text(["Harbour", "Add page context"])

    provider.queue(Script(["Hal"], fault="drop"))
    console.composer.fill("Why so late?")
    page.evaluate("window.owed = 250")  # The host does not say so.
    console.composer.press("Enter")
    expect(console.alert).to_be_visible()
    assert "Harbour owes 250." in provider.requests[-1].question
    assert "Private notes" not in json.dumps(provider.requests[-1].body)

    chat.evaluate("chat => { window.customer = 'Lumen'; chat.contextChanged(); }")
    expect(chips).to_have_text(["Lumen", "Add page context"])
    provider.queue(Script(["Hal"], fault="drop"))
    console.button("Try again").click()
    expect(console.alert).to_be_visible()
    assert len(provider.requests) == 2
    assert "Harbour owes 250." in provider.requests[-1].question

    other = visit()  # It never saw the page.
    other.button("Try again").click()
    other.answered("Hello there.")
    assert "Harbour owes 250." in provider.requests[-1].question
    other.page.close()
    console.link("Why so late?").click()
    expect(sent.get_by_role("link", name="Harbour")).to_have_attribute("href", "/customers/1")
    console.button("How this answer was made").click()
    expect(console.dialog).to_contain_text("Harbour owes 250.")
    console.confirm("Close")

    console.button("Edit question").click()
    page.get_by_label("Edited question").fill("Why so very late?")
    console.button("Ask").click()
    expect(console.questions).to_have_text(["Why so very late?"])
    console.answered("Hello there.")
    assert "Harbour owes 250." in provider.requests[-1].question

    console.button("Add page context").click()
    console.composer.fill("Unsent")
    chat.evaluate("chat => { chat.ask('And these?'); chat.ask('And these?'); }")
    console.answered("Hello there.", "Hello there.")
    expect(sent).to_have_text(["Harbour", "Lumen", "<b>Notes</b>"])
    expect(console.composer).to_have_value("Unsent")

    page.evaluate(
        "addEventListener('error', (event) => { window.said = event.message; event.preventDefault() })"
    )
    chat.evaluate("chat => { chat.getContext = () => [{ label: 'Lumen', text: { owes: 1 } }]; }")
    expect(chips).to_have_text(["Jazz cannot see this page just now."])
    assert "getContext must give a list" in page.evaluate("said")


def test_instructions_are_drafted_saved_and_followed_by_the_model_that_was_picked(
    context, visit, start_server, provider, tmp_path
):
    models = tmp_path / "models.yaml"
    reach = {"api_base": f"{provider.url}/v1", "api_key": "scripted-key"}
    entries = [
        {"model_name": name, "litellm_params": {"model": f"openai/{name.lower()}", **reach}}
        for name in ["Quick", "Careful"]
    ]
    models.write_text(json.dumps({"model_list": entries}))
    jazz = start_server(sqlite_url(tmp_path / "jazz.db"), models_config=models, model="Quick")
    add_project(jazz.client(), "Renewals")
    page = context.new_page()
    listing = Held(page, "query Models")
    console = visit("admin", page=page, at=jazz)
    instructions = console.dialog.get_by_label("Instructions")

    console.button("Change instructions").click()
    instructions.fill("😀" * 8001)
    console.button("Save").click()
    expect(console.alert).to_contain_text("Remove 1.")
    instructions.press("Escape")
    console.button("Change instructions").click()
    expect(console.dialog).to_contain_text("8,001 of 8,000")
    instructions.fill("Be brief.\nSay 'client'.")
    console.confirm("Save")
    page.get_by_role("switch", name="connected tools").click()
    activity = page.get_by_role("region", name="Recent activity").locator("td:first-child")
    expect(activity).to_have_text(["Switched tools off", "Changed the instructions"])

    console.link("Renewals").click()
    console.choose("Edit", "Project actions")
    instructions.fill("Quote in euros.")
    console.confirm("Save")
    expect(page.locator(".about details")).to_contain_text("Quote in euros.")
    picker = page.get_by_role("combobox", name="Model")
    expect(picker).to_have_count(0)
    listing.release()
    picker.select_option("Careful")
    page.reload()
    expect(picker).to_have_value("Careful")
    console.ask("How much?")
    console.answered("Hello there.")
    instruction = provider.requests[0].turns[0][1]
    assert instruction.index("Be brief.\nSay 'client'.") < instruction.index("Quote in euros.")
    assert str(jazz.clock().year) in instruction

    provider.queue(Script(["Ten."]))
    # A zone that no server knows must not keep the person from asking.
    page.evaluate("Intl.DateTimeFormat.prototype.resolvedOptions = () => ({ timeZone: 'Etc/Unknown' }); 0")
    console.choose("Quick", "Regenerate with a model")
    console.answered("Ten.")
    expect(console.messages.locator(".model")).to_have_text("Quick")
    assert [request.body["model"] for request in provider.requests] == ["careful", "quick"]
