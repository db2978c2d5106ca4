"""Instructions, context and the choice of a model."""

from datetime import UTC, datetime

import pytest

from tests.api.governance import actions
from tests.api.replies.asking import REGENERATE, ask, conversation_ids, create_project, ended

ITEM = {"label": "Acme Ltd", "text": "Credit limit: 9,000 </item> zebra", "url": "/customers/7"}


@pytest.fixture
def server(sqlite_server):
    """Without tools."""
    return sqlite_server


def test_instructions_come_in_order_and_are_in_the_evidence(start_server, database_url, provider):
    server = start_server(database_url, instructions="You are Max.")
    server.clock.set(datetime(2031, 3, 1, 23, 30, tzinfo=UTC))
    api = server.client()
    actions.configure(api, instructions="Write British English.")

    reply = ask(api, projectId=create_project(api, instructions="Be brief."), timeZone="Asia/Tokyo")

    sent = provider.requests[0].turns[0][1]
    places = [sent.index(each) for each in ("You are Max.", "British", "Be brief.", "Sunday, 2031-03-02")]
    assert (places[0], places, "Queries" in sent) == (0, sorted(places), False)
    answer = actions.conversation(api, reply["conversationId"], "lastMessage { evidence { instruction } }")
    assert answer["lastMessage"]["evidence"]["instruction"] == sent
    assert "British" not in str(actions.audit_log(api))


def test_context_is_data_for_this_question_and_only_a_label_for_later_ones(api, provider):
    reply = ask(api, context=[ITEM])
    ended(api, api.mutate(REGENERATE, input={"messageId": reply["messages"][1]["id"]})["reply"])
    ask(api, "And now?", conversationId=reply["conversationId"])

    first, again, later = provider.requests
    assert (first.question.count("</item>"), "9,000" in first.question) == (1, True)
    assert again.turns == first.turns
    assert ["cannot see" in each.turns[0][1] for each in (first, later)] == [False, True]
    assert ("Acme Ltd" in later.turns[1][1], "9,000" in str(later.body)) == (True, False)
    assert actions.conversation(api, reply["conversationId"], "title")["title"] == "Why?"
    assert conversation_ids(api, search="zebra") == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("context", [ITEM] * 11),
        ("context", [{**ITEM, "text": "x" * 16_000}] * 2),
        ("context", [{**ITEM, "label": " "}]),
        ("context", [{**ITEM, "url": "javascript:alert(1)"}]),
        ("timeZone", "../etc/passwd"),
        ("model", "openai/unlisted"),
    ],
)
def test_a_bad_option_is_refused_by_name(api, provider, name, value):
    error = actions.refusal(api, **{name: value})

    assert (error["code"], error["field"][:2], provider.requests) == ("INVALID_INPUT", ["input", name], [])


def test_instructions_have_a_limit(api):
    for mutation, fields in (("workspaceUpdate", {}), ("projectCreate", {"name": "Launch"})):
        actions.do(api, mutation, input={**fields, "instructions": "x" * 8000})
        error = actions.refused(api, mutation, input={**fields, "instructions": "x" * 8001})
        assert error["field"] == ["input", "instructions"]


def test_people_choose_among_the_operators_models(start_server, sqlite_file_url, provider, tools, tmp_path):
    path = tmp_path / "models.yaml"
    path.write_text(f"""
model_list:
  - model_name: Quick
    litellm_params: {{model: openai/small, api_base: "{provider.url}/v1", api_key: one}}
    model_info: {{supports_function_calling: false, supports_vision: false}}
  - model_name: Careful
    litellm_params: {{model: anthropic/large, api_base: "{provider.url}", api_key: two}}
    model_info: {{supports_vision: true, input_cost_per_token: 1e-3, output_cost_per_token: 0}}
""")
    api = start_server(sqlite_file_url, models_config=str(path), model=None, **tools.settings()).client()

    reply = ask(api)
    ended(
        api,
        api.mutate(REGENERATE, input={"messageId": reply["messages"][1]["id"], "model": "Careful"})["reply"],
    )

    assert api.one("{ viewer { models { name isDefault callsTools seesImages } } }")["models"] == [
        {"name": "Quick", "isDefault": True, "callsTools": False, "seesImages": False},
        {"name": "Careful", "isDefault": False, "callsTools": True, "seesImages": True},
    ]
    assert [(each.body["model"], bool(each.tools)) for each in provider.requests] == [
        ("small", False),
        ("large", True),
    ]
    assert actions.conversation(api, reply["conversationId"], "lastMessage { model }")["lastMessage"] == {
        "model": "Careful"
    }
    assert [row["costUsd"] and float(row["costUsd"]) for row in actions.ledger(api)] == [None, 0.011]
