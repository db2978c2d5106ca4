"""The schema is a promise to clients. `released.graphql` is the SDL of the last release."""

from pathlib import Path

import pytest
from graphql import (
    build_client_schema,
    build_schema,
    find_breaking_changes,
    get_introspection_query,
    lexicographic_sort_schema,
    print_schema,
    specified_scalar_types,
)

HERE = Path(__file__).parent


def read_schema(path):
    return build_schema(path.read_text(encoding="utf-8"))


@pytest.fixture
def served(sqlite_server):
    return build_client_schema(sqlite_server.client().data(get_introspection_query()))


def test_the_committed_schema_is_the_served_one(served):
    committed = read_schema(HERE.parents[1] / "schema.graphql")
    expected, actual = (print_schema(lexicographic_sort_schema(each)) for each in (served, committed))
    assert actual == expected, "Run `jazz schema > schema.graphql`."


def test_nothing_breaks_a_client_of_the_last_release(served):
    released = read_schema(HERE / "released.graphql")
    assert [change.description for change in find_breaking_changes(released, served)] == []
    # A changed default breaks clients too, though graphql-core does not count it.
    now = dict(parts(served))
    for name, part in parts(released):
        assert getattr(now[name], "default_value", None) == getattr(part, "default_value", None), name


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
