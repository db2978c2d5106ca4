import pytest
from graphql import get_introspection_query

CREATE = 'projectCreate(input: {name: "Made"}) { project { id } }'
ASK = 'replyStart(input: {question: "Hi"}) { userErrors { code } }'


def nested(depth):
    path = (["conversation", "runningReplies"] * depth)[1 : depth - 1]
    return '{ conversation(id: "none") {' + "".join(f"{name} {{" for name in path) + "id" + "}" * depth


def aliases(count):
    return " ".join(f"a{number}: id" for number in range(count))


def doubling_fragments(count, leaf):
    spreads = [f"fragment F{n} on Viewer {{ ...F{n + 1} ...F{n + 1} }}" for n in range(count)]
    return f"{{ viewer {{ ...F0 }} }} {' '.join(spreads)} fragment F{count} on Viewer {{ {leaf} }}"


def pages(outer, inner):
    return f"conversations{outer} {{ nodes {{ messages{inner} {{ nodes {{ id }} }} }} }}"


def tokens(count):
    return "{ viewer { id } }" + "\n#" * (count - 6)


TOO_MANY = pages("(first: 100)", "(last: 100)")
BY_VARIABLE = f"query($n: Int = 100) {{ {pages('(first: 100)', '(last: $n)')} }}"

# The document, its variables, and words of the refusal.
REFUSED = {
    "tokens": (tokens(5001), {}, "5,000 tokens"),
    "characters": ("{ viewer { id } }" + " " * 1_000_000, {}, "1,000,000 characters"),
    "depth": (nested(13), {}, "12 levels"),
    "depth that would exhaust the stack": (nested(1500), {}, "12 levels"),
    "aliases": (f"{{ viewer {{ {aliases(31)} }} }}", {}, "30 aliases"),
    "a long alias": (f"{{ viewer {{ {'a' * 101}: id }} }}", {}, "100 characters"),
    "aliases multiplied by fragments": (doubling_fragments(60, "a: id"), {}, "30 aliases"),
    "nodes": (f"{{ {pages('(first: 100)', '(first: 100)')} }}", {}, "10,100 nodes"),
    "nodes by a variable": (BY_VARIABLE, {"n": 100}, "10,100 nodes"),
    "nodes by a variable's default": (BY_VARIABLE, {}, "10,100 nodes"),
    "nodes by default pages": (f"{{ projects {{ nodes {{ {pages('', '')} }} }} }}", {}, "153,100 nodes"),
    "nodes side by side": (
        f"{{ a: {pages('(first: 100)', '')} b: {pages('(first: 100)', '')} }}",
        {},
        "10,200",
    ),
    "nodes in fragments": (
        f'{{ node(id: "none") {{ ... on Project {{ ...P }} }} }} fragment P on Project {{ {TOO_MANY} }}',
        {},
        "10,100 nodes",
    ),
    "nodes under a bulk action": (
        "mutation($ids: [ID!]!) { conversationsArchive(ids: $ids) "
        "{ conversations { messages(last: 100) { nodes { id } } } } }",
        {"ids": [str(number) for number in range(100)]},
        "10,100 nodes",
    ),
    "an empty page": ("{ projects(first: 0) { nodes { id } } }", {}, "1 to 100"),
    "a negative page": (BY_VARIABLE, {"n": -1}, "1 to 100"),
    "a long page": ("{ projects(first: 101) { nodes { id } } }", {}, "1 to 100"),
    "two replies": (f"mutation {{ a: {ASK} b: {ASK} }}", {}, "one reply"),
    "two kinds of reply, one in a fragment": (
        f"mutation {{ {ASK.replace('Start', 'Generate')} ...M }} fragment M on Mutation "
        '{ replyRegenerate(input: {messageId: "none"}) { userErrors { code } } }',
        {},
        "one reply",
    ),
    "a subscription's nodes": (
        f"subscription {{ changes {{ node {{ ... on Project {{ {TOO_MANY} }} }} }} }}",
        {},
        "10,100 nodes",
    ),
}

ACCEPTED = {
    "tokens": (tokens(5000), {}),
    "depth": (nested(12), {}),
    "aliases": (f"{{ viewer {{ {aliases(30)} }} }}", {}),
    "a long alias": (f"{{ viewer {{ {'a' * 100}: id }} }}", {}),
    "nodes": (BY_VARIABLE, {"n": 99}),
    "fragments that double sixty times": (doubling_fragments(60, "id"), {}),
    "introspection": (get_introspection_query(specified_by_url=True, input_value_deprecation=True), {}),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_request_over_a_limit_is_refused_with_the_limit_named(api, send, case):
    query, variables, words = REFUSED[case]

    result = send(api, query, **variables)

    assert "data" not in result
    assert result["errors"][0]["extensions"]["code"] == "LIMIT_EXCEEDED"
    assert words in result["errors"][0]["message"]


@pytest.mark.parametrize("case", ACCEPTED)
def test_a_request_at_a_limit_runs(api, send, case):
    query, variables = ACCEPTED[case]

    assert send(api, query, **variables).keys() == {"data"}


def test_a_cached_document_is_measured_again_with_each_requests_variables(api):
    outcomes = ["errors" in api.execute(BY_VARIABLE, n=size) for size in (1, 100, 1)]

    assert outcomes == [False, True, False]


def test_nothing_of_a_refused_request_runs(api, send):
    send(api, f"mutation {{ {CREATE} a: {ASK} b: {ASK} }}")

    assert api.data("{ projects { nodes { id } } replies { nodes { id } } }") == {
        "projects": {"nodes": []},
        "replies": {"nodes": []},
    }


def test_a_reply_that_is_skipped_or_merged_with_its_twin_does_not_count(api, provider):
    ask = 'replyGenerate(input: {question: "Hi"}) { reply { status } }'

    data = api.data(
        f"mutation($no: Boolean!) {{ a: {ask} a: {ask} ... @include(if: $no) {{ b: {ask} }} }}", no=False
    )

    assert data == {"a": {"reply": {"status": "COMPLETED"}}}
    assert len(provider.requests) == 1
