from playwright.sync_api import expect

from tests.browser.console import Held, add_conversation, add_project, append, titles


def long_conversation(api):
    texts = [f"Message {number}." for number in range(200)]
    texts[71] = "The Café opens at eight."
    conversation = add_conversation(api, "Long", *texts[:100])
    append(api, conversation, *texts[100:])
    return conversation


def test_the_address_names_the_open_conversation(visit, api, server):
    first = add_conversation(api, "First", "One?", "One.")
    add_conversation(api, "Second", "Two?", "Two.")
    console = visit()
    console.link("First").click()
    expect(console.page).to_have_url(f"{server.url}/#/conversation/{first}")
    console.link("Second").click()
    console.answered("Two.")
    console.page.go_back()
    console.answered("One.")
    expect(console.link("First")).to_have_attribute("aria-current", "page")


def test_a_conversation_has_its_title_and_composer_while_it_loads(visit, api):
    add_conversation(api, "Slow")
    console = visit()
    thread = Held(console.page, "query Thread")
    console.link("Slow").click()
    expect(console.title).to_have_text("Slow")
    expect(console.composer).to_be_focused()
    thread.release()
    console.answered("An answer.")


def test_a_conversation_that_loads_late_leaves_the_focus_where_it_was_put(visit, api, context):
    page = context.new_page()
    thread = Held(page, "query Thread")
    console = visit(f"conversation/{add_conversation(api, 'Slow')}", page=page)
    console.search.click()
    thread.release()
    console.answered("An answer.")
    expect(console.search).to_be_focused()


def test_an_excerpt_has_whole_words_and_none_of_an_answers_markdown(visit, api):
    answer = "## Deliveries this week\n\n| Item | Day |\n|---|--:|\n| Fresh **green** tea | `Monday` |"
    add_conversation(api, "Stock", "What comes?", answer)
    add_conversation(api, "Sum", "Is 2**3 | tea right?")
    console = visit()
    console.search.fill("tea")
    excerpts = console.section("Results").locator(".excerpt")
    expect(excerpts).to_have_text(["Is 2**3 | tea right?", "…week Item Day Fresh green tea Monday"])


def test_search_marks_the_hit_and_a_click_goes_to_that_message(visit, api):
    long_conversation(api)
    add_conversation(api, "Cafeteria rota")
    add_conversation(api, "Unrelated")
    console = visit()
    console.search.press_sequentially("cafe")
    expect(console.section("Results").locator("mark")).to_have_text(["Cafe", "Café"])

    console.link("Long").click()
    expect(console.messages.get_by_text("The Café opens at eight.")).to_be_in_viewport()
    expect(console.messages.get_by_text("Message 199.")).to_have_count(0)
    expect(console.messages.locator(".target")).to_have_css("outline-style", "solid")
    shown = console.page.get_by_role("article").count()
    console.messages.evaluate("element => element.scrollTo(0, element.scrollHeight)")
    expect(console.page.get_by_role("article")).to_have_count(shown + 40)
    console.ask("And now?")
    expect(console.messages.get_by_text("Hello there.")).to_be_in_viewport()
    expect(console.answers.nth(-2)).to_have_text("Message 199.")

    console.search.fill("zebra")
    expect(console.sidebar.get_by_text("No conversation matches")).to_be_visible()
    console.search.press("Escape")
    expect(console.link("Unrelated")).to_be_visible()


def test_a_long_conversation_loads_upwards_without_losing_the_place(visit, api):
    console = visit(f"conversation/{long_conversation(api)}")
    expect(console.messages.get_by_text("Message 199.")).to_be_in_viewport()
    expect(console.questions).to_have_count(20)
    console.messages.evaluate("element => element.scrollTo(0, 0)")
    expect(console.questions).to_have_text([f"Message {number}." for number in range(120, 200, 2)])
    expect(console.messages.get_by_text("Message 160.")).to_be_in_viewport()


def test_a_long_list_loads_as_it_is_scrolled(visit, api):
    for number in range(45):
        add_conversation(api, f"Chat {number}")
    console = visit()
    chats = console.link("Chat ")
    expect(chats).to_have_count(30)
    chats.last.scroll_into_view_if_needed()
    expect(chats).to_have_text([f"Chat {number}" for number in reversed(range(45))])


def test_many_projects_are_folded_but_for_the_open_one(visit, api):
    *_, last = [add_project(api, name) for name in "ABCDEFGH"]
    console = visit(f"project/{last}")
    names = console.section("Projects").locator(".clip")
    expect(names).to_have_text(list("ABCDEH"))
    console.button("Show all 8").click()
    expect(names).to_have_text(list("ABCDEFGH"))


def test_a_conversation_is_renamed_pinned_and_moved(visit, api):
    add_project(api, "Renewals")
    console = visit(f"conversation/{add_conversation(api, 'Draft')}")
    console.choose("Rename")
    console.dialog.get_by_label("Title").fill("x" * 121)
    console.button("Rename").click()
    expect(console.alert).to_contain_text("120")
    console.dialog.get_by_label("Title").fill("Final")
    console.confirm("Rename")
    expect(console.title).to_have_text("Final")

    console.choose("Pin")
    expect(console.section("Pinned")).to_have_text(["Final"])
    console.choose("Unpin", "Actions for Final")
    expect(console.section("Today")).to_have_text(["Final"])

    for place, row in [("Renewals", "Renewals1"), ("No project", "Renewals0")]:
        console.choose("Move")
        console.dialog.get_by_label(place).check()
        console.confirm("Move")
        expect(console.section("Projects")).to_have_text([row])


