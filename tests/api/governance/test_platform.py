"""Plans, billing and erasure, as the operator of many workspaces."""

import csv
import re
from datetime import timedelta
from pathlib import Path

import pytest
from graphql import build_schema, get_named_type

from tests.api.files import making
from tests.api.governance import actions
from tests.api.replies.asking import ask
from tests.support.process import run_jazz
from tests.support.provider import Script, Usage

ROOT = Path(__file__).parents[3]
PLAN = "plan { monthlyTokens fileBytes models }"
USAGE = """query($from: DateTime, $to: DateTime, $after: String) { platform {
  workspaces(from: $from, to: $to, first: 1, after: $after) {
    nodes { workspaceId requests inputTokens outputTokens } pageInfo { hasNextPage endCursor } } } }"""
DEFAULT_TOKENS = 100_000


@pytest.fixture
def server(start_server, database_url):
    return start_server(
        database_url,
        workspace="acme",
        platform_workspace="vendor",
        default_monthly_tokens=DEFAULT_TOKENS,
        model_fallbacks="openai/spare",
    )


@pytest.fixture
def operator(server):
    return server.client("billing", workspace="vendor", permissions=["platform:admin"])


def set_plan(operator, **plan):
    return actions.do(operator, "workspacePlanSet", PLAN, workspaceId="acme", plan=plan or None)["plan"]


def totals(operator, **period):
    rows, after = [], None
    while True:
        page = operator.one(USAGE, after=after, **period)["workspaces"]
        rows += [tuple(row.values()) for row in page["nodes"] if row["workspaceId"] != "vendor"]
        if not page["pageInfo"]["hasNextPage"]:
            return rows
        after = page["pageInfo"]["endCursor"]


def test_an_omitted_field_is_kept_null_lifts_it_and_a_null_plan_restores_the_defaults(api, operator):
    defaults = {"monthlyTokens": DEFAULT_TOKENS, "fileBytes": None, "models": None}

    assert set_plan(operator, fileBytes=5) == defaults | {"fileBytes": 5}
    assert set_plan(operator, monthlyTokens=None) == {"monthlyTokens": None, "fileBytes": 5, "models": None}
    assert api.one(f"{{ workspace {{ {PLAN} }} }}")["plan"]["fileBytes"] == 5
    assert set_plan(operator) == defaults
    assert (
        actions.pick(actions.audit_log(api), "action", "actorId") == [("SETTINGS_CHANGED", "(operator)")] * 3
    )
    for wrong in ({"monthlyTokens": -1}, {"models": ["unknown"]}):
        error = actions.refused(operator, "workspacePlanSet", workspaceId="acme", plan=wrong)
        assert error["code"] == "INVALID_INPUT"


def test_an_administrator_can_lower_the_allowance_and_never_lift_the_plan(api, operator, provider):
    actions.configure(api, monthlyTokens=50_000)
    set_plan(operator, monthlyTokens=1_000)
    provider.default = Script(usage=Usage(input=900, output=100))
    ask(api)

    assert actions.refusal(api)["code"] == "ALLOWANCE_EXCEEDED"
    assert actions.refused(api, "workspaceUpdate", input={"monthlyTokens": 9_000})["code"] == "INVALID_INPUT"
    actions.configure(api, monthlyTokens=None)
    assert actions.refusal(api)["code"] == "ALLOWANCE_EXCEEDED"
    assert actions.workspace_usage(api)["remainingTokens"] == 0
    set_plan(operator)
    assert actions.workspace_usage(api)["remainingTokens"] == DEFAULT_TOKENS - 1_000


@pytest.mark.either_database
def test_a_model_outside_the_plan_is_not_chosen_or_fallen_back_on(api, operator, provider):
    set_plan(operator, models=["openai/scripted"])
    provider.default = Script(status=401)

    assert ask(api, failing=True)["status"] == "FAILED"
    assert {request.body["model"] for request in provider.requests} == {"scripted"}
    set_plan(operator, models=[])
    assert actions.refusal(api)["code"] == "FORBIDDEN"
    assert api.one("{ viewer { models { name } } }")["models"] == []


def test_everyones_files_together_stay_within_the_plan(server, operator):
    making.upload(api := server.client(), "Ten bytes.")
    set_plan(operator, fileBytes=api.one("{ viewer { fileBytes } }")["fileBytes"] * 3 + 5)
    people = [server.client(f"person {number}") for number in range(5)]

    responses = actions.at_once(lambda person: making.post(person, "Ten bytes."), people)

    assert sorted(response.status_code for response in responses) == [201, 201, 413, 413, 413]


