"""Strawberry's executor, with a shortcut for the scalar attributes that make up most of a list."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from graphql import GraphQLObjectType, get_nullable_type, is_leaf_type, is_non_null_type
from graphql.execution.collect_fields import GroupedFieldSet
from graphql.pyutils import AwaitableOrValue, Path
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext

from jazz.web.errors import Json


class _Attribute(NamedTuple):
    key: str
    name: str
    serialize: Callable[[Any], Any]
    required: bool


class _Plan(NamedTuple):
    fields: GroupedFieldSet  # Held, so that its id is not used again.
    blank: Json  # Every key, in the order asked for.
    attributes: list[_Attribute]
    resolved: GroupedFieldSet


class PlainFieldExecutor(StrawberryGraphQLCoreExecutionContext):
    """The general path builds a path, an info object and arguments for every field of every row."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._plans: dict[int, _Plan] = {}

    def execute_fields(
        self,
        parent_type: GraphQLObjectType,
        source_value: Any,
        path: Path | None,
        grouped_field_set: GroupedFieldSet,
        position_context: Any,
    ) -> AwaitableOrValue[Json]:
        general = super().execute_fields
        if path is None:
            return general(parent_type, source_value, path, grouped_field_set, position_context)
        plan = self._plans.get(id(grouped_field_set)) or self._plan(parent_type, grouped_field_set)
        row = _read_attributes(plan, source_value)
        if row is None:
            return general(parent_type, source_value, path, grouped_field_set, position_context)
        if not plan.resolved:
            return row
        rest = general(parent_type, source_value, path, plan.resolved, position_context)
        return row | rest if isinstance(rest, dict) else _completed(row, rest)

    def build_per_event_executor(self, payload: Any) -> Any:
        # Fields are collected anew for each event, so what was kept by id would pile up.
        self._plans.clear()
        self._relevant_sub_fields.clear()
        return super().build_per_event_executor(payload)

    def _plan(self, parent_type: GraphQLObjectType, fields: GroupedFieldSet) -> _Plan:
        plan = self._plans[id(fields)] = _Plan(fields, dict.fromkeys(fields), [], {})
        for key, details in fields.items():
            if attribute := _attribute(key, parent_type, details[0].node.name.value):
                plan.attributes.append(attribute)
            else:
                plan.resolved[key] = details
        return plan


def _attribute(key: str, parent_type: GraphQLObjectType, field_name: str) -> _Attribute | None:
    if (field := parent_type.fields.get(field_name)) is None:
        return None
    definition = field.extensions.get("strawberry-definition")
    value_type: Any = get_nullable_type(field.type)
    if definition is None or not definition.is_basic_field or not is_leaf_type(value_type):
        return None
    return _Attribute(
        key, definition.python_name, value_type.coerce_output_value, is_non_null_type(field.type)
    )


def _read_attributes(plan: _Plan, source: object) -> Json | None:
    """None if a value does not fit its type: the general path knows how to report that."""
    row = plan.blank.copy()
    try:
        for key, name, serialize, required in plan.attributes:
            value = getattr(source, name)
            if value is not None:
                row[key] = serialize(value)
            elif required:
                return None
    except Exception:
        return None
    return row


async def _completed(row: Json, rest: Awaitable[Json]) -> Json:
    return row | await rest
