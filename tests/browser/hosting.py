"""A host's page on Jazz's own origin, where `panel` is its element."""

from tests.browser.console import Console

SET_UP = """async (body) => {{
  document.body.innerHTML = body;
  Object.assign(window, {{ panel: document.querySelector("jazz-panel"), refusals: [] }});
  addEventListener("jazz-unauthenticated", (event) => refusals.push(event.detail));
  {script}
  await import("/console/jazz.js");
}}"""


def open_host(page, server, body="<jazz-panel></jazz-panel>", script=""):
    """Calling it again is a reload."""
    page.route("**/console/page.js", lambda route: route.abort())
    page.goto(server.url)
    page.evaluate(SET_UP.format(script=script), body)
    return Console(page, page.locator("jazz-panel"))
