"""A page's own tools act on what the question was about."""

from playwright.sync_api import expect

from tests.api.teammate.calling import calling
from tests.browser.hosting import open_host
from tests.support.provider import Call, Script
from tests.support.server import eventually

HOST = """window.customer = "Harbour"; window.ran = [];
panel.getContext = () => [{ label: customer, text: `Id of ${customer}`, url: `/${customer}` }];
const handler = (_, { context }) => ran.push([customer, context[0].text]);
panel.tools = [
  { name: "remind", description: "Writes.", handler },
  { name: "look", description: "Reads.", readOnly: true, handler },
];"""
FAMILY = "👨‍👩‍👧 ❤️"


def host(page, server):
    return open_host(page, server, script=f"panel.getToken = () => '{server.token()}'; {HOST}")


def test_a_call_shows_on_a_closed_panel_and_runs_once_and_on_another_record_only_if_asked(
    context, server, provider
):
    remind = calling(Call("remind", {"note": f"{FAMILY} a\u200db"}))
    provider.queue(remind, remind, Script(["Done."]))
    panel = host(context.new_page(), server)
    page, approve = panel.page, panel.button("Approve")
    page.evaluate("panel.ask('Remind them')")
    expect(panel.root.locator(".value")).to_have_text(f"{FAMILY} aU+200Db")
    first = page.evaluate("panel.conversationId")
    page.evaluate("customer = 'Lumen'; panel.ask('Remind them')")
    expect(panel.root.get_by_role("list", name="Context")).to_have_text("Lumen")
    expect(approve).to_be_visible()
    assert page.evaluate("panel.conversationId") != first

    host(page, server)  # After a reload, the page shows Harbour again.
    expect(panel.root.get_by_role("button", name="Ask Jazz")).to_contain_text("2 waiting")
    page.evaluate("panel.open = true")
    approve.click()
    expect(panel.alert).to_contain_text("You asked about “Lumen”, and this page now shows “Harbour”.")
    assert page.evaluate("ran") == []

    lost = []

    def lose_a_response(route):
        if "toolCallApprove" not in route.request.post_data or lost:
            return route.fallback()
        lost.append(route.fetch())
        return route.abort()

    page.route("**/graphql", lose_a_response)
    panel.button("Run it on this page").click()
    panel.answered("Done.")
    assert (len(lost), page.evaluate("ran")) == (1, [["Harbour", "Id of Lumen"]])


def test_a_reading_tool_waits_for_its_page_and_a_denials_reason_outlasts_a_failure(context, server, provider):
    provider.queue(calling(Call("remind", {})), calling(Call("look", {})), Script(["Hal"], fault="drop"))
    panel = host(context.new_page(), server)
    panel.page.evaluate("panel.ask('Remind them')")
    panel.root.get_by_label("Reason").fill("They have paid")
    panel.page.evaluate("customer = 'Lumen'")
    late = []

    def answer_after_the_reply_has_failed(route):
        if "toolCallDeny" not in route.request.post_data:
            return route.fallback()
        return late.append((route, route.fetch()))

    panel.page.route("**/graphql", answer_after_the_reply_has_failed)
    panel.button("Deny").click()
    expect(panel.button("Run it on this page")).to_be_visible()
    panel.page.evaluate("customer = 'Harbour'; panel.contextChanged()")
    panel.button("Run it").click()

    expect(panel.composer).to_have_value("They have paid")
    [(route, response)] = eventually(lambda: panel.page.evaluate("true") and late)
    route.fulfill(response=response)
    expect(panel.root.get_by_role("blockquote")).to_have_text("Remind them")
    expect(panel.composer).to_have_value("They have paid")
    assert panel.page.evaluate("ran") == [["Harbour", "Id of Harbour"]]
