from playwright.sync_api import expect

from jazz.setting_types import sqlite_url
from tests.api.governance import actions
from tests.browser.console import add_conversation, add_project, generate, titles, update_workspace
from tests.browser.past import days_ago
from tests.support.provider import Script, Usage
from tests.support.server import Clock, eventually


def setting(api, name):
    return api.one(f"{{ workspace {{ {name} }} }}")[name]


def test_an_allowance_is_read_rightly_or_refused_and_leaves_the_other_alone(visit, api):
    console = visit("admin")
    console.button("Change allowances").click()
    amount = console.dialog.get_by_label("for each person")
    for typed, tokens in [
        ("200.000", "200,000"),
        ("1,500", "1,500"),
        ("2 000 000 tokens", "2,000,000"),
        ("1.15M", "1,150,000"),
        ("１２k", "12,000"),
    ]:
        amount.fill(typed)
        expect(console.dialog.get_by_text(f"{tokens} tokens a month.", exact=True)).to_be_visible()
    for typed, reason in [
        ("1,500k", "whole number of tokens"),
        ("9" * 16, "too large"),
        ("200.5", "whole number of tokens"),
        ("-5", "whole number of tokens"),
        ("1e3", "whole number of tokens"),
        ("1.000,000", "whole number of tokens"),
    ]:
        amount.fill(typed)
        amount.press("Enter")
        expect(console.alert).to_contain_text(reason)
        expect(amount).to_have_value(typed)
    assert setting(api, "monthlyTokensPerPerson") is None

    amount.clear()
    amount.press_sequentially("200k")
    amount.press("Escape")
    console.button("Change allowances").click()
    expect(console.dialog).to_contain_text("200,000 tokens a month.")
    update_workspace(api, monthlyTokens=5_000_000)  # Another administrator, while the dialog is open.
    console.confirm("Save")
    assert (setting(api, "monthlyTokens"), setting(api, "monthlyTokensPerPerson")) == (5_000_000, 200_000)


def test_shorter_retention_is_confirmed_with_how_many_conversations_will_go(visit, api, server):
    with days_ago(server, 40):
        add_conversation(api, "Old")
        add_conversation(server.client("bob"), "Bob's")
    add_conversation(api, "New")
    console = visit("admin")
    days, consent = console.dialog.get_by_label("Days to keep"), console.dialog.get_by_role("checkbox")

    def enter(typed):
        days.clear()
        days.press_sequentially(typed)
        days.press("Enter")

    console.button("Change retention").click()
    for typed, reason in [("6 months", "whole number of days"), ("0", "1 to 36,500 days"), ("1.5", "whole")]:
        enter(typed)
        expect(console.alert).to_contain_text(reason)
    enter("30")
    expect(console.dialog).to_contain_text("2 conversations will be deleted")
    days.press("Enter")
    expect(console.alert).to_contain_text("Nothing has changed yet")
    consent.check()
    enter("60 days")  # The tick was for another number.
    expect(console.dialog).to_contain_text("No conversation is that old yet")
    assert setting(api, "retentionDays") is None
    consent.check()
    console.confirm("Save")
    assert setting(api, "retentionDays") == 60

    for typed, saved in [("90", 90), ("", None)]:  # Keeping longer needs no confirmation.
        console.button("Change retention").click()
        enter(typed)
        expect(console.dialog).to_have_count(0)
        assert setting(api, "retentionDays") == saved


def test_reports_start_with_the_heaviest_user_say_what_changed_and_page(
    visit, start_server, sqlite_file_url, provider
):
    # A sweep is due a minute after the last, so this server's clock only goes forward.
    clock = Clock()
    clock.advance(days=-40)
    server = start_server(sqlite_file_url, clock=clock)
    api = server.client()
    for number in range(12):
        add_conversation(api, f"Old {number}")
    update_workspace(api, retentionDays=30)
    with days_ago(server, 5):
        eventually(lambda: not titles(api))
    for number in range(1, 12):
        provider.queue(Script(usage=Usage(number * 100, 10)))
        generate(server.client(f"person-{number:02}"))
    for batch in [3, 99]:
        ids = [add_conversation(api, "Doomed") for _ in range(batch)]
        api.mutate(
            "mutation ($ids: [ID!]!) { conversationsDelete(ids: $ids) { userErrors { code } } }", ids=ids
        )
    add_project(api, "Renewals", shared=True)
    for tokens in range(1000, 7000, 1000):
        update_workspace(api, monthlyTokensPerPerson=tokens)
    update_workspace(api, aiEnabled=False, retentionDays=None)
    console = visit("admin", at=server)

    def pages(card, expected):
        region = console.page.get_by_role("region", name=card)
        expect(region.locator("td:first-child")).to_have_text(expected[:10])
        region.get_by_role("button", name="Show more").click()
        expect(region.locator("td:first-child")).to_have_text(expected)
        expect(region.get_by_role("button", name="Show more")).to_have_count(0)

    pages("By person", [f"person-{number:02}" for number in range(11, 0, -1)])
    pages(
        "Recent activity",
        [
            "Switched Jazz off. Turned retention off",
            *(f"Set each person’s allowance to {number},000 tokens a month" for number in range(6, 0, -1)),
            "Shared the project “Renewals”",
            "Deleted 99 conversations",
            "Deleted 3 conversations",
            "12 conversations expired",
            "Set retention to 30 days",
        ],
    )


def test_the_plan_is_shown_and_bounds_the_allowance(visit, start_server, tmp_path):
    server = start_server(sqlite_url(tmp_path / "jazz.db"), platform_workspace="vendor")
    operator = server.client(workspace="vendor", permissions=["platform:admin"])
    plan = {"monthlyTokens": 5_000_000, "fileBytes": 10**9, "models": [server.settings.model]}
    actions.do(operator, "workspacePlanSet", workspaceId=server.workspace, plan=plan)
    console = visit("admin", at=server)

    limits = f"5,000,000 tokens a month; 1 GB of files; models: {server.settings.model}"
    expect(console.page.get_by_text("Workspace: as in the plan.")).to_be_visible()
    expect(console.page.get_by_text(f"Limits: {limits}")).to_be_visible()
    expect(console.page.get_by_text(f"Set the plan: {limits}")).to_be_visible()
    console.button("Change allowances").click()
    amount = console.dialog.get_by_label("for the workspace")
    expect(amount).to_have_attribute("placeholder", "As in the plan")
    expect(console.dialog).to_contain_text("Leave it empty for the plan’s 5,000,000 tokens a month.")
    amount.fill("6M")
    amount.press("Enter")
    expect(console.alert).to_contain_text("can only be lower")
    amount.fill("4M")
    console.confirm("Save")
    expect(console.page.get_by_text("Workspace: 4,000,000 tokens a month.")).to_be_visible()

    actions.do(operator, "workspacePlanSet", workspaceId=server.workspace, plan={"monthlyTokens": 1_000})
    console.page.reload()
    expect(console.page.get_by_text("Workspace: as in the plan.")).to_be_visible()
