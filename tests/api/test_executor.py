"""The executor's short cut must give what graphql-core gives."""

import json
import random

import graphql
import pytest
from strawberry.utils.await_maybe import await_maybe

from domain.records.callers import Caller
from resolvers import build_schema
from schema.context import Context
from tests.support.server import ALL_PERMISSIONS

SCHEMA = build_schema()._schema  # graphql-core runs it here with its own executor.
SET_UP = """mutation($project: ID) {
  asked: replyGenerate(input: {question: "What **now**?", projectId: $project}) { reply { messages { id } } }
  empty: conversationCreate(input: {}) { conversation { id } }
  scoped: conversationCreate(input: {scope: {kind: QUERY, subjectId: "q", label: "What"}}) { reused } }"""
REWORK = """mutation($id: ID!) {
  messageFeedbackSet(id: $id, rating: UP) { userErrors { code } }
  conversationFork(input: {messageId: $id}) { userErrors { code } }
  workspaceUpdate(input: {monthlyTokens: 5000000000}) { userErrors { code } } }"""
ARGUMENTS = {"first": "2", "search": '"what"', "filter": '{search: "what"}', "groupBy": "MODEL"}

pytestmark = pytest.mark.slow


def selection(choose, kind, depth):
    parts = ["__typename"]
    for name in choose.choices(list(kind.fields), k=6):
        field = kind.fields[name]
        inner = graphql.get_named_type(field.type)
        is_leaf = graphql.is_leaf_type(inner)
        if {"id", "question"} & set(field.args) or not (is_leaf or depth):
            continue
        given = [each for each in field.args if each == "groupBy" or (each in ARGUMENTS and len(name) % 2)]
        arguments = ", ".join(f"{each}: {ARGUMENTS[each]}" for each in given)
        part = choose.choice([""] * 20 + [f"other_{name}: "]) + name + (f"({arguments})" if given else "")
        part += choose.choice([""] * 6 + [" @skip(if: true)", " @include(if: true)"])
        part += "" if is_leaf else selection(choose, inner, depth - 1)
        parts.append(choose.choice([part, part, f"... on {kind.name} {{ {part} }}"]))
    return "{ " + " ".join(parts) + " }"


def test_random_queries_give_graphql_cores_results_in_the_same_order(sqlite_server):
    owner = sqlite_server.client()
    project = owner.mutate('mutation { projectCreate(input: {name: "P"}) { project { id } } }')["project"]
    answer = owner.data(SET_UP, project=project["id"])["asked"]["reply"]["messages"][-1]
    owner.data(REWORK, id=answer["id"])

    async def by_graphql_core(query, permissions):
        context = Context(
            Caller(owner.workspace, owner.person, frozenset(permissions)), sqlite_server.services
        )
        return await await_maybe(graphql.execute(SCHEMA, graphql.parse(query), context_value=context))

    choose, compared, with_errors = random.Random(1), 0, 0
    # Without permissions the workspace's reports fail, and nulls spread upwards.
    for permissions in [ALL_PERMISSIONS, ()] * 10:
        query = selection(choose, SCHEMA.query_type, 4)
        served = sqlite_server.client(permissions=permissions).execute(query)
        if "data" in served:  # Else it was past a limit.
            expected = sqlite_server.run(by_graphql_core(query, permissions))
            assert json.dumps(served["data"]) == json.dumps(expected.data), query
            assert bool(served.get("errors")) == bool(expected.errors), query
            compared, with_errors = compared + 1, with_errors + bool(expected.errors)

    assert compared > 10
    assert 0 < with_errors < compared
