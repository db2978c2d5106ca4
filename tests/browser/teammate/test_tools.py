"""Tool calls as they happen, approval cards, and the tools that a page runs."""

import pytest
from playwright.sync_api import expect

from jazz.setting_types import sqlite_url
from tests.browser.console import PHONE, Held, add_project, serious_findings, update_workspace
from tests.support.node import needs_npm_packages
from tests.support.provider import Call, Script
from tests.support.server import eventually
from tests.support.tool_server import Conduct, Gate, ToolServer

# Each run is noted where every tab can count it.
OFFER_TOOLS = """(chat) => {
  const tool = (name, readOnly, run) => ({
    name, readOnly, description: name, parameters: { type: "object" },
    handler(args) {
      localStorage.ran = (localStorage.ran ?? "") + name + " ";
      return run(args);
    },
  });
  chat.tools = [
    tool("read_form", true, async ({ field }) => ({ [field]: 7 })),
    tool("break", true, () => { throw new Error("No such row."); }),
    tool("hang", true, () => new Promise(() => {})),
    tool("fillForm", false, ({ hang }) => (hang ? new Promise(() => {}) : "Filled.")),
  ];
}"""


@pytest.fixture
def billing():
    with ToolServer() as tools:
        yield tools


@pytest.fixture
def jazz(start_server, billing, tmp_path):
    return start_server(sqlite_url(tmp_path / "jazz.db"), **billing.settings())


def calling(*calls):
    return Script((), calls=calls)


def card(console, name=""):
    return console.root.get_by_role("group", name=f"Approval: {name}")


def lines(console):
    return console.messages.locator(".call-line")


@needs_npm_packages
def test_a_write_waits_for_approval_through_a_reload_and_shows_exactly_what_will_run(
    visit, jazz, billing, provider
):
    looking, note = Gate(), "<b>Pay</b> 1\u00a0200\u202e now\u200b\U000e0041"
    billing.queue(Conduct(gate=looking, result="<img src=x> is overdue."))
    provider.queue(
        calling(Call("find_invoices", {"customer": "Harbour"})),
        calling(
            Call("send_reminder", {"invoice": "1042", "note": note, "2": [12345678901234567890, ""]}),
            Call("send_reminder", {"invoice": "1043"}),
        ),
        Script(["Sent one."]),
    )
    console = visit(at=jazz)
    page, keyboard = console.page, console.page.keyboard
    console.ask("Remind them.")
    expect(lines(console)).to_have_text(["Find invoicesRunning…"])
    keyboard.type("ye")
    looking.release()
    expect(card(console)).to_have_count(2)
    keyboard.type("s")
    expect(console.composer).to_have_value("yes")
    expect(page.get_by_text("It does not approve it.")).to_be_visible()
    expect(page.locator("[aria-live]")).to_contain_text("Jazz asks for your approval: Send a reminder")
    console.composer.clear()
    card(console).last.get_by_label("Reason").fill("Already paid")

    page.reload()
    first, second = card(console).first, card(console).last
    expect(first.locator("dt")).to_have_text(["invoice", "note", "2 › 1", "2 › 2"])
    expect(first.locator(".value")).to_have_text(
        ["1042", "<b>Pay</b> 1\u00a0200U+202E nowU+200B U+E0041", "12345678901234567890", '""']
    )
    lines(console).click()
    expect(page.get_by_role("group", name="Result")).to_have_text("<img src=x> is overdue.")
    assert serious_findings(page) == []

    other = visit(at=jazz)
    other.page.emulate_media(color_scheme="dark")
    expect(other.link("Remind them.")).to_contain_text("Waiting")
    other.page.set_viewport_size(PHONE)
    other.button("Show").click()
    expect(card(other)).to_have_count(2)
    assert other.messages.evaluate("messages => messages.scrollWidth") <= PHONE["width"]
    assert serious_findings(other.page) == []

    update_workspace(jazz.client(), monthlyTokens=0)
    first.get_by_role("button", name="Approve").press("Enter")
    expect(first.get_by_role("alert")).to_be_visible()
    update_workspace(jazz.client(), monthlyTokens=None)
    first.get_by_role("button", name="Approve").press("Enter")
    expect(card(other)).to_have_count(1)
    expect(second).to_be_focused()
    expect(lines(console).locator(".badge")).to_have_text(["Done", "Approved, not sent yet"])
    keyboard.press("Enter")  # A second press, or a held key, approves nothing.
    keyboard.press("Tab")
    keyboard.press("Enter")
    other.answered("Sent one.")
    expect(console.composer).to_be_focused()
    expect(console.composer).to_have_value("")
    expect(lines(console).locator(".badge")).to_have_text(["Done", "Done", "Not approved"])
    assert [call.arguments.get("note") for call in billing.calls] == [None, note]
    assert "Already paid" in provider.requests[-1].results[-1]

    console.button("How this answer was made").click()
    expect(console.dialog.get_by_role("list", name="Tools offered")).to_contain_text("send_reminder")
    console.confirm("Close")
    expect(console.button("Regenerate")).to_have_count(0)
    console.link("Admin").click()
    expect(page.get_by_role("cell", name="Used the tool “send_reminder” on billing")).to_have_count(1)


