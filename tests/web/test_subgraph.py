"""`/subgraph` by itself. tests/clients has it behind a real gateway."""

import pytest
from graphql import build_client_schema, get_introspection_query, specified_scalar_types

from tests.api.governance import actions
from tests.api.replies.asking import ask
from tests.support.client import Socket
from tests.support.process import run_jazz
from tests.support.server import new_workspace

ENTITIES = """query($all: [_Any!]!) { _entities(representations: $all) {
  ... on JazzConversation { title } ... on JazzProject { name } ... on JazzMessage { text } } }"""


@pytest.fixture
def server(start_server, database_url):
    return start_server(database_url, subgraph=True)


def send(client, query, **variables):
    return client.request("POST", "/subgraph", json={"query": query, "variables": variables}).json()


def code(result):
    return result["errors"][0]["extensions"]["code"]


def test_it_is_off_unless_set(sqlite_server):
    assert sqlite_server.client().request("POST", "/subgraph", json={}).status_code == 404


@pytest.mark.either_database
def test_every_name_has_a_prefix_and_the_command_prints_what_is_served(api, tmp_path):
    schema = build_client_schema(send(api, get_introspection_query())["data"])
    roots = schema.query_type, schema.mutation_type, schema.subscription_type

    others = {name for name in schema.type_map if not name.startswith(("Jazz", "_"))}
    assert others - {*specified_scalar_types} <= {
        "Query",
        "Mutation",
        "Subscription",
        "link__Import",
        "link__Purpose",
    }
    assert {name for root in roots for name in root.fields if not name.startswith("jazz")} == {
        "_entities",
        "_service",
    }
    served = send(api, "{ _service { sdl } }")["data"]["_service"]["sdl"]
    assert run_jazz("schema", "--subgraph", folder=tmp_path).stdout == served + "\n"
    assert "_service" not in str(api.data(get_introspection_query()))


def test_an_entity_is_null_for_whoever_may_not_see_it(server, api):
    project = actions.create_project(api)
    reply = ask(api, "Secret?", projectId=project)
    ids = {
        "JazzProject": project,
        "JazzConversation": reply["conversationId"],
        "JazzMessage": reply["messages"][0]["id"],
    }
    wanted = [{"__typename": name, "id": entity_id} for name, entity_id in ids.items()]
    seen = {"data": {"_entities": [{"name": "Launch"}, {"title": "Secret?"}, {"text": "Secret?"}]}}
    unseen = {"data": {"_entities": [None] * 3}}

    assert send(api, ENTITIES, all=wanted) == seen
    assert send(server.client("bo"), ENTITIES, all=wanted) == unseen
    assert send(api, ENTITIES, all=[each | {"id": "conv_\0"} for each in wanted]) == unseen
    actions.do(api, "projectUpdate", id=project, input={"shared": True})
    assert send(server.client("bo"), ENTITIES, all=wanted) == seen
    assert send(server.client(workspace=new_workspace()), ENTITIES, all=wanted) == unseen
    assert code(send(server.client_with("wrong"), ENTITIES, all=wanted)) == "UNAUTHENTICATED"
    for wrong in (
        7,
        {},
        {"__typename": "JazzReply", "id": reply["id"]},
        {"__typename": "JazzProject", "id": [1]},
    ):
        assert code(send(api, ENTITIES, all=[wrong])) == "INVALID_INPUT"


@pytest.mark.either_database
def test_entities_and_prefixed_replies_count_towards_the_limits(api):
    one = {"__typename": "JazzConversation", "id": actions.create(api, "Q", "A")}
    pages = ENTITIES.replace("title", "messages(first: 100) { nodes { id } }")
    ask = 'jazzReplyStart(input: {question: "Why?"}) { reply { id } }'

    assert len(send(api, pages, all=[one] * 99)["data"]["_entities"]) == 99
    assert code(send(api, pages, all=[one] * 100)) == "LIMIT_EXCEEDED"
    assert code(send(api, f"mutation {{ a: {ask} b: {ask} }}")) == "LIMIT_EXCEEDED"


@pytest.mark.either_database
def test_a_subscription_streams_with_prefixed_names(api):
    query = "subscription($id: ID!) { jazzReplyStream(id: $id) { __typename delta } }"
    asked = {"query": query, "variables": {"id": ask(api)["id"]}}

    stream = api.request("POST", "/subgraph", json=asked, headers={"Accept": "text/event-stream"}).text

    assert '{"__typename":"JazzReplyEvent","delta":"Hello there."}' in stream


@pytest.mark.either_database
def test_a_socket_signs_in_by_its_parameters_and_has_only_the_prefixed_names(server, api):
    query = "subscription($id: ID!) { jazzReplyStream(id: $id) { __typename delta } }"
    reply_id = ask(api)["id"]

    with Socket(f"ws://127.0.0.1:{server.port}/subgraph") as socket:
        socket.send({"type": "connection_init", "payload": {"authorization": f"Bearer {api.token}"}})
        assert socket.receive() == {"type": "connection_ack"}
        events = socket.subscribe(query, id=reply_id).events()
        plain = next(socket.subscribe(query.replace("jazzReply", "reply"), id=reply_id))

    assert events == [{"__typename": "JazzReplyEvent", "delta": "Hello there."}]
    assert code(plain) == "INVALID_INPUT"
