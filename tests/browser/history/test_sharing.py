"""Nothing is published or destroyed unseen, and one person's page is never another's."""

from playwright.sync_api import expect

from tests.api.files import making
from tests.browser.console import add_conversation, add_project, choose_files, titles
from tests.browser.hosting import open_host


def test_what_colleagues_can_read_is_marked_and_publishing_or_deleting_warns(visit, api):
    project = add_project(api, "Team", shared=True)
    add_conversation(api, "Scoped", projectId=project, scope={"kind": "QUERY", "draftKey": "k", "label": "Q"})
    plans = add_conversation(api, "Plans", projectId=project)
    console = visit("history")
    expect(console.link("Plans").get_by_role("img", name="Shared")).to_be_visible()
    expect(console.link("Scoped").get_by_role("img", name="Shared")).to_have_count(0)
    expect(console.listing.filter(has_text="(shared)")).to_contain_text(["Plans"])
    expect(console.listing.filter(has_text="Scoped")).not_to_contain_text("(shared)")

    console.link("Team").click()
    expect(console.page.get_by_text("Colleagues can read this, in Team")).to_be_in_viewport()
    choose_files(console, "Add files", {"terms.txt": b"Thirty days."})
    choose_files(console, "Attach files", {"pay.txt": b"Salaries."})
    expect(console.page.get_by_text("They can open what you attach")).to_be_visible()
    expect(console.button("Actions for terms.txt")).to_be_visible()
    console.choose("Delete", "Project actions")
    expect(console.dialog).to_contain_text("It has 1 file.")
    expect(console.dialog).to_contain_text("Colleagues lose the project and its files.")
    console.confirm("Cancel")

    api.mutate(f'mutation {{ conversationArchive(id: "{plans}") {{ userErrors {{ code }} }} }}')
    console.page.evaluate(f"location.hash = '#/conversation/{plans}'")
    console.button("Restore").click()
    expect(console.dialog).to_contain_text("Colleagues will be able to read “Plans”")
    assert titles(api, archived=True) == ["Plans"]
    console.confirm("Restore")
    assert titles(api, archived=True) == []


def test_a_warning_counts_what_arrived_while_its_menu_was_open(visit, api):
    project = add_project(api, "Team")
    console = visit("history")
    console.link("Team").click()

    console.button("Project actions").click()
    add_conversation(api, "Plans", projectId=project)
    console.root.get_by_role("menuitem", name="Edit or share").click()
    expect(console.dialog).to_contain_text("Sharing makes 1 conversation of yours readable")
    console.confirm("Cancel")

    console.button("Project actions").click()
    making.add(api, project, making.upload(api, b"Thirty days."))
    console.root.get_by_role("menuitem", name="Delete").click()
    expect(console.dialog).to_contain_text("It has 1 file.")


def test_an_element_waits_for_its_token_asks_in_private_and_follows_the_hosts_session(context, server, api):
    project = add_project(api, "Team", shared=True)
    shared = add_conversation(api, "Plans", projectId=project)
    page, statuses = context.new_page(), []
    page.on("response", lambda response: statuses.append(response.status))
    panel = open_host(page, server, "<jazz-panel open></jazz-panel>")
    expect(page.get_by_text("You are not signed in")).to_be_visible()
    page.evaluate("token => { window.token = token; panel.getToken = () => window.token }", server.token())
    page.evaluate("id => { panel.conversationId = id }", shared)
    expect(panel.title).to_have_text("Plans")
    assert (401 in statuses, page.evaluate("refusals")) == (False, [])

    page.evaluate("panel.open = false; panel.ask('Is Harbour at risk?')")
    panel.answered("Hello there.")
    assert titles(api, unfiled=True) == ["Is Harbour at risk?"]

    panel.composer.fill("My draft")
    page.evaluate("token => { window.token = token }", server.token("bob"))
    panel.composer.press("Enter")
    expect(panel.title).to_have_text("New conversation")
    expect(panel.composer).to_be_empty()
    panel.ask("Bob's own")
    panel.answered("Hello there.")
    assert titles(server.client("bob")) == ["Bob's own"]
    assert len(server.provider.requests) == 2

    page.evaluate("panel.signOut()")
    expect(page.get_by_text("Sign in to continue.")).to_be_visible()
    page.evaluate("() => { panel.getToken = () => window.token }")
    expect(panel.title).to_have_text("New conversation")
    page.evaluate("() => { panel.getToken = () => { throw new Error('Signed out.') } }")
    expect(page.get_by_text("Sign in to continue.")).to_be_visible()
