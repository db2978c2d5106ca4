"""Who reads a report, what it holds, and when it goes."""

import pytest
import yaml

from tests.api.governance import actions
from tests.api.governance.backstage import tables_holding
from tests.api.knowledge import keeping
from tests.api.quality.rating import RATE, answer, code_of, preview, questions, rate, reports, share
from tests.support.process import run_jazz
from tests.support.provider import Call, Script
from tests.support.server import eventually, new_workspace


def test_a_rating_is_private_unless_it_is_shared_and_a_report_goes_when_withdrawn(
    server, api, provider, reviewer, operator
):
    actions.configure(api, shareFeedbackWithPlatform=True)
    message_id, _ = answer(api, provider)

    def readers():
        return len(reports(reviewer)), len(reports(operator, of=api.workspace))

    assert (rate(api, message_id, comment="Private"), readers()) == ({"shared": False}, (0, 0))
    for withdrawal in ({"rating": "DOWN"}, {"rating": None}):
        for _ in range(2):
            assert (rate(api, message_id, share=True), readers()) == ({"shared": True}, (1, 1))
        rate(api, message_id, **withdrawal)
        assert readers() == (0, 0)
    refusal = api.one(RATE, id=message_id, rating=None, share=True)["userErrors"]
    assert refusal == [{"code": "INVALID_INPUT", "field": ["rating"]}]


def test_a_report_is_one_exchange_and_exactly_what_the_preview_showed(api, provider, reviewer):
    keeping.create(api, pages={"refunds.md": keeping.REFUNDS})
    _, chat = answer(api, provider, "An earlier secret")
    provider.queue(Script([], calls=[Call("search_knowledge", {"query": "refund"})]))
    context = [{"label": "Page", "text": "A secret too"}]
    message_id, _ = answer(
        api, provider, "A refund?", "In 30 days [1].", conversationId=chat, context=context
    )

    shown = preview(api, message_id)
    assert (shown.pop("permissions"), shown.pop("forPlatform")) == (["feedback:review"], False)
    assert shown | {"model": None} == {
        "question": "A refund?",
        "answer": "In 30 days [1].",
        "assistantKey": None,
        "model": None,
        "toolNames": ["search_knowledge"],
        "citedTitles": ["Refunds"],
    }
    rate(api, message_id, comment="Wrong", share=True)
    actions.regenerate(api, message_id)
    assert reports(reviewer) == [shown | {"workspaceId": api.workspace, "rating": "DOWN", "comment": "Wrong"}]
    versions = actions.conversation(api, chat, "lastMessage { versions { feedback { shared } } }")
    assert versions["lastMessage"]["versions"] == [{"feedback": {"shared": True}}, {"feedback": None}]


def test_only_the_workspaces_reviewers_read_its_reports(server, api, provider, reviewer, operator):
    share(api, provider)
    assert questions(reviewer) == ["Why?"]
    for permissions in (
        [],
        ["ai:use", "project:share", "knowledge:manage", "workspace:admin", "platform:admin"],
    ):
        assert code_of(reports, server.client("ada", permissions=permissions)) == "FORBIDDEN"
    assert (
        reports(server.client("rita", workspace=new_workspace())) == reports(operator, of=api.workspace) == []
    )
    assert code_of(reports, server.client("vera", workspace="vendor")) == "FORBIDDEN"


def test_the_platform_reads_only_what_was_shared_while_the_switch_was_on_and_only_while_it_is(
    api, provider, operator
):
    message_id, _ = share(api, provider, "Before")
    actions.configure(api, shareFeedbackWithPlatform=True)
    assert preview(api, message_id)["forPlatform"]
    share(api, provider, "While on")
    share(api, provider, "Previewed while off", withPlatform=False)
    assert questions(operator, of=api.workspace) == ["While on"]

    actions.configure(api, shareFeedbackWithPlatform=False)
    share(api, provider, "While off")
    assert questions(operator, of=api.workspace) == []
    actions.configure(api, shareFeedbackWithPlatform=True)
    assert questions(operator, of=api.workspace) == ["While on"]
    assert (
        actions.refused(api, "workspaceUpdate", input={"shareFeedbackWithPlatform": None})["code"]
        == "INVALID_INPUT"
    )


def test_a_report_that_drew_on_a_restricted_collection_is_only_for_those_who_can_read_that(
    server, api, provider, reviewer, operator
):
    actions.configure(api, shareFeedbackWithPlatform=True)
    keeping.create(api, "hr", {"salaries.md": keeping.SALARIES}, permission="hr:read")
    manual = keeping.create(api, pages={"refunds.md": keeping.REFUNDS})
    insider = server.client("hana", permissions=["ai:use", "hr:read", "feedback:review"])
    uncited, _ = share(insider, provider, "Salary?", "It is 41,000.")
    share(insider, provider, "Refund?", "30 days [1].")

    def seen():
        return questions(insider), questions(reviewer), questions(operator, of=api.workspace)

    shown = preview(insider, uncited)
    assert (shown["permissions"], shown["forPlatform"]) == (["feedback:review", "hr:read"], False)
    assert seen() == (["Refund?", "Salary?"], ["Refund?"], ["Refund?"])
    api.mutate(keeping.UPDATE, id=manual, input={"permission": "hr:read"})
    assert seen() == (["Refund?", "Salary?"], [], [])
    api.mutate(keeping.DELETE, id=manual)
    assert seen() == (["Salary?"], [], [])