def test_a_conversation_is_listed_once_while_its_pin_reaches_the_lists(visit, api):
    console = visit(f"conversation/{add_conversation(api, 'Draft')}")
    expect(console.section("Today")).to_have_text(["Draft"])
    recent = Held(console.page, '"pinned":false')

    console.choose("Pin")

    expect(console.section("Pinned")).to_have_text(["Draft"])
    expect(console.link("Draft")).to_have_count(1)
    recent.release()


def test_archiving_the_open_conversation_starts_a_fresh_one_and_it_can_be_restored(visit, api):
    console = visit(f"conversation/{add_conversation(api, 'Old news')}")
    console.choose("Archive")
    expect(console.title).to_have_text("New conversation")
    expect(console.link("Old news")).to_have_count(0)

    console.link("Archive").click()
    console.listing.get_by_role("link", name="Old news").click()
    console.button("Restore").click()
    expect(console.section("Today")).to_have_text(["Old news"])


def test_deleting_a_conversation_asks_first(visit, api):
    add_conversation(api, "Doomed")
    console = visit()
    console.choose("Delete", "Actions for Doomed")
    expect(console.dialog).to_contain_text("cannot be undone")
    console.confirm("Cancel")
    assert titles(api) == ["Doomed"]
    console.choose("Delete", "Actions for Doomed")
    console.confirm("Delete")
    assert titles(api) == []


def test_a_selection_is_archived_restored_moved_and_deleted_together(visit, api):
    project = add_project(api, "Renewals")
    for title in ["A", "B", "C"]:
        add_conversation(api, title)
    console = visit("history")

    def select(*names):
        for name in names:
            console.page.get_by_role("checkbox", name=f"Select {name}", exact=True).check()

    select("A", "B")
    console.button("Archive").click()
    expect(console.listing).to_have_count(1)
    assert titles(api, archived=True) == ["A", "B"]
    console.button("Undo").click()
    expect(console.listing).to_have_count(3)

    select("B", "C")
    console.button("Move").click()
    console.dialog.get_by_label("Renewals").check()
    console.confirm("Move")
    assert titles(api, projectId=project) == ["B", "C"]

    select("all")
    console.button("Delete").click()
    expect(console.dialog).to_contain_text("Delete 3 conversations?")
    console.confirm("Delete")
    expect(console.page.get_by_text("No conversations yet")).to_be_visible()


def test_a_project_is_created_edited_and_deleted_and_its_conversations_stay(visit, api, provider):
    console = visit()
    console.button("New project").click()
    console.dialog.get_by_label("Name").fill("Renewals")
    console.confirm("Create project")
    console.choose("Edit", "Project actions")
    console.dialog.get_by_label("Description").fill("Offer no discount.")
    console.confirm("Save")
    console.ask("Draft one.")
    console.answered("Hello there.")
    assert "Offer no discount." in provider.requests[0].turns[0][1]

    console.link("Renewals 1").click()
    console.choose("Delete", "Project actions")
    expect(console.dialog).to_contain_text("Its conversations are kept")
    console.confirm("Delete project")
    expect(console.section("Projects")).to_have_count(0)
    assert titles(api, unfiled=True) == ["Draft one."]


def test_sharing_says_what_becomes_visible_and_a_colleague_reads_and_forks_it(visit, api, server):
    project = add_project(api, "Renewals")
    add_conversation(api, "Ada's plan", projectId=project)
    add_conversation(
        api, "Private", projectId=project, scope={"kind": "QUERY", "subjectId": "1", "label": "Q"}
    )
    ada, bob = visit(f"project/{project}"), visit(person="bob", permissions=["ai:use"])
    ada.choose("Edit or share", "Project actions")
    expect(ada.dialog).to_contain_text("can read the conversations filed in it")
    expect(ada.dialog).to_contain_text("Sharing makes 1 conversation of yours readable")
    ada.dialog.get_by_role("switch").check()
    ada.confirm("Save")

    bob.link("Renewals").click()
    expect(bob.listing.get_by_role("checkbox")).to_be_disabled()
    expect(bob.button("Project actions")).to_have_count(0)
    bob.listing.get_by_role("link").click()
    expect(bob.page.get_by_text("Shared by ada")).to_be_visible()
    expect(bob.composer).to_have_count(0)
    bob.button("Continue in a copy").click()
    bob.ask("Mine now?")
    bob.answered("An answer.", "Hello there.")
    assert len(titles(server.client("bob"))) == 1


def test_moving_conversations_from_several_places_presumes_none_of_them(visit, api):
    add_conversation(api, "Private")
    add_conversation(api, "Public", projectId=add_project(api, "Team", shared=True))
    console = visit("history")
    console.page.get_by_role("checkbox", name="Select all").check()
    console.button("Move").click()
    expect(console.dialog.get_by_role("radio")).to_have_count(2)
    expect(console.dialog.get_by_role("radio", checked=True)).to_have_count(0)
    expect(console.dialog.locator("form:invalid")).to_have_count(1)


def test_enter_in_search_waits_for_the_hits_of_what_was_typed(visit, api):
    add_conversation(api, "Apples")
    add_conversation(api, "Pears")
    console = visit()
    expect(console.composer).to_be_focused()
    for title in ["Apples", "Pears"]:
        console.search.fill(title)
        console.page.keyboard.press("Enter")
        expect(console.section("Results").filter(has_text=title)).to_be_focused()
