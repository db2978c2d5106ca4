"""The GraphQL that is timed. Each asks for what Open WebUI's matching route returns."""

_LISTED = "id title createdAt updatedAt archivedAt runningReplies { id }"
_ERRORS = "userErrors { code message }"

LIST = f"query List($first: Int!) {{ conversations(first: $first) {{ nodes {{ {_LISTED} }} }} }}"

SEARCH = f"""
query Search($first: Int!, $text: String!) {{
  conversations(first: $first, filter: {{search: $text}}) {{
    edges {{ node {{ {_LISTED} }} match {{ before text after }} }}
  }}
}}"""

OPEN = """
query Open($id: ID!) {
  conversation(id: $id) {
    id title createdAt updatedAt archivedAt pinned
    messages(last: 20) { nodes { id role text createdAt } }
  }
}"""

RENAME = f"""
mutation Rename($id: ID!, $title: String!) {{
  result: conversationRename(id: $id, title: $title) {{ conversation {{ id title updatedAt }} {_ERRORS} }}
}}"""

FORK = f"mutation Fork($id: ID!) {{ result: conversationFork(input: {{messageId: $id}}) {{ {_ERRORS} }} }}"

APPEND = f"""
mutation Append($id: ID!, $text: String!) {{
  result: messagesAppend(conversationId: $id, messages: [{{role: USER, text: $text}}]) {{
    messages {{ id text }} {_ERRORS}
  }}
}}"""

START_REPLY = f"""
mutation StartReply($question: String!, $id: ID) {{
  result: replyStart(input: {{question: $question, conversationId: $id}}) {{
    reply {{ id conversationId }} {_ERRORS}
  }}
}}"""

WATCH_REPLY = (
    "subscription Watch($id: ID!) { event: replyStream(id: $id) { delta reply { status error { code } } } }"
)

SET_ALLOWANCE = f"""
mutation SetAllowance($tokens: Long!) {{
  result: workspaceUpdate(input: {{monthlyTokens: $tokens, monthlyTokensPerPerson: $tokens}}) {{ {_ERRORS} }}
}}"""

USAGE = "{ viewer { usage { usedTokens remainingTokens } } }"

CREATE = f"""
mutation Create($messages: [MessageInput!]!) {{
  result: conversationCreate(input: {{messages: $messages}}) {{ conversation {{ id }} {_ERRORS} }}
}}"""

GENERATE = f"""
mutation Generate($input: ReplyInput!) {{
  result: replyGenerate(input: $input) {{
    reply {{ status text messages {{ evidence {{ messageIds recalledMessageCount }} }} }} {_ERRORS}
  }}
}}"""

APPEND_MANY = f"""
mutation AppendMany($id: ID!, $messages: [MessageInput!]!) {{
  result: messagesAppend(conversationId: $id, messages: $messages) {{ messages {{ id }} {_ERRORS} }}
}}"""

SET_RECALL = f"""
mutation SetRecall($on: Boolean!) {{
  result: workspaceUpdate(input: {{recallEnabled: $on}}) {{ {_ERRORS} }}
}}"""

CREATE_COLLECTION = f"""
mutation CreateCollection($input: CollectionCreateInput!) {{
  result: collectionCreate(input: $input) {{ collection {{ id }} {_ERRORS} }}
}}"""

INDEXING = "query Indexing { collections { indexingCount } }"

KNOWLEDGE = """
query Knowledge($question: String!, $keys: [String!]) {
  knowledge(question: $question, collections: $keys, first: 5) { file { name } page text }
}"""

GENERATE_WITH_PASSAGES = f"""
mutation GenerateWithPassages($input: ReplyInput!) {{
  result: replyGenerate(input: $input) {{
    reply {{ messages {{ evidence {{ passages {{ number passage {{ file {{ name }} }} }} }} }} }} {_ERRORS}
  }}
}}"""

# These have no match in Open WebUI, which renders in the browser. They select what the console does.
_PART = "kind: __typename ... on TextPart { html } ... on ReasoningPart { text }"
_MESSAGE = "id role text cursor applied truncated createdAt version versionCount feedback { rating comment }"
_THREAD = "query Thread($id: ID!) { conversation(id: $id) { id title messages(last: 50) { nodes { %s } } } }"

OPEN_AS_TEXT = _THREAD % _MESSAGE
OPEN_AS_HTML = _THREAD % f"{_MESSAGE} parts {{ {_PART} }}"
