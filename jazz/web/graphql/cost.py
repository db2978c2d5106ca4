"""Measures an operation before any resolver runs, in time linear in its document."""

from dataclasses import dataclass, field
from typing import Any, cast

from graphql import (
    Executor,
    FieldNode,
    FragmentSpreadNode,
    GraphQLCompositeType,
    GraphQLField,
    GraphQLIncludeDirective,
    GraphQLSkipDirective,
    InlineFragmentNode,
    NamedTypeNode,
    SelectionNode,
    SelectionSetNode,
    get_argument_values,
    get_directive_values,
    get_named_type,
)

from domain.records.paging import MAX_PAGE_SIZE
from domain.use_cases.conversations.reading import DEFAULT_MESSAGE_PAGE
from jazz.web.errors import HttpError, over_limit
from jazz.web.limits import MAX_ALIAS_CHARACTERS, MAX_ALIASES, MAX_DEPTH, MAX_NODES
from resolvers.subgraph import root_field_name

_REPLY_MUTATIONS = "replyGenerate", "replyStart", "replyRegenerate"
REPLY_FIELDS = frozenset({*_REPLY_MUTATIONS, *map(root_field_name, _REPLY_MUTATIONS)})
# Short lists without a page size. They still repeat whatever is selected inside them.
TYPICAL_LENGTHS = {"runningReplies": 4}
# Introspection's lists count as pages of about their real length, so that aliases cannot multiply it.
INTROSPECTION_ROWS = {"types": 100, "fields": 8, "args": 2, "inputFields": 2, "enumValues": 2}


@dataclass(slots=True)
class Cost:
    depth: int = 0
    aliases: int = 0
    nodes: int = 0
    # Response keys, because a field that is selected twice under one key runs once.
    replies: set[str] = field(default_factory=set)

    def add(self, sibling: "Cost") -> None:
        self.depth = max(self.depth, sibling.depth)
        self.aliases += sibling.aliases
        self.nodes += sibling.nodes
        self.replies |= sibling.replies


def check_cost(executor: Executor[Any]) -> None:
    """Raises the first limit that the executor's operation exceeds. Its document must be valid."""
    root = executor.schema.get_root_type(executor.operation.operation)
    assert root is not None
    try:
        cost = _Meter(executor).selections(executor.operation.selection_set, root)
    except RecursionError:
        raise too_deep() from None
    if cost.depth > MAX_DEPTH:
        raise too_deep()
    if cost.aliases > MAX_ALIASES:
        raise over_limit(f"The operation has more than the limit of {MAX_ALIASES} aliases.")
    if cost.nodes > MAX_NODES:
        raise over_limit(
            f"The operation could return {cost.nodes:,} nodes, over the limit of {MAX_NODES:,}. "
            "Nested page sizes multiply: ask for smaller pages."
        )
    if len(cost.replies) > 1:
        raise over_limit("The limit is one reply in a request. Send each question in a request of its own.")


def too_deep() -> HttpError:
    return over_limit(f"The operation is nested deeper than the limit of {MAX_DEPTH} levels.")


class _Meter:
    def __init__(self, executor: Executor[Any]) -> None:
        self._schema = executor.schema
        self._variables = executor.variable_values
        self._fragments = executor.fragment_definitions
        # Each fragment is measured once, however often it is spread.
        self._fragment_costs: dict[str, Cost] = {}

    def selections(self, selection_set: SelectionSetNode, parent: GraphQLCompositeType) -> Cost:
        total = Cost()
        for node in selection_set.selections:
            if node.directives and self._left_out(node):
                continue
            if isinstance(node, FieldNode):
                total.add(self._field(node, parent))
            elif isinstance(node, FragmentSpreadNode):
                total.add(self._fragment(node.name.value))
            elif isinstance(node, InlineFragmentNode):
                narrowed = self._type(node.type_condition) if node.type_condition else parent
                total.add(self.selections(node.selection_set, narrowed))
        return total

    def _field(self, node: FieldNode, parent: GraphQLCompositeType) -> Cost:
        if node.alias and len(node.alias.value) > MAX_ALIAS_CHARACTERS:
            raise over_limit(f"An alias is longer than the limit of {MAX_ALIAS_CHARACTERS} characters.")
        aliases = 1 if node.alias else 0
        if node.selection_set is None:
            return Cost(1, aliases)
        name = node.name.value
        definition = self._schema.get_field(parent, name)
        assert definition is not None
        inside = self.selections(
            node.selection_set, cast(GraphQLCompositeType, get_named_type(definition.type))
        )
        # The standard introspection query is deeper than the limit; validation bounds introspection instead.
        depth = 1 if name.startswith("__") else inside.depth + 1
        rows = INTROSPECTION_ROWS.get(name) if parent.name.startswith("__") else self._rows(node, definition)
        nodes = inside.nodes * TYPICAL_LENGTHS.get(name, 1) if rows is None else rows * (1 + inside.nodes)
        replies = {(node.alias or node.name).value} if name in REPLY_FIELDS else set()
        return Cost(depth, aliases + inside.aliases, nodes, replies)

    def _rows(self, node: FieldNode, definition: GraphQLField) -> int | None:
        """How many rows a page, a bulk action or `_entities` can return; None for any other field."""
        if definition.args.keys().isdisjoint(("first", "ids", "representations")):
            return None
        arguments = get_argument_values(definition, node, self._variables)
        if "representations" in arguments:
            return len(arguments["representations"])
        if "ids" in arguments:
            return min(len(arguments["ids"]), MAX_PAGE_SIZE)
        sizes: list[int] = [size for name in ("first", "last") if (size := arguments.get(name)) is not None]
        for size in sizes:
            if not 1 <= size <= MAX_PAGE_SIZE:
                raise over_limit(f"A page is 1 to {MAX_PAGE_SIZE} rows; `{node.name.value}` asks for {size}.")
        return max(sizes, default=DEFAULT_MESSAGE_PAGE)

    def _fragment(self, name: str) -> Cost:
        if name not in self._fragment_costs:
            fragment = self._fragments[name]
            cost = self.selections(fragment.selection_set, self._type(fragment.type_condition))
            self._fragment_costs[name] = cost
        return self._fragment_costs[name]

    def _type(self, condition: NamedTypeNode) -> GraphQLCompositeType:
        return cast(GraphQLCompositeType, self._schema.type_map[condition.name.value])

    def _left_out(self, node: SelectionNode) -> bool:
        skip = get_directive_values(GraphQLSkipDirective, node, self._variables)
        include = get_directive_values(GraphQLIncludeDirective, node, self._variables)
        return bool(skip and skip["if"]) or bool(include and not include["if"])
