"""The operations that the tests of replies share."""

from tests.support.provider import Gate, Script
from tests.support.server import eventually

ERROR = "{ code message retryable retryAfterSeconds returnUrl field }"
REPLY = f"""{{
  id status question text conversationId regeneratedMessageId error {ERROR}
  messages {{ id role text truncated }}
}}"""
PAYLOAD = f"{{ reply {REPLY} userErrors {ERROR} }}"

GENERATE = f"mutation($input: ReplyInput!) {{ replyGenerate(input: $input) {PAYLOAD} }}"
START = f"mutation($input: ReplyInput!) {{ replyStart(input: $input) {PAYLOAD} }}"
REGENERATE = f"mutation($input: ReplyRegenerateInput!) {{ replyRegenerate(input: $input) {PAYLOAD} }}"
CANCEL = (
    f"mutation($id: ID!, $keep: Boolean! = true) {{ replyCancel(id: $id, keepPartial: $keep) {PAYLOAD} }}"
)
WATCH = f"""subscription($id: ID!, $after: Int! = 0) {{
  replyStream(id: $id, after: $after) {{ delta position reply {REPLY} }}
}}"""
CHANGES = "subscription { changes { kind id } }"
RESYNC = {"kind": "RESYNC", "id": None}

CREATE = f"""mutation($input: ConversationCreateInput!) {{
  conversationCreate(input: $input) {{ conversation {{ id }} reused userErrors {ERROR} }}
}}"""
APPEND = f"""mutation($id: ID!, $messages: [MessageInput!]!, $key: String) {{
  messagesAppend(conversationId: $id, messages: $messages, idempotencyKey: $key) {{
    messages {{ id text }} userErrors {ERROR}
  }}
}}"""
CREATE_PROJECT = f"""mutation($input: ProjectCreateInput!) {{
  projectCreate(input: $input) {{ project {{ id }} userErrors {ERROR} }}
}}"""
SET_SCOPE = """mutation($id: ID!, $scope: ScopeInput) {
  conversationScopeSet(id: $id, scope: $scope) { userErrors { code } }
}"""
SCOPE = {"kind": "QUERY", "subjectId": "q1", "label": "Open invoices", "returnUrl": "/queries/q1"}

EMPTY_ANSWER = "I don't have an answer for that. Try asking in another way."


def turns(*texts):
    """The person's and Jazz's, by turns."""
    return [{"role": ("USER", "ASSISTANT")[index % 2], "text": text} for index, text in enumerate(texts)]


def create(api, *texts, **fields):
    fields = {"messages": turns(*texts) or None, **fields}
    return api.mutate(CREATE, input=fields)["conversation"]["id"]


def create_project(api, name="Launch", **fields):
    return api.mutate(CREATE_PROJECT, input={"name": name, **fields})["project"]["id"]


def act(api, mutation, node_id, arguments=""):
    """A mutation that takes an id, and must succeed."""
    api.mutate(
        f"mutation($id: ID!) {{ {mutation}(id: $id {arguments}) {{ userErrors {{ code }} }} }}", id=node_id
    )


def send(api, question="Why?", **fields):
    """The payload, once the reply has ended."""
    return api.one(GENERATE, input={"question": question, **fields})


def ask(api, question="Why?", *, failing=False, selection=REPLY, **fields):
    """The reply, once it has ended or waits. It must not fail, unless it is `failing`, and then it must."""
    query = f"""mutation($input: ReplyInput!) {{
      replyGenerate(input: $input) {{ reply {selection} userErrors {ERROR} }}
    }}"""
    payload = api.one(query, input={"question": question, **fields})
    assert payload["reply"] and bool(payload["userErrors"]) == failing, payload
    return payload["reply"]


def start(api, question="Why?", **fields):
    return api.mutate(START, input={"question": question, **fields})["reply"]


def start_halfway(api, provider, question="Why?", **fields):
    """A reply that has said "One", and the gate that keeps it from ending with " two."."""
    gate = Gate()
    provider.queue(Script(["One", gate, " two."]))
    reply = start(api, question, **fields)
    wait_for_text(api, reply, "One")
    return reply, gate


def fetch(api, reply):
    return api.one(f"query($id: ID!) {{ reply(id: $id) {REPLY} }}", id=reply["id"])


def wait_for_text(api, reply, text):
    eventually(lambda: fetch(api, reply)["text"] == text)


def ended(api, reply):
    with api.sse(WATCH, id=reply["id"]) as stream:
        return stream.events()[-1]["reply"]


def joined(events):
    return "".join(event["delta"] for event in events)


def read_to(stream, position):
    """The events up to the one that reaches this position."""
    events = [stream.event()]
    while events[-1]["position"] < position:
        events.append(stream.event())
    return events


def stored(api, conversation_id):
    """The texts of its messages, or None where there is no such conversation."""
    query = "query($id: ID!) { conversation(id: $id) { messages { nodes { text } } } }"
    conversation = api.one(query, id=conversation_id)
    return conversation and [message["text"] for message in conversation["messages"]["nodes"]]


def conversation_ids(api, **conditions):
    query = "query($filter: ConversationFilter) { conversations(filter: $filter) { nodes { id } } }"
    return [node["id"] for node in api.one(query, filter=conditions)["nodes"]]


def error_code(payload):
    (error,) = payload["userErrors"]
    return error["code"]


def outcome(reply):
    return reply["status"], reply["error"] and reply["error"]["code"]
