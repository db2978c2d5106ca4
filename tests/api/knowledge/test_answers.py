import asyncio
import io
import zipfile

import pytest
import sqlalchemy as sa

from domain.records.callers import Caller
from domain.records.replies.assistant import Assistant
from domain.use_cases.files.citations import missing_marks
from domain.use_cases.knowledge.collections import searchable
from jazz.gateway.embedded.provider import arguments_for, litellm
from tests.api.files.making import project_with
from tests.api.knowledge.keeping import (
    READER,
    REFUNDS,
    SALARIES,
    UPDATE,
    ask,
    cited,
    create,
    put,
    remove,
    sent,
)
from tests.api.replies import asking
from tests.api.teammate import calling
from tests.support.provider import Call, Gate, Script

QUESTION = "How long can customers ask for a refund?"
SEARCH = Call("search_knowledge", {"query": "salary of a clerk"})
RESTRICTED = """query($c: ID!, $p: ID!) {
  conversation(id: $c) { drawsOnRestricted } project(id: $p) { drawsOnRestricted }
}"""


def searching(provider, answer="It is 41,000 [1]."):
    provider.queue(calling.calling(SEARCH), Script([answer]))


def exported(api):
    return api.request("GET", "/export").content


def text_in(export):
    with zipfile.ZipFile(io.BytesIO(export)) as archive:
        return b"".join(map(archive.read, archive.namelist())).decode()


def test_a_question_gets_the_best_eight_passages_of_its_collections_and_its_projects_files(api, provider):
    create(api, pages={f"{n}.md": f"Customers ask for a refund in shop {n}." for n in range(8)})
    put(api, "0.md", REFUNDS + " How long? Not long.", url="/help/refunds")
    project = project_with(api, "How long customers can ask for a refund depends.")
    provider.queue(Script(["See [1] and [2]."]))

    answer, _ = ask(api, QUESTION, projectId=project)

    assert sent(provider).count("<passage>") == len(answer["evidence"]["passages"]) == 8
    shown = {(each["passage"]["title"], each["passage"]["url"]) for each in answer["citations"]}
    assert shown == {("Refunds", "/help/refunds"), ("file 0", None)}


def test_without_anything_to_read_a_reply_gets_no_tool_and_no_statement_is_spent_on_it(
    sqlite_server, provider
):
    api, statements = sqlite_server.client(), []
    engine = sqlite_server.services.store.database.engine

    def note(_connection, _cursor, statement, *_):
        statements.append(statement)

    sa.event.listen(engine, "before_cursor_execute", note)
    try:
        ask(api, QUESTION)
    finally:
        sa.event.remove(engine, "before_cursor_execute", note)
    [only] = [each for each in statements if "collections" in each]
    assert "ai_enabled" in only  # The workspace's settings, which every reply reads.

    plain = provider.requests[-1].body
    create(api)
    ask(api, QUESTION)
    assert (provider.requests[-1].body, provider.requests[-1].tools) == (plain, {})


def test_an_assistants_collections_only_narrow(sqlite_server):
    api = sqlite_server.client()
    for key, permission in (("manual", None), ("news", None), ("payroll", "hr:read")):
        create(api, key, {"a.md": REFUNDS}, permission=permission)

    def keys(assistant):
        read = sqlite_server.services.store.read(
            Caller(api.workspace, "ada"), searchable, assistant.collections
        )
        return [each.key for each in sqlite_server.run(read)]

    assert keys(Assistant()) == ["manual", "news"]
    assert keys(Assistant(collections=frozenset({"manual", "payroll"}))) == ["manual"]
    assert keys(Assistant(collections=frozenset())) == []


@pytest.mark.either_database
def test_search_knowledge_continues_the_numbering_needs_no_approval_and_ignores_the_tools_switch(
    api, provider
):
    create(api, pages={"refunds.md": "Refund period: thirty days.", "pay.md": SALARIES})
    api.mutate("mutation { workspaceUpdate(input: {toolsEnabled: false}) { userErrors { code } } }")
    searching(provider, "Thirty days [1], and 41,000 [2].")

    answer, _ = ask(api, "Refund period?", projectId=asking.create_project(api, shared=True), canApprove=True)

    assert provider.requests[0].tools["search_knowledge"]["parameters"]["required"] == ["query"]
    assert f"[2] Salaries\n{SALARIES}" in provider.requests[1].results[0]
    titles = [(1, "refunds.md"), (2, "Salaries")]
    for passages in (answer["citations"], answer["evidence"]["passages"]):
        assert [(each["number"], each["passage"]["title"]) for each in passages] == titles
    assert answer["parts"][0]["status"] == "SUCCEEDED"


def test_a_search_that_is_blank_or_finds_nothing_says_so(sqlite_server, provider):
    api = sqlite_server.client()
    create(api, pages={"refunds.md": REFUNDS})
    provider.queue(calling.calling(*(Call("search_knowledge", {"query": each}) for each in (" ", "zebra"))))

    ask(api, "Hello")

    blank, nothing = provider.requests[-1].results
    assert (blank.startswith("Error: A query cannot be blank"), "Nothing" in nothing) == (True, True)


