"""Assistants, a thread for each record, and results that people can read."""

import json
import subprocess
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import HTMLResponse, Response
from playwright.sync_api import expect
from pydantic import BaseModel, Field

from tests.api.teammate.test_assistants import FILE
from tests.browser.console import PHONE, Console, Held, halting, serious_findings
from tests.browser.hosting import open_host
from tests.browser.teammate.test_tools import OFFER_TOOLS, calling, card
from tests.support.loopback import serving
from tests.support.node import NODE_MODULES, needs_npm_packages
from tests.support.provider import Call, Script
from tests.support.tool_server import Conduct, ToolServer, write_config

REACT_HOST = Path(__file__).parents[2] / "clients/react/host.tsx"
BILLING = ["ai:use", "billing:read"]
THREADS = "{ conversations { nodes { threadKey assistantKey messageCount } } }"


class Credit(BaseModel):
    euros: int = Field(title="Amount in euros")
    note: str = Field(title="Note to the customer")


def vendor(page):
    """A vendor's product: a REST API, and a React page whose `script` and `html` are in `page`."""
    app = FastAPI()
    app.state.credits = []

    @app.get("/api/customers/{customer}/invoices")
    def list_invoices(customer: int):
        return [{"number": f"INV-{customer}{n:02}", "daysLate": n, "euros": 100 + n} for n in range(12)]

    @app.get("/api/customers/{customer}/balance")
    def get_balance(customer: int):
        return {"euros": 1266}

    @app.post("/api/customers/{customer}/credits")
    def add_credit(customer: int, credit: Credit):
        app.state.credits.append((customer, credit.euros))
        return {"creditNote": "CN-1"}

    app.get("/host.js", name="script")(lambda: Response(page["script"], media_type="text/javascript"))
    app.get("/customers/{customer}", name="page")(lambda customer: HTMLResponse(page["html"]))
    return app


def manuals_assistants(folder):
    (folder / "assistants.yaml").write_text(FILE)
    return {"assistants_config": folder / "assistants.yaml"}


def threads(api):
    return {tuple(each.values()) for each in api.one(THREADS)["nodes"]}


def host(context, server, body, script=""):
    """A panel that is open and signed in."""
    token = json.dumps(server.token(permissions=BILLING))
    page = context.pages[0] if context.pages else context.new_page()
    return open_host(page, server, body, f"panel.getToken = () => {token}; {script}")


@needs_npm_packages
def test_a_react_host_gets_a_billing_helper_from_one_yaml_file_and_its_openapi_document(
    context, start_server, sqlite_file_url, provider, tmp_path
):
    bundle = [NODE_MODULES / ".bin/esbuild", REACT_HOST, "--bundle", "--log-level=error"]
    served = {"script": subprocess.run(bundle, capture_output=True, check=True).stdout}
    app = vendor(served)
    (tmp_path / "api.json").write_text(json.dumps(app.openapi()))
    provider.queue(
        calling(Call("list_invoices", {"customer": 7}), Call("get_balance", {"customer": 7})),
        Script(["Late, like [their sister firm](/customers/8)."]),
        calling(Call("add_credit", {"customer": 7, "euros": 50, "note": "Sorry."})),
        Script(["Credited."]),
    )
    with serving(app) as url:
        operations = ["list_invoices", "get_balance", "add_credit"]
        tools = write_config(tmp_path / "mcp.json", url=url, openapi="api.json", tools=operations)
        jazz = start_server(sqlite_file_url, cors_origins=url, **tools, **manuals_assistants(tmp_path))
        served["html"] = f"""<!doctype html><html lang="en"><title>Customers</title>
          <style>.balance {{ font-size: 24px }}</style>
          <script type="module" src="{jazz.url}/console/jazz.js"></script>
          <script type="module" src="/host.js"></script>
          <body data-token="{jazz.token(permissions=BILLING)}">"""
        page = context.new_page()
        page.goto(f"{url}/customers/7")
        panel = Console(page, page.locator("jazz-panel"))
        rows = panel.root.get_by_role("table", name="List Invoices").locator("tbody tr")

        panel.button("Ask Jazz").click()
        expect(panel.composer).to_have_attribute("placeholder", "Ask Billing helper anything")
        expect(panel.root.get_by_role("combobox", name="Assistant")).to_have_count(0)
        panel.button("Who is overdue?").click()
        panel.answered("Late, like their sister firm.")
        expect(rows).to_have_count(10)
        expect(panel.root.get_by_role("columnheader")).to_have_text(["Number", "Days late", "Euros"])
        expect(page.get_by_text("Owes €1266")).to_have_css("font-size", "24px")  # The host's own style.
        sent = json.dumps(provider.requests[0].body)
        assert "collect what customers owe" in sent and "Locale" not in sent

        panel.composer.fill("Credit them 50.")
        page.evaluate("window.unreloaded = true")
        page.get_by_role("link", name="their sister firm").click()
        expect(page.get_by_role("heading", name="Customer 8")).to_be_visible()
        expect(panel.button("Who is overdue?")).to_be_visible()
        expect(panel.composer).to_have_value("")
        expect(page.locator(".balance")).to_have_count(0)
        page.go_back()
        expect(panel.composer).to_have_value("Credit them 50.")
        assert page.evaluate("window.unreloaded")

        page.reload()
        panel.button("Ask Jazz").click()
        expect(page.get_by_text("Owes €1266")).to_be_visible()
        panel.button("Next rows").click()
        panel.ask("Credit them 50.")
        expect(card(panel).locator("dt")).to_have_text(
            ["Customer", "Amount in euros", "Note to the customer"]
        )
        expect(card(panel).locator("dd")).to_have_text(["7", "50", "Sorry."])
        expect(rows).to_have_text(["INV-71010110", "INV-71111111"])
        assert serious_findings(page) == []
        assert app.state.credits == []
        panel.button("Approve").click()
        expect(panel.answers.last).to_have_text("Credited.")
        assert app.state.credits == [(7, 50)]
        expect(panel.root.locator(".result dl > *")).to_have_text(["Credit note", "CN-1"])
        page.close()
    assert threads(jazz.client()) == {("customer:7", "billing", 4)}


