"""Parsing and validation, as a schema extension: off the event loop, in each person's turn, and cached.

Strawberry's ParserCache and ValidationCache work on the event loop, and count documents, not bytes.
"""

import threading
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

import strawberry
from cachetools import LRUCache
from graphql import (
    DocumentNode,
    GraphQLError,
    GraphQLSyntaxError,
    Lexer,
    OverlappingFieldsCanBeMergedRule,
    Source,
    TokenKind,
    ValidationContext,
    parse,
    specified_rules,
)
from graphql.validation.validate import ValidationAbortedError
from strawberry.extensions import SchemaExtension
from strawberry.types import ExecutionResult

from domain.records.callers import Caller
from jazz.runtime.scheduler import Scheduler
from jazz.web.errors import over_limit
from jazz.web.graphql.cost import too_deep
from jazz.web.limits import MAX_DOCUMENT_CHARACTERS, MAX_DOCUMENT_TOKENS, MAX_FIELD_COMPARISONS
from resolvers import SchemaBuilder

CACHE_BYTES = 32 * 1024 * 1024
LONGEST_CACHED_DOCUMENT = 50_000
_BYTES_PER_TOKEN = 600
_BYTES_PER_CHARACTER = 8  # The source and the literals cut from it, at up to four bytes each.
# Well under the nesting at which the parser gives up, and well over that of any document within the limits.
_UNPARSABLE_NESTING = 64
_NESTING_STEPS = {
    TokenKind.BRACE_L: 1,
    TokenKind.BRACKET_L: 1,
    TokenKind.BRACE_R: -1,
    TokenKind.BRACKET_R: -1,
}
_SPECIFIED_RULES = frozenset(specified_rules)


class Validated(NamedTuple):
    document: DocumentNode
    errors: Sequence[GraphQLError] = ()


class DocumentCache:
    """Keyed by text: a front end sends the same few documents again and again."""

    def __init__(self, build: SchemaBuilder) -> None:
        self._validator = _validator(build)
        self._scheduler = Scheduler("jazz-validate", threads=2)
        self._lock = threading.Lock()
        self._valid: LRUCache[str, tuple[Validated, int]] = LRUCache(CACHE_BYTES, lambda entry: entry[1])

    async def load(self, caller: Caller, text: str) -> Validated:
        """Raises for bad syntax, or a limit."""
        if len(text) > MAX_DOCUMENT_CHARACTERS:
            raise over_limit(
                f"The document is longer than the limit of {MAX_DOCUMENT_CHARACTERS:,} characters. "
                "Send long text in variables."
            )
        return self._cached(text) or await self._scheduler.run(caller, partial(self._validate, text))

    def close(self) -> None:
        self._scheduler.close(wait=False)

    def _cached(self, text: str) -> Validated | None:
        with self._lock:
            entry = self._valid.get(text)
        return entry[0] if entry else None

    def _validate(self, text: str) -> Validated:
        if cached := self._cached(text):  # By a request that was ahead of this one in the queue.
            return cached
        document = _parse(text)
        errors = self._validator.execute_sync(text, context_value=document).errors or ()
        if errors and isinstance(errors[0], ValidationAbortedError):
            raise over_limit(
                "The document repeats fields or fragments too often. "
                f"The limit is {MAX_FIELD_COMPARISONS:,} comparisons between them."
            )
        validated = Validated(document, errors)
        if not errors and len(text) <= LONGEST_CACHED_DOCUMENT:
            size = document.token_count * _BYTES_PER_TOKEN + len(text) * _BYTES_PER_CHARACTER
            with self._lock:
                self._valid[text] = validated, size
        return validated


class CachedDocuments(SchemaExtension):
    def __init__(self, documents: DocumentCache) -> None:
        self._documents = documents

    async def on_parse(self) -> AsyncIterator[None]:
        """Settles validation too, since each further hook costs every request time."""
        execution = self.execution_context
        document, errors = await self._documents.load(execution.context.caller, execution.query or "")
        execution.graphql_document = document
        execution.pre_execution_errors = list(errors) or None
        # Rules that other extensions added are left for Strawberry to run.
        added = (rule for rule in execution.validation_rules if rule not in _SPECIFIED_RULES)
        execution.validation_rules = tuple(added)
        yield


def _parse(text: str) -> DocumentNode:
    try:
        return parse(text, max_tokens=MAX_DOCUMENT_TOKENS, allow_empty_selection_sets=False)
    except GraphQLSyntaxError:
        _check_tokens(text)
        raise


def _check_tokens(text: str) -> None:
    """The parser reports its limits as bad syntax, so a document that it refused is measured again."""
    lexer = Lexer(Source(text))
    token, nesting = lexer.token, 0
    with suppress(GraphQLSyntaxError):
        for _ in range(MAX_DOCUMENT_TOKENS + 1):
            token = lexer.read_next_token(token.end)
            if token.kind is TokenKind.EOF:
                return
            nesting += _NESTING_STEPS.get(token.kind, 0)
            if nesting > _UNPARSABLE_NESTING:
                raise too_deep()
        raise over_limit(f"The document has more than the limit of {MAX_DOCUMENT_TOKENS:,} tokens.")


class _BoundedOverlapRule(OverlappingFieldsCanBeMergedRule):
    """It compares every two fields of one name. Its own budget, two units a pair, allows a second of that."""

    def __init__(self, context: ValidationContext) -> None:
        super().__init__(context)
        self.rule_context.remaining_complexity_budget = 2 * MAX_FIELD_COMPARISONS


class _ValidateOnly(SchemaExtension):
    """Validates the document that is given as the context, and runs nothing."""

    def on_parse(self) -> Iterator[None]:
        execution = self.execution_context
        execution.graphql_document = execution.context
        execution.validation_rules = tuple(
            _BoundedOverlapRule if rule is OverlappingFieldsCanBeMergedRule else rule
            for rule in specified_rules
        )
        yield

    def on_execute(self) -> Iterator[None]:
        self.execution_context.result = ExecutionResult(data=None, errors=None)
        yield


class _Validator(strawberry.Schema):
    """A twin of the served schema. `execute_sync` is Strawberry's only way to validate in a thread."""

    def get_extensions(self, sync: bool = False) -> list[SchemaExtension]:
        return [_ValidateOnly()]

    def process_errors(self, *_: object, **__: object) -> None:
        """Strawberry would log them with the document."""


@cache
def _validator(build: SchemaBuilder) -> strawberry.Schema:
    return build(_Validator)
