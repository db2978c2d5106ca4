"""Calling the embedding model. A provider's call needs the AI switch and allowance, and is in the ledger."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from hashlib import sha256

from domain.ports import Store, Transaction
from domain.ports.model import Embedder, Embedding, FailureKind, ModelFailure, TokenCount
from domain.records.callers import OPERATOR, Caller
from domain.records.errors import JazzError
from domain.records.governance import ModelRequestPurpose, ModelRequestStatus
from domain.records.ids import IdKind, new_id
from domain.records.library.files import MAX_PASSAGE_LENGTH, Query
from domain.records.replies.reply import Lease
from domain.use_cases.governance import metering
from domain.use_cases.governance.metering import Claim, Spending
from domain.use_cases.replies.failures import ai_disabled
from domain.use_cases.replies.prompting.tokens import tokens_of_text

logger = logging.getLogger("jazz.embedding")

# With the search by words that follows, it is under a second.
_QUESTION_SECONDS = 0.8
_SECONDS_TO_SETTLE = 10


async def embed_question(
    store: Store, embedder: Embedder, caller: Caller, queries: Sequence[Query]
) -> dict[str, bytes] | None:
    """The vectors of the queries' texts, or None if words alone must do."""
    texts = list({text: None for query in queries for text in query})
    try:
        shortened = [text[:MAX_PASSAGE_LENGTH] for text in texts]
        vectors = await call_model(store, embedder, caller, shortened, _QUESTION_SECONDS)
    except ModelFailure as failure:
        logger.warning("A question was ranked by words, as the embedding model failed: %s", failure.reason)
    except JazzError:
        pass  # The switch is off, or the allowance is spent. A reply reports that itself.
    else:
        return dict(zip(texts, vectors, strict=True))
    return None


async def call_model(
    store: Store, embedder: Embedder, caller: Caller, texts: Sequence[str], seconds: float
) -> list[bytes]:
    """Raises ModelFailure, also after `seconds`. With AI_DISABLED or ALLOWANCE_EXCEEDED, nothing was sent."""
    if not embedder.is_provider:
        # A job waits for as long as a busy computer takes.
        return (await _embed(embedder, caller, texts, None if caller.job else seconds)).vectors
    write, estimate = store.write if caller.job else store.write_urgent, tokens_of_text(*texts)
    prompt_hash = sha256("\n".join(texts).encode()).hexdigest()
    request_id = await write(caller, _reserve, embedder.name, prompt_hash, estimate, seconds)
    status, spending, started = ModelRequestStatus.FAILED, Spending(), time.monotonic()
    try:
        vectors, tokens = await _embed(embedder, caller, texts, seconds)
        count, status = TokenCount(tokens or estimate), ModelRequestStatus.COMPLETED
        spending = Spending(count, estimated=not tokens, cost_usd=embedder.price(count.input))
        return vectors
    finally:
        spending = replace(spending, latency_ms=round(1000 * (time.monotonic() - started)))
        # The call is paid for even if its job has been lost.
        await store.write_urgent(replace(caller, job=None), _settle, request_id, status, spending)


async def _embed(
    embedder: Embedder, caller: Caller, texts: Sequence[str], seconds: float | None
) -> Embedding:
    try:
        async with asyncio.timeout(seconds):
            return await embedder.embed(caller, texts)
    except TimeoutError:
        raise ModelFailure(FailureKind.TRANSIENT, f"it took over {seconds} seconds") from None


def _reserve(tx: Transaction, model: str, prompt_hash: str, tokens: int, seconds: float) -> str:
    settings, request_id = tx.workspace.settings(), new_id(IdKind.MODEL_REQUEST)
    if not settings.ai_enabled:
        raise ai_disabled()
    is_free = tx.caller.job is not None and tx.caller.person_id == OPERATOR
    purpose = ModelRequestPurpose.EMBEDDING
    claim = Claim(request_id, purpose, request_id, 1, model, prompt_hash, tx.now, tokens, is_free=is_free)
    metering.lock_allowance(tx, settings)
    metering.reserve(tx, settings, claim)
    # If this instance dies, another finds the lease run out, and settles the call as it does a reply's.
    expires_at = tx.now + timedelta(seconds=seconds + _SECONDS_TO_SETTLE)
    tx.leases.add(Lease(request_id, None, "", expires_at, request_id))
    return request_id


def _settle(tx: Transaction, request_id: str, status: ModelRequestStatus, spending: Spending) -> None:
    tx.leases.release(request_id)
    if reservation := tx.reservations.of_subject(request_id):
        metering.settle(tx, reservation, status, spending)
