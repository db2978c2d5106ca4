_REPLY = "reply { id status text } userErrors { code retryable }"

ASK = f"mutation($question: String!) {{ replyGenerate(input: {{question: $question}}) {{ {_REPLY} }} }}"
START = f"mutation($question: String!) {{ replyStart(input: {{question: $question}}) {{ {_REPLY} }} }}"
WATCH = "subscription($id: ID!) { replyStream(id: $id) { delta reply { status text error { code } } } }"
CREATE = "mutation($title: String) { conversationCreate(input: {title: $title}) { userErrors { code } } }"


def titles(api):
    return {node["title"] for node in api.one("{ conversations(first: 100) { nodes { title } } }")["nodes"]}
