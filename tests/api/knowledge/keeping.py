"""The operations that the tests of collections share."""

from urllib.parse import quote

from tests.api.replies import asking

COLLECTION = "{ id key name description permission audience viewerCanEdit viewerCanRead documentCount }"
PAYLOAD = f"{{ collection {COLLECTION} userErrors {{ code message field }} }}"
CREATE = f"mutation($input: CollectionCreateInput!) {{ collectionCreate(input: $input) {PAYLOAD} }}"
UPDATE = f"""mutation($id: ID!, $input: CollectionUpdateInput!) {{
  collectionUpdate(id: $id, input: $input) {PAYLOAD}
}}"""
DELETE = "mutation($id: ID!) { collectionDelete(id: $id) { deletedId userErrors { code } } }"
PASSAGE = "{ title url text collection { key audience } file { id } }"
CITED = f"citations {{ number passage {PASSAGE} }}"
ANSWER = f"""{{
  id text {CITED} evidence {{ toolNames passages {{ number passage {{ title }} }} }}
  parts {{ ... on ToolCall {{ name status result }} }}
}}"""

REFUNDS = "# Refunds\n\nCustomers can ask for a refund within 30 days of paying."
SALARIES = "# Salaries\n\nThe salary of a clerk is 41,000 a year."
READER = ["ai:use", "project:share"]


def create(api, key="manual", pages=None, **fields):
    collection = api.mutate(CREATE, input={"key": key, "name": key.title(), **fields})["collection"]
    for path, content in (pages or {}).items():
        response = put(api, path, content, key)
        assert response.status_code == 201, response.text
    return collection["id"]


def put(api, path, content, key="manual", **parameters):
    return api.request(
        "PUT", f"/collections/{key}/documents/{quote(path)}", content=content, params=parameters
    )


def remove(api, path, key="manual"):
    return api.request("DELETE", f"/collections/{key}/documents/{quote(path)}")


def listed(api):
    return api.one(f"{{ collections {COLLECTION} }}")


def documents(api, collection_id, **arguments):
    query = """query($id: ID!, $search: String, $first: Int! = 30, $after: String) {
      node(id: $id) { ... on Collection { documents(search: $search, first: $first, after: $after) {
        nodes { path title url status error updatedAt file { id } } edges { cursor }
      } } }
    }"""
    page = api.one(query, id=collection_id, **arguments)["documents"]
    return [node | edge for node, edge in zip(page["nodes"], page["edges"], strict=True)]


def found(api, question, keys=None):
    query = (
        f"query($q: String!, $keys: [String!]) {{ knowledge(question: $q, collections: $keys) {PASSAGE} }}"
    )
    return api.one(query, q=question, keys=keys)


def texts(api, question, keys=None):
    return [each["text"] for each in found(api, question, keys)]


def ask(api, question, **fields):
    """The answer, and its conversation's id."""
    reply = asking.ask(api, question, selection=f"{{ conversationId messages {ANSWER} }}", **fields)
    return reply["messages"][-1], reply["conversationId"]


def cited(api, answer):
    return api.one(
        f"query($id: ID!) {{ node(id: $id) {{ ... on Message {{ {CITED} }} }} }}", id=answer["id"]
    )["citations"]


def sent(provider):
    return "\n".join(text for _, text in provider.requests[-1].turns)
