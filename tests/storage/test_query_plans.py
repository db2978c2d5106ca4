"""A request costs the same at any size only if each of its statements starts from a selective index."""

import re
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from jazz.storage.tables.history import ConversationRow
from tests.api.files import making
from tests.api.governance import actions
from tests.api.knowledge import keeping
from tests.api.teammate import calling

ERRORS = "userErrors { code message }"
FILTERS = [
    {},
    {"archived": True},
    {"archived": None},
    {"assistant": "a"},
    {"threadKey": "t"},
    {"pinned": True},
    {"scoped": True},
    {"unfiled": True},
    {"subjectId": "s"},
    {"draftKey": "d", "scopeKind": "QUERY"},
    {"search": "needle"},
    {"search": "needle", "archived": None},
]
LIST = """query($filter: ConversationFilter, $after: String, $orderBy: ConversationOrder) {
  conversations(filter: $filter, first: 1, after: $after, orderBy: $orderBy) {
    pageInfo { endCursor }
    nodes {
      project { conversationCount conversations(first: 2, orderBy: $orderBy) { nodes { id } } }
      messages { nodes { evidence { messageIds } } }
    }
  }
}"""
# Leases, reservations and progress exist only while replies run. Collections are 100 at most.
SMALL = {"collections", "workspaces", "jobs", "leases", "reservations", "reply_progress"}
GROWING = "|".join(ConversationRow.metadata.tables.keys() - SMALL)
UNSELECTIVE = re.compile(rf"SCAN ({GROWING})|SEARCH ({GROWING}).*\(workspace_id=\?\)")
PAGED_LIST = re.compile(r"ORDER BY conversations(?:_\d+)?\.(\w+) DESC")
# These walk an index of the whole workspace in order, and stop at a page.
ORDERED_WALKS = (
    "model_requests_by_time",
    "audit_events_by_time",
    "answers_rated",
    "reports_by_time",
    "audit_expiries",
    "audit_except_expiries",
    "replies_running",  # It holds only the replies that have not ended.
)

pytestmark = pytest.mark.slow


def use_files_recall_and_tools(api):
    actions.do(api, "workspaceUpdate", input={"recallEnabled": True})
    project, file = making.project_with(api, "A needle."), making.upload(api, "Another needle.")
    assert making.passages(api, project, "needle")
    context = [{"label": "L", "text": "T"}]
    chat = calling.ask(api, "needle", projectId=project, fileIds=[file], context=context)["conversationId"]
    for _ in range(2):
        turns = [{"role": "USER", "text": "needle"}] * 100
        actions.do(api, "messagesAppend", conversationId=chat, messages=turns)
    calling.ask(api, "needle", conversationId=chat)
    assert making.messages(api, chat)[-1]["evidence"]["recalledMessageCount"]
    api.data("{ conversations { nodes { messages(first: 2) { nodes { context { text } } } } } }")
    api.data(calling.DENY, id=calling.waiting_call(api))
    making.download(api, file)
    actions.do(api, "fileDelete", id=file)


def use_knowledge(api):
    manual = keeping.create(api, pages={"a.md": "A needle."}, permission="ai:use")
    keeping.put(api, "a.md", "Another needle.")
    _, chat = keeping.ask(api, "needle")
    assert keeping.listed(api) and keeping.documents(api, manual, search="a") and keeping.found(api, "needle")
    api.data(f'{{ conversation(id: "{chat}") {{ drawsOnRestricted }} }}')
    api.mutate(keeping.DELETE, id=manual)


