"""Real GraphQL clients and tools, from npm, against a running server."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest
from graphql import build_client_schema, get_introspection_query, print_schema

from tests.api.governance import actions
from tests.api.teammate.calling import FOUND, LOOK_UP, REMIND, SENT, calling, names_run
from tests.support.node import NODE_MODULES, needs_npm_packages
from tests.support.process import run_jazz
from tests.support.provider import Call, Gate, Script
from tests.support.tool_server import ToolServer

HERE = Path(__file__).parent
TOOLS = NODE_MODULES / ".bin"


def environment(server):
    return {
        **os.environ,
        "APOLLO_TELEMETRY_DISABLED": "true",
        "JAZZ_URL": f"{server.url}/graphql",
        "JAZZ_TOKEN": server.token(),
    }


def run(front_end, server, *command):
    done = subprocess.run(command, cwd=front_end, env=environment(server), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def front_end(tmp_path_factory, shared_sqlite_server):
    """A copy of this folder, with types generated from the server, compiled under strict TypeScript."""
    folder = shutil.copytree(HERE, tmp_path_factory.mktemp("clients") / "front-end")
    (folder / "node_modules").symlink_to(NODE_MODULES)
    (folder / "package.json").write_text('{"type": "module"}')
    declarations = shared_sqlite_server.client().request("GET", "/console/elements.d.ts")
    (folder / "react/elements.d.ts").write_text(declarations.text)
    run(folder, shared_sqlite_server, TOOLS / "graphql-codegen")
    run(folder, shared_sqlite_server, TOOLS / "tsc")
    return folder


@needs_npm_packages
@pytest.mark.parametrize("library", ["apollo", "urql"])
def test_a_client_pages_mutates_streams_and_resumes_after_a_dropped_connection(
    front_end, sqlite_server, provider, library
):
    api = sqlite_server.client()
    titles = [f"Chat {number}" for number in range(45)]
    for title in titles:
        api.mutate("mutation($t: String) { conversationCreate(input: {title: $t}) { reused } }", t=title)
    gate = Gate()
    provider.default = Script(chunks=["One🎷", gate, " two", " three."], pace=0.1)

    command = ["node", "built/scenario.js", library]
    with subprocess.Popen(
        command, cwd=front_end, env=environment(sqlite_server), stdout=subprocess.PIPE, encoding="utf-8"
    ) as node:
        try:
            assert node.stdout.readline() == "reconnected\n"
            gate.release()
            report = json.loads(node.stdout.read())
        finally:
            node.kill()

    assert report["titles"] == titles[::-1]
    assert report["renamed"]["conversation"]["title"] == "Renamed 🎷"
    assert report["refused"]["userErrors"][0]["code"] == "INVALID_INPUT"
    assert report["shown"][:2] == ["One🎷", "One🎷"]
    assert report["shown"][-1] == "One🎷 two three."
    assert all("One🎷 two three.".startswith(text) for text in report["shown"])
    assert len(provider.requests) == 1


@needs_npm_packages
def test_the_graphql_http_audit_passes_whole(front_end, sqlite_server):
    results = json.loads(run(front_end, sqlite_server, "node", "built/audit.js"))

    assert {result["name"].split()[0] for result in results} == {"MUST", "SHOULD", "MAY"}
    assert [result["name"] for result in results if result["status"] != "ok"] == []


@needs_npm_packages
def test_apollos_persisted_query_link_falls_back_to_sending_documents(front_end, sqlite_server):
    report = json.loads(run(front_end, sqlite_server, "node", "built/persisted.js"))

    assert report == {"people": ["ada", "ada"], "sentDocument": [False, True, True]}


@needs_npm_packages
def test_the_relay_compiler_accepts_the_connections(front_end, sqlite_server):
    schema = build_client_schema(sqlite_server.client().data(get_introspection_query()))
    (front_end / "schema.graphql").write_text(print_schema(schema), encoding="utf-8")

    run(front_end, sqlite_server, TOOLS / "relay-compiler", "--noWatchman")

    generated = {path.name.partition(".")[0] for path in (front_end / "relay/__generated__").iterdir()}
    assert generated >= {"ChatRecentQuery", "ChatHistoryQuery", "ListsQuery"}


@needs_npm_packages
def test_ag_uis_own_client_follows_tools_an_approval_and_a_tool_of_its_own(
    front_end, start_server, sqlite_file_url, provider
):
    provider.queue(
        calling(LOOK_UP, reasoning=["Look first."]),
        calling(REMIND, saying=["I will."]),
        calling(Call("open_page")),
        Script(["Done."]),
    )
    with ToolServer() as tools:
        server = start_server(sqlite_file_url, **tools.settings())
        messages, reloaded = json.loads(run(front_end, server, "node", "built/ag-ui.js"))

        assert names_run(tools) == ["find_invoices", "send_reminder"]
    said = [message["content"] for message in messages if message.get("content")]
    assert said == ["Remind them.", "Look first.", FOUND, "I will.", SENT, "Opened.", "Done."]
    live, restored = (
        [
            (each["role"], each.get("content") or "", each.get("toolCalls"), each.get("toolCallId"))
            for each in held
        ]
        for held in (messages, reloaded)
    )
    assert restored == live


@needs_npm_packages
def test_a_gateway_joins_jazz_to_a_host_with_the_same_names(front_end, start_server, sqlite_file_url):
    server = start_server(sqlite_file_url, subgraph=True)
    (front_end / "jazz.graphql").write_text(run_jazz("schema", "--subgraph", folder=front_end).stdout)
    chat_id = actions.create(server.client(), "Why overdue?", "Unpaid.")
    [query] = re.findall(r"```graphql\n(query.*?)```", manual("federation.md"), re.DOTALL)

    def ask(url, person):
        body = {"query": query, "variables": {"chatId": chat_id}}
        headers = {"Authorization": f"Bearer {server.token(person)}"}
        return httpx.post(url, json=body, headers=headers, trust_env=False, timeout=60).json()

    command = ["node", "built/gateway.js"]
    with subprocess.Popen(
        command, cwd=front_end, env=environment(server), stdout=subprocess.PIPE, text=True
    ) as node:
        try:
            url = next(line for line in node.stdout if line.startswith("http")).strip()
            own, anothers = ask(url, "ada"), ask(url, "bo")
        finally:
            node.kill()

    chat = {"title": "Why overdue?", "lastMessage": {"text": "Unpaid."}}
    customer = {"name": "Acme", "chat": chat}
    assert own == {"data": {"viewer": "ADMIN", "jazzViewer": {"personId": "ada"}, "customer": customer}}
    assert anothers["data"]["customer"] == {"name": "Acme", "chat": None}


def manual(name):
    return (HERE.parents[1] / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["clients.md", "react.md", "assistants.md"])
def test_the_snippets_in_the_docs_are_the_files_that_are_tested(name):
    page = manual(name)
    snippets = re.findall(r"^`(\S+)`:\n\n```(?:tsx?|json)\n(.*?)^```", page, re.DOTALL | re.MULTILINE)

    assert len(snippets) == page.count("```ts") + page.count("```json") > 0
    for file, snippet in snippets:
        assert snippet == (HERE / file).read_text(encoding="utf-8"), file
