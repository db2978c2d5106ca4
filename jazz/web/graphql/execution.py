"""The limits that need an operation's variables or its results, as the schema's executor."""

import asyncio
from collections.abc import Awaitable
from inspect import isawaitable
from typing import Any, TypeVar

import graphql
from graphql import DocumentNode, GraphQLError, GraphQLLeafType, GraphQLSchema, get_operation_ast
from strawberry.types.graphql import OperationType

from jazz.web.errors import ResponseTooLarge, malformed
from jazz.web.graphql.cost import check_cost
from jazz.web.limits import MAX_RESPONSE_BYTES
from resolvers.executor import QuickExecutor

Result = TypeVar("Result")


class WrongTransport(Exception):
    """A valid operation that was sent the wrong way: a mutation by GET, or a subscription with no stream."""

    def __init__(self, operation_type: OperationType) -> None:
        self.operation_type = operation_type


class LimitedExecutor(QuickExecutor):
    _characters_resolved = 0

    @classmethod
    def build(
        cls, schema: GraphQLSchema, document: DocumentNode, *args: Any, **kwargs: Any
    ) -> list[GraphQLError] | graphql.Executor[Any]:
        executor = super().build(schema, document, *args, **kwargs)
        if isinstance(executor, list):
            return executor
        context = executor.context_value
        # Strawberry would run the first of them.
        if context.operation_name is None and get_operation_ast(document) is None:
            raise malformed("The document has several operations. Name one with `operationName`.")
        check_cost(executor)
        operation_type = OperationType(executor.operation.operation.value)
        if operation_type not in context.allowed_types:
            raise WrongTransport(operation_type)
        return executor

    def execute_operation(self, serially: bool | None = None) -> Any:
        if self.operation.operation is graphql.OperationType.SUBSCRIPTION:  # It runs once for each event.
            self.context_value.renew_load_budget()
        result = super().execute_operation(serially)
        is_mutation = self.operation.operation is graphql.OperationType.MUTATION
        if is_mutation and self.context_value.streamed and isawaitable(result):
            return _finish_when_cancelled(result)
        return result

    def complete_leaf_value(self, return_type: GraphQLLeafType, result: Any) -> Any:  # type: ignore[override]
        """Stops resolvers that make new text, such as `html`, once the response cannot fit."""
        if isinstance(result, str):
            self._characters_resolved += len(result)
            if self._characters_resolved > MAX_RESPONSE_BYTES:
                raise ResponseTooLarge
        return super().complete_leaf_value(return_type, result)


async def _finish_when_cancelled(mutation: Awaitable[Result]) -> Result:
    """As over plain HTTP, a caller who leaves does not stop a mutation halfway. A second cancel does."""
    running = asyncio.ensure_future(mutation)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await running
        raise