def test_usage_covers_any_period_in_the_api_and_the_command(server, operator, provider, tmp_path):
    provider.default = Script(usage=Usage(input=30, output=7))
    start = server.clock()
    ask(server.client())
    server.clock.advance(days=40)
    middle = server.clock()
    for workspace in ("acme", "=beta"):
        ask(server.client(workspace=workspace))
    end = (middle + timedelta(days=1)).date().isoformat()

    whole = totals(operator, **{"from": start.isoformat(), "to": f"{end}T23:00:00Z"})
    assert whole == [("=beta", 1, 30, 7), ("acme", 2, 60, 14)]
    early = totals(operator, **{"from": start.isoformat(), "to": middle.isoformat()})
    assert early == [("=beta", 0, 0, 0), ("acme", 1, 30, 7)]
    options = "--all-workspaces", "--csv", "--from", start.date(), "--to", f"{end}T00:00:00.000Z"
    printed = run_jazz("usage", *options, folder=tmp_path, database_url=server.settings.database_url).stdout
    rows = [row for row in csv.reader(printed.splitlines()[1:]) if row[0] != "vendor"]
    assert rows == [["'=beta", "1", "30", "7", ""], ["acme", "2", "60", "14", ""]]


def test_erasing_a_workspace_leaves_its_totals_and_other_workspaces(server, api, operator):
    colleague, stranger = server.client("bo"), server.client(workspace="beta")
    actions.configure(api, instructions="Be brief.")
    file_id = making.upload(colleague, "Private.")
    for person in (api, colleague, stranger):
        ask(person)
    before = totals(operator)

    erased = actions.do(operator, "workspaceErase", "erasedConversations", workspaceId="acme")

    assert erased["erasedConversations"] == 2
    assert [len(actions.listed(person)) for person in (api, colleague, stranger)] == [0, 0, 1]
    assert making.download(colleague, file_id).status_code == 404
    assert api.one("{ workspace { instructions } }")["instructions"] is None
    assert {row["personId"] for row in actions.ledger(api)} == {None}
    assert totals(operator) == before


@pytest.mark.either_database
def test_the_permission_counts_only_in_the_platforms_workspace(server):
    tenant = server.client(permissions=["platform:admin", "workspace:admin"])
    colleague = server.client(workspace="vendor", permissions=["workspace:admin"])

    for client in (tenant, colleague):
        assert client.one("{ viewer { permissions } }")["permissions"] == ["workspace:admin"]
        assert client.execute(USAGE)["errors"][0]["extensions"]["code"] == "FORBIDDEN"
        assert (
            actions.refused(client, "workspacePlanSet", workspaceId="acme", plan=None)["code"] == "FORBIDDEN"
        )
        assert actions.refused(client, "workspaceErase", workspaceId="acme")["code"] == "FORBIDDEN"


def test_the_permission_opens_no_conversation(api, operator):
    schema = build_schema((ROOT / "schema.graphql").read_text())
    roots = schema.query_type.fields | schema.mutation_type.fields
    pending = [field for field in roots.values() if "in the platform's own workspace" in field.description]
    assert len(pending) == 3
    reached = set()
    while pending:
        kind = get_named_type(pending.pop().type)
        if kind.name not in reached:
            reached.add(kind.name)
            pending += getattr(kind, "fields", {}).values()
    reply = ask(api)

    assert "WorkspaceUsage" in reached
    # A report is the only text of people's that it reaches, and leads nowhere.
    assert not [
        name
        for name in reached
        if getattr(schema.type_map[name], "interfaces", ()) and name != "FeedbackReport"
    ]
    for node_id in (reply["id"], reply["conversationId"], reply["messages"][0]["id"]):
        assert operator.one("query($id: ID!) { node(id: $id) { id } }", id=node_id) is None


@pytest.mark.either_database
def test_the_manuals_examples_run(operator):
    examples = re.findall(r"```graphql\n(.*?)```", (ROOT / "docs" / "platform.md").read_text(), re.DOTALL)

    planned, usage, erased = map(operator.one, examples)

    assert planned["plan"]["monthlyTokens"] == 5_000_000
    assert "acme" in [row["workspaceId"] for row in usage["workspaces"]["nodes"]]
    assert erased == {"erasedConversations": 0, "userErrors": []}
