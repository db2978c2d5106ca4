"""A caller who names a root field and its arguments; the document is written from the schema."""

from functools import cache

from graphql import build_schema, get_named_type

import resolvers

SCHEMA = build_schema(str(resolvers.build_schema()))
ROOTS = {
    name: (operation, field)
    for operation in ("query", "mutation", "subscription")
    for name, field in getattr(SCHEMA, f"{operation}_type").fields.items()
}

MESSAGE = "id role text applied hostRequestId truncated createdAt"
CONVERSATION = """
  id title state ownerId viewerCanEdit pinned messageCount archivedAt createdAt updatedAt project { id }
  scope { kind subjectId draftKey label returnUrl }
  forkedFrom { conversationId messageId conversation { id } }
"""
PROJECT = (
    "id name description instructions ownerId viewerCanEdit shared conversationCount createdAt updatedAt"
)
PAGE_INFO = "pageInfo { hasNextPage hasPreviousPage startCursor endCursor }"
REPLY = f"id status question text conversationId messages {{ {MESSAGE} }}"
_SELECTIONS = {
    "Conversation": CONVERSATION,
    "Message": MESSAGE,
    "Project": PROJECT,
    "Reply": REPLY,
    "File": "id name",
    "Collection": "id key name",
    "Node": "__typename id",
    "UserError": "code message field retryable returnUrl",
    "Viewer": "id personId workspaceId",
    "Workspace": "id organizationName aiEnabled",
    "ConversationConnection": f"nodes {{ {CONVERSATION} }} {PAGE_INFO}",
    "ProjectConnection": f"nodes {{ {PROJECT} }} {PAGE_INFO}",
    "ReplyConnection": f"nodes {{ {REPLY} }}",
}


def _selection(graphql_type):
    named = get_named_type(graphql_type)
    if not hasattr(named, "fields"):
        return ""
    inner = _SELECTIONS.get(named.name) or " ".join(
        name + _selection(field.type) for name, field in named.fields.items()
    )
    return f" {{ {inner} }}"


def _variable_type(argument):
    return str(argument.type).removesuffix("!" if argument.ast_node.default_value else "")


@cache
def document(name, selection=None):
    """Every argument is a variable, so one that is not given is omitted."""
    operation, field = ROOTS[name]
    variables = ", ".join(f"${each}: {_variable_type(argument)}" for each, argument in field.args.items())
    arguments = ", ".join(f"{each}: ${each}" for each in field.args)
    heading, call = (f"({variables})", f"({arguments})") if field.args else ("", "")
    selected = f"{{ {selection} }}" if selection else _selection(field.type)
    return f"{operation}{heading} {{ {name}{call} {selected} }}"


def turns(*texts):
    """They alternate, the user's first."""
    return [{"role": ("USER", "ASSISTANT")[index % 2], "text": text} for index, text in enumerate(texts)]


def scope(**fields):
    return {"kind": "QUERY", "label": "Open deals", **(fields or {"subjectId": "q1"})}


def ids(things):
    return [thing["id"] for thing in things]


class Person:
    def __init__(self, client):
        self.client = client

    def get(self, name, selection=None, /, **arguments):
        return self.client.one(document(name, selection), **arguments)

    def do(self, name, /, **arguments):
        """The payload of a mutation that succeeds."""
        return self.client.mutate(document(name), **arguments)

    def refusal(self, name, /, **arguments):
        """The only error of a mutation that returns nothing else, or of a query."""
        result = self.client.execute(document(name), **arguments)
        if ROOTS[name][0] == "query":
            [error] = result["errors"]
            return {"message": error["message"], **error["extensions"]}
        assert "errors" not in result, result
        payload = result["data"][name]
        [error] = payload.pop("userErrors")
        assert not any(payload.values()), payload
        return error

    def change(self, name, conversation, /, **arguments):
        return self.do(name, id=conversation["id"], **arguments)["conversation"]

    def create(self, *texts, **fields):
        given = {"messages": turns(*texts), **fields} if texts else fields
        return self.do("conversationCreate", input=given)["conversation"]

    def append(self, conversation, *texts):
        return self.do("messagesAppend", conversationId=conversation["id"], messages=turns(*texts))

    def ask(self, question, **fields):
        return self.do("replyGenerate", input={"question": question, **fields})["reply"]

    def fork(self, message, **fields):
        return self.do("conversationFork", input={"messageId": message["id"], **fields})["conversation"]

    def create_project(self, name="Launch", **fields):
        return self.do("projectCreate", input={"name": name, **fields})["project"]

    def reread(self, thing):
        return self.get("project" if thing["id"].startswith("proj_") else "conversation", id=thing["id"])

    def pages(self, name, selection, size=100, **arguments):
        after = None
        while True:
            page = self.get(name, f"{selection} {PAGE_INFO}", first=size, after=after, **arguments)
            yield page
            if not page["pageInfo"]["hasNextPage"]:
                return
            after = page["pageInfo"]["endCursor"]

    def listed(self, size=100, **where):
        """The ids of all the conversations that the filter selects."""
        pages = self.pages("conversations", "nodes { id }", size, filter=where)
        return [each for page in pages for each in ids(page["nodes"])]

    def message_page(self, conversation, **window):
        query = f"""query($id: ID!, $first: Int, $after: String, $last: Int, $before: String, $around: ID) {{
          conversation(id: $id) {{
            messages(first: $first, after: $after, last: $last, before: $before, around: $around) {{
              nodes {{ {MESSAGE} cursor }} {PAGE_INFO}
            }}
          }}
        }}"""
        return self.client.one(query, id=conversation["id"], **window)["messages"]

    def messages(self, conversation):
        found, after = [], None
        while True:
            page = self.message_page(conversation, first=100, after=after)
            found, after = found + page["nodes"], page["pageInfo"]["endCursor"]
            if not page["pageInfo"]["hasNextPage"]:
                return found

    def texts(self, conversation):
        return [message["text"] for message in self.messages(conversation)]

    def everything(self):
        """All of a small history, to compare before and after."""
        return self.client.data(f"""{{
          conversations(filter: {{archived: null}}, first: 30) {{ nodes {{
            {CONVERSATION} messages {{ nodes {{ {MESSAGE} version feedback {{ rating comment }} }} }}
          }} }}
          projects {{ nodes {{ {PROJECT} }} }}
          replies {{ nodes {{ id status question }} }}
          workspace {{ organizationName aiEnabled }}
        }}""")
