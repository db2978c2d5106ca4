"""Tools' schemas and results, in forms that a provider would refuse or that are not text."""

import io
import json
from base64 import b64encode

import pytest
from PIL import Image

from tests.api.teammate.calling import LOOK_UP, REMIND, approve, ask, calling, calls_of, outcomes, statuses
from tests.support.provider import Call, Script
from tests.support.tool_server import Conduct, ToolServer, tool

TEXT = {"type": "string"}
PAIR = [TEXT, {"type": "integer"}]
SCHEMAS = {
    "no_items": {"properties": {"tags": {"anyOf": [{"type": "array"}, {"type": "null"}]}}},
    "old_tuple": {"properties": {"range": {"type": "array", "items": PAIR}}},
    "new_tuple": {"properties": {"range": {"type": "array", "prefixItems": PAIR, "items": False}}},
    "either": {
        "properties": {"id": TEXT, "email": TEXT},
        "anyOf": [{"required": ["id"]}, {"required": ["email"]}],
    },
    "union": {
        "oneOf": [{"$ref": "#/$defs/cat"}, {"properties": {"kind": {"const": "dog"}, "barks": TEXT}}],
        "$defs": {
            "cat": {"properties": {"kind": {"const": "cat"}}, "allOf": [{"$ref": "#/$defs/cat/properties"}]}
        },
    },
    "search": {
        "properties": {"filter[status]": TEXT, "filter(status)": TEXT},
        "required": ["filter[status]"],
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("model", ["openai/gpt-4o", "anthropic/claude-sonnet-4-5"])
def test_a_schema_that_providers_refuse_is_mended_and_still_checks_the_arguments(
    start_server, sqlite_file_url, provider, model
):
    def answer(request):
        if request.results:
            return Script()
        [status] = request.tools["search"]["parameters"]["required"]
        return calling(
            Call("search", {status: "open"}), Call("either", {}), Call("old_tuple", {"range": ["a", 1]})
        )

    provider.default = answer
    listed = [tool(name, read_only=True, schema={"type": "object", **each}) for name, each in SCHEMAS.items()]
    with ToolServer(tools=listed) as tools:
        reply = ask(start_server(sqlite_file_url, **provider.settings(model), **tools.settings()).client())

    first, second = provider.requests
    offered = {name: each["parameters"] for name, each in first.tools.items()}
    assert (offered.keys(), statuses(reply)) == (SCHEMAS.keys(), ["SUCCEEDED", "FAILED", "SUCCEEDED"])
    assert offered["union"]["properties"] == {
        "kind": {"anyOf": [{"const": "dog"}, {"const": "cat"}]},
        "barks": TEXT,
    }
    assert offered["old_tuple"]["properties"]["range"]["prefixItems"] == PAIR
    described = [each["description"] for each in offered["search"]["properties"].values()]
    assert described == ["This is `filter[status]`.", "This is `filter(status)`."]
    # The server and the person see the tool's own name for the argument, and the model its own.
    assert {"filter[status]": "open"} in [call.arguments for call in tools.calls]
    assert json.loads(calls_of(reply)[0]["arguments"]) == {"filter[status]": "open"}
    assert list(second.calls[0][2]) == offered["search"]["required"]


def chart_and_table():
    Image.new("RGB", (16, 16), "red").save(file := io.BytesIO(), "PNG")
    chart = {"type": "image", "mimeType": "image/png", "data": b64encode(file.getvalue()).decode()}
    blob = b64encode("item,count\ncordón,4\n".encode("utf-16")).decode()
    table = {"type": "resource", "resource": {"uri": "report://stock", "mimeType": "text/csv", "blob": blob}}
    return Conduct(result={"content": [chart, table]})


def images_in(request):
    return json.dumps(request.body).count("data:image/jpeg")


@pytest.mark.slow
def test_a_picture_and_a_file_in_a_result_reach_the_model_also_after_a_wait(api, provider, tools):
    tools.queue(chart_and_table())
    provider.queue(calling(LOOK_UP), calling(REMIND))

    reply = approve(api, ask(api))
    ask(api, conversationId=reply["conversationId"])

    assert [images_in(request) for request in provider.requests] == [0, 1, 1, 0]
    assert "cordón" in provider.requests[1].results[0]


@pytest.mark.slow
@pytest.mark.either_database
def test_a_model_that_refuses_a_results_picture_is_asked_again_without_it(api, provider, tools):
    tools.queue(chart_and_table())
    provider.queue(calling(LOOK_UP), Script(status=500, error_message="image input is not supported"))

    assert ask(api)["text"] == "Hello there."
    assert [images_in(request) for request in provider.requests] == [0, 1, 0]


@pytest.mark.either_database
def test_a_write_that_ends_in_an_internal_error_is_unknown_and_is_not_sent_again(api, provider, tools):
    tools.queue(Conduct(fault="crash"))
    provider.queue(calling(REMIND), calling(REMIND))

    reply = approve(api, ask(api))

    assert (reply["status"], statuses(reply), len(tools.calls)) == ("COMPLETED", ["UNKNOWN", "FAILED"], 1)
    assert "-32603" in outcomes(reply)[0][1]
