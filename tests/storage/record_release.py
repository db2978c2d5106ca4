"""Records what this version stores, for later ones to open: `python -m tests.storage.record_release`."""

import gzip
import json
import re
import subprocess
import tempfile
from pathlib import Path

from jazz.setting_types import sqlite_url
from jazz.storage.migrations import latest_revision
from tests.api.files import making
from tests.api.knowledge import keeping
from tests.api.quality import rating
from tests.api.teammate.calling import COMPLETE, ask, call_id, calling, client_tool, idle
from tests.support.postgres import Postgres, programs_folder
from tests.support.provider import Call, Provider, Script
from tests.support.server import Server, eventually

RELEASED = Path(__file__).with_name("released")
WORKSPACE = "acme"
EVERYTHING = """{
  projects { nodes { id name description shared conversationCount createdAt updatedAt instructions
    files { nodes { id name } } passages(question: "holidays") { text } } }
  conversations(first: 50, filter: {archived: null}) { nodes {
    id title state pinned messageCount archivedAt createdAt updatedAt project { id } threadKey
    scope { kind subjectId draftKey label returnUrl } forkedFrom { conversationId messageId }
    messages(first: 10) { nodes {
      id role text applied hostRequestId truncated version createdAt versions { version text }
      parts { __typename ... on ReasoningPart { text } ... on ToolCall { name status arguments result } }
      context { label text } files { id name } citations { number passage { text } }
      feedback { rating comment } evidence { model instruction messageIds }
    } }
  } }
  folded: conversations(filter: {search: "strasse", archived: null}) { nodes { id } }
  ideograph: conversations(filter: {search: "京", archived: null}) { nodes { id } }
  middle: conversations(filter: {search: "terly fore", archived: null}) { nodes { id } }
  collections { id key name permission documents { nodes { path title url digest status } } }
  byWords: knowledge(question: "Staff holiday") { title url text }
  byMeaning: knowledge(question: "Any vacation?") { title url text }
  workspace {
    feedbackReports { nodes { id rating comment question answer assistantKey citedTitles } }
    insights { assistants { key replies down searches } }
    plan { monthlyTokens models } organizationName aiEnabled monthlyTokens monthlyTokensPerPerson
    modelRequests { nodes { id personId model status inputTokens outputTokens costUsd promptHash } }
    auditEvents { nodes { id action actorId subjectId detail } }
  }
}"""

SETTINGS = {"platform_workspace": WORKSPACE, "embedding_model": "openai/scripted-vectors"}
ASSISTANTS = "assistants: [{key: billing, name: Billing}]"


def change(api, call, selection=""):
    return api.mutate(f"mutation {{ {call} {{ {selection} userErrors {{ message }} }} }}")


def fill_with_files_and_tools(api, provider):
    project_id = making.project_with(api, "Holidays are 27 days.", instructions="Be brief.")
    provider.queue(calling(Call("open_page", {"path": "/"}), reasoning=["Look."]), Script(["27 days [1]."]))
    context, file_ids = [{"label": "Page", "text": "Staff"}], [making.upload(api, "Attached.")]
    reply = ask(
        api, "Holidays?", projectId=project_id, context=context, fileIds=file_ids, tools=[client_tool()]
    )
    api.mutate(COMPLETE, id=call_id(reply), result="Opened.")
    idle(api, reply)


def fill_with_a_manual_and_a_report(api, provider):
    collection_id = keeping.create(api)
    keeping.put(api, "time-off.md", "# Time off\n\nStaff get a holiday.", url="https://example.com/off")
    eventually(lambda: keeping.documents(api, collection_id)[0]["status"] == "READY")
    answer_id, _ = rating.answer(api, provider, "A staff holiday?", "Yes [1].", threadKey="customer:7")
    rating.rate(api, answer_id, comment="Too short", share=True)


def fill(api):
    change(api, 'workspaceUpdate(input: {organizationName: "Acme", monthlyTokens: 5000000000})')
    project = 'projectCreate(input: {name: "Café", description: "The opening", shared: true})'
    project_id = change(api, project, "project { id }")["project"]["id"]
    asking = f'replyGenerate(input: {{question: "Die Große Straße, 東京都 🎷", projectId: "{project_id}"}})'
    reply = change(api, asking, "reply { conversationId messages { id } }")["reply"]
    answer = reply["messages"][1]["id"]
    change(api, f'replyRegenerate(input: {{messageId: "{answer}"}})')
    eventually(lambda: not api.one("{ replies(status: RUNNING) { nodes { id } } }")["nodes"])
    change(api, f'messageFeedbackSet(id: "{answer}", rating: DOWN, comment: "Too formal")')
    change(api, f'conversationPin(id: "{reply["conversationId"]}")')
    fork = f'conversationFork(input: {{messageId: "{answer}", title: "Quarterly Forecast"}})'
    fork_id = change(api, fork, "conversation { id }")["conversation"]["id"]
    change(api, f'conversationArchive(id: "{fork_id}")')
    scope = '{kind: QUERY, subjectId: "7", draftKey: "d", label: "Deals", returnUrl: "/queries/7"}'
    turn = '{role: ASSISTANT, text: "Filtered.", applied: true, hostRequestId: "r"}'
    change(api, f"conversationCreate(input: {{scope: {scope}, messages: [{turn}]}})")
    # So many newer ones that only the stored index can find the others.
    for _ in range(12):
        change(api, "conversationCreate(input: {})")


def record(database_url, name, read_database, assistants):
    stem = RELEASED / f"{latest_revision()}-{name}"
    with (
        Provider() as provider,
        Server(
            database_url, provider, workspace=WORKSPACE, assistants_config=assistants, **SETTINGS
        ) as server,
    ):
        api, operator = server.client(), server.client(permissions=["platform:admin"])
        change(operator, f'workspacePlanSet(workspaceId: "{WORKSPACE}", plan: {{monthlyTokens: 9000000000}})')
        fill_with_files_and_tools(api, provider)
        fill(api)
        fill_with_a_manual_and_a_report(api, provider)
        if name == "sqlite":
            stem.with_suffix(".zip").write_bytes(api.request("GET", "/export").raise_for_status().content)
        # Insights cover the last 30 days, so they are read again at this time.
        seen = {"query": EVERYTHING, "data": api.data(EVERYTHING), "at": server.clock().isoformat()}
    stem.with_suffix(".json").write_text(json.dumps(seen, ensure_ascii=False) + "\n", encoding="utf-8")
    stem.with_suffix(".gz").write_bytes(gzip.compress(read_database()))


def dump(url):
    text = subprocess.check_output([programs_folder() / "pg_dump", "--no-owner", url])
    return re.sub(rb"(?m)^\\(un)?restrict .*", b"", text)  # An older psql does not know these.


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        file, url = Path(folder, "jazz.db"), postgres.create_database()
        assistants = Path(folder, "assistants.yaml")
        assistants.write_text(ASSISTANTS)
        record(sqlite_url(file), "sqlite", file.read_bytes, assistants)
        record(url, "postgresql", lambda: dump(url), assistants)