def test_in_a_shared_project_a_read_waits_too_and_a_new_question_or_stop_ends_the_wait(
    visit, jazz, billing, provider
):
    project = add_project(jazz.client(), "Collections", shared=True)
    look = calling(Call("find_invoices", {"customer": "Harbour"}))
    provider.queue(look, look, Script(["One."]), look)
    console = visit(f"project/{project}", at=jazz)
    console.ask("Who is late?")
    expect(card(console)).to_have_count(1)
    console.page.reload()
    expect(card(console, "Find invoices")).to_contain_text("colleagues will read the answer")

    update_workspace(jazz.client(), monthlyTokens=0)
    console.ask("Only this year")
    expect(console.composer).to_have_value("Only this year")
    expect(card(console)).to_have_count(1)  # A refused question cancels nothing.
    update_workspace(jazz.client(), monthlyTokens=None)
    console.page.reload()
    expect(console.button("Send")).to_be_enabled()
    console.ask("Only this year")
    expect(lines(console)).to_have_text(["Find invoicesNot approved"])
    expect(console.questions).to_have_text(["Who is late?", "Only this year"])
    console.button("Approve").click()
    expect(console.answers.last).to_have_text("One.")
    expect(console.button("Regenerate")).to_be_visible()

    console.ask("And last year?")
    card(console).get_by_label("Reason").fill("Use the archive")
    console.button("Stop").click()
    expect(console.composer).to_have_value("Use the archive")
    expect(lines(console).locator(".badge")).to_have_text(["Not approved", "Done", "Not approved"])
    assert len(billing.calls) == 1

    bob = visit(console.page.url.split("#/")[1], at=jazz, person="bob")
    expect(lines(bob).locator(".badge")).to_have_text(["Not approved", "Done", "Not approved"])
    expect(bob.messages.locator("details")).to_have_count(0)


def test_a_handler_runs_once_in_the_tab_that_asked_or_approved_and_never_after_a_reload(visit, provider):
    def offer(console):
        console.page.locator("jazz-chat").evaluate(OFFER_TOOLS)

    def ran():
        return asker.page.evaluate("localStorage.ran").split()

    def has_begun(name):
        """A call shows as running while its question's context is fetched, before the handler is called."""
        eventually(lambda: ran()[-1] == name)

    provider.queue(
        calling(Call("read_form", {"field": "total"}), Call("break", {})),
        calling(Call("fillForm", {})),
        Script(["Filled in."]),
    )
    asker, other = visit(), visit()
    offer(asker)
    asker.ask("Fill it in.")
    other.link("Fill it in.").click()
    expect(card(other, "Fill form")).to_contain_text("This page cannot run it.")
    expect(other.button("Approve")).to_be_disabled()
    read, broken = provider.requests[1].results
    assert '{"total":7}' in read
    assert "No such row." in broken

    offer(other)
    late = Held(asker.page, "toolCallApprove")
    asker.button("Approve").click()
    slow = Held(other.page, "toolCallComplete")
    other.button("Approve").click()
    expect(lines(asker)).to_have_count(3)
    late.release()
    expect(asker.button("Stop waiting")).to_be_visible()
    slow.release()
    asker.answered("Filled in.")
    has_begun("fillForm")  # The other tab's storage reaches this one a little later.
    assert ran() == ["read_form", "break", "fillForm"]

    provider.queue(calling(Call("hang", {})), calling(Call("fillForm", {"hang": True})))
    asker.ask("Again.")
    expect(lines(asker).last).to_have_text("HangRunning…")
    has_begun("hang")
    expect(other.button("Go on without it")).to_be_visible()
    other.page.close()
    asker.page.add_init_script(
        f"customElements.whenDefined('jazz-chat').then(() => setTimeout(() =>"
        f" ({OFFER_TOOLS})(document.querySelector('jazz-chat'))))"
    )
    asker.page.reload()
    asker.button("Go on without it").click()
    asker.button("Approve").click()
    expect(lines(asker).last).to_have_text("Fill formRunning…")
    has_begun("fillForm")
    asker.page.reload()
    asker.button("Stop waiting").click()
    expect(lines(asker).last).to_have_text("Fill formOutcome unknown")
    assert ran()[3:] == ["hang", "fillForm"]
