"""The schema as it is served. Every transport's results pass through it, to be measured and masked.

It is a subclass, not an extension, because an extension does not see an error that another one raises.
"""

from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any

import strawberry
from graphql import ArgumentNode, GraphQLError, ValueNode
from strawberry.exceptions import MissingQueryError, StrawberryInputCoercionError
from strawberry.schema.exceptions import CannotGetOperationTypeError
from strawberry.types import ExecutionResult
from strawberry.types.execution import PreExecutionError
from strawberry.types.graphql import OperationType

from domain.records.errors import ErrorCode
from jazz.web.at_once import AtOnce
from jazz.web.errors import HttpError, ResponseTooLarge, malformed, present
from jazz.web.graphql.context import ConnectionContext, OperationContext
from jazz.web.graphql.documents import CachedDocuments, DocumentCache
from jazz.web.graphql.execution import LimitedExecutor, WrongTransport
from jazz.web.limits import MAX_RESPONSE_BYTES
from jazz.web.subscriptions import SubscriptionLimit
from jazz.web.wire import is_larger_than
from resolvers import Extension, SchemaBuilder

_ALL_TYPES = frozenset(OperationType)


def served_schema(
    build: SchemaBuilder, documents: DocumentCache, streams: AtOnce, extensions: Sequence[Extension]
) -> strawberry.Schema:
    # Ours come last, so that a tracing extension's spans enclose their work.
    ours = partial(CachedDocuments, documents), partial(SubscriptionLimit, streams)
    return build(ServedSchema, executor=LimitedExecutor, extensions=[*extensions, *ours])


class ServedSchema(strawberry.Schema):
    """Its `context_value` is a ConnectionContext. A PreExecutionError is a result without `data`."""

    async def execute(  # type: ignore[override]
        self,
        query: str | None,
        *,
        context_value: ConnectionContext,
        operation_name: str | None = None,
        allowed_operation_types: Iterable[OperationType] = _ALL_TYPES,
        **options: Any,
    ) -> ExecutionResult:
        """Raises WrongTransport, but only for an operation that is valid and within the limits."""
        allowed = set(allowed_operation_types) - {OperationType.SUBSCRIPTION}
        context = OperationContext(context_value, operation_name, allowed, streamed=False)
        try:
            result = await super().execute(
                query, context_value=context, operation_name=operation_name, **options
            )
        except (MissingQueryError, CannotGetOperationTypeError) as error:
            result = _refusal(error)
        if result.errors and isinstance(cause := result.errors[0].original_error, WrongTransport):
            raise cause
        return _presented(result, query)

    async def stream(  # type: ignore[override]
        self,
        query: str | None,
        *,
        context_value: ConnectionContext,
        operation_name: str | None = None,
        **options: Any,
    ) -> AsyncGenerator[ExecutionResult, None]:
        context = OperationContext(context_value, operation_name, _ALL_TYPES, streamed=True)
        results = await super().stream(query, context_value=context, operation_name=operation_name, **options)
        return _presented_stream(results, query)

    def process_errors(self, *_: object, **__: object) -> None:
        """Strawberry would log them with the document. `present` logs the unexpected ones, without text."""


async def _presented_stream(
    results: AsyncGenerator[Any, None], query: str | None
) -> AsyncGenerator[ExecutionResult, None]:
    try:
        async with aclosing(results):
            async for result in results:
                presented = _presented(result, query)
                yield presented
                if presented.data is None and not _has_field_error(presented):
                    return
    except Exception as error:  # Strawberry does not catch an extension's error before execution.
        yield _presented(_refusal(error), query)


def _presented(result: ExecutionResult, query: str | None) -> ExecutionResult:
    errors = result.errors or []
    if isinstance(result, PreExecutionError) or (result.data is None and not _has_field_error(result)):
        return PreExecutionError(
            None, [_masked(_explained(each, query)) for each in errors], result.extensions
        )
    stopped_early = any(isinstance(each.original_error, ResponseTooLarge) for each in errors)
    if stopped_early or is_larger_than(result.data, MAX_RESPONSE_BYTES):
        return ExecutionResult(None, [_masked(_wrapped(ResponseTooLarge()))], result.extensions)
    return ExecutionResult(result.data, [_masked(each) for each in errors] or None, result.extensions)


def _masked(error: GraphQLError) -> GraphQLError:
    if _is_about_the_request(error):
        message, extensions = error.message, {"code": ErrorCode.INVALID_INPUT, "retryable": False}
    else:
        shown = present(error.original_error or error)
        message, extensions = shown["message"], shown["extensions"]
    # A plain GraphQLError: for a GraphQLSyntaxError, Strawberry would close the whole socket.
    masked = GraphQLError(message, path=error.path, extensions=extensions)
    masked.locations = error.locations
    return masked


def _is_about_the_request(error: GraphQLError) -> bool:
    """Whether graphql-core or Strawberry found fault with the document or its variables."""
    if isinstance(error.original_error or error, StrawberryInputCoercionError):
        return True
    if error.path:
        return any(isinstance(node, ArgumentNode | ValueNode) for node in error.nodes or ())
    return error.original_error is None or bool(error.nodes)


def _explained(error: GraphQLError, query: str | None) -> GraphQLError:
    match error.original_error:
        case MissingQueryError() if query is None:
            # Apollo's and urql's clients know this message and this code, and then send the document.
            return _wrapped(HttpError(400, "PERSISTED_QUERY_NOT_SUPPORTED", "PersistedQueryNotSupported"))
        case MissingQueryError():
            return _wrapped(malformed("`query` is empty."))
        case CannotGetOperationTypeError(operation_name=name):
            named = f' named "{name}"' if name else ""
            return _wrapped(malformed(f"The document has no operation{named}."))
    return error


def _has_field_error(result: ExecutionResult) -> bool:
    return any(error.path for error in result.errors or ())


def _refusal(error: Exception) -> PreExecutionError:
    return PreExecutionError(None, [_wrapped(error)])


def _wrapped(error: Exception) -> GraphQLError:
    return error if isinstance(error, GraphQLError) else GraphQLError("", original_error=error)