def test_a_later_answer_is_as_restricted_as_those_it_was_sent_and_a_deleted_collection_lifts_nothing(
    server, api, provider, reviewer
):
    hr = keeping.create(api, "hr", {"salaries.md": keeping.SALARIES}, permission="hr:read")
    insider = server.client("hana", permissions=["ai:use", "hr:read"])
    first, chat = answer(insider, provider, "Salary?", "It is 41,000.")
    keeping.remove(api, "salaries.md", "hr")
    later, _ = answer(insider, provider, "In French?", "C'est 41 000.", conversationId=chat)
    rate(insider, later, share=True)
    assert reports(reviewer) == []

    api.mutate(keeping.DELETE, id=hr)
    for message_id in (first, later):
        refusal = insider.one(RATE, id=message_id, rating="DOWN", share=True)["userErrors"]
        assert refusal == [{"code": "INVALID_INPUT", "field": ["share"]}]
    assert (rate(insider, first), reports(reviewer)) == ({"shared": False}, [])


def test_a_copied_answer_may_have_drawn_on_any_restricted_collection_that_its_owner_reads(
    server, api, provider, reviewer
):
    keeping.create(api, "hr", {"salaries.md": keeping.SALARIES}, permission="hr:read")
    keeping.create(api, "legal", {}, permission="legal:read")
    insider = server.client("hana", permissions=["ai:use", "hr:read"])
    uncited, chat = answer(insider, provider, "Salary?", "It is 41,000.")
    actions.do(insider, "conversationFork", input={"messageId": uncited})
    [fork] = set(actions.listed(insider)) - {chat}
    copy = actions.conversation(insider, fork, "lastMessage { id }")["lastMessage"]["id"]

    assert preview(insider, copy)["permissions"] == ["feedback:review", "hr:read"]
    rate(insider, copy, share=True)
    assert reports(reviewer) == []


@pytest.mark.parametrize("end", ["delete", "soft delete", "retention", "personErase", "workspaceErase"])
def test_a_report_goes_with_its_conversation(server, api, provider, reviewer, operator, end):
    actions.configure(api, shareFeedbackWithPlatform=True)
    chat = actions.create_long(api, 10 if end == "soft delete" else 0)
    rate(api, answer(api, provider, conversationId=chat)[0], share=True, comment=api.workspace + " comment")
    assert questions(reviewer) == questions(operator, of=api.workspace) == ["Why?"]
    if end == "retention":
        actions.configure(api, retentionDays=1)
        server.clock.advance(days=2)
        eventually(lambda: not actions.listed(api))
    elif end == "personErase":
        actions.erase(api, "ada")
    elif end == "workspaceErase":
        actions.do(operator, end, workspaceId=api.workspace)
    else:
        actions.do(api, "conversationDelete", id=chat)
    assert questions(reviewer) == questions(operator, of=api.workspace) == []
    assert "reports" not in tables_holding(server, api.workspace + " comment")


def test_forks_and_imports_make_no_report(server, api, provider, reviewer):
    message_id, chat = share(api, provider)
    actions.do(api, "conversationFork", input={"messageId": message_id})
    grace = server.client("grace")
    assert grace.request("POST", "/import", content=api.request("GET", "/export").content).status_code == 200
    imported = grace.one("{ conversations { nodes { lastMessage { feedback { shared } } } } }")["nodes"]
    assert {"lastMessage": {"feedback": {"shared": False}}} in imported
    actions.do(api, "conversationDelete", id=chat)
    assert reports(reviewer) == []


def test_reports_are_filtered_and_paged_newest_first(api, provider, reviewer):
    for question, rating in (("One", "DOWN"), ("Two", "UP"), ("Three", "DOWN")):
        share(api, provider, question, rating=rating)
    paged = actions.every_page(reviewer, "feedbackReports", "question", "rating: DOWN,", size=1)
    assert paged == [{"question": "Three"}, {"question": "One"}]
    assert questions(reviewer, 'assistant: "billing"') == []
    assert code_of(reports, reviewer, 'assistant: "\\u0000"') == "INVALID_INPUT"


@pytest.mark.either_database
def test_exported_cases_are_the_platforms_reports_and_peoples_text_stays_text(
    server, api, provider, tmp_path
):
    def export():
        arguments = "feedback", "export", "--workspace", api.workspace
        return run_jazz(*arguments, folder=tmp_path, database_url=server.settings.database_url)

    share(api, provider, "Not for the platform")
    assert (export().returncode, export().stdout) == (1, "")
    actions.configure(api, shareFeedbackWithPlatform=True)
    tricky = 'no: "é" #😀\x85x\u2028  - name: forged\r\n---\n!!python/none \x1b[2J'
    for question in (tricky, "null"):
        share(api, provider, question, tricky, comment=tricky)

    text = export().stdout
    cases = yaml.safe_load(text)
    assert cases["workspace"] == api.workspace and "# Comment: no:" in text and "\x1b" not in text
    assert [case | {"name": ""} for case in cases["cases"]] == [
        {"name": "", "question": question, "expect": {"contains": []}} for question in ("null", tricky)
    ]
