"""The demo's host page and its MCP server, as `jazz demo` runs them."""

from playwright.sync_api import expect

from tests.browser.console import Console
from tests.support.process import JazzProcess
from tests.support.provider import Call, Script


def test_each_customer_has_a_thread_with_their_invoices_and_a_reminder_to_approve(context, provider):
    reminder = Call("send_reminder", {"invoice": "INV-2041", "message": "Please pay INV-2041."})
    provider.queue(
        Script((), calls=[Call("list_invoices", {"customer": "Harbour Foods"})]),
        Script(["It went to a closed mailbox."], calls=[reminder]),
        Script(["I have sent it."]),
    )
    with JazzProcess(command=("demo", "--in-memory"), **provider.settings()) as demo:
        page = context.new_page()
        page.goto(f"{demo.url}/console/host.html")
        console, sent = Console(page, page.locator("jazz-panel")), page.locator("#reminders")
        expect(page.locator("#customer")).to_have_text("Harbour Foods")
        page.get_by_role("button", name="Why is their last invoice overdue?").click()

        card = console.root.get_by_role("group", name="Approval: Send a reminder")
        expect(card.locator("dt")).to_have_text(["Invoice", "Message to the customer"])
        expect(card).to_contain_text("Billing helper asks")
        expect(console.root.get_by_role("table")).to_contain_text("mailbox that has since closed")
        page.get_by_role("link", name="Lumen Print").click()
        expect(console.button("Why is this invoice overdue?")).to_be_visible()
        expect(card).to_have_count(0)
        page.go_back()
        page.reload()
        page.get_by_text("1 waiting").click()
        expect(card).to_contain_text("Please pay INV-2041.")
        assert "Harbour Foods" in provider.requests[0].question
        assert "mailbox that has since closed" in str(provider.requests[1].body)
        expect(sent).not_to_contain_text("Please pay")
        assert console.button("Approve").bounding_box()["y"] == console.button("Deny").bounding_box()["y"]
        record = sent.bounding_box()
        assert record["x"] + record["width"] < card.bounding_box()["x"], "The panel covers the record."

        card.get_by_role("button", name="Approve").click()
        expect(console.answers.last).to_have_text("I have sent it.")
        expect(sent.get_by_role("listitem").filter(has_text="Please pay INV-2041.")).to_have_count(1)
        page.close()
