from playwright.sync_api import expect

from tests.browser.console import add_conversation, add_project
from tests.support.provider import Script

MARKUP = '<img src=x onerror="alert(1)">'


def test_titles_names_labels_and_messages_stay_text(visit, api):
    project = add_project(api, MARKUP, description=MARKUP)
    scope = {"kind": "DIRECTORY", "subjectId": "suppliers", "label": MARKUP, "returnUrl": "/suppliers"}
    conversation = add_conversation(api, MARKUP, MARKUP, MARKUP, projectId=project, scope=scope)
    console = visit(f"conversation/{conversation}")
    pictures = console.page.locator("jazz-chat img:not(.sign-in img)")
    for text in [console.title, console.questions, console.answers, console.page.locator(".callout strong")]:
        expect(text).to_have_text(MARKUP)
    expect(console.page.get_by_role("link", name="Open the directory")).to_have_attribute(
        "href", "/suppliers"
    )
    console.choose("Move")
    expect(console.dialog.get_by_role("radio", name=MARKUP)).to_be_checked()
    expect(pictures).to_have_count(0)
    console.confirm("Cancel")

    console.section("Projects").click()
    console.search.fill("onerror")
    expect(console.section("Results")).to_contain_text(MARKUP)
    expect(console.listing).to_contain_text(MARKUP)
    expect(pictures).to_have_count(0)


def test_an_answer_loads_nothing_and_its_links_open_apart(visit, server, context, provider):
    requests = []
    context.on("request", lambda request: requests.append(request.url))
    provider.queue(Script([f"![chart]({server.url}/secret.png) [run](javascript:alert(1)) {MARKUP}"]))
    console = visit()
    console.ask("Show me.")
    console.answered(f"chart [run](javascript:alert(1)) {MARKUP}")
    expect(console.answers.get_by_role("link")).to_have_attribute("target", "_blank")
    assert [url for url in requests if "secret" in url or not url.startswith(server.url)] == []


def test_the_console_is_served_with_a_strict_policy_and_is_revalidated(server):
    for path in ["/", "/console/jazz.js"]:
        response = server.http.get(path)
        policy = response.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'; script-src 'self'; style-src 'self';")
        assert "unsafe" not in policy
        assert response.headers["cache-control"] == "no-cache"
        assert server.http.get(path, headers={"If-None-Match": response.headers["etag"]}).status_code == 304


def test_the_sample_host_is_served_in_the_demo_only(server):
    for path in ["host.html", "host.js", "%2e%2e/demo/sample_host/page/host.html"]:
        assert server.http.get(f"/console/{path}").status_code == 404
