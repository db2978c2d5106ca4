"""Tools that need no approval."""

import json

import pytest

from tests.api.governance import actions
from tests.api.replies import asking
from tests.api.replies.asking import CANCEL, start
from tests.api.teammate.calling import (
    FOUND,
    LOOK_UP,
    REMIND,
    ask,
    calling,
    calls_of,
    idle,
    names_run,
    outcomes,
    statuses,
)
from tests.support.provider import Call, Gate, Script
from tests.support.tool_server import REVISIONS, Conduct, ToolServer, tool

READING = {"find_invoices", "echo", "whoami"}


def test_a_call_runs_with_the_askers_access_and_its_result_goes_back_to_the_model(api, provider, tools):
    provider.queue(calling(LOOK_UP, saying=["Looking."]), Script(["It is overdue."]))

    reply = ask(api)

    assert (reply["status"], reply["text"]) == ("COMPLETED", "Looking.\n\nIt is overdue.")
    [call] = calls_of(reply)
    assert (call["server"], call["title"], call["status"]) == ("billing", "Find invoices", "SUCCEEDED")
    assert (json.loads(call["arguments"]), call["result"]) == ({"customer": "Acme"}, FOUND)
    assert provider.requests[1].results == [FOUND]
    assert "cannot see" not in provider.requests[0].turns[0][1]
    [run] = tools.calls
    assert (run.claims["sub"], run.claims["workspace"]) == ("ada", api.workspace)
    assert api.token not in str(tools.requests)
    assert actions.pick(actions.ledger(api), "attempt", "status") == [(1, "COMPLETED"), (2, "COMPLETED")]
    assert actions.used_and_held(actions.own_usage(api)) == (2 * actions.PLAIN_TOKENS, 0)


@pytest.mark.parametrize("revision", REVISIONS)
@pytest.mark.parametrize("model", ["openai/scripted", "anthropic/claude-sonnet-4-5"])
def test_each_wire_format_and_revision_with_signed_thinking(
    start_server, sqlite_file_url, provider, model, revision
):
    with ToolServer(revision) as tools:
        api = start_server(sqlite_file_url, **provider.settings(model), **tools.settings()).client()
        provider.queue(calling(LOOK_UP, reasoning=["Plan."], signature="signed"), Script(["Overdue."]))
        reply = ask(api)
        assert ask(api, conversationId=reply["conversationId"])["status"] == "COMPLETED"

    assert (reply["text"], outcomes(reply)) == ("Overdue.", [("SUCCEEDED", FOUND)])
    _, second, later = provider.requests
    assert ("signed" in str(second.body)) == model.startswith("anthropic")
    assert (later.results, "Plan." in str(later.body)) == ([FOUND], False)


@pytest.mark.either_database
def test_tools_that_need_approval_are_offered_only_to_a_client_that_can_ask(api, provider, tools):
    provider.queue(calling(REMIND))
    reply = ask(api, canApprove=False)
    ask(api)

    assert [set(each.tools) for each in provider.requests] == [READING, READING, {*READING, "send_reminder"}]
    assert (outcomes(reply), tools.calls) == ([("FAILED", "There is no such tool.")], [])
    listed = api.one("{ viewer { tools { server name needsApproval } } }")["tools"]
    assert [each["name"] for each in listed if each["needsApproval"]] == ["send_reminder"]


@pytest.mark.either_database
def test_the_workspaces_switch_takes_the_servers_tools_away(api, provider):
    actions.configure(api, toolsEnabled=False)
    ask(api)

    assert provider.requests[0].tools == {}
    assert "cannot see" in provider.requests[0].turns[0][1]
    assert api.one("{ viewer { tools { name } } }")["tools"] == []


@pytest.mark.either_database
def test_the_reads_of_one_step_run_together(api, provider, tools):
    gate = Gate()
    tools.queue(Conduct(gate=gate), Conduct(gate=gate))
    provider.queue(calling(Call("echo", {"text": "a"}, id=None), Call("whoami", "")))
    reply = start(api)

    gate.wait(2)
    gate.release()

    assert outcomes(idle(api, reply)) == [("SUCCEEDED", "a"), ("SUCCEEDED", f"ada in {api.workspace}")]


