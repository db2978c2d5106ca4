import json

import pytest

from tests.api.knowledge import keeping
from tests.api.replies.asking import error_code, send
from tests.api.teammate.calling import DENY, REMIND, SENT, approve, ask, call_id, calling, idle
from tests.support.provider import Call, Script, Usage
from tests.support.tool_server import ToolServer

QUESTION, QUERY, ANSWER = "Can the quokka get a refund?", "refund for a wombat", "Yes, a numbat said so."


@pytest.fixture
def start_traced(start_server, collector, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{collector.server_port}")
    with ToolServer() as tools:
        yield lambda url, **settings: start_server(url, **tools.settings(), **settings)


def attributes(span):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes}


def tree(spans, parent):
    return [(span.name, *tree(spans, span)) for span in spans if span.parent_span_id == parent.span_id]


def search_then_remind(api, provider):
    keeping.create(api, pages={"refunds.md": keeping.REFUNDS})
    search = calling(Call("search_knowledge", {"query": QUERY}))
    provider.queue(search, calling(REMIND), Script([ANSWER], usage=Usage(input=11, output=7)))
    return ask(api, QUESTION)


@pytest.mark.parametrize("database", ["sqlite_file_url", "postgresql_url"])
def test_a_reply_that_goes_on_elsewhere_is_one_trace_with_no_text(
    request, database, start_traced, provider, collector
):
    url = request.getfixturevalue(database)
    with start_traced(url) as here:
        reply = search_then_remind(here.client(), provider)
    with start_traced(url) as there:
        assert approve(there.client(), reply)["text"] == ANSWER

    spans = collector.spans()
    first, second = (span for span in spans if span.name == "invoke_agent jazz")
    search, chat = ("retrieval knowledge",), ("chat scripted",)
    assert tree(spans, first) == [
        search,
        chat,
        ("execute_tool search_knowledge", search),
        chat,
        ("invoke_agent jazz", search, ("execute_tool send_reminder",), chat),
    ]
    names = {span.span_id: span.name for span in spans}
    assert names[first.parent_span_id] == names[second.links[0].span_id] == "POST /graphql"
    assert [attributes(span)["jazz.reply.status"] for span in (first, second)] == ["WAITING", "COMPLETED"]
    last = [span for span in spans if span.name == "chat scripted"][-1]
    assert last.trace_id == first.trace_id
    assert last.end_time_unix_nano <= second.end_time_unix_nano
    facts = ("provider.name", "usage.input_tokens", "usage.output_tokens")
    assert [attributes(last)[f"gen_ai.{name}"] for name in facts] == ["openai", 11, 7]
    for text in (QUESTION, QUERY, ANSWER, SENT, "30 days", "refunds.md", '"invoice"', here.workspace):
        assert text.encode() not in b"".join(collector.bodies)


def test_spans_hold_text_where_asked_to_and_name_what_failed(
    start_traced, sqlite_file_url, provider, collector
):
    with start_traced(sqlite_file_url, trace_content=True) as server:
        api = server.client()
        reply = search_then_remind(api, provider)
        api.mutate(DENY, id=call_id(reply))
        idle(api, reply)
        provider.queue(Script(["Half \ud83d"], finish="content_filter"))
        assert error_code(send(api)) == "MODEL_REFUSED"

    def values(key):
        return [found[key] for found in map(attributes, collector.spans()) if key in found]

    assert values("gen_ai.retrieval.query.text")[:2] == [QUESTION, QUERY]
    assert "30 days" in values("retrieval.documents.0.document.content")[0]
    assert json.loads(values("gen_ai.tool.call.arguments")[0]) == {"query": QUERY}
    roles = [message["role"] for message in json.loads(values("gen_ai.input.messages")[1])]
    assert roles == ["system", "user", "assistant", "tool"]
    said = [json.loads(each)[0] for each in values("gen_ai.output.messages")]
    assert [each["finish_reason"] for each in said] == ["tool_call", "tool_call", "stop", "error"]
    assert said[2]["parts"] == [{"type": "text", "content": ANSWER}]
    assert values("output.value")[0] == ANSWER
    assert values("error.type") == ["DENIED", "MODEL_REFUSED", "REFUSED"]
