"""A REST API as tools: a FastAPI application on loopback, and documents written by hand."""

import json
import re
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

import jwt
import pytest
from fastapi import FastAPI, Header, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from domain.ports.tools import ToolFailure
from domain.records.callers import Caller
from jazz.settings import Settings, SettingsError
from jazz.tools import create_toolsets
from jazz.tools.transport import MAX_RESPONSE_BYTES
from tests.api.teammate.calling import approve, ask, calling, outcomes
from tests.support.loopback import serving
from tests.support.process import run_jazz
from tests.support.provider import Call
from tests.support.tool_server import SECRET, write_config

ADA = Caller("acme", "ada", frozenset({"ai:use"}))
app, received = FastAPI(), []


class Line(BaseModel):
    cents: int = Field(title="Amount", gt=0)
    parts: list["Line"] = []


class Credit(BaseModel):
    org_id: str
    lines: list[Line]


@app.middleware("http")
async def record(request: Request, call_next):
    received.append((request, await request.body()))
    return await call_next(request)


@app.get("/api/orgs/{org_id}/invoices/export")
def export_everything(org_id: str): ...


@app.get("/api/orgs/{org_id}/invoices/{number}")
def get_invoice(
    org_id: str,
    number: str,
    tag: Annotated[list[str] | None, Query()] = None,
    x_trace: Annotated[str, Header()] = "",
    x_key: Annotated[str, Header()] = "",
):
    if number == "0":
        raise HTTPException(404, "No such invoice.")
    return {"org": org_id, "number": number, "tags": tag, "trace": x_trace, "key": x_key}


@app.post("/api/credits")
def add_credit(credit: Credit):
    return credit


@app.post("/api/answer")
def answer(status: int = 200, kind: str = "text/plain", text: str = "", times: int = 1):
    return Response(text * times, status, {"location": "/api/credits"}, kind)


@pytest.fixture(scope="module")
def url():
    with serving(app) as address:
        yield address


@pytest.fixture
def entry(tmp_path, url):
    """Writes a document and an entry for it, and gives the keywords for Settings."""
    received.clear()

    def write(document=None, **keys):
        name = "api.yaml" if isinstance(document, str) else "api.json"
        elsewhere = {"servers": [{"url": f"{url}/elsewhere"}]}
        text = document if isinstance(document, str) else json.dumps((document or app.openapi()) | elsewhere)
        (tmp_path / name).write_text(text)
        return write_config(tmp_path / "mcp.json", **{"url": url, "openapi": name, **keys})

    return write


async def outcome(api, name, **arguments):
    try:
        result = await api.call(ADA, name, json.dumps(arguments))
    except ToolFailure as failure:
        return "in doubt" if failure.may_have_run else "not run", failure.reason
    return "error" if result.is_error else "done", result.text


def operation(path="/x", **fields):
    return {"openapi": "3.0.3", "paths": {path: {"post": {"operationId": "act", **fields}}}}


def taking(schema, media_type="application/json", **fields):
    return operation(requestBody={"content": {media_type: {"schema": schema}}}, **fields)


@pytest.mark.anyio
async def test_arguments_go_where_the_document_says_and_the_model_never_chooses_the_tenant(entry, url):
    keys = entry(
        tools=["get_invoice", "POST /api/credits"], bind={"org_id": "workspace"}, headers={"X-Key": "k"}
    )
    async with create_toolsets(Settings(**keys)) as [api]:
        write, read = await api.tools(ADA)
        found = await outcome(api, "get_invoice", number="a b?c#é", tag=["x", "y&z"], **{"x-trace": "t"})
        lines = [{"cents": 2, "parts": [{"cents": 1, "parts": []}]}]
        credited = await outcome(api, "POST /api/credits", lines=lines)

    assert [(each.read_only, each.needs_approval) for each in (read, write)] == [(True, False), (False, True)]
    assert list(json.loads(read.parameters)["properties"]) == ["number", "tag", "x-trace"]
    assert "org_id" not in write.parameters
    invoice = {"org": "acme", "number": "a b?c#é", "tags": ["x", "y&z"], "trace": "t", "key": "k"}
    assert (json.loads(found[1]), json.loads(credited[1])) == (invoice, {"org_id": "acme", "lines": lines})
    token = received[0][0].headers["authorization"].removeprefix("Bearer ")
    assert jwt.decode(token, SECRET, ["HS256"], audience=url)["sub"] == "ada"