def use_everything(api):
    use_files_recall_and_tools(api)
    use_knowledge(api)

    def mutate(field, selection=""):
        return api.mutate(f"mutation {{ {field} {{ {selection} {ERRORS} }} }}")

    project = mutate('projectCreate(input: {name: "P", shared: true})', "project { id }")["project"]["id"]
    mutate("workspaceUpdate(input: {monthlyTokens: 1000000})")
    asking = f'{{question: "needle", projectId: "{project}", idempotencyKey: "k"}}'
    reply = mutate(f"replyGenerate(input: {asking})", "reply { conversationId messages { id } }")["reply"]
    chat, answer = reply["conversationId"], reply["messages"][1]["id"]
    for _ in range(12):
        mutate(f'conversationCreate(input: {{projectId: "{project}"}})')
    mutate('conversationCreate(input: {scope: {kind: QUERY, subjectId: "s", draftKey: "d", label: "L"}})')
    mutate('replyGenerate(input: {question: "Why?", threadKey: "t"})')
    for where in [*FILTERS, {"projectId": project}, {"projectId": project, "search": "needle"}]:
        for order in ("UPDATED_AT", "LAST_MESSAGE_AT"):
            first = api.one(LIST, filter=where, orderBy=order)
            api.data(LIST, filter=where, orderBy=order, after=first["pageInfo"]["endCursor"])
    mutate(f'replyGenerate(input: {{question: "more", conversationId: "{chat}"}})')
    mutate(f'messageFeedbackSet(id: "{answer}", rating: UP, share: true)')
    mutate(f'conversationFork(input: {{messageId: "{answer}"}})')
    mutate(f'conversationRename(id: "{chat}", title: "T")')
    api.data(f"""{{
      conversation(id: "{chat}") {{ runningReplies {{ id }} lastMessage {{ evidence {{ messageIds }} }} }}
      node(id: "{answer}") {{ ... on Message {{ feedback {{ shared }} }} }}
      projects {{ nodes {{ id }} }} replies {{ nodes {{ id }} }}
      running: replies(status: RUNNING) {{ nodes {{ id }} }}
      workspace {{
        modelRequests {{ nodes {{ id }} }} auditEvents {{ nodes {{ id }} }} feedbackTotals {{ up }}
        usageReport(groupBy: DAY) {{ nodes {{ key }} }} conversationsPastRetention(days: 1)
        heaviest: usageReport(groupBy: PERSON, orderBy: TOKENS) {{ nodes {{ key }} }}
        own: auditEvents(actorId: "ada") {{ nodes {{ id }} }} feedbackReports {{ nodes {{ id }} }}
        insights {{ days {{ up }} assistants {{ up }} documents {{ sent }} }}
        grouped: auditEvents(groupExpiries: true) {{ nodes {{ count }} }}
      }}
    }}""")
    mutate(f'conversationDelete(id: "{chat}")')
    mutate(f'projectDelete(id: "{project}")')
    mutate('personErase(personId: "ada")')


def test_no_statement_reads_a_whole_table_or_workspace_and_no_list_is_sorted_on_sqlite(sqlite_server):
    engine, statements = sqlite_server.services.store.database.engine, {}

    def record(_connection, _cursor, statement, parameters, _context, many):
        if not many and statement.lstrip().startswith(("SELECT", "UPDATE", "DELETE")):
            statements[statement] = parameters

    sa.event.listen(engine, "before_cursor_execute", record)
    try:
        use_everything(sqlite_server.client())
    finally:
        sa.event.remove(engine, "before_cursor_execute", record)

    with closing(sqlite3.connect(engine.url.database)) as database:
        plans = {
            statement: [row[3] for row in database.execute(f"EXPLAIN QUERY PLAN {statement}", parameters)]
            for statement, parameters in statements.items()
        }
    assert len(plans) > 50
    unselective = [
        (step, statement)
        for statement, plan in plans.items()
        for step in plan
        if UNSELECTIVE.match(step) and not any(index in step for index in ORDERED_WALKS)
    ]
    assert unselective == []

    lists = {statement: plan for statement, plan in plans.items() if PAGED_LIST.search(statement)}
    assert {PAGED_LIST.search(statement)[1] for statement in lists} == {"updated_at", "last_message_at"}
    # A subject, a draft or a thread has one conversation, or a few.
    sorted_afterwards = [
        (plan, statement)
        for statement, plan in lists.items()
        if "USE TEMP B-TREE FOR ORDER BY" in plan
        and not re.search("by_subject|by_draft|by_thread", str(plan))
    ]
    assert sorted_afterwards == []
    assert {"audit_expiries", "audit_except_expiries", "audit_exports"} <= set(re.findall(r"\w+", str(plans)))
