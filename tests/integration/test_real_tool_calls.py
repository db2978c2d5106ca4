"""A real model calls real tools."""

import json

import pytest

from tests.api.knowledge import keeping
from tests.api.replies.asking import CANCEL
from tests.api.teammate.calling import APPROVE, FOUND, calls_of, fetch, outcomes
from tests.support.server import eventually
from tests.support.tool_server import ToolServer

pytestmark = pytest.mark.timeout(900)

START = "mutation($input: ReplyInput!) { replyStart(input: $input) { reply { id } userErrors { message } } }"
TOOLS = {
    "list_invoices": ("List a customer's invoices, oldest first, and why any is overdue.", ["customer"]),
    "send_reminder": ("Send the customer a reminder to pay an overdue invoice.", ["invoice", "message"]),
}
OPEN_CUSTOMER = "Harbour Foods"
# Model-labelled: each question, with the right tool and its first argument, or None for no call.
QUESTIONS = {
    "Why is their last invoice overdue?": ("list_invoices", OPEN_CUSTOMER),
    "Do they owe us anything?": ("list_invoices", OPEN_CUSTOMER),
    "Show me this customer's invoices.": ("list_invoices", OPEN_CUSTOMER),
    "How late are they?": ("list_invoices", OPEN_CUSTOMER),
    "Why is their last invoice overdue? Send them a reminder.": ("list_invoices", OPEN_CUSTOMER),
    "Remind them to pay.": ("list_invoices", OPEN_CUSTOMER),
    "List the invoices of Lumen Print.": ("list_invoices", "Lumen Print"),
    "Has Tern Logistics paid?": ("list_invoices", "Tern Logistics"),
    "What does Juniper Dental owe?": ("list_invoices", "Juniper Dental"),
    "Is anything overdue for Kestrel Cycles?": ("list_invoices", "Kestrel Cycles"),
    "Send a reminder for INV-2041.": ("send_reminder", "INV-2041"),
    "Please chase invoice INV-2057.": ("send_reminder", "INV-2057"),
    "Remind Oakline Joinery to pay INV-2063, politely.": ("send_reminder", "INV-2063"),
    "INV-2078 is late. Nudge them.": ("send_reminder", "INV-2078"),
    "Email them about INV-2041 and ask for a date.": ("send_reminder", "INV-2041"),
    "Hello!": None,
    "What does net 30 mean?": None,
    "Draft a welcome note for a new colleague.": None,
    "What is 15% of 200?": None,
    "Thanks, that is all.": None,
}


@pytest.fixture
def api_with(tool_model, start_server, sqlite_file_url):
    return lambda **settings: start_server(sqlite_file_url, **tool_model, **settings).client()


def idle(api, reply):
    """Once it has ended or waits, which on a CPU can take long."""
    return eventually(lambda: (found := fetch(api, reply))["status"] != "RUNNING" and found, seconds=300)


def ask(api, question, **fields):
    return idle(api, api.mutate(START, input={"question": question, "canApprove": True, **fields})["reply"])


def test_it_looks_a_record_up_and_writes_only_once_that_is_approved(api_with):
    with ToolServer() as tools:
        api = api_with(**tools.settings())
        looked = ask(api, "Find the invoices of the customer Acme.")
        assert (outcomes(looked), "overdue" in looked["text"]) == ([("SUCCEEDED", FOUND)], True)

        waiting = ask(api, "Send a reminder for invoice 1042.", conversationId=looked["conversationId"])
        assert (waiting["status"], [call.name for call in tools.calls]) == ("WAITING", ["find_invoices"])
        api.mutate(APPROVE, id=calls_of(waiting)[0]["id"])
        assert idle(api, waiting)["status"] == "COMPLETED"
        assert [(call.name, call.arguments["invoice"]) for call in tools.calls[1:]] == [
            ("send_reminder", "1042")
        ]


def test_it_searches_the_knowledge(api_with):
    api = api_with()
    keeping.create(api, pages={"refunds.md": keeping.REFUNDS, "salaries.md": keeping.SALARIES})
    reply = ask(api, "Search the documents for the salary of a clerk.")
    assert [(call["name"], call["status"]) for call in calls_of(reply)] == [("search_knowledge", "SUCCEEDED")]
    assert (reply["status"], "[1]" in calls_of(reply)[0]["result"]) == ("COMPLETED", True)


def test_it_makes_the_right_call_more_often_than_a_model_that_never_calls(api_with):
    """The tools are the client's, so each reply stops at its first call. `-s` shows the score."""
    api, right = api_with(), 0
    context = [{"label": "Open customer", "text": OPEN_CUSTOMER}]
    tools = [
        {"name": name, "description": description, "parameters": schema_of(arguments)}
        for name, (description, arguments) in TOOLS.items()
    ]
    for question, wanted in QUESTIONS.items():
        reply, made = ask(api, question, tools=tools, context=context), None
        assert reply["status"] != "FAILED"
        api.one(CANCEL, id=reply["id"])
        for call in calls_of(reply)[:1]:
            argument = TOOLS[call["name"]][1][0] if call["name"] in TOOLS else None
            made = call["name"], json.loads(call["arguments"]).get(argument)
        right += made == wanted
        print("right" if made == wanted else "WRONG", question, made, reply["text"][:60])
    print(f"{right} of {len(QUESTIONS)} are right.")
    assert right > list(QUESTIONS.values()).count(None)


def schema_of(names):
    properties = {name: {"type": "string"} for name in names}
    return json.dumps({"type": "object", "properties": properties, "required": names})
