import re

from playwright.sync_api import expect

from tests.browser.console import Console, add_conversation, generate, update_workspace
from tests.support.provider import Script, Usage


def test_the_page_asks_for_a_token_refuses_a_bad_one_and_signs_out(context, server, api):
    conversation = add_conversation(api, "Mine")
    console = Console(context.new_page())
    console.page.goto(f"{server.url}/#/conversation/{conversation}")
    token = console.page.get_by_label("Access token")
    expect(token).to_be_focused()
    expect(console.alert).to_have_count(0)
    token.fill(server.token(seconds=-600))
    token.press("Enter")
    expect(console.alert).to_contain_text("not accepted")

    token.fill(f' "Bearer {server.token()}" ')
    token.press("Enter")
    expect(console.title).to_have_text("Mine")
    console.choose("Sign out", "Settings")
    console.page.reload()
    expect(token).to_be_visible()


def test_a_missing_permission_explains_itself_and_history_stays(visit, api):
    console = visit(f"conversation/{add_conversation(api, 'Mine')}", permissions=[])
    expect(console.page.get_by_text("ai:use")).to_be_visible()
    expect(console.answers).to_have_text(["An answer."])
    for absent in [console.composer, console.button("Regenerate"), console.link("Admin")]:
        expect(absent).to_have_count(0)

    console.page.evaluate("location.hash = '#/admin'")
    expect(console.page.get_by_text("This page is for administrators")).to_be_visible()


def test_a_refusal_that_began_after_the_page_opened_keeps_the_question(visit, api):
    console = visit()
    console.ask("First")
    console.answered("Hello there.")
    console.composer.fill("Second")
    update_workspace(api, monthlyTokensPerPerson=1)
    console.composer.press("Enter")
    expect(console.page.get_by_text("allowance is used up")).to_be_visible()
    # The question's own error says so too, until the page has asked why.
    expect(console.page.get_by_text("It resets on")).to_have_count(1)
    expect(console.composer).to_have_value("Second")
    expect(console.button("Send")).to_be_disabled()


def test_an_administrator_sets_the_switch_allowances_and_retention(visit, api):
    console = visit("admin")
    console.button("Change allowances").click()
    console.dialog.get_by_label("for the workspace").fill("5000000000")
    console.confirm("Save")
    console.button("Change retention").click()
    expect(console.dialog).to_contain_text("deleted for good")
    console.dialog.get_by_label("Days").fill("90")
    console.button("Save").click()
    console.dialog.get_by_role("checkbox").check()
    console.confirm("Save")
    console.page.get_by_role("switch", name="answers").click()
    expect(console.page.get_by_role("switch", name="answers")).not_to_be_checked()

    console.link("New conversation").click()
    expect(console.page.get_by_text("Jazz is switched off")).to_be_visible()
    assert api.one("{ workspace { aiEnabled monthlyTokens monthlyTokensPerPerson retentionDays } }") == {
        "aiEnabled": False,
        "monthlyTokens": 5_000_000_000,
        "monthlyTokensPerPerson": None,
        "retentionDays": 90,
    }


def test_usage_is_charted_by_day_a_month_at_a_time(visit, api, provider):
    provider.default = Script(usage=Usage(1200, 300))
    generate(api)
    console = visit("admin")
    chart = console.page.get_by_role("group", name="Tokens by day")
    bar = chart.get_by_role("img", name=re.compile("1,200 tokens in, 300 out, 1 request"))
    share = bar.locator(".lower").bounding_box()["height"] / bar.bounding_box()["height"]
    assert round(share, 2) == 1200 / 2000
    by_person = console.page.get_by_role("region", name="By person").get_by_role("cell")
    expect(by_person).to_have_text(["ada", "1", "1,500"])

    console.button("Previous month").click()
    expect(chart).to_contain_text("No usage in this month.")
