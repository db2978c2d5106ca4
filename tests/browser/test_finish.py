import pytest
from playwright.sync_api import expect

from tests.browser.console import PHONE, Console, Held, add_conversation, generate, serious_findings
from tests.support.node import needs_npm_packages
from tests.support.provider import Script


@needs_npm_packages
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_no_view_has_a_serious_accessibility_finding(context, demo, server, provider, scheme):
    generate(demo.client_with(None))
    page = context.new_page()
    page.emulate_media(color_scheme=scheme)
    page.goto(demo.url)
    console = Console(page)

    def audit(shown):
        expect(shown.first).to_be_visible()
        assert serious_findings(page) == []

    provider.queue(Script(["Hal"], fault="drop"))
    console.ask("Will this work?")
    audit(console.alert)
    console.link("Days overdue").click()
    console.search.fill("e")
    expect(console.button("Copy code")).to_be_visible()
    console.button("Conversation actions").click()
    audit(console.section("Results"))
    page.keyboard.press("Escape")
    console.search.clear()
    console.link("New starter").click()
    console.listing.get_by_role("checkbox").check()
    audit(console.button("Delete"))
    console.choose("Edit", "Project actions")
    audit(console.dialog)
    console.confirm("Cancel")
    console.link("Admin").click()
    audit(page.get_by_role("switch", name="answers"))
    page.set_viewport_size(PHONE)
    console.button("Open history").click()
    console.choose("Import", "Settings")
    audit(console.dialog)

    page.goto(f"{demo.url}/console/host.html")
    console.button("Show in Jazz").click()
    audit(console.answers)

    page.goto(server.url)
    audit(page.get_by_label("Access token"))


def test_the_theme_follows_the_system_until_another_is_chosen(visit):
    console = visit()
    light, dark = "rgb(255, 255, 255)", "rgb(26, 26, 31)"
    shell = console.page.locator(".shell")
    expect(shell).to_have_css("background-color", light)
    console.page.emulate_media(color_scheme="dark")
    expect(shell).to_have_css("background-color", dark)
    console.choose("Light theme", "Settings")
    console.page.reload()
    expect(shell).to_have_css("background-color", light)


def test_on_a_phone_the_history_is_a_drawer_and_nothing_spills_sideways(visit, api, context):
    wide = f"{'w' * 200}\n\n```\n{'x' * 200}\n```\n\n{'| column ' * 12}|\n{'|-' * 12}|"
    add_conversation(api, "t" * 120, "q" * 200, wide)
    page = context.new_page()
    page.set_viewport_size(PHONE)
    console = visit(page=page)
    expect(console.composer).to_be_in_viewport(ratio=1)
    expect(console.sidebar).to_be_hidden()

    for place, shown in [
        ("ttt", console.answers),
        ("All conv", console.listing),
        ("Admin", page.get_by_role("switch", name="answers")),
    ]:
        console.button("Open history").click()
        console.link(place).click()
        expect(shown).to_be_visible()
        expect(console.sidebar).to_be_hidden()
        widths = page.locator("html, .page, .page .scroller").evaluate_all(
            "all => all.map(each => each.scrollWidth)"
        )
        assert max(widths) <= PHONE["width"]


def test_search_menus_and_dialogs_work_from_the_keyboard(visit, api):
    add_conversation(api, "Budget")
    console = visit()
    keyboard = console.page.keyboard
    expect(console.composer).to_be_focused()
    keyboard.press("Control+k")
    keyboard.type("budg")
    expect(console.section("Results")).to_have_count(1)
    keyboard.press("Enter")
    keyboard.press("Enter")
    console.answered("An answer.")
    expect(console.composer).to_be_focused()

    actions = console.button("Conversation actions")
    actions.press("Enter")
    keyboard.press("ArrowUp")
    expect(console.page.get_by_role("menuitem", name="Delete")).to_be_focused()
    keyboard.press("ArrowDown")
    keyboard.press("Enter")
    keyboard.type("Forecast\n")
    expect(console.title).to_have_text("Forecast")
    expect(actions).to_be_focused()


def test_a_menu_closes_when_its_button_is_pressed_again(visit):
    console = visit()
    for is_open in [True, False, True]:
        console.button("Settings").click()
        expect(console.page.get_by_role("menu")).to_have_count(int(is_open))
        expect(console.button("Settings")).to_have_attribute("aria-expanded", str(is_open).lower())


def test_loading_failing_and_empty_states_say_so(visit, context):
    page = context.new_page()
    held = []
    page.route("**/graphql", lambda route: held.append(route))
    console = visit("archive", page=page, wait=False)
    expect(page.get_by_role("status", name="Loading")).to_have_count(2)

    page.route("**/graphql", lambda route: route.abort())
    while held:
        held.pop().abort()
    expect(page.locator(".page").get_by_text("The server could not be reached")).to_be_visible()
    page.unroute("**/graphql")
    expect(page.get_by_text("The archive is empty")).to_be_visible()  # It tries again by itself.
    expect(console.sidebar).to_contain_text("Your conversations will appear here.")


def test_the_focus_follows_a_row_that_moves_and_goes_to_the_neighbour_of_one_that_leaves(visit, api):
    for title in ["Older", "Middle", "Newer"]:
        add_conversation(api, title)
    console = visit()
    console.choose("Archive", "Actions for Newer")
    expect(console.link("Middle")).to_be_focused()
    pinned = Held(console.page, '"pinned":true')  # The two lists can answer in either order.
    console.choose("Pin", "Actions for Older")
    expect(console.link("Older")).to_have_count(0)
    pinned.release()
    expect(console.section("Pinned")).to_be_focused()


def test_on_a_phone_a_wide_table_scrolls_and_does_not_squeeze_its_sentences(visit, api, context):
    table = f"{'| Heading ' * 6}|\n{'|-' * 6}|\n| We all go at once, on a day in May {'| 1 ' * 5}|"
    page = context.new_page()
    page.set_viewport_size(PHONE)
    visit(f"conversation/{add_conversation(api, 'Move', 'When?', table)}", page=page)
    assert page.get_by_role("cell", name="We all go").bounding_box()["width"] > 120
