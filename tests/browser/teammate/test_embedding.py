import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from jazz.setting_types import sqlite_url
from tests.browser.console import Console, add_conversation, titles

# Its policy allows Jazz only what docs/console.md asks for.
HOST_PAGE = """<!doctype html>
<html lang="en"><title>Host</title><link rel="icon" href="data:,">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:;
  script-src 'nonce-host' {jazz}; style-src 'nonce-host' {jazz}; connect-src {jazz} {socket}">
<style nonce="host">main {{ height: 600px }} jazz-panel {{ --jazz-accent: teal; user-select: none }}</style>
<jazz-panel label="Help"></jazz-panel>
<main><jazz-chat endpoint="{jazz}/graphql" routing="none" theme="dark"></jazz-chat></main>
<script nonce="host">
  const events = [];
  addEventListener("keydown", (event) => event.key === "/" && event.preventDefault());
  for (const element of document.querySelectorAll("jazz-panel, jazz-chat")) {{
    element.getToken = async () => "{token}";
    element.getContext = () => [{{ label: "Harbour", text: "A customer." }}];
    element.tools = [{{ name: "read_page", description: "Reads it.", readOnly: true, handler() {{}} }}];
  }}
  for (const name of ["jazz-toggle", "jazz-reply", "jazz-navigate"]) {{
    document.querySelector("jazz-panel").addEventListener(name, (event) => events.push([name, event.detail]));
  }}
</script>
<script type="module" src="{jazz}/console/jazz.js"></script>
"""
# As React does with `getToken={() => token}`.
RENDER_TWENTY_TIMES = """async (chat, token) => {
  for (let count = 0; count < 20; count++) {
    Object.assign(chat, { getToken: () => token, getContext: () => [], tools: [] });
    await new Promise(requestAnimationFrame);
  }
}"""


@pytest.fixture
def host_origin(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as host:
        threading.Thread(target=host.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{host.server_port}"
        host.shutdown()


def test_a_host_on_another_origin_embeds_both_elements_with_its_token(
    context_as_served, start_server, host_origin, tmp_path
):
    jazz = start_server(sqlite_url(tmp_path / "jazz.db"), cors_origins=[host_origin])
    earlier = add_conversation(jazz.client(), "Earlier")
    socket = jazz.url.replace("http", "ws")
    (tmp_path / "index.html").write_text(HOST_PAGE.format(jazz=jazz.url, socket=socket, token=jazz.token()))
    page = context_as_served.new_page()
    page.goto(host_origin)
    chat, panel = Console(page, page.locator("jazz-chat")), Console(page, page.locator("jazz-panel"))

    expect(panel.button("Help")).to_have_css("background-color", "rgb(0, 128, 128)")
    page.locator("jazz-panel").evaluate("panel => panel.ask('From the panel')")
    panel.answered("Hello there.")
    [request] = jazz.provider.requests
    assert ("A customer." in request.question, list(request.tools)) == (True, ["read_page"])
    panel.composer.press_sequentially("and/or")
    expect(panel.composer).to_have_value("and/or")
    panel.answers.get_by_text("Hello").click(click_count=3)
    assert page.evaluate("getSelection().toString()").strip() == "Hello there."
    page.keyboard.press("Escape")
    expect(panel.button("Help")).to_be_focused()
    created = page.locator("jazz-panel").evaluate("panel => panel.conversationId")
    events = page.evaluate("events")
    assert [name for name, _ in events] == ["jazz-toggle", "jazz-navigate", "jazz-reply", "jazz-toggle"]
    assert events[1][1] == {"page": "conversation", "id": created}

    chat.link("From the panel").click()
    chat.answered("Hello there.")
    page.locator("jazz-chat").evaluate("(chat, id) => (chat.conversationId = id)", earlier)
    expect(chat.title).to_have_text("Earlier")
    with page.expect_download() as download:
        chat.choose("Download")
    assert "Earlier" in download.value.suggested_filename
    assert page.url == f"{host_origin}/"

    renewed, sockets, checks = jazz.token(seconds=999), [], []
    page.on("websocket", lambda socket: sockets.append(socket))
    page.on("request", lambda request: "ViewerId" in (request.post_data or "") and checks.append(request))
    chat.choose("Rename")
    chat.dialog.get_by_label("Title").fill("Renamed")
    page.locator("jazz-chat").evaluate(RENDER_TWENTY_TIMES, renewed)
    chat.confirm("Rename")
    expect(chat.title).to_have_text("Renamed")
    assert (sockets, [check.headers["authorization"] for check in checks]) == ([], [f"Bearer {renewed}"])

    chat.choose("Rename")
    page.locator("jazz-chat").evaluate("(chat, token) => (chat.getToken = () => token)", jazz.token("bob"))
    expect(chat.dialog).to_have_count(0)
    expect(chat.title).to_have_text("New conversation")
    page.locator("jazz-chat").evaluate("chat => (chat.getToken = () => null)")
    expect(chat.root.get_by_text("You are not signed in")).to_be_visible()


def test_the_sample_host_appends_to_a_scoped_history_that_links_back_to_it(context, demo):
    page = context.new_page()
    sent = []
    page.on("request", lambda request: sent.append(request.post_data or ""))
    page.goto(f"{demo.url}/console/host.html")
    panel = Console(page, page.locator("jazz-panel"))
    expect(page.get_by_role("list", name="History of this query")).to_contain_text("30 days late")
    expect(page.get_by_role("cell", name="INV-")).to_have_text(["INV-2041", "INV-2057", "INV-2063"])
    page.get_by_label("Refine the query").fill("over 7,000")
    page.get_by_role("button", name="Refine").click()
    expect(page.get_by_role("cell", name="INV-")).to_have_text(["INV-2041", "INV-2063"])

    assert not any("personId" in body for body in sent), "The panel is still closed, so it has asked nothing."
    page.get_by_role("button", name="Show in Jazz").click()
    expect(panel.root.get_by_role("article").last).to_contain_text("Showing invoices over $7,000.")
    panel.root.get_by_role("link", name="Open the full page").click()

    console = Console(page)
    expect(console.title).to_have_text("Refining: Overdue invoices")
    expect(console.messages.get_by_text("Applied")).to_have_count(2)
    expect(page.get_by_text("Overdue invoices", exact=True)).to_be_visible()
    expect(console.composer).to_have_count(0)
    page.get_by_role("link", name="Open the query").click()
    expect(page).to_have_url(f"{demo.url}/console/host.html")
    assert titles(demo.client_with(None), scoped=True) == ["Refining: Overdue invoices"]
