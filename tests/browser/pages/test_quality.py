"""Reports, insights and the audit log's filters."""

import csv
import re

from playwright.sync_api import expect

from jazz.setting_types import sqlite_url
from tests.api.knowledge import keeping
from tests.browser.console import serious_findings
from tests.support.provider import Script


def test_a_report_is_previewed_shared_reviewed_counted_and_withdrawn(start_server, visit, provider, tmp_path):
    assistants = tmp_path / "assistants.yaml"
    assistants.write_text("assistants: [{key: billing, name: Billing, instructions: Help.}]")
    database = sqlite_url(tmp_path / "reports.db")
    server = start_server(database, platform_workspace="vendor", assistants_config=assistants)
    api = server.client()
    keeping.create(api, pages={"refunds.md": keeping.REFUNDS})
    provider.queue(Script(["Within <b>30</b> days [1]."]))
    _, conversation = keeping.ask(api, "When can customers ask for a refund?")
    reviewer = visit("admin", at=server, person="rita")
    sharing = reviewer.page.get_by_role("switch", name="Share reports")
    sharing.click()
    expect(reviewer.page.get_by_text("Started sharing reports")).to_be_visible()

    console = visit(f"conversation/{conversation}", at=server, permissions=keeping.READER)
    console.button("Bad answer").click()
    expect(console.link("Review")).to_have_count(0)
    console.button("Add a comment").click()
    console.dialog.get_by_label("Comment").fill("Gift cards are missing.")
    expect(console.dialog.get_by_role("switch")).not_to_be_checked()
    console.dialog.get_by_role("switch").check()
    expect(console.dialog).to_contain_text("feedback:review, and the provider of this product, will read")
    previewed = console.dialog.locator("dd").all_inner_texts()
    assert previewed[1:4] == ["Within <b>30</b> days [1].", "Refunds", "billing"]
    console.confirm("Save")

    reviewer.link("Review").click()
    report = reviewer.page.get_by_role("article", name="Report")
    expect(report.locator("dd")).to_have_text(previewed)
    expect(report).to_contain_text("Gift cards are missing.")
    assert serious_findings(reviewer.page) == []
    reviewer.page.get_by_role("combobox", name="Rating").select_option("Good")
    expect(report).to_have_count(0)
    reviewer.button("Insights").click()
    ratings = reviewer.page.get_by_role("group", name="Ratings by day").get_by_role("img")
    expect(ratings).to_have_accessible_name(re.compile("0 good, 1 bad"))
    by_assistant = reviewer.page.get_by_role("region", name="By assistant").get_by_role("cell")
    expect(by_assistant).to_have_text(["billing", "1", "0", "1", "0%", "0"])
    reviewer.page.get_by_role("combobox", name="Assistant").select_option("billing")
    documents = reviewer.page.get_by_role("region", name="By document").get_by_role("cell")
    expect(documents).to_have_text(["Refundsrefunds.md", "1", "1", "1"])

    vendor = visit("platform", at=server, workspace="vendor", permissions=["platform:admin"])
    expect(vendor.page.get_by_role("article", name="Report")).to_contain_text(api.workspace)
    vendor.button("Insights").click()
    expect(vendor.page.get_by_role("definition")).to_have_text(["1", "0", "1", "0%", "0"])

    console.button("Edit or withdraw your report").click()
    console.dialog.get_by_role("switch").uncheck()
    console.confirm("Save")
    expect(console.button("Edit your comment")).to_be_visible()
    vendor.button("Reports").click()
    expect(vendor.page.get_by_text("No reports")).to_be_visible()


def test_the_audit_log_is_filtered_and_downloaded_as_filtered(visit, server, api):
    keeping.create(api, pages={"a.md": "One."})
    keeping.put(server.client("bob+1"), "b.md", "Two.")
    console = visit("admin")
    log = console.page.get_by_role("region", name="Recent activity")
    actions, saved = log.locator("td:first-child"), "Saved a document in the collection “manual”"
    expect(actions).to_have_text([saved, saved, "Created the collection “manual”"])

    log.get_by_role("combobox", name="Action").select_option("Saved a document")
    expect(actions).to_have_text([saved, saved])
    log.get_by_label("To", exact=True).fill("2020-01-01")
    expect(log).to_contain_text("Nothing fits")
    log.get_by_label("To", exact=True).fill(console.page.evaluate("new Date().toLocaleDateString('sv')"))
    log.get_by_label("Person’s id").fill("bob+1")
    expect(actions).to_have_text([saved])
    with console.page.expect_download() as download:
        console.button("Download CSV").click()
    _, row = csv.reader(download.value.path().read_text("utf-8-sig").splitlines())
    assert {"DOCUMENT_SAVED", "bob+1"} <= set(row)