def test_a_threads_first_answer_its_card_and_its_failure_stay_with_it(context, server, provider):
    def load(key):
        return host(
            context, server, f'<jazz-panel open thread="{key}"></jazz-panel>', f"({OFFER_TOOLS})(panel)"
        )

    def go(key):
        page.evaluate("key => panel.setAttribute('thread', key)", key)

    gate = halting(provider)
    panel = load("a")
    page = panel.page
    slow = Held(page, "replyStart")
    panel.ask("About A.")
    panel.composer.fill("More on A.")
    go("b")
    slow.release()
    expect(panel.composer).to_have_value("")
    panel.composer.fill("About B.")
    expect(panel.questions).to_have_count(0)
    go("a")
    expect(panel.answers).to_have_text(["Half"])
    panel = load("a")
    expect(panel.answers).to_have_text(["Half"])
    expect(panel.composer).to_have_value("More on A.")
    gate.release()
    panel.answered("Half and the rest.")

    provider.queue(calling(Call("fillForm", {"id": 12345678901234567890})))
    go("b")
    expect(panel.composer).to_have_value("About B.")
    panel.ask("About B.")
    expect(card(panel).locator(".value")).to_have_text('{"id":12345678901234567000}')
    page.evaluate("sessionStorage.clear()")  # As in another tab.
    panel = load("a")
    expect(panel.questions).to_have_text(["About A."])
    expect(card(panel)).to_have_count(0)
    panel.button("Show").click()
    expect(card(panel)).to_contain_text("Go back to that one to run it.")
    expect(panel.button("Approve")).to_be_disabled()
    page.get_by_role("link", name="Go to this page’s conversation").click()
    expect(panel.questions).to_have_text(["About A."])

    go("b")
    slow = Held(page, "toolCallApprove")
    panel.button("Approve").click()
    slow.wait()
    go("a")
    expect(panel.root.locator(".badge.waiting")).to_have_count(0)
    slow.release()
    expect(panel.root.locator(".badge.waiting")).to_have_count(1)
    go("b")
    expect(panel.button("Run it")).to_be_visible()
    assert page.evaluate("localStorage.ran") is None
    provider.queue(Script(["Filled in."]), Script(status=400))
    panel.button("Run it").click()
    panel.answered("Filled in.")

    go("c")
    panel.ask("About C.")
    expect(panel.button("Dismiss")).to_be_visible()
    page.evaluate("sessionStorage.clear()")
    panel = load("c")
    expect(panel.composer).to_have_value("About C.")

    panel.button("Start a new conversation").click()
    page.evaluate("panel.ask('From the host.')")
    panel.answered("Hello there.")
    go("d")
    provider.queue(calling(Call("fillForm", {})))
    panel.ask("About D.")
    expect(card(panel)).to_have_count(1)
    panel.ask("Never mind.")
    expect(panel.answers.last).to_have_text("Hello there.")
    expect(panel.button("Send")).to_be_visible()
    expect(page.get_by_role("link", name="Go to this page’s conversation")).to_have_count(0)

    panel.button("Conversation actions").click()
    page.get_by_role("menuitem", name="Archive").click()
    expect(panel.questions).to_have_count(0)
    panel.button("Undo").click()
    expect(panel.questions).to_have_text(["About D.", "Never mind."])
    assert threads(server.client()) == {("a", None, 2), ("b", None, 2), ("c", None, 2), ("d", None, 4)}