@pytest.mark.parametrize(
    ("call", "told", "runs"),
    [
        (Call("nothing", {}), "no such tool", False),
        (Call("echo", '{"text": '), "not a JSON object", False),
        (Call("echo", {"text": 4}), "do not fit", False),
        (Call("echo", {"text": "a", "fault": "error"}), "The tool's own words", True),
        (Call("echo", {"text": "a", "fault": "drop"}), "The call failed", True),
    ],
)
@pytest.mark.either_database
def test_a_call_that_goes_wrong_is_a_result_for_the_model(api, provider, tools, call, told, runs):
    provider.queue(calling(call, finish="stop"))

    reply = ask(api)

    assert (reply["status"], statuses(reply), len(tools.calls)) == ("COMPLETED", ["FAILED"], runs)
    assert told in provider.requests[1].question


@pytest.mark.either_database
def test_a_call_after_text_runs_even_if_the_model_says_that_it_has_finished(api, provider, tools):
    provider.queue(calling(LOOK_UP, saying=["Looking."], finish="stop"))

    assert outcomes(ask(api)) == [("SUCCEEDED", FOUND)]


@pytest.mark.parametrize(
    ("content", "told"), [([], "(The tool gave no text.)"), ([{"type": "text", "text": "a\0b"}], "a\ufffdb")]
)
def test_a_result_that_a_provider_or_a_database_would_refuse_is_made_fit(api, provider, tools, content, told):
    tools.queue(Conduct(result={"content": content}))
    provider.queue(calling(LOOK_UP))

    assert ask(api)["status"] == "COMPLETED"
    assert provider.requests[1].results == [told]


@pytest.mark.either_database
def test_a_long_result_is_cut_and_says_so(api, provider, tools):
    tools.queue(Conduct(result="x" * 50_000))
    provider.queue(calling(LOOK_UP))
    ask(api)

    [result] = provider.requests[1].results
    assert (len(result), "was cut" in result) == (32_000, True)


def test_the_tenth_model_call_has_no_tools_and_the_rate_limit_counts_replies(
    start_server, database_url, provider, tools
):
    api = start_server(database_url, replies_per_minute=2, **tools.settings()).client()
    provider.default = lambda request: calling(LOOK_UP) if request.tools else Script(["Enough."])

    reply = ask(api)

    assert [bool(request.tools) for request in provider.requests] == [True] * 9 + [False]
    assert (reply["text"], len(tools.calls)) == ("Enough.", 9)
    assert ask(api)["status"] == "COMPLETED"
    assert actions.refusal(api)["code"] == "RATE_LIMITED"


@pytest.mark.either_database
def test_a_model_that_calls_tools_whatever_it_is_offered_is_stopped(api, provider, tools):
    provider.default = calling(LOOK_UP)

    reply = ask(api)

    assert (reply["status"], len(provider.requests), len(tools.calls)) == ("COMPLETED", 10, 9)


@pytest.mark.slow
@pytest.mark.either_database
def test_after_a_cancel_during_a_call_the_next_question_is_accepted(api, provider, tools):
    gate = Gate()
    tools.queue(Conduct(gate=gate))
    provider.queue(calling(LOOK_UP))
    reply = start(api)
    gate.wait()

    api.mutate(CANCEL, id=reply["id"])
    gate.release()

    assert (idle(api, reply)["status"], statuses(idle(api, reply))) == ("CANCELLED", ["FAILED"])
    assert ask(api, conversationId=reply["conversationId"])["status"] == "COMPLETED"
    assert len(provider.requests[-1].calls) == len(provider.requests[-1].results) == 1


def test_a_fallback_takes_over_in_the_middle_of_a_reply(start_server, sqlite_file_url, provider, tools):
    server = start_server(sqlite_file_url, model_fallbacks=["openai/other"], **tools.settings())
    provider.queue(calling(LOOK_UP), Script(status=401), Script(["Overdue."]))

    reply = ask(server.client())

    assert (reply["text"], names_run(tools)) == ("Overdue.", ["find_invoices"])
    assert (provider.requests[-1].body["model"], provider.requests[-1].results) == ("other", [FOUND])


