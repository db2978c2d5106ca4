import re

from playwright.sync_api import expect

from tests.browser.console import Held, add_conversation, add_project, halting, titles, update_workspace
from tests.support.provider import Script

RICH = "## Plan\n\n| Step | Days |\n|---|--:|\n| Call | 2 |\n\n```sql\nSELECT 1;\n```\n\nThat is all."


def test_the_question_shows_at_once_and_a_second_waits_for_the_streaming_answer(visit, provider):
    gate = halting(provider)
    console = visit()
    asking = Held(console.page, "replyStart")
    console.ask("Where do I begin?")
    expect(console.questions).to_have_text(["Where do I begin?"])  # The server has not heard of it yet.
    console.composer.fill("And then?")
    console.composer.press("Enter")
    assert asking.release() == 1

    expect(console.answers).to_have_text(["Half"])
    expect(console.section("Today")).to_have_text(["Where do I begin?"])
    console.composer.press("Enter")
    gate.release()
    console.answered("Half and the rest.")
    expect(console.composer).to_have_value("And then?")
    expect(console.composer).to_be_focused()
    expect(console.page).to_have_url(re.compile("#/conversation/conv_"))
    expect(console.page).to_have_title("Where do I begin? · Jazz")
    assert len(provider.requests) == 1


def test_a_first_question_in_a_project_shows_at_once_under_its_project(visit, api, provider):
    gate = halting(provider)
    console = visit(f"project/{add_project(api, 'Renewals')}")
    asking = Held(console.page, "replyStart")
    console.ask("Who is due?")
    expect(console.questions).to_have_text(["Who is due?"])
    asking.release()
    expect(console.answers).to_have_text(["Half"])
    expect(console.page.locator(".header")).to_have_text("RenewalsWho is due?")
    gate.release()
    console.answered("Half and the rest.")


def test_what_is_typed_while_the_page_loads_is_kept(visit, context):
    page = context.new_page()
    overview = Held(page, "query Overview")
    console = visit(page=page, wait=False)
    console.composer.fill("Quick!")
    overview.release()
    expect(console.button("Send")).to_be_enabled()
    expect(console.composer).to_have_value("Quick!")


def test_an_answer_is_formatted_as_it_grows_and_does_not_move_when_it_ends(visit, provider):
    gate = halting(provider, RICH, "")
    console = visit()
    console.ask("Plan it.")
    expect(console.answers).to_contain_text("That is all.")
    table = console.page.get_by_role("table")
    before = table.bounding_box(), console.page.get_by_role("article").last.bounding_box()

    gate.release()
    console.button("Copy answer").click()
    assert (table.bounding_box(), console.page.get_by_role("article").last.bounding_box()) == before
    assert console.page.evaluate("navigator.clipboard.readText()") == RICH
    console.button("Copy code").click()
    assert console.page.evaluate("navigator.clipboard.readText()") == "SELECT 1;\n"


def test_a_long_answer_is_followed_until_the_reader_scrolls_up(visit, provider):
    lines = "\n\n".join(f"Line {number}." for number in range(60))
    gate = halting(provider, lines, "\n\nThe end.")
    console = visit()
    console.ask("Go on.")
    expect(console.messages.get_by_text("Line 59.")).to_be_in_viewport()

    console.messages.evaluate("element => element.scrollTo(0, 0)")
    gate.release()
    expect(console.button("Send")).to_be_visible()
    expect(console.messages.get_by_text("Line 0.")).to_be_in_viewport()
    console.button("Go to the latest message").click()
    expect(console.messages.get_by_text("The end.")).to_be_in_viewport()


def test_stop_keeps_what_was_written_and_before_any_text_hands_the_question_back(visit, provider):
    halting(provider)
    console = visit()
    console.ask("First")
    expect(console.answers).to_have_text(["Half"])
    console.button("Stop").click()
    expect(console.messages.get_by_text("Cut short")).to_be_visible()
    assert provider.requests[0].wait_closed()

    gate = halting(provider, "")
    console.ask("Second")
    expect(console.composer).to_be_empty()
    gate.wait()
    console.button("Stop").click()
    expect(console.composer).to_have_value("Second")
    expect(console.questions).to_have_text(["First"])


def test_a_model_that_is_slow_to_begin_is_explained_until_it_does(visit, context, provider):
    gate = halting(provider, "", "At last.")
    context.clock.install()
    console = visit()
    console.ask("Anyone there?")
    expect(console.page).to_have_url(re.compile("#/conversation/"))
    context.clock.fast_forward(10_000)
    note = console.messages.get_by_text("taking a while")
    expect(note).to_be_visible()
    gate.release()
    console.answered("At last.")
    expect(note).to_have_count(0)


def test_a_failure_puts_the_question_back_where_it_was_asked_and_offers_a_retry(visit, api, provider):
    project = add_project(api, "Renewals")
    provider.queue(Script(["Hal"], fault="drop"))
    console = visit(f"project/{project}")
    console.ask("Will this work?")
    expect(console.alert).to_contain_text(re.compile("try again", re.IGNORECASE))
    expect(console.composer).to_have_value("Will this work?")
    expect(console.title).to_have_text("Renewals")

    console.button("Try again").click()
    console.answered("Hello there.")
    assert titles(api, projectId=project) == ["Will this work?"]


def test_a_reload_in_mid_answer_carries_on_and_keeps_the_draft(visit, provider):
    gate = halting(provider)
    console = visit()
    console.ask("Tell me.")
    expect(console.answers).to_have_text(["Half"])
    console.composer.fill("A thought")

    console.page.reload()
    expect(console.answers).to_have_text(["Half"])
    gate.release()
    console.answered("Half and the rest.")
    expect(console.questions).to_have_text(["Tell me."])
    expect(console.composer).to_have_value("A thought")