def test_an_earlier_result_has_a_documents_text_only_until_it_is_replaced_or_deleted(server, api, provider):
    create(api, pages={"pay.md": SALARIES, "refunds.md": REFUNDS})
    for change in (
        lambda: put(api, "pay.md", SALARIES.replace("a year", "a month")),
        lambda: remove(api, "pay.md"),
    ):
        put(api, "pay.md", SALARIES)
        searching(provider)
        answer, conversation = ask(api, "Hello")
        provider.queue(Script(["As I said [1]."]))
        later, _ = ask(api, "Thanks", conversationId=conversation)
        assert f"[1] Salaries\n{SALARIES}" in provider.requests[-1].results[0]
        assert later["citations"] == answer["citations"] != []
        assert "a year" not in repr(answer["parts"]) + text_in(exported(api))

        change()

        ask(api, "Thanks", conversationId=conversation)
        assert "a year" not in sent(provider)
        assert cited(api, answer) == [{"number": 1, "passage": None}]


def test_a_search_within_an_answer_never_puts_two_versions_of_a_document_in_one_prompt(
    sqlite_server, provider
):
    api, gate = sqlite_server.client(), Gate()
    create(api, pages={"pay.md": SALARIES})
    provider.queue(calling.calling(gate, SEARCH))
    reply = asking.start(api, "What is the salary of a clerk?")
    gate.wait()
    put(api, "pay.md", SALARIES.replace("a year", "a month"))
    gate.release()
    asking.ended(api, reply)

    assert ("a year" in sent(provider), "a month" in sent(provider)) == (False, True)


@pytest.mark.either_database
def test_a_reply_that_waited_still_has_its_search_and_a_collection_makes_no_call_need_approval(api, provider):
    create(api, pages={"pay.md": SALARIES})
    provider.queue(calling.calling(SEARCH, Call("open_page")), Script(["41,000 [1]."]))
    reply = calling.ask(api, "Hello", tools=[calling.client_tool()])
    assert calling.statuses(reply) == ["SUCCEEDED", "AWAITING_RESULT"]

    api.mutate(calling.COMPLETE, id=calling.call_id(reply), result="Done.")

    [citation] = cited(api, calling.idle(api, reply)["messages"][-1])
    assert citation["passage"]["text"] == SALARIES
    assert SALARIES in provider.requests[-1].results[0]


def test_a_shared_project_draws_on_no_collection_with_a_permission_and_sharing_one_that_did_can_warn(
    server, api, provider
):
    payroll = create(api, "payroll", {"pay.md": SALARIES}, permission="hr:read")
    create(api, pages={"refunds.md": REFUNDS})
    grace = server.client("grace", permissions=[*READER, "hr:read"])
    shared = asking.create_project(grace, shared=True)

    def warnings(conversation):
        return [
            each["drawsOnRestricted"] for each in grace.data(RESTRICTED, c=conversation, p=shared).values()
        ]

    searching(provider)
    _, harmless = ask(grace, "What is the salary of a clerk?", projectId=shared)
    assert "a year" not in sent(provider)
    searching(provider)
    answer, private = ask(grace, "Hello")
    assert (warnings(harmless), warnings(private)) == ([False, False], [True, False])
    fork = "mutation($m: ID!) { conversationFork(input: {messageId: $m}) { conversation { id } } }"
    assert warnings(grace.mutate(fork, m=answer["id"])["conversation"]["id"])[0]

    asking.act(grace, "conversationMove", private, f'projectId: "{shared}"')
    ask(grace, "What is the salary of a clerk?", conversationId=private)
    assert ("a year" in sent(provider), warnings(private)) == (False, [True, True])
    assert cited(api, answer) == [{"number": 1, "passage": None}]

    api.mutate(UPDATE, id=payroll, input={"permission": None})
    assert warnings(private) == [False, False]


def test_an_imported_citation_opens_the_document_only_for_those_who_may_read_it(sqlite_server, provider):
    api = sqlite_server.client()
    create(api, pages={"refunds.md": REFUNDS})
    searching(provider, "30 days [1].")
    ask(api, QUESTION)
    query = "{ conversations { nodes { lastMessage { citations { passage { text } } } } } }"

    for person, passage in (
        (sqlite_server.client("grace"), {"text": REFUNDS}),
        (sqlite_server.client(workspace=f"not {api.workspace}"), None),
    ):
        assert person.request("POST", "/import", content=exported(api)).status_code == 200
        assert person.one(query)["nodes"][0]["lastMessage"]["citations"] == [{"passage": passage}]


def test_a_small_model_gets_two_passages_and_those_that_it_quotes_can_be_cited_for_it(
    start_server, sqlite_file_url, provider
):
    api = start_server(sqlite_file_url, model_context_tokens=1536, max_output_tokens=500).client()
    create(api, pages={"a.md": REFUNDS, "b.md": "A refund is paid to a card.", "c.md": "No refund of fees."})
    answer, _ = ask(api, "A refund within 30 days?")
    prompt = provider.requests[-1].question

    assert len(answer["evidence"]["passages"]) == 2
    assert missing_marks("They have to ask within 30 days of Paying.", prompt) == " [1]"
    assert missing_marks("Ask within 30 days of paying [2].", prompt) == ""
    assert missing_marks("30 days", prompt) == " [1]"
    assert missing_marks("A refund takes 14 days, or 30 hours.", prompt) == ""

    class Engine:
        async def answer(self, messages, *_):
            self.question = messages[-1]["content"]
            yield {"text": "30 days.", "finish": "stop", "usage": [1, 1]}

    async def embedded_answer(engine):
        arguments = arguments_for(engine, 1_000) | {"max_tokens": 9, "stream": True}
        chunks = await litellm.acompletion(messages=[{"role": "user", "content": prompt}], **arguments)
        return "".join([chunk.choices[0].delta.content or "" async for chunk in chunks])

    assert asyncio.run(embedded_answer(engine := Engine())) == "30 days. [1]"
    assert engine.question.endswith("</files>\n\nQuestion: A refund within 30 days?")
