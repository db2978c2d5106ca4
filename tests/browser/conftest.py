import json
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from jazz.setting_types import sqlite_url
from tests.browser.console import Console
from tests.support.client import TIMEOUT_SECONDS
from tests.support.node import NODE_MODULES
from tests.support.server import eventually

# The whole browser builds a window for each test, which takes as much CPU as the test.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
PATIENCE_MS = TIMEOUT_SECONDS * 1000
REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) => {
  throw new Error(`The page broke its ${event.violatedDirective} with ${event.blockedURI}`);
})"""


@pytest.fixture
def server(sqlite_server):
    """The console does not depend on the database."""
    return sqlite_server


@pytest.fixture
def demo(start_server, tmp_path):
    return start_server(sqlite_url(tmp_path / "demo.db"), demo=True)


@pytest.fixture(scope="package")  # Not the session: Playwright keeps an event loop running in this thread.
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        pytest.skip("Chromium is not on the PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@pytest.fixture(scope="session")
def bundle():
    """jazz.js with all that it imports, or None without the npm packages."""
    if not NODE_MODULES.is_dir():
        return None
    command = [NODE_MODULES / ".bin/esbuild", "jazz/console/jazz.js", "--bundle", "--format=esm"]
    # Only this module asks for its own address.
    command += ['--banner:js=const ownUrl = new URL("elements/base.js", import.meta.url);']
    command += ["--define:import.meta.url=ownUrl", "--log-level=error"]
    return subprocess.check_output(command, cwd=NODE_MODULES.parent)


@pytest.fixture
def context(context_as_served, bundle):
    """Gets the console as one file, since fetching each module takes more CPU than most tests do."""
    if bundle:
        context_as_served.route(
            "**/console/jazz.js", lambda route: route.fulfill(body=bundle, content_type="text/javascript")
        )
    return context_as_served


@pytest.fixture
def context_as_served(browser):
    """One browser profile. An uncaught error or a broken Content-Security-Policy fails the test."""
    errors = []
    with browser.new_context(
        viewport={"width": 1200, "height": 760},
        locale="en-US",
        reduced_motion="reduce",
        permissions=["clipboard-read", "clipboard-write"],
    ) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(REPORT_VIOLATIONS)
        context.on("weberror", lambda failure: errors.append(failure.error.stack))
        yield context
    assert errors == []


@pytest.fixture
def visit(context, server):
    """`visit("conversation/ID", person="bob", permissions=[])` opens a signed-in tab.

    It waits until the page knows who that is, unless `wait` is false.
    """

    def open_tab(route="", *, page=None, at=server, wait=True, **token_options):
        page = page or context.new_page()
        saved = json.dumps(at.token(**token_options))
        page.add_init_script(f"if (location.host) sessionStorage.setItem('jazz:token', {json.dumps(saved)})")
        page.goto(f"{at.url}/#/{route}")
        if wait:
            eventually(lambda: page.evaluate("document.querySelector('jazz-chat')?.app?.overview.loaded"))
        return Console(page)

    return open_tab
