"""Turning questions and passages into vectors, for ranking by meaning.

A provider's call needs the AI switch and allowance, and is in the ledger. A job embeds a corpus's passages.
"""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

from domain.ports import Store, Transaction
from domain.ports.model import Embedder, Embedding, FailureKind, ModelFailure, TokenCount
from domain.records.callers import OPERATOR, Caller
from domain.records.errors import ErrorCode, JazzError
from domain.records.governance import ModelRequestPurpose, ModelRequestStatus
from domain.records.ids import IdKind, new_id
from domain.records.jobs import EMBED
from domain.records.library.files import MAX_PASSAGE_LENGTH, Query
from domain.records.library.knowledge import Member
from domain.records.replies.reply import Lease
from domain.use_cases.governance import metering
from domain.use_cases.governance.metering import Claim, Spending
from domain.use_cases.jobs import JobKind
from domain.use_cases.replies.failures import ai_disabled
from domain.use_cases.replies.prompting.tokens import tokens_of_text

logger = logging.getLogger("jazz.embedding")

# With the search by words that follows, it is under a second.
_QUESTION_SECONDS = 0.8
_SECONDS_TO_SETTLE = 10
_PASSAGES_AT_ONCE = 32
_RETRY_SECONDS = (1, 4)
_REFUSALS = {
    ErrorCode.AI_DISABLED: "AI is switched off in this workspace.",
    ErrorCode.ALLOWANCE_EXCEEDED: "Too little of this month's allowance is left.",
}


class _Waiting(NamedTuple):
    member: Member
    # A digest of each passage's text, which names its vector.
    digests: list[str]
    # The texts that have no vector, by digest.
    missing: dict[str, str]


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


def embedding_jobs(store: Store, embedder: Embedder | None, seconds: float) -> list[JobKind]:
    """`seconds` is how long one call to a provider may take."""
    if embedder is None:
        return [JobKind(EMBED, lambda *_: asyncio.sleep(0))]
    return [
        JobKind(EMBED, partial(_embed_some, store, embedder, seconds)),
        JobKind("resume_embedding", lambda *_: resume(store, embedder), every=timedelta(minutes=1)),
    ]


async def resume(store: Store, embedder: Embedder, workspace_id: str | None = None) -> None:
    """Adds the jobs for what failed, what another model embedded, and what came while there was none."""
    for payer, holder_ids in (await store.upkeep.awaiting_vectors(embedder.version)).items():
        if workspace_id in (None, payer.workspace_id):
            await store.write(payer, _add_jobs, holder_ids)


async def _embed_some(
    store: Store, embedder: Embedder, seconds: float, caller: Caller, holder_id: str
) -> bool:
    """It runs as whoever pays. After a failure it ends, and `resume` starts it again."""
    model = embedder.version
    files = await store.read_heavy(caller, _next_files, holder_id, model)
    missing = (
        ((file.member.file_id, digest), text) for file in files for digest, text in file.missing.items()
    )
    batch = dict(islice(missing, _PASSAGES_AT_ONCE))
    if batch:
        try:
            vectors = await _with_retries(store, embedder, caller, list(batch.values()), seconds)
        except ModelFailure as failure:
            logger.error("Embedding failed, and is tried again in a minute: %s", failure.reason)
            return await store.write(caller, _fail, holder_id, model, "The embedding model failed.")
        except JazzError as refusal:
            if refusal.code not in _REFUSALS:
                raise
            return await store.write(caller, _fail, holder_id, model, _REFUSALS[refusal.code])
        await store.write(caller, lambda tx: tx.vectors.add(dict(zip(batch, vectors, strict=True))))
    # A transaction of its own: holding files' locks while waiting for the corpus's could deadlock.
    if done := [file for file in files if all((file.member.file_id, each) in batch for each in file.missing)]:
        await store.write(caller, _finish, holder_id, model, done)
    return bool(files)


async def _with_retries(
    store: Store, embedder: Embedder, caller: Caller, texts: Sequence[str], seconds: float
) -> list[bytes]:
    for pause in _RETRY_SECONDS:
        try:
            return await call_model(store, embedder, caller, texts, seconds)
        except ModelFailure as failure:
            if failure.kind is not FailureKind.TRANSIENT:
                raise
            await asyncio.sleep(min(failure.retry_after_seconds or pause, seconds))
    return await call_model(store, embedder, caller, texts, seconds)


def _next_files(tx: Transaction, holder_id: str, model: str) -> list[_Waiting]:
    files: list[_Waiting] = []
    for member, file in tx.vectors.waiting(holder_id, model, _PASSAGES_AT_ONCE):
        texts = [f"{file.label}\n{passage.text}" for passage in tx.contents.whole(file)]
        digests = [sha256(f"{model}\n{text}".encode()).hexdigest()[:24] for text in texts]
        stored = tx.vectors.digests(file.id)
        missing = {digest: text for digest, text in zip(digests, texts, strict=True) if digest not in stored}
        files.append(_Waiting(member, digests, missing))
        if sum(len(each.digests) for each in files) >= _PASSAGES_AT_ONCE:
            break
    return files


def _finish(tx: Transaction, holder_id: str, model: str, files: Sequence[_Waiting]) -> None:
    for file in files:
        tx.vectors.finish(holder_id, file.member, model, file.digests)


def _fail(tx: Transaction, holder_id: str, model: str, cause: str) -> bool:
    tx.vectors.fail(holder_id, model, f"{cause} It is found only by its words, until another try succeeds.")
    return False


def _add_jobs(tx: Transaction, holder_ids: Sequence[str]) -> None:
    for holder_id in holder_ids:
        tx.jobs.add(EMBED, holder_id, person_id=tx.caller.person_id)
