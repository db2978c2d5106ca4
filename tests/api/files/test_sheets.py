"""The tool `query_sheets`."""

import json
from decimal import Decimal

import pytest

from tests.api.files.making import messages, project_with, saved, upload, workbook
from tests.api.knowledge import keeping
from tests.api.replies.asking import ask
from tests.api.teammate.calling import calling
from tests.support.provider import Call, Script

SALARIES = "name,salary\nAda,70123\nGrace,80456\n"


def query(api, provider, *statements, question="How much?", **fields):
    """What the model is given for each, and the conversation's id."""
    calls = [Call("query_sheets", {"sql": each}) for each in statements]
    provider.queue(calling(*calls), Script(["That much [1]."]))
    reply = ask(api, question, **fields)
    results = provider.requests[-1].results
    return results[-len(statements) :], reply["conversationId"]


def description(provider):
    return provider.requests[-1].tools.get("query_sheets", {}).get("description")


@pytest.mark.either_database
def test_the_sum_of_5000_rows_is_exact_and_a_cut_result_says_how_many_of_how_many(api, provider):
    amounts = [Decimal(number * 7919 % 1_000_003) / 100 for number in range(5000)]
    rows = "".join(f'{number},"€{amount:,.2f}"\n' for number, amount in enumerate(amounts))
    file_id = upload(api, f"No,Amount\n{rows}", "invoices.csv")

    (total, every), _ = query(
        api, provider, "SELECT sum(amount) FROM Invoices", "SELECT * FROM invoices", fileIds=[file_id]
    )

    assert '"invoices", 5,000 rows: "no" INTEGER, "amount" REAL (in €)' in description(provider)
    assert Decimal(total.split()[-1]) == sum(amounts)
    assert "Only 200 of 5,000 rows are given." in every


def test_a_sum_over_a_window_is_exact_too_and_refuses_text(sqlite_server, provider):
    api, rows = sqlite_server.client(), "no,amount\n1,1000000.10\n2,-1000000.00\n3,0.20\n4,-0.30\n"
    statements = [
        "SELECT sum(amount) OVER (ORDER BY no) AS a FROM t",
        "SELECT avg(amount) OVER (ORDER BY no ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING) AS a FROM t; -- Past",
        "SELECT total(amount) AS a FROM t WHERE no > 4",
        "SELECT sum('x' || no) OVER () FROM t",
    ]

    results, _ = query(api, provider, *statements, fileIds=[upload(api, rows, "t.csv")])

    assert [result.partition("\na\n")[2].split() for result in results[:3]] == [
        ["1000000.1", "0.1", "0.3", "0"],
        ["NULL", "1000000.1", "0.05", "-499999.9"],
        ["0"],
    ]
    assert "Text cannot" in results[3]


def test_it_covers_attachments_the_project_and_collections_and_is_offered_only_with_a_sheet(api, provider):
    keeping.create(api, pages={"hours.md": "We open at nine."})
    ask(api, fileIds=[upload(api, "A note.")], projectId=project_with(api, "Another."))
    assert description(provider) is None
    assert keeping.put(api, "lists/rates.csv", "item,rate\npen,2.5\n").status_code == 201
    project = project_with(api, "item,count\npen,4\n", extension=".csv")
    book = workbook(Q1=[["item", "off"], ["pen", 0.5]], Q2=[["item", "off"], ["pen", 0.1]])
    sql = "SELECT rate * count * off FROM rates JOIN file_0 USING (item) JOIN deals_q1 USING (item)"

    [result], _ = query(
        api, provider, sql, projectId=project, fileIds=[upload(api, saved(book), "Deals.xlsx")]
    )

    assert result.endswith("\n5\n")


def test_a_query_can_only_read_the_tables(sqlite_server, provider, tmp_path):
    api = sqlite_server.client()
    refused = [
        "DELETE FROM pay",
        f"ATTACH '{tmp_path}/a.db' AS a",
        f"VACUUM INTO '{tmp_path}/b.db'",
        "PRAGMA table_list",
        "SELECT count(*) FROM sqlite_master",
        "SELECT load_extension('none')",
        "SELECT 1; SELECT 2",
    ]
    mistaken = [
        'SELECT sum("Wage") FROM pay',
        "SELECT sum(name) FROM pay",
        "SELECT randomblob(1e9), randomblob(1e9)",
    ]
    allowed = (
        "WITH p AS MATERIALIZED (SELECT sum(salary) OVER (ROWS 1 PRECEDING) FROM pay) SELECT count(*) FROM p"
    )

    results, _ = query(
        api, provider, *refused, *mistaken, allowed, fileIds=[upload(api, SALARIES, "pay.csv")]
    )

    assert set(results[:7]) == {"Error: Only one SELECT is allowed, over the tables that are listed."}
    for result, words in zip(results[7:], ["no such column", "Text cannot", "memory", "\n2\n"], strict=True):
        assert words in result
    assert list(tmp_path.iterdir()) == []


def test_rows_are_never_stored_so_no_later_prompt_has_a_replaced_or_forbidden_sheets(sqlite_server, provider):
    api = sqlite_server.client()
    keeping.create(api, pages={"pay.csv": SALARIES})
    [result], chat = query(api, provider, "SELECT sum(salary) FROM pay")
    assert "From [1] pay.csv" in result and "150579" in result
    assert messages(api, chat)[1]["citations"][0]["passage"]["file"] == {"name": "pay.csv"}

    keeping.put(api, "pay.csv", "name,salary\nAda,1\n")
    [result], _ = query(api, provider, "SELECT max(salary) FROM pay", conversationId=chat)
    assert result.endswith("\n1\n") and "150579" not in json.dumps(provider.requests[-1].body)

    keeping.remove(api, "pay.csv")
    keeping.create(api, "hr", {"pay.csv": SALARIES}, permission="hr:read")
    ask(api, conversationId=chat)
    assert description(provider) is None and "150579" not in json.dumps(provider.requests[-1].body)


def test_with_many_tables_the_description_is_bounded_and_has_the_one_that_is_asked_about(
    sqlite_server, provider
):
    api = sqlite_server.client()
    rows = [[f"Heading number {each}" for each in range(20)], list(range(20))]
    book = workbook(**{f"Week {each}": rows for each in range(40)}, Refunds=rows)

    ask(api, "Add up the refunds", fileIds=[upload(api, saved(book), "all.xlsx")])

    listed = description(provider)
    assert len(listed) < 6_500 and '"all_refunds", 1 rows' in listed and "all_week_39" in listed
