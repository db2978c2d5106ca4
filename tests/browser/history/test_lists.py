import re

from playwright.sync_api import expect

from tests.browser.console import add_conversation, add_project, titles
from tests.browser.past import days_ago
from tests.support.server import eventually

ARABIC = "CRM تقرير المبيعات"


def delete(api, conversation):
    api.mutate("mutation ($id: ID!) { conversationDelete(id: $id) { userErrors { code } } }", id=conversation)


def test_tidying_old_conversations_leaves_their_order_days_and_place(visit, api, server):
    add_project(api, "Renewals")
    with days_ago(server, 90):
        for number in range(45):
            add_conversation(api, f"Chat {number}")
    console = visit("history")
    names, dates = console.listing.locator("strong"), console.listing.locator(".hint")
    newest_first = [f"Chat {number}" for number in reversed(range(45))]
    expect(names).to_have_text(newest_first[:30])
    day = dates.first.inner_text()

    console.page.get_by_role("checkbox", name="Select all").check()
    console.button("Archive").click()
    console.button("Undo").click()
    expect(console.page.get_by_text("Restored 30 conversations")).to_be_visible()
    console.listing.get_by_role("button", name="Actions for Chat 40").click()
    console.page.get_by_role("menuitem", name="Move").click()
    console.dialog.get_by_label("Renewals").check()
    console.confirm("Move")
    expect(dates.nth(4)).to_have_text(f"{day} · Renewals")
    expect(console.section("Earlier").nth(4)).to_have_text("Chat 40")
    expect(console.section("Today")).to_have_count(0)

    names.last.scroll_into_view_if_needed()
    expect(names).to_have_text(newest_first)
    oldest = console.listing.get_by_role("link", name="Chat 0")
    oldest.scroll_into_view_if_needed()  # A click that scrolls too can leave before the scroll event.
    oldest.click()
    console.button("Fork from here").click()
    fork = console.section("Today")
    expect(fork).to_have_text(["Chat 0"])
    expect(fork).to_have_attribute("aria-current", "page")  # It can be listed before it is opened.
    console.page.go_back()
    console.page.go_back()
    expect(names).to_have_text(["Chat 0", *newest_first])
    expect(oldest.last).to_be_in_viewport()


def test_a_bulk_action_skips_what_was_deleted_elsewhere_and_an_archived_project_says_so(visit, api, context):
    project = add_project(api, "Renewals")
    ids = {title: add_conversation(api, title) for title in "ABCDEF"}
    page = context.new_page()
    page.route_web_socket("**/graphql", lambda socket: None)  # So that the page hears of no delete.
    console = visit("history", page=page)

    def select_then_lose(names, lost):
        for name in names:
            page.get_by_role("checkbox", name=f"Select {name}", exact=True).check()
        delete(api, ids[lost])

    select_then_lose("ABC", "A")
    console.button("Delete").click()
    console.confirm("Delete")
    expect(page.get_by_text("Deleted 2 conversations; 1 had already been deleted")).to_be_visible()
    select_then_lose("DEF", "D")
    console.button("Move").click()
    console.dialog.get_by_label("Renewals").check()
    console.confirm("Move")
    assert titles(api) == titles(api, projectId=project) == ["E", "F"]
    select_then_lose("EF", "E")
    console.button("Archive").click()
    expect(page.get_by_text("All your conversations are archived")).to_be_visible()
    assert titles(api, archived=True) == ["F"]

    console.link("Renewals").click()
    expect(page.get_by_text("This project has only 1 archived conversation")).to_be_visible()


def test_titles_show_a_cut_tell_forks_apart_and_read_in_their_own_direction(visit, api):
    trip = add_conversation(api, "Trip")
    last = api.one("query ($id: ID!) { conversation(id: $id) { lastMessage { id } } }", id=trip)[
        "lastMessage"
    ]
    for _ in range(3):
        api.mutate(
            "mutation ($id: ID!) { conversationFork(input: {messageId: $id}) { userErrors { code } } }",
            id=last["id"],
        )
    add_conversation(api, None, "a" * 61)
    add_conversation(api, None, "b" * 60)
    add_conversation(api, "What does مرحبا mean?")
    add_conversation(api, ARABIC, "Excel أين ملف الميزانية؟", projectId=add_project(api, f"Q3 {ARABIC}"))
    console = visit("history")
    forks = ["TripFork 3", "TripFork 2", "TripFork 1", "Trip"]
    expect(console.section("Today")).to_contain_text(["b" * 60, "a" * 60 + "…", *forks])
    expect(console.sidebar.get_by_text("b…")).to_have_count(0)
    expect(console.listing.filter(has_text="Fork 2").get_by_role("checkbox")).to_have_accessible_name(
        "Select Trip (fork 2)"
    )

    def reads(direction, place, text):
        expect(place.get_by_text(text, exact=True)).to_have_css("direction", direction)

    for place in [console.sidebar, console.listing]:
        reads("rtl", place, ARABIC)
        reads("ltr", place, "What does مرحبا mean?")
    reads("rtl", console.sidebar, f"Q3 {ARABIC}")
    console.search.fill("excel")
    reads("rtl", console.sidebar, "Excel أين ملف الميزانية؟")
    console.section("Results").click()
    expect(console.title).to_have_text(ARABIC)
    expect(console.title).to_have_css("direction", "rtl")


def test_a_change_made_elsewhere_refreshes_only_what_it_touches(visit, api, context):
    project = add_project(api, "Renewals")
    opened, other = add_conversation(api, "Open"), add_conversation(api, "Other")
    page, sent, under_way = context.new_page(), [], set()
    page.on("request", lambda request: sent.extend(re.findall(r'"query (\w+)', request.post_data or "")))
    page.on("request", lambda request: under_way.add(request))
    page.on("requestfinished", lambda request: under_way.discard(request))
    console = visit(f"conversation/{opened}", page=page)
    eventually(lambda: page.evaluate("true") and sent.count("Projects") == 2)  # At the start, and on RESYNC.

    def is_quiet():
        answered = len(sent) - len(under_way)
        page.wait_for_timeout(300)  # Changes are gathered for 120 ms.
        return len(sent) == answered

    def requests_after(mutation, shown):
        eventually(is_quiet)
        sent.clear()
        api.mutate(f"mutation {{ {mutation} {{ userErrors {{ code }} }} }}")
        expect(console.link(shown)).to_be_visible()
        eventually(is_quiet)
        return sorted(sent)

    assert requests_after(f'conversationRename(id: "{other}", title: "Bids")', "Bids") == ["Conversations"]
    renaming = f'conversationRename(id: "{opened}", title: "Quotes")'
    assert requests_after(renaming, "Quotes") == ["Conversations", "Thread"]
    assert requests_after(f'projectUpdate(id: "{project}", input: {{name: "Leads"}})', "Leads") == [
        "Projects"
    ]
