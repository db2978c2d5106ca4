"""The schema is a promise to clients. Each `released*.graphql` is the SDL of a release."""

from pathlib import Path

import pytest
from graphql import (
    GraphQLArgument,
    GraphQLInputField,
    build_client_schema,
    build_schema,
    find_breaking_changes,
    get_introspection_query,
    lexicographic_sort_schema,
    print_ast,
    print_schema,
    specified_scalar_types,
)
from graphql.utilities import get_default_value_ast

HERE = Path(__file__).parent
each_release = pytest.mark.parametrize(
    "path", sorted(HERE.glob("released*.graphql")), ids=lambda path: path.stem
)


def read_schema(path):
    return build_schema(path.read_text(encoding="utf-8"))


@pytest.fixture
def served(sqlite_server):
    return build_client_schema(sqlite_server.client().data(get_introspection_query()))


def test_the_committed_schema_is_the_served_one(served):
    committed = read_schema(HERE.parents[1] / "schema.graphql")
    expected, actual = (print_schema(lexicographic_sort_schema(each)) for each in (served, committed))
    assert actual == expected, "Run `jazz schema > schema.graphql`."


@each_release
def test_nothing_breaks_a_client_of_a_release(served, path):
    released = read_schema(path)
    # It is null only in rows that a client must ask for with a new argument, so no released query meets one.
    harmless = {"Field ModelRequest.replyId changed type from ID! to ID."}
    assert {change.description for change in find_breaking_changes(released, served)} - harmless == set()


@each_release
def test_no_default_of_a_release_has_changed(served, path):
    released, now = defaults(read_schema(path)), defaults(served)
    assert {name: now.get(name) for name in released} == released
    assert released["ConversationFilter.archived"] == "false"


def defaults(schema):
    return {
        name: (default := get_default_value_ast(part)) and print_ast(default)
        for name, part in parts(schema)
        if isinstance(part, GraphQLArgument | GraphQLInputField)
    }


def parts(schema):
    for name, named in schema.type_map.items():
        if not name.startswith("__") and name not in specified_scalar_types:
            yield name, named
            for member_name, member in (
                getattr(named, "fields", None) or getattr(named, "values", {})
            ).items():
                yield f"{name}.{member_name}", member
                for argument_name, argument in getattr(member, "args", {}).items():
                    yield f"{name}.{member_name}({argument_name})", argument


def test_every_type_field_argument_and_enum_value_has_a_description(served):
    described = {name: (part.description or "").strip() for name, part in parts(served)}
    assert {"Role.USER", "Query.node(id)", "ScopeInput.label", "DateTime"} <= set(described)
    assert [name for name, description in described.items() if not description] == []