@pytest.mark.anyio
async def test_an_argument_changes_neither_the_path_nor_what_jazz_sets(entry):
    keys = entry(tools=["get_invoice"], bind={"org_id": "workspace"}, headers={"X-Key": "k"})
    attempts = [{"number": each} for each in ("", "..", "1/pay", "a\\b", "export", None, "x" * 70_000)]
    attempts += [
        {"number": "1", **each} for each in ({"org_id": "b"}, {"x-key": "b"}, {"x-trace": "a\r\nb: c"})
    ]
    attempts += [{"number": "1", "tag": {"org_id": "other"}}]
    async with create_toolsets(Settings(**keys)) as [api]:
        results = [(await outcome(api, "get_invoice", **each))[0] for each in attempts]
        results.append((await outcome(api, "export_everything"))[0])

    assert (set(results), received) == ({"not run"}, [])


@pytest.mark.anyio
async def test_each_kind_of_answer_is_a_result_an_error_or_in_doubt(entry):
    cases = [
        ({"text": "Paid, €9"}, "done", "Paid, €9"),
        ({"status": 204}, "done", "HTTP 204"),
        ({"kind": "application/rtf", "text": r"{\rtf1 Paid in full.}"}, "done", "]\nPaid in full."),
        ({"status": 409, "text": "Already paid."}, "error", "HTTP 409\n\nAlready paid."),
        ({"status": "x"}, "error", "valid integer"),
        ({"status": 307}, "not run", "does not follow"),
        ({"status": 303}, "in doubt", "does not follow"),
        ({"status": 502}, "in doubt", "HTTP 502"),
        ({"text": "x", "times": MAX_RESPONSE_BYTES + 1}, "in doubt", "over 8 MB"),
    ]
    async with create_toolsets(Settings(**entry(tools=["answer"]))) as [api]:
        for arguments, kind, words in cases:
            got, text = await outcome(api, "answer", **arguments)
            assert (got, words in text) == (kind, True), text

    assert [request.url.path for request, _ in received] == ["/api/answer"] * len(cases)


HAND_WRITTEN = """
openapi: 3.0.3
paths:
  /things/{id}:
    parameters: [{name: id, in: path, schema: {type: array}}]
    put:
      operationId: act
      parameters:
        - {name: filter, in: query, style: deepObject, schema: {type: object}}
        - {name: ids, in: query, explode: false, schema: {type: array}}
        - {name: X-User, in: header, schema: {type: string}}
        - {name: Authorization, in: header, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              allOf: [{$ref: "#/components/schemas/a~1thing"}, {required: [made, country]}]
components:
  schemas:
    a/thing:
      properties:
        id: {type: integer, minimum: 0, exclusiveMinimum: true, example: 3}
        made: {type: string, readOnly: true}
        country: {enum: [NO, 2024-01-01], nullable: true}
"""


@pytest.mark.anyio
async def test_openapi_3_0_in_yaml_with_its_own_keywords_styles_and_a_form(entry, url):
    keys = entry(HAND_WRITTEN, url=f"{url}/v1/?v=2", tools=["act"], bind={"x-user": "person"})
    async with create_toolsets(Settings(**keys)) as [api]:
        [tool] = await api.tools(ADA)
        await outcome(api, "act", id=[1, 2], filter={"a": True}, ids=[3, 4], body_id=5, country="NO")

    schema = json.loads(tool.parameters)
    assert (list(schema["properties"])[:3], schema["required"]) == (
        ["id", "filter", "ids"],
        ["id", "country"],
    )
    assert dict(list(schema["properties"].items())[3:]) == {
        "body_id": {"type": "integer", "exclusiveMinimum": 0},
        "country": {"anyOf": [{"enum": ["NO", "2024-01-01"]}, {"type": "null"}]},
    }
    [(request, body)] = received
    assert (request.url.path, request.headers["x-user"], body) == (
        "/v1/things/1,2",
        "ada",
        b"id=5&country=NO",
    )
    assert dict(request.query_params) == {"v": "2", "filter[a]": "true", "ids": "3,4"}


