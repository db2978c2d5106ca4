"""The operations that these tests send."""

from jazz.gateway.lineup import read_lineup
from jazz.gateway.routes import hosted_route
from jazz.settings import Settings

_REPLY = """reply {
  id status text conversationId messages { text truncated }
  error { code message retryable retryAfterSeconds }
}"""
_PAYLOAD = f"{{ userErrors {{ code }} {_REPLY} }}"
_LEDGER = """{ workspace { modelRequests { nodes {
  model status inputTokens outputTokens cachedTokens reasoningTokens estimated costUsd providerRequestId
} } } }"""
WATCH = f"subscription($id: ID!) {{ replyStream(id: $id) {{ delta {_REPLY} }} }}"


def start(api, question="Hello?", **more):
    query = f"mutation($input: ReplyInput!) {{ replyStart(input: $input) {_PAYLOAD} }}"
    return api.mutate(query, input={"question": question, **more})["reply"]["id"]


def cancel(api, reply_id):
    return api.mutate(f"mutation($id: ID!) {{ replyCancel(id: $id) {_PAYLOAD} }}", id=reply_id)["reply"]


def read(api, reply_id):
    return api.one(f"query($id: ID!) {{ {_REPLY.replace('reply', 'reply(id: $id)', 1)} }}", id=reply_id)


def ledger(api):
    """Oldest first."""
    return api.one(_LEDGER)["modelRequests"]["nodes"][::-1]


def conversation_with(api, *texts):
    """Turns that alternate, from the user's."""
    turns = [{"role": ("USER", "ASSISTANT")[number % 2], "text": text} for number, text in enumerate(texts)]
    query = """mutation($turns: [MessageInput!]!) {
      conversationCreate(input: {messages: $turns}) { userErrors { code } conversation { id } }
    }"""
    return api.mutate(query, turns=turns)["conversation"]["id"]


def conversation_ids(api):
    return [node["id"] for node in api.one("{ conversations { nodes { id } } }")["nodes"]]


def route_of(model, **options):
    settings = Settings(model=model, **options)
    entry = read_lineup(settings).choices[0]
    return hosted_route(entry, entry, settings)
