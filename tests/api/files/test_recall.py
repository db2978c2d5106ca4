"""A long conversation remembers its beginning."""

import pytest

from tests.api.files.making import DETAILS
from tests.api.governance import actions
from tests.api.replies.asking import ask

FACT = "Our supplier's contact is Marguerite."


def conversation_of(api, length):
    chat = actions.create(api, "Hello", "Hi", FACT, "Noted.")
    for start in range(4, length, 100):
        turns = actions.turns(*(f"Small talk {n}" for n in range(start, min(length, start + 100))))
        actions.do(api, "messagesAppend", conversationId=chat, messages=turns)
    return chat


def evidence(api, chat):
    return actions.conversation(api, chat, f"lastMessage {{ {DETAILS} }}")["lastMessage"]["evidence"]


def test_it_is_off_at_first_and_the_evidence_says_what_was_left_out(api, provider):
    chat = conversation_of(api, 40)

    ask(api, "Who is our supplier contact?", conversationId=chat)

    assert provider.requests[0].question == "Who is our supplier contact?"
    assert (len(evidence(api, chat)["messageIds"]), evidence(api, chat)["omittedMessageCount"]) == (30, 10)


@pytest.mark.parametrize("length", [40, 400])
@pytest.mark.either_database
def test_earlier_messages_come_in_order_and_dated_with_no_further_call(server, api, provider, length):
    actions.configure(api, recallEnabled=True)
    chat = conversation_of(api, length)

    ask(api, "Who is our supplier contact?", conversationId=chat)

    [request] = provider.requests
    assert f'date="{server.clock():%Y-%m-%d}">{FACT}</message>\n<message from="assistant"' in request.question
    first = actions.conversation(api, chat, "messages(first: 5) { nodes { id } }")["messages"]["nodes"]
    found = evidence(api, chat)
    assert (found["messageIds"][:5], len(found["messageIds"])) == ([each["id"] for each in first], 35)
    assert (found["recalledMessageCount"], found["omittedMessageCount"]) == (5, length - 35)

    ask(api, "Any small talk?", conversationId=chat)
    assert evidence(api, chat)["recalledMessageCount"] == (12 if length == 40 else 30)


def test_a_small_model_recalls_what_its_context_cannot_hold(start_server, sqlite_file_url, provider):
    api = start_server(sqlite_file_url, model_context_tokens=1536, max_output_tokens=500).client()
    actions.configure(api, recallEnabled=True)
    chat = actions.create(api, FACT, "Noted.", *["Small talk. " * 30] * 16)

    ask(api, "Who is our supplier contact?", conversationId=chat)

    assert FACT in provider.requests[0].question
    assert sum(len(text) for _, text in provider.requests[0].turns) <= 3 * 1036


@pytest.mark.either_database
def test_a_follow_up_recalls_its_subject_and_the_opening_comes_where_there_is_room(api, provider):
    actions.configure(api, recallEnabled=True)
    chat = conversation_of(api, 40)

    ask(api, "What did I say first?", conversationId=chat)
    ask(api, "Who is our supplier?", conversationId=chat)
    ask(api, "Spell that, please.", conversationId=chat)

    first, _, follow_up = (request.question for request in provider.requests)
    assert (">Hello</message>" in first, FACT in first, FACT in follow_up) == (True, False, True)


@pytest.mark.either_database
def test_what_was_found_before_does_not_hide_a_later_block(api, provider):
    actions.configure(api, recallEnabled=True)
    chat = conversation_of(api, 200)
    ask(api, "Password?", conversationId=chat)
    for texts in (["The password is heron.", *["Small talk"] * 99], ["Small talk"] * 100):
        actions.do(api, "messagesAppend", conversationId=chat, messages=actions.turns(*texts))

    ask(api, "Password?", conversationId=chat)

    assert "heron" in provider.requests[-1].question


@pytest.mark.either_database
def test_the_opening_has_its_place_however_many_messages_match(api, provider):
    actions.configure(api, recallEnabled=True)
    chat = actions.create(api, "Hello", "Hi", *["What did I do? I did say what."] * 98)

    ask(api, "What did I say first?", conversationId=chat)

    assert (
        ">Hello</message>" in provider.requests[0].question,
        evidence(api, chat)["recalledMessageCount"],
    ) == (True, 30)