def test_a_lost_response_is_sent_again_and_asks_the_model_once(visit, api, provider):
    lost = []

    def lose_the_first(route):
        if "replyStart" not in route.request.post_data or lost:
            return route.fallback()
        lost.append(route.fetch())
        return route.abort()

    console = visit()
    console.page.route("**/graphql", lose_the_first)
    console.ask("Only once")
    console.answered("Hello there.")
    assert (len(lost), len(provider.requests), titles(api)) == (1, 1, ["Only once"])


def test_a_dropped_socket_resumes_the_answer_and_catches_up_with_changes(visit, api, context, provider):
    page = context.new_page()
    page.add_init_script("""globalThis.WebSocket = class extends WebSocket {
      constructor(url, protocol) {
        super(globalThis.cut ? url + "/gone" : url, protocol);
        globalThis.socket = this;
      }
    }""")
    gate = halting(provider)
    console = visit(page=page)
    console.ask("Tell me.")
    expect(console.answers).to_have_text(["Half"])

    page.evaluate("globalThis.cut = true; socket.close()")
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    gate.release()
    add_conversation(api, "Made meanwhile")
    page.evaluate("globalThis.cut = false")
    console.answered("Half and the rest.")
    expect(console.link("Made meanwhile")).to_be_visible()
    expect(page.get_by_text("Reconnecting")).to_be_hidden()


def test_a_second_tab_stays_in_step(visit, api, provider):
    route = f"conversation/{add_conversation(api, 'Notes')}"
    first, second = visit(route), visit(route)
    gate = halting(provider)
    first.ask("More?")
    expect(second.answers).to_have_text(["An answer.", "Half"])
    expect(second.button("Stop")).to_be_visible()
    gate.release()
    second.answered("An answer.", "Half and the rest.")
    expect(second.questions).to_have_text(["A question.", "More?"])

    first.choose("Delete")
    first.confirm("Delete")
    expect(second.page.get_by_text("This conversation is not here")).to_be_visible()
    expect(second.link("Notes")).to_have_count(0)


def test_enter_sends_unless_it_is_composing_shifted_or_the_question_is_too_long(visit, context, provider):
    console = visit()
    console.composer.fill("😀" * 4001)
    expect(console.page.get_by_text("4,001 of 4,000 characters")).to_be_visible()
    console.composer.press("Enter")

    console.composer.fill("One")
    console.composer.press("Shift+Enter")
    keyboard = context.new_cdp_session(console.page)
    keyboard.send("Input.imeSetComposition", {"text": "にほん", "selectionStart": 3, "selectionEnd": 3})
    keyboard.send(
        "Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13}
    )
    keyboard.send("Input.insertText", {"text": "日本"})
    console.composer.press("Enter")
    console.answered("Hello there.")
    assert [request.question for request in provider.requests] == ["One\n日本"]


def test_a_double_click_on_send_does_not_press_stop(visit, provider):
    gate = halting(provider)
    console = visit()
    console.composer.fill("Hello?")
    console.button("Send").dblclick()
    expect(console.button("Stop")).to_have_attribute("aria-disabled", "false")
    gate.release()
    console.answered("Half and the rest.")


def test_on_a_phone_enter_starts_a_line_and_a_shared_conversation_says_so(browser, visit, api, provider):
    project = add_project(api, "Renewals", shared=True)
    gate = halting(provider)
    with browser.new_context(viewport={"width": 360, "height": 700}, has_touch=True, is_mobile=True) as phone:
        console = visit(f"project/{project}", page=phone.new_page())
        console.composer.fill("One")
        expect(console.button("Send")).to_be_enabled()
        console.page.keyboard.type("\nTwo")
        console.button("Send").tap()
        note = console.page.get_by_text("Colleagues can read this, in Renewals")
        expect(note).to_be_visible()
        gate.release()
        console.answered("Half and the rest.")
        expect(note).to_be_visible()
    assert provider.requests[0].question == "One\nTwo"


def test_a_member_can_ask_again_soon_after_the_switch_or_a_limit_is_lifted(visit, context, api):
    context.clock.install()
    console = visit(person="bob", permissions=["ai:use"])
    console.composer.fill("May I?")
    expect(console.button("Send")).to_be_enabled()
    update_workspace(api, aiEnabled=False)
    console.composer.press("Enter")
    expect(console.page.get_by_text("Jazz is switched off")).to_be_visible()

    update_workspace(api, aiEnabled=True, monthlyTokensPerPerson=0)
    console.button("Check again").click()
    expect(console.page.get_by_text("allowance is used up")).to_be_visible()
    update_workspace(api, monthlyTokensPerPerson=None)
    context.clock.fast_forward(10_000)
    expect(console.page.locator(".callout")).to_have_count(0)
    console.composer.press("Enter")
    console.answered("Hello there.")
    expect(console.questions).to_have_text(["May I?"])


def test_a_hit_deep_in_a_long_message_is_marked_and_in_view(visit, api):
    filler = "\n\n".join(f"Line {number}." for number in range(80))
    add_conversation(
        api, "Prices", f"{filler}\n\nA <b>quote</b>?", f"{filler}\n\nThe **Café** rate.\n\n{filler}"
    )
    console = visit()
    for words, hit in [("cafe", "Café"), ("<b>quote", "<b>quote")]:
        console.search.fill(words)
        console.section("Results").filter(has_text=hit).click()
        console.composer.fill("A redraw keeps the mark.")
        expect(console.messages.locator("mark")).to_have_text([hit])
        expect(console.messages.locator("mark")).to_be_in_viewport()
