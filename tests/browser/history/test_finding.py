"""Search reaches every hit, and an answer can be read and copied as it was meant."""

from datetime import datetime, timedelta

from playwright.sync_api import expect

from tests.browser.console import PHONE, add_conversation, add_project

BEFORE_THE_MARK = "mark => mark.previousSibling.textContent.slice(-4)"


def test_search_covers_a_projects_colleagues_and_goes_through_each_hit_at_its_best_place(visit, server, api):
    project = add_project(api, "Team", shared=True)
    far = f"One category. {'Filler words. ' * 20}The cat sleeps."
    add_conversation(server.client("bob"), "Pets", far, "Yes.", "And dogs?", "A cat, too.", projectId=project)
    console = visit(f"project/{project}")
    page, mark = console.page, console.messages.locator("mark")
    own, projects = console.search, page.get_by_role("searchbox", name="Search this project")
    own.fill("cat")
    expect(console.sidebar.get_by_role("status")).to_contain_text("in one message. To find a colleague’s")
    page.keyboard.press("Control+k")
    page.keyboard.type("dog")
    expect(own).to_have_value("dog")

    projects.fill("cat")
    expect(page.get_by_role("list", name="Results")).to_be_visible()
    page.get_by_role("list", name="Results").get_by_role("link").click()
    expect(page.get_by_text("Match 2 of 2")).to_be_visible()
    console.button("Previous match").click()
    for _ in ("at first", "after a reload"):
        expect(page.get_by_text("Match 1 of 2")).to_be_visible()
        assert mark.evaluate(BEFORE_THE_MARK) == "The "
        page.reload()
    page.emulate_media(reduced_motion="no-preference")
    expect(mark).to_have_text("cat")
    expect(console.questions.first).to_have_css("animation-name", "none")


def test_maths_copies_as_its_source_a_phone_keeps_its_width_and_days_regroup(visit, api, context):
    table = f"{'| Column ' * 6}|\n{'|-' * 6}|\n{'| INV-2041-A ' * 6}|"
    arabic = "اتصل بنا على الرقم +971 50 123 4567 اليوم"
    answer = f"It is $\\sqrt{{16}}$ in all.\n\n{table}\n\n{arabic}"
    context.clock.install()
    console = visit(f"conversation/{add_conversation(api, 'Sums', arabic, answer)}")
    page = console.page
    console.answers.locator("p").first.select_text()
    page.keyboard.press("Control+c")
    assert page.evaluate("navigator.clipboard.readText()").strip() == "It is $\\sqrt{16}$ in all."

    expect(console.section("Today")).to_have_text(["Sums"])
    context.clock.set_system_time(datetime.now().astimezone() + timedelta(days=1))
    context.clock.fast_forward(10_000)
    expect(console.section("Yesterday")).to_have_text(["Sums"])

    for messages in (console.answers, console.questions):
        expect(messages.locator("bdo")).to_have_text("+971 50 123 4567")
        expect(messages.locator("bdo")).to_have_css("direction", "ltr")

    page.set_viewport_size(PHONE)
    console.composer.fill("word " * 710)
    assert console.composer.bounding_box()["width"] > 300
    assert console.answers.locator("td").first.bounding_box()["height"] < 45
    assert "gradient" in console.answers.locator("table").evaluate("it => getComputedStyle(it).background")
