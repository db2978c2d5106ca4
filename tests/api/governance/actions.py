"""What people and administrators do, as functions of a client."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.support.provider import Gate, Script

MODEL = "openai/gpt-4o-mini"
FALLBACK = "openai/gpt-4o"
LEASE_SECONDS = 3600
REPLIES_PER_MINUTE = 8
OUTPUT_LIMIT = 4096
# What the scripted provider reports unless it is told otherwise.
PLAIN_TOKENS = 18
# Thirty bytes, which Jazz estimates at ten tokens.
FIRST_WORDS = "The first thirty bytes of text"

ERROR = "code message retryable retryAfterSeconds field"
REPLY = f"id status text conversationId messages {{ id text }} error {{ {ERROR} }}"
LEDGER_ROW = """id personId replyId attempt model status inputTokens outputTokens cachedTokens reasoningTokens
  estimated costUsd latencyMs providerRequestId promptHash createdAt"""
USAGE = "usage { usedTokens heldTokens remainingTokens resetsAt }"

_ARGUMENT_TYPES = {
    "id": "ID!",
    "ids": "[ID!]!",
    "conversationId": "ID!",
    "projectId": "ID",
    "personId": "String!",
    "workspaceId": "String!",
    "plan": "PlanInput",
    "title": "String!",
    "messages": "[MessageInput!]!",
    "keepPartial": "Boolean!",
    "rating": "Rating",
    "comment": "String",
}
_INPUT_TYPES = {"replyGenerate": "ReplyInput!", "replyStart": "ReplyInput!"}


def attempt(api, mutation, selection="", **arguments):
    """The mutation's payload, which may hold userErrors."""
    input_type = _INPUT_TYPES.get(mutation, f"{mutation[0].upper()}{mutation[1:]}Input!")
    declared = ", ".join(f"${name}: {_ARGUMENT_TYPES.get(name, input_type)}" for name in arguments)
    passed = ", ".join(f"{name}: ${name}" for name in arguments)
    document = f"mutation({declared}) {{ {mutation}({passed}) {{ {selection} userErrors {{ {ERROR} }} }} }}"
    return api.one(document, **arguments)


def do(api, mutation, selection="", **arguments):
    payload = attempt(api, mutation, selection, **arguments)
    assert payload["userErrors"] == []
    return payload


def refused(api, mutation, **arguments):
    [error] = attempt(api, mutation, **arguments)["userErrors"]
    return error


def configure(admin, **settings):
    do(admin, "workspaceUpdate", input=settings)


def erase(admin, person):
    return do(admin, "personErase", "erasedConversations", personId=person)["erasedConversations"]


def refusal(api, question="Hello?", **fields):
    return refused(api, "replyStart", input={"question": question, **fields})


class Running:
    """A reply that has sent its first words, and waits for the test before it sends the rest."""

    def __init__(self, api, provider, question="Hello?", script=None, **fields):
        self._gate = Gate()
        provider.queue(Script([FIRST_WORDS, self._gate, ", and the rest."], **(script or {})))
        asking = {"question": question, **fields}
        self.id = do(api, "replyStart", "reply { id }", input=asking)["reply"]["id"]
        self._events = api.sse(f'subscription {{ replyStream(id: "{self.id}") {{ reply {{ {REPLY} }} }} }}')
        assert self._events.event() == {"reply": None}
        self.request = provider.requests[-1]

    def ended(self):
        with self._events:
            return self._events.events()[-1]["reply"]

    def finish(self):
        self._gate.release()
        return self.ended()


def regenerate(api, message_id):
    started = do(api, "replyRegenerate", "reply { id }", input={"messageId": message_id})["reply"]["id"]
    with api.sse(f'subscription {{ replyStream(id: "{started}") {{ reply {{ {REPLY} }} }} }}') as stream:
        return stream.events()[-1]["reply"]


def turns(*texts):
    return [{"role": ("USER", "ASSISTANT")[number % 2], "text": text} for number, text in enumerate(texts)]


def create(api, *texts, **fields):
    fields["messages"] = turns(*texts) or None
    return do(api, "conversationCreate", "conversation { id }", input=fields)["conversation"]["id"]


def create_long(api, hundreds):
    conversation_id = create(api)
    for _ in range(hundreds):
        do(api, "messagesAppend", conversationId=conversation_id, messages=turns(*["One more turn"] * 100))
    return conversation_id


def create_project(api, name="Launch", **fields):
    return do(api, "projectCreate", "project { id }", input={"name": name, **fields})["project"]["id"]


def conversation(api, conversation_id, selection="id"):
    return api.one(f'{{ conversation(id: "{conversation_id}") {{ {selection} }} }}')


def listed(api, **where):
    query = "query($where: ConversationFilter) { conversations(filter: $where, first: 100) { nodes { id } } }"
    return [node["id"] for node in api.one(query, where=where)["nodes"]]


def own_usage(api):
    return api.one(f"{{ viewer {{ {USAGE} }} }}")["usage"]


def workspace_usage(admin):
    return admin.one(f"{{ workspace {{ {USAGE} }} }}")["usage"]


def used_and_held(usage):
    return usage["usedTokens"], usage["heldTokens"]


def every_page(admin, field, selection, arguments="", size=100):
    query = f"""query($after: String) {{ workspace {{ {field}({arguments} first: {size}, after: $after) {{
      nodes {{ {selection} }} pageInfo {{ hasNextPage endCursor }} }} }} }}"""
    nodes, after = [], None
    while True:
        page = admin.one(query, after=after)[field]
        assert len(page["nodes"]) <= size
        nodes += page["nodes"]
        if not page["pageInfo"]["hasNextPage"]:
            return nodes
        after = page["pageInfo"]["endCursor"]


def ledger(admin, size=100):
    """Oldest first."""
    return every_page(admin, "modelRequests", LEDGER_ROW, size=size)[::-1]


def audit_log(admin, size=100):
    """Oldest first."""
    return every_page(admin, "auditEvents", "id action actorId subjectId detail", size=size)[::-1]


def report(admin, group_by, month=None, size=100):
    arguments = f"groupBy: {group_by}," + (f' month: "{month}",' if month else "")
    rows = every_page(admin, "usageReport", "key requests inputTokens outputTokens costUsd", arguments, size)
    return [tuple(row.values()) for row in rows]


def pick(rows, *fields):
    return [tuple(row[field] for field in fields) for row in rows]


def at_once(action, clients):
    with ThreadPoolExecutor(len(clients)) as threads:
        return list(threads.map(action, clients))


@contextmanager
def watching(api):
    """Gives a function that returns the (kind, id) of every change since it was last called.

    What another instance or the housekeeping does comes in its own time, so it takes ids to wait for.
    """

    def changes(*awaited_ids):
        seen = []

        def read_up_to(wanted):
            while wanted not in (node_id for _, node_id in seen):
                seen.append(tuple(stream.event().values()))

        for node_id in awaited_ids:
            read_up_to(node_id)
        read_up_to(create(api))
        return set(seen[:-1])

    with api.sse("subscription { changes { kind id } }") as stream:
        assert stream.event()["kind"] == "RESYNC"
        yield changes
