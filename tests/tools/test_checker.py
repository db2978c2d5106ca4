import asyncio
import json
from contextlib import closing

import pytest

from domain.records.callers import Caller
from jazz.json_schema.checker import BoundedChecker
from tests.support.tool_server import ToolServer

pytestmark = pytest.mark.anyio

ADA, BOB = Caller("acme", "ada"), Caller("acme", "bob")


def having(value, **rest):
    return json.dumps({"type": "object", "properties": {"value": value}, "required": ["value"], **rest})


@pytest.fixture
async def checker():
    with closing(BoundedChecker()) as checker:
        yield checker


async def test_both_drafts_and_local_references_are_checked(checker):
    draft_7 = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "definitions": {"n": {"type": "integer"}},
    }
    pairs = [
        having({"items": [{"$ref": "#/definitions/n"}]}, **draft_7),
        having({"prefixItems": [{"$ref": "#/$defs/n"}]}, **{"$defs": {"n": {"type": "integer"}}}),
    ]
    for schema in pairs:
        assert await checker.schema_problem(ADA, schema) is None
        assert await checker.arguments_problem(ADA, schema, '{"value": [1, "x"]}') is None
        problem = await checker.arguments_problem(ADA, schema, '{"value": ["x"]}')
        assert problem == 'at value/0, "x" is not of type "integer"'
        assert await checker.arguments_problem(ADA, schema, "{}") == '"value" is a required property'
    letters = having({"pattern": r"^(?!x)\p{L}+$"})
    assert await checker.arguments_problem(ADA, letters, '{"value": "Żółć"}') is None
    assert len(await checker.arguments_problem(ADA, letters, json.dumps({"value": "x" * 9000}))) < 400


async def test_a_schema_that_cannot_be_used_is_named_and_leaves_the_arguments_to_the_tool(checker, tmp_path):
    (tmp_path / "n.json").write_text('{"type": "integer"}')
    with ToolServer() as server:
        for schema, words in [
            ("{", "not JSON"),
            ("[]", '"type" is "object"'),
            ('{"type": "string"}', '"type" is "object"'),
            (having({"type": "text"}), "at properties/value/type"),
            (having({"pattern": "("}), "regex"),
            (having({"$ref": "#/$defs/absent"}), "/$defs/absent"),
            (having({"$ref": server.url}), server.url),
            (having({}, **{"$schema": server.url}), server.url),
            (having({"$ref": (tmp_path / "n.json").as_uri()}), "n.json"),
        ]:
            assert words in await checker.schema_problem(ADA, schema)
            assert await checker.arguments_problem(ADA, schema, '{"value": "x"}') is None
    assert server.requests == []


@pytest.mark.slow
async def test_a_check_that_would_never_end_is_given_up_and_holds_up_nobody_else(checker):
    levels = {f"n{n}": {"allOf": [{"$ref": f"#/$defs/n{n + 1}"}] * 2} for n in range(60)}
    doubling = having({"$ref": "#/$defs/n0"}, **{"$defs": {**levels, "n60": {"type": "integer"}}})
    backtracking = having({"pattern": "^(a+)+$"})
    endless = asyncio.gather(*(checker.arguments_problem(ADA, doubling, '{"value": "x"}') for _ in range(3)))
    problem = await checker.arguments_problem(BOB, backtracking, json.dumps({"value": "a" * 99 + "!"}))
    assert "does not match" in problem
    assert not endless.done()
    assert await endless == [None] * 3
    assert await checker.arguments_problem(ADA, backtracking, "{}") == '"value" is a required property'