def test_a_fallback_in_another_wire_format_gets_the_calls_so_far(
    start_server, sqlite_file_url, provider, tools, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_BASE", provider.settings("anthropic/other")["model_api_base"])
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    server = start_server(
        sqlite_file_url, model_fallbacks=["anthropic/claude-sonnet-4-5"], **tools.settings()
    )
    provider.queue(calling(LOOK_UP), Script(status=401), Script(["Overdue."]))

    reply = ask(server.client())

    assert (reply["text"], names_run(tools)) == ("Overdue.", ["find_invoices"])
    assert (provider.requests[-1].wire, provider.requests[-1].results) == ("anthropic", [FOUND])


def test_the_oldest_results_go_first_when_room_is_short(start_server, sqlite_file_url, provider, tools):
    settings = {"model_context_tokens": 3000, "max_output_tokens": 200, **tools.settings()}
    api = start_server(sqlite_file_url, **settings).client()
    tools.queue(Conduct(result="old " * 1300), Conduct(result="new " * 1300))
    provider.queue(calling(LOOK_UP), Script(), calling(LOOK_UP))

    ask(api, "Second?", conversationId=ask(api, "First?")["conversationId"])

    old, new = provider.requests[-1].results
    assert (new, "left out" in old) == ("new " * 1300, True)
    assert ("user", "First?") in provider.requests[-1].turns


def test_awkward_and_clashing_names_can_each_be_called(start_server, sqlite_file_url, provider):
    names = ["crm.people.find", "x" * 100, "find"]
    with (
        ToolServer(tools=[tool(name, read_only=True) for name in names]) as one,
        ToolServer(tools=[tool("find", read_only=True)]) as other,
    ):
        api = start_server(sqlite_file_url, **one.settings(others={"crm": other.entry()})).client()
        provider.default = lambda request: (
            Script() if request.results else calling(*(Call(name) for name in request.tools))
        )
        reply = ask(api)

    assert statuses(reply) == ["SUCCEEDED"] * 4
    assert (sorted(names_run(one)), names_run(other)) == (sorted(names), ["find"])


@pytest.mark.either_database
def test_a_server_that_is_down_costs_only_its_tools(api, provider, tools, caplog):
    tools.status = 503

    assert ask(api)["status"] == "COMPLETED"
    assert provider.requests[0].tools == {}
    assert [record.server for record in caplog.records] == ["billing"]


@pytest.mark.either_database
def test_each_call_past_the_limit_of_a_step_gets_a_result_that_says_so(api, provider, tools):
    provider.queue(calling(*(Call("echo", {"text": str(number)}) for number in range(40))))

    ask(api)

    results = provider.requests[1].results
    assert (len(tools.calls), len(results), sum("up to 32 calls" in each for each in results)) == (32, 40, 8)


@pytest.mark.either_database
def test_the_model_and_the_person_are_told_that_a_tool_server_is_down(api, provider, tools):
    tools.status = 503

    reply = asking.ask(api, selection="{ notices }")

    instruction = provider.requests[0].turns[0][1]
    assert ("unavailable right now" in instruction, "Queries" in instruction) == (True, False)
    assert reply["notices"] == ["TOOLS_UNAVAILABLE"]


def test_evidence_covers_every_step_of_an_answer(start_server, sqlite_file_url, provider, tools):
    api = start_server(sqlite_file_url, model_fallbacks=["openai/other"], **tools.settings()).client()
    tools.queue(Conduct(result="x" * 40_000))
    provider.queue(*[calling(LOOK_UP)] * 9, Script(status=401))

    reply = asking.ask(api, selection="{ messages { evidence { models resultsCut toolNames } } }")

    evidence = reply["messages"][1]["evidence"]
    assert (evidence["models"], evidence["resultsCut"]) == (["openai/scripted", "openai/other"], True)
    assert (provider.requests[-1].tools, "find_invoices" in evidence["toolNames"]) == ({}, True)
