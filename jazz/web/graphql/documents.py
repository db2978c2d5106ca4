"""Parsing and validation, as a schema extension: off the event loop, in each person's turn, and cached.

Strawberry's ParserCache and ValidationCache work on the event loop, and count documents, not bytes.
Like them, this uses the undocumented `validate_document` and `Schema._schema`.
"""

import threading
from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import NamedTuple

from cachetools import LRUCache
from graphql import (
    DocumentNode,
    GraphQLError,
    GraphQLSchema,
    GraphQLSyntaxError,
    OverlappingFieldsCanBeMergedRule,
    ValidationContext,
    parse,
    specified_rules,
)
from graphql.validation.validate import ValidationAbortedError
from strawberry.extensions import SchemaExtension
from strawberry.schema.schema import validate_document

from domain.records.callers import Caller
from jazz.runtime.scheduler import Scheduler
from jazz.web.errors import over_limit
from jazz.web.graphql.cost import too_deep
from jazz.web.limits import MAX_DOCUMENT_CHARACTERS, MAX_DOCUMENT_TOKENS, MAX_FIELD_COMPARISONS

CACHE_BYTES = 32 * 1024 * 1024
LONGEST_CACHED_DOCUMENT = 50_000
_BYTES_PER_TOKEN = 600
_BYTES_PER_CHARACTER = 8  # The source and the literals cut from it, at up to four bytes each.
_SPECIFIED_RULES = frozenset(specified_rules)


class Validated(NamedTuple):
    document: DocumentNode
    errors: Sequence[GraphQLError] = ()


class DocumentCache:
    """Keyed by text: a front end sends the same few documents again and again."""

    def __init__(self) -> None:
        self._scheduler = Scheduler("jazz-validate", threads=2)
        self._lock = threading.Lock()
        self._valid: LRUCache[str, tuple[Validated, int]] = LRUCache(CACHE_BYTES, lambda entry: entry[1])

    async def load(self, caller: Caller, schema: GraphQLSchema, text: str) -> Validated:
        """Raises for bad syntax, or a limit."""
        if len(text) > MAX_DOCUMENT_CHARACTERS:
            raise over_limit(
                f"The document is longer than the limit of {MAX_DOCUMENT_CHARACTERS:,} characters. "
                "Send long text in variables."
            )
        return self._cached(text) or await self._scheduler.run(caller, partial(self._validate, schema, text))

    def close(self) -> None:
        self._scheduler.close(wait=False)

    def _cached(self, text: str) -> Validated | None:
        with self._lock:
            entry = self._valid.get(text)
        return entry[0] if entry else None

    def _validate(self, schema: GraphQLSchema, text: str) -> Validated:
        if cached := self._cached(text):  # By a request that was ahead of this one in the queue.
            return cached
        document = _parse(text)
        errors = validate_document(schema, document, _BOUNDED_RULES)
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
        """Validates here too, because a second hook would slow every request."""
        execution = self.execution_context
        caller, schema = execution.context.caller, execution.schema._schema
        document, errors = await self._documents.load(caller, schema, execution.query or "")
        execution.graphql_document = document
        execution.pre_execution_errors = list(errors) or None
        # Rules that other extensions added are left for Strawberry to run.
        added = (rule for rule in execution.validation_rules if rule not in _SPECIFIED_RULES)
        execution.validation_rules = tuple(added)
        yield


def _parse(text: str) -> DocumentNode:
    try:
        return parse(text, max_tokens=MAX_DOCUMENT_TOKENS, allow_empty_selection_sets=False)
    except GraphQLSyntaxError as error:
        # The parser reports its own limits as bad syntax.
        if error.description.startswith("Document is nested too deeply"):
            raise too_deep() from None
        if error.description.startswith("Document contains more than"):
            message = f"The document has more than the limit of {MAX_DOCUMENT_TOKENS:,} tokens."
            raise over_limit(message) from None
        raise


class _BoundedOverlapRule(OverlappingFieldsCanBeMergedRule):
    """The rule compares each pair of fields of one name, at two units a pair. Its own budget is too high."""

    def __init__(self, context: ValidationContext) -> None:
        super().__init__(context)
        self.rule_context.remaining_complexity_budget = 2 * MAX_FIELD_COMPARISONS


_BOUNDED_RULES = tuple(
    _BoundedOverlapRule if rule is OverlappingFieldsCanBeMergedRule else rule for rule in specified_rules
)
