"""The console behind nginx, with TLS and a sub-path, over two `jazz serve` processes on PostgreSQL."""

import json
import shutil
import zipfile

import pytest
from playwright.sync_api import expect, sync_playwright

from jazz.web.graphiql import CDN
from tests.browser.console import Console, halting
from tests.browser.pages.test_graphiql import serve_from_npm
from tests.integration.nginx import PROGRAM, nginx
from tests.support.process import JazzProcess
from tests.support.provider import Script
from tests.transfer.helpers import chat

CHROMIUM = shutil.which("chromium")
TIMEOUT_MS = 90_000

pytestmark = pytest.mark.skipif(
    not (PROGRAM and CHROMIUM and shutil.which("openssl")), reason="Install nginx, chromium and openssl."
)


@pytest.fixture
def instances(postgresql_url, provider):
    settings = {"database_url": postgresql_url, **provider.settings()}
    with JazzProcess(**settings) as first, JazzProcess(**settings) as second:
        yield first, second


@pytest.fixture
def origin(instances, tmp_path):
    with nginx(tmp_path, *(instance.port for instance in instances)) as address:
        yield address


@pytest.fixture
def page():
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        tab = browser.new_page(ignore_https_errors=True, viewport={"width": 1200, "height": 760})
        tab.set_default_timeout(TIMEOUT_MS)
        yield tab


def test_the_console_works_through_the_documented_proxy(instances, origin, page, provider, tmp_path):
    sockets, requests, errors = [], [], []
    page.on("websocket", lambda socket: sockets.append(socket.url))
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    console = Console(page)

    page.goto(f"{origin}/jazz")
    page.get_by_label("Access token").fill(instances[0].token())
    console.button("Sign in").click()

    gate = halting(provider, "Tangerines", " ripen in winter.")
    console.ask("When is the harvest?")
    expect(console.answers).to_have_text(["Tangerines"])
    for _ in range(3):  # nginx takes the instances in turn, so the answer is watched from either.
        page.reload()
        expect(console.answers).to_have_text(["Tangerines"])
    gate.release()
    console.answered("Tangerines ripen in winter.")

    console.search.fill("tangerine")
    expect(console.section("Results")).to_have_count(1)
    console.search.fill("")
    with page.expect_download() as transcript:
        console.choose("Download")
    assert "ripen in winter" in transcript.value.path().read_text()

    # Past nginx's default limit on a body.
    export = json.dumps([chat("Imported", "Hello", padding="x" * 3_000_000)]).encode()
    console.choose("Import conversations", "Settings")
    file = {"name": "export.json", "mimeType": "application/json", "buffer": export}
    console.dialog.get_by_label("Choose a file").set_input_files(file)
    expect(console.dialog).to_contain_text("Imported 1 conversation")
    console.confirm("Close")
    with page.expect_download() as everything:
        console.choose("Export everything", "Settings")
    with zipfile.ZipFile(everything.value.path()) as archive:
        assert len(json.loads(archive.read("conversations.json"))["conversations"]) == 2

    log = [line.split() for line in (tmp_path / "access.log").read_text().splitlines()]
    served = {address for address, *_, status, path in log if (status, path) == ("200", "/jazz/graphql")}
    assert served == {f"127.0.0.1:{instance.port}" for instance in instances}

    assert instances[0].stop() == 0
    provider.queue(Script(["In Valencia."]))
    console.ask("And where?")
    console.answered("Tangerines ripen in winter.", "In Valencia.")

    assert set(sockets) == {f"{origin.replace('https', 'wss')}/jazz/graphql"}
    assert [url for url in requests if not url.startswith((f"{origin}/jazz", "blob:"))] == []
    assert errors == []


def test_graphiql_works_under_the_sub_path(origin, page):
    failed = []
    page.on("response", lambda response: response.status == 404 and failed.append(response.url))
    page.route(f"{CDN}/**", serve_from_npm)
    page.goto(f"{origin}/jazz/graphql")
    expect(page.locator(".graphiql-container")).to_be_visible()
    assert [url for url in failed if not url.endswith("favicon.ico")] == []
