"""The manual's React page, on assistant-ui, from another origin."""

import subprocess
from pathlib import Path

from playwright.sync_api import expect

from tests.api.teammate.calling import REMIND, calling, names_run
from tests.browser.console import update_workspace
from tests.support.node import NODE_MODULES, needs_npm_packages
from tests.support.provider import Script
from tests.support.tool_server import ToolServer

ENTRY = Path(__file__).parents[2] / "clients/react/main.tsx"


@needs_npm_packages
def test_assistant_ui_asks_approves_and_follows_up(
    context, sqlite_server, start_server, sqlite_file_url, provider
):
    bundle = [NODE_MODULES / ".bin/esbuild", ENTRY, "--bundle", "--log-level=error"]
    script = subprocess.run(bundle, capture_output=True, text=True, check=True).stdout
    provider.queue(calling(REMIND), Script(["It is sent."]), Script(["You are welcome."]))
    with ToolServer() as tools:
        server = start_server(sqlite_file_url, cors_origins=sqlite_server.url, **tools.settings())
        page = context.new_page()
        page.goto(f"{sqlite_server.url}/healthz")
        page.set_content(f'<body data-url="{server.url}/ag-ui" data-token="{server.token()}">')
        page.add_script_tag(content=script)

        def ask(question):
            page.get_by_label("Question").fill(question)
            page.get_by_role("button", name="Send").click()

        ask("Remind them.")
        expect(page.get_by_text('billing.send_reminder {"invoice"')).to_be_visible()
        assert names_run(tools) == []
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_text("It is sent.")).to_be_visible()
        page.evaluate("token => { document.body.dataset.token = token }", server.token(seconds=600))
        ask("Thanks.")
        expect(page.get_by_text("You are welcome.")).to_be_visible()
        update_workspace(server.client(), monthlyTokens=0)
        ask("One more.")
        expect(page.get_by_role("alert")).to_contain_text("allowance")

        assert names_run(tools) == ["send_reminder"]
    [conversation] = server.client().one("{ conversations { nodes { messageCount } } }")["nodes"]
    assert conversation["messageCount"] == 4
