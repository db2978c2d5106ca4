"""Parsed and validated documents, cached by their text: a front end sends the same few again and again."""

from collections.abc import Sequence

from cachetools import LRUCache
from graphql import DocumentNode, GraphQLError, GraphQLSchema, parse, specified_rules
from starlette.concurrency import run_in_threadpool
from strawberry.schema.schema import validate_document

from jazz.web.cost import too_deep
from jazz.web.errors import over_limit
from jazz.web.limits import MAX_DOCUMENT_CHARACTERS, MAX_DOCUMENT_TOKENS

CACHE_BYTES = 32 * 1024 * 1024
LONGEST_CACHED_DOCUMENT = 50_000
_BYTES_PER_TOKEN = 600
_BYTES_PER_CHARACTER = 8  # The source and the literals cut from it, at up to four bytes each.


class InvalidDocument(Exception):
    def __init__(self, errors: Sequence[GraphQLError]) -> None:
        self.errors = errors


class Documents:
    def __init__(self, schema: GraphQLSchema) -> None:
        self._schema = schema
        self._cache: LRUCache[str, tuple[DocumentNode, int]] = LRUCache(CACHE_BYTES, lambda entry: entry[1])

    async def load(self, text: str) -> DocumentNode:
        if cached := self._cache.get(text):
            return cached[0]
        if len(text) > MAX_DOCUMENT_CHARACTERS:
            raise over_limit(
                f"The document is longer than the limit of {MAX_DOCUMENT_CHARACTERS:,} characters. "
                "Send long text in variables."
            )
        # The largest documents take a good part of a second, which other requests should not wait for.
        document = await run_in_threadpool(self._compile, text)
        if len(text) <= LONGEST_CACHED_DOCUMENT:
            size = document.token_count * _BYTES_PER_TOKEN + len(text) * _BYTES_PER_CHARACTER
            self._cache[text] = document, size
        return document

    def _compile(self, text: str) -> DocumentNode:
        try:
            document = parse(text, max_tokens=MAX_DOCUMENT_TOKENS, allow_empty_selection_sets=False)
        except GraphQLError as error:
            # The parser tells its limits from bad syntax only by the message.
            if f"more than {MAX_DOCUMENT_TOKENS} tokens" in error.message:
                message = f"The document has more than the limit of {MAX_DOCUMENT_TOKENS:,} tokens."
                raise over_limit(message) from None
            if "too deeply" in error.message:
                raise too_deep() from None
            raise InvalidDocument([error]) from None
        if errors := validate_document(self._schema, document, tuple(specified_rules)):
            raise InvalidDocument(errors)
        return document
