"""What insights count, and who sees which counts."""

from threading import Barrier

from domain.records.callers import Caller
from domain.records.quality import DocumentCounts, ReplyCounts
from tests.api.governance import actions
from tests.api.governance.backstage import tables_holding
from tests.api.knowledge import keeping
from tests.api.quality.rating import answer, code_of, rate, root_of
from tests.support.provider import Call, Script
from tests.support.server import new_workspace

COUNTS = "key replies up down failedToolCalls searches searchesWithoutPassage noPassageShare"
PAGES = {"refunds.md": keeping.REFUNDS, "salaries.md": keeping.SALARIES}


def read(api, field, selection, days=30):
    query = f"{{ {root_of(api)} {{ insights(days: {days}) {{ rows: {field} {{ {selection} }} }} }} }}"
    return [tuple(row.values()) for row in api.one(query)["insights"]["rows"]]


def documents(api, order="SENT"):
    return read(api, f"documents(orderBy: {order})", "path sent cited ratedDown")


def test_each_day_counts_replies_ratings_failed_calls_and_searches_that_found_nothing(server, api, provider):
    first, _ = answer(api, provider, "With nothing to search")
    keeping.create(api, pages=PAGES)
    server.clock.advance(days=2)
    rate(api, first, "UP")
    provider.queue(Script(calls=[Call("no_such_tool")]))
    rate(api, answer(api, provider, "Refund?")[0], "DOWN")
    actions.regenerate(api, answer(api, provider, "Zebra?")[0])
    answer(api, provider, "Salary?")

    days = read(api, "days", COUNTS, days=3)
    assert [day[1:] for day in days] == [
        (1, 1, 0, 0, 0, 0, None),
        (0, 0, 0, 0, 0, 0, None),
        (4, 0, 1, 1, 4, 2, 0.5),
    ]
    assert days[-1][0] == str(server.clock().date())
    assert read(api, "assistants", COUNTS) == [(None, 5, 1, 1, 1, 4, 2, 0.5)]
    assert read(api, "assistants", "replies", days=2) == [(4,)]


def test_each_assistant_has_counts_and_reports_of_its_own(start_server, sqlite_file_url, tmp_path, provider):
    config = tmp_path / "assistants.yaml"
    config.write_text("assistants: [{key: billing, name: Billing}, {key: sales, name: Sales}]")
    api = start_server(sqlite_file_url, assistants_config=config).client()
    for assistant in ("sales", "billing", "billing"):
        rate(api, answer(api, provider, assistant=assistant)[0], share=True)

    assert read(api, "assistants", "key replies down") == [("billing", 2, 2), ("sales", 1, 1)]
    assert read(api, 'days(assistant: "sales")', "replies", days=1) == [(1,)]
    reported = actions.every_page(api, "feedbackReports", "assistantKey", 'assistant: "sales",')
    assert reported == [{"assistantKey": "sales"}]


def test_a_changed_or_cleared_rating_corrects_the_counts_even_after_the_document_is_replaced(api, provider):
    keeping.create(api, pages=PAGES)
    message_id, _ = answer(api, provider, "Refund?", "In 30 days [1].")
    for _ in range(2):
        rate(api, answer(api, provider, "Salary?", "No citation.")[0], "DOWN")
    assert keeping.put(api, "refunds.md", "Refunds are now within 60 days.").status_code == 200

    for rating, up, down in (("DOWN", 0, 1), ("DOWN", 0, 1), ("UP", 1, 0), ("DOWN", 0, 1), (None, 0, 0)):
        rate(api, message_id, rating)
        assert read(api, "assistants", "up down") == [(up, down + 2)]
        assert documents(api) == [("salaries.md", 2, 0, 0), ("refunds.md", 1, 1, down)]
    assert documents(api, "CITED")[0][0] == "refunds.md"
    keeping.remove(api, "refunds.md")
    assert documents(api) == [("salaries.md", 2, 0, 0)]


def test_forks_imports_and_the_hosts_turns_do_not_count_and_deleting_changes_nothing(server, api, provider):
    message_id, chat = answer(api, provider, "A private question")
    rate(api, message_id, "DOWN")
    grace = server.client("grace")
    grace.request("POST", "/import", content=api.request("GET", "/export").content)
    actions.do(api, "conversationDelete", id=chat)
    [imported] = actions.listed(grace)
    actions.do(
        grace,
        "conversationFork",
        input={"messageId": actions.conversation(grace, imported, "lastMessage { id }")["lastMessage"]["id"]},
    )
    actions.create(grace, "The host's question", "The host's answer")
    for each in grace.one("{ conversations { nodes { lastMessage { id } } } }")["nodes"]:
        rate(grace, each["lastMessage"]["id"], "UP")

    assert read(api, "assistants", "replies up down") == [(1, 0, 1)]
    assert not {"reply_counts", "document_counts"} & tables_holding(server, "private", "'ada'")


def test_a_workspace_sees_its_own_counts_and_the_platform_totals_with_only_documents_for_everyone(
    server, api, provider, reviewer, operator
):
    vendor = server.client(
        "vera", workspace="vendor", permissions=["ai:use", "knowledge:manage", "platform:admin"]
    )
    manual = keeping.create(vendor, "manual", {"refunds.md": keeping.REFUNDS}, audience="EVERYONE")
    internal = keeping.create(vendor, "internal", {"zebras.md": "Zebras are striped."})
    keeping.create(api, "hr", {"salaries.md": keeping.SALARIES}, permission="hr:read")
    insider = server.client("hana", permissions=["ai:use", "hr:read", "workspace:admin"])
    other = server.client(workspace=new_workspace())
    for client, question in ((insider, "Salary?"), (api, "Refund?"), (other, "Refund?"), (vendor, "Zebras?")):
        rate(client, answer(client, provider, question, "See [1].")[0])
    seen = [
        (read(each, "assistants", "replies"), sorted(documents(each)))
        for each in (insider, reviewer, operator)
    ]
    for collection in (manual, internal):
        vendor.mutate(keeping.DELETE, id=collection)

    assert seen == [
        ([(2,)], [("refunds.md", 1, 1, 1), ("salaries.md", 1, 1, 1)]),
        ([(2,)], [("refunds.md", 1, 1, 1)]),
        ([(4,)], [("refunds.md", 2, 2, 2)]),
    ]
    assert code_of(documents, server.client(permissions=["ai:use", "knowledge:manage"])) == "FORBIDDEN"
    assert {code_of(read, api, "days", "up", days) for days in (0, 367)} == {"INVALID_INPUT"}


def test_colleagues_count_the_same_things_without_waiting_for_each_other(shared_postgresql_server):
    server, workspace = shared_postgresql_server, new_workspace()
    store, both_counted = server.services.store, Barrier(2, timeout=4)

    def count(tx):
        tx.insights.add(str(tx.now.date()), None, ReplyCounts(replies=1), {"page": DocumentCounts(sent=1)})
        both_counted.wait()  # Neither commits until the other has counted too.

    actions.at_once(
        lambda person: server.run(store.write(Caller(workspace, person), count)), ["ada", "grace"]
    )

    assert read(server.client(workspace=workspace), "assistants", "replies") == [(2,)]