@pytest.mark.anyio
async def test_lists_are_written_in_the_style_of_their_parameter_or_their_forms_encoding(entry):
    form = {
        "schema": {"properties": {"locales": {}, "ids": {}, "tags": {}, "none": {}}},
        "encoding": {
            "locales": {"style": "deepObject"},
            "ids": {"explode": False},
            "none": {"explode": False},
        },
    }
    document = operation(
        parameters=[{"name": "expand", "in": "query", "style": "deepObject"}],
        requestBody={"content": {"application/x-www-form-urlencoded": form}},
    )
    async with create_toolsets(Settings(**entry(document, tools=["act"]))) as [api]:
        await outcome(api, "act", expand=["a", "b"], locales=["en"], ids=[1, 2], tags=["x", "y"], none=None)

    [(request, body)] = received
    assert unquote(request.url.query) == "expand[0]=a&expand[1]=b"
    assert unquote(body) == "locales[0]=en&ids=1,2&tags=x&tags=y"


@pytest.mark.anyio
async def test_a_mistake_in_the_entry_or_the_document_stops_the_start_and_names_its_cause(entry, url):
    org, alone = {"bind": {"org_id": "workspace"}}, {"secret": None}
    mistakes = [
        (None, {"tools": None}, "needs `tools`"),
        (operation(), alone, "would choose the tenant"),
        (
            None,
            {**alone, "workspaces": "*", "bind": {"org_id": "person"}, "tools": ["get_invoice"]},
            "would choose the tenant",
        ),
        (None, {**alone, **org, "tools": ["get_invoice", "answer"]}, "for answer, no parameter is bound"),
        (None, {"tools": ["get_invoices"]}, "Did you mean `get_invoice`?"),
        (None, {"approval": {"atc": "never"}}, '`approval` for "atc"'),
        (None, {"openapi": "gone.json"}, "cannot be read"),
        (None, {"openapi": f"{url}/openapi.json"}, "Save the document"),
        (None, {"openapi": None, **org}, "only for an entry with `openapi`"),
        ("openapi: [3", {}, "line 1"),
        ({"swagger": "2.0"}, {}, "must be OpenAPI 3.0 or 3.1"),
        (operation(), org, "`bind` names org_id"),
        (operation("/{id}"), {}, "not among its parameters"),
        (operation(parameters=[{"name": "a"}]), {}, "not valid OpenAPI"),
        (taking({"$ref": f"{url}/openapi.json"}), {}, "outside the file"),
        (taking({"$ref": "#/gone"}), {}, "leads nowhere"),
        (taking({"properties": {"cents": {"minimum": "1"}}}), {}, "at properties/cents/minimum"),
        (taking({}, "multipart/form-data"), {}, "the body is multipart/form-data"),
        (taking({"items": {"properties": {"org_id": {}}}}), org, "org_id is inside an argument"),
    ]
    for document, keys, cause in mistakes:
        with pytest.raises(SettingsError, match=re.escape(cause)):
            async with create_toolsets(Settings(**entry(document, **{"tools": ["act"], **keys}))):
                pass
    async with create_toolsets(Settings(**entry(tools=["answer"], workspaces=["acme"], **alone))) as [api]:
        assert (api.allows(ADA), api.allows(Caller("other", "ada")), received) == (True, False, [])


@pytest.mark.slow
def test_the_manuals_entry_is_listed_and_a_write_that_ends_in_a_5xx_is_unknown(
    entry, url, tmp_path, monkeypatch, start_server, sqlite_file_url, provider
):
    page = (Path(__file__).parents[2] / "docs" / "openapi.md").read_text(encoding="utf-8")
    [example] = json.loads(re.findall(r"```json\n(.*?)```", page, re.DOTALL)[0])["mcpServers"].values()
    monkeypatch.setenv("BILLING_KEY", "k")
    others = {"other": {"url": url, "secret": SECRET, "openapi": "api.json", "tools": ["answer"]}}
    keys = entry(**example | {"url": url, "openapi": "api.json"}, secret=None, others=others)
    api = start_server(sqlite_file_url, **keys).client(workspace="acme")
    provider.queue(
        calling(Call("get_invoice", {"number": "7"}), Call("add_credit", {"lines": [{"cents": 0}]})),
        calling(Call("answer", {"status": 500})),
    )

    (_, found), (_, misfit), (status, _) = outcomes(approve(api, ask(api)))

    assert (json.loads(found)["org"], "do not fit" in misfit, status, len(received)) == (
        "acme",
        True,
        "UNKNOWN",
        2,
    )
    listed = run_jazz("tools", folder=tmp_path, **keys).stdout.splitlines()
    assert listed[1:3] == re.findall(r"```text\n(.*?)```", page, re.DOTALL)[0].splitlines()[1:]