def test_a_slow_fork_does_not_follow_the_host_to_another_record(context, server, provider):
    panel = host(context, server, '<jazz-panel open thread="a"></jazz-panel>', f"({OFFER_TOOLS})(panel)")
    page = panel.page
    panel.ask("About A.")
    panel.answered("Hello there.")

    def finish_on_another_record(slow):
        slow.wait()
        page.evaluate("panel.setAttribute('thread', 'b')")
        expect(panel.questions).to_have_count(0)
        slow.release()

    slow = Held(page, "conversationFork")
    panel.button("Fork from here").click()
    finish_on_another_record(slow)
    expect(page.get_by_text("Your fork is ready.")).to_be_visible()
    expect(panel.questions).to_have_count(0)
    panel.button("Show").click()
    expect(panel.messages).to_contain_text("Forked from")

    page.evaluate("panel.setAttribute('thread', 'a')")
    expect(panel.messages).not_to_contain_text("Forked from")
    provider.queue(calling(Call("fillForm", {})))
    slow = Held(page, "conversationFork")
    panel.button("Edit question").click()
    page.get_by_label("Edited question").fill("Fill in A.")
    panel.button("Ask").click()
    finish_on_another_record(slow)
    expect(page.get_by_text("is waiting for your approval.")).to_be_visible()
    panel.button("Show").click()
    expect(card(panel)).to_contain_text("Go back to that one to run it.")
    expect(panel.button("Approve")).to_be_disabled()


def test_a_person_picks_an_assistant_and_none_stands_in_for_one_that_is_gone(
    context, visit, start_server, sqlite_file_url, provider, tmp_path
):
    with ToolServer() as tools:
        jazz = start_server(sqlite_file_url, **tools.settings(), **manuals_assistants(tmp_path))
        console = visit(at=jazz, permissions=BILLING)
        picker = console.root.get_by_role("combobox", name="Assistant")
        expect(picker.locator("option")).to_have_text(["Jazz", "Billing helper"])
        picker.select_option("billing")
        expect(console.root.get_by_text("Invoices, reminders and refunds.")).to_be_visible()
        console.button("Who is overdue?").click()
        console.answered("Hello there.")
        assert threads(jazz.client()) == {(None, "billing", 2)}

        console = visit(console.page.url.split("#/")[1], at=jazz, permissions=["ai:use"])
        picker = console.root.get_by_role("combobox", name="Assistant")
        expect(console.root.get_by_text("assistant is no longer available")).to_be_visible()
        console.composer.fill("And now?")
        expect(console.button("Send")).to_be_disabled()
        picker.select_option("general")
        console.ask("And now?")
        console.answered("Hello there.", "Hello there.")
        expect(picker).to_have_count(0)
        assert threads(jazz.client()) == {(None, "general", 4)}

        panel = host(context, jazz, '<jazz-panel open assistant="sales" lang="not a tag"></jazz-panel>')
        expect(panel.root.get_by_text("assistant is not available to you")).to_be_visible()
        panel.page.evaluate("panel.setAttribute('assistant', 'general')")
        panel.ask("Hello?")
        panel.answered("Hello there.")
        panel.page.evaluate("panel.lang = 'pt-BR'")
        panel.ask("Olá?")
        panel.answered("Hello there.", "Hello there.")
        assert "pt-BR" in provider.requests[-1].turns[0][1]


@needs_npm_packages
def test_a_large_result_is_a_small_table_of_text_when_the_hosts_renderer_throws(
    context, start_server, sqlite_file_url, provider
):
    first = {
        "id": 12345678901234567890,
        "note": "<img src=x> " * 500,
        "tags": ["a", "b"],
        "to": {"city": "Oslo"},
    }
    whole = json.dumps({"total": 20_001, "items": [first, *({"id": n, f"c{n}": 1} for n in range(20_000))]})
    script = """panel.renderers = { "billing.find_invoices": () => { throw new Error("Mine."); } };
      addEventListener("error", (event) => {
        window.thrown = event.error.message;
        event.preventDefault();
      });"""
    provider.queue(calling(Call("find_invoices", {"customer": "Harbour"})))
    with ToolServer() as tools:
        tools.queue(Conduct(result=whole))
        jazz = start_server(sqlite_file_url, **tools.settings())
        panel = host(context, jazz, "<jazz-panel open></jazz-panel>", script)
        page = panel.page
        page.set_viewport_size(PHONE)
        panel.ask("Who is late?")
        panel.answered("Hello there.")

    table = panel.root.get_by_role("table", name="Items")
    cells = table.locator("tbody tr").first.locator("td")
    expect(cells).to_contain_text(["12345678901234567890", "<img src=x>", "a, b", "City: Oslo"])
    expect(panel.messages).to_contain_text("1–10 of 20,001")
    expect(panel.messages).to_contain_text("20 of 20,004 columns")
    assert page.evaluate("thrown") == "Mine."
    assert panel.messages.locator("*").count() < 700
    assert panel.messages.evaluate("messages => messages.scrollWidth") <= PHONE["width"]
    assert serious_findings(page) == []
    with page.expect_download() as download:
        panel.button("Download as JSON").click()
    assert download.value.path().read_text() == whole
