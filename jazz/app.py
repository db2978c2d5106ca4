"""The one place where Jazz is put together."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import (
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
    closing,
    contextmanager,
    suppress,
)
from datetime import UTC, datetime
from functools import partial

import sqlalchemy as sa
from starlette.applications import Starlette

from domain.ports import Clock, Store
from domain.ports.model import Embedder, ModelFailure
from domain.records.callers import OPERATOR, Caller
from domain.records.governance import Plan
from domain.records.signals import SignalHub
from domain.use_cases.conversations.temporary import deleting_job
from domain.use_cases.embedding import embedding_jobs
from domain.use_cases.files.uploads import FileService
from domain.use_cases.housekeeping import job_kinds, recover_replies
from domain.use_cases.jobs import JobRunner
from domain.use_cases.replies.dependencies import Dependencies, ReplyPolicy
from domain.use_cases.replies.service import ReplyService
from domain.use_cases.services import Services
from jazz.assistants import read_assistants
from jazz.demo.samples import seed
from jazz.files.reader import ProcessFileReader
from jazz.gateway import create_gateway
from jazz.gateway.embedders import open_embedder
from jazz.gateway.streams.internals import close_connections
from jazz.json_schema.checker import BoundedChecker
from jazz.markdown.renderer import MarkdownRenderer
from jazz.observability import Observability
from jazz.ranking.retriever import IndexRetriever
from jazz.settings import Settings
from jazz.storage.databases.clock import DatabaseClock
from jazz.storage.migrations import Migrating
from jazz.storage.store import SqlStore, connect, open_sql_store
from jazz.tools import create_toolsets

system_clock: Clock = partial(datetime.now, UTC)


def open_store(
    settings: Settings,
    clock: Clock = system_clock,
    signals: SignalHub | None = None,
    *,
    migrating: Migrating = "always",
) -> AbstractContextManager[SqlStore]:
    """A migrated store. Raises StorageError where the database cannot be used."""
    database = connect(settings.database_url, settings.database_listen_url)
    default_plan = Plan(monthly_tokens=settings.default_monthly_tokens)
    return open_sql_store(
        database, clock, signals or SignalHub(), default_plan, settings.platform_workspace, migrating
    )


@contextmanager
def open_files(settings: Settings, store: Store) -> Iterator[FileService]:
    with closing(ProcessFileReader()) as reader:
        yield FileService(store, reader, settings.file_bytes_per_person)


def create_app(settings: Settings, *, demo: bool = False, clock: Clock | None = None) -> Starlette:
    from jazz.web.app import (
        create_web_app,
    )  # It is a third of the start of a command, which needs none of it.

    observability = Observability(settings)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[dict[str, Services]]:
        async with _open_services(settings, observability, clock or _real_clock(settings)) as services:
            if demo:
                await seed(services)
            app.state.services = services
            yield {"services": services}

    return create_web_app(settings, lifespan=lifespan, demo=demo, observability=observability)


@asynccontextmanager
async def _open_services(
    settings: Settings, observability: Observability, clock: Clock
) -> AsyncIterator[Services]:
    async with AsyncExitStack() as opened:
        opened.callback(observability.close)
        signals = SignalHub()
        store = opened.enter_context(open_store(settings, clock, signals))
        _report_pool_use(store.database.engine, observability)
        store.on_outage(observability.database_failed)
        opened.enter_context(store.listening())
        embedder = await opened.enter_async_context(open_embedder(settings))
        dependencies = await _open_dependencies(opened, settings, store, embedder, observability)
        replies = ReplyService(dependencies, signals)
        renderer = opened.enter_context(closing(MarkdownRenderer()))
        files = opened.enter_context(open_files(settings, store))
        kinds = job_kinds(store, files, clock)
        kinds += embedding_jobs(store, embedder, settings.first_token_seconds)
        jobs = JobRunner(store, kinds, clock, settings.reply_lease_seconds)
        loops = []
        if isinstance(clock, DatabaseClock):
            await clock.synchronize(store)
            loops.append(clock.keep_synchronized(store))
        loops += [replies.serve(), jobs.serve(), recover_replies(dependencies, replies.runner.runs)]
        background = asyncio.gather(*loops, return_exceptions=True)
        try:
            yield Services(store, replies, signals, renderer, files, dependencies.retriever)
        finally:
            await replies.runner.drain()
            background.cancel()
            await asyncio.gather(background, return_exceptions=True)


@asynccontextmanager
async def open_for_evaluation(settings: Settings, models: Mapping[str, str]) -> AsyncIterator[Dependencies]:
    """It does none of a server's work, since its settings may not be the server's."""
    async with AsyncExitStack() as opened:
        observability, clock = opened.enter_context(closing(Observability(settings))), _real_clock(settings)
        store = opened.enter_context(open_store(settings, clock, migrating="never"))
        if isinstance(clock, DatabaseClock):
            await clock.synchronize(store)
        embedder = await opened.enter_async_context(open_embedder(settings))
        if embedder and not embedder.is_provider:
            # Until it has loaded, questions would be ranked by words alone.
            with suppress(ModelFailure):
                await embedder.embed(Caller(OPERATOR, OPERATOR), ["."])
        dependencies = await _open_dependencies(opened, settings, store, embedder, observability, models)
        jobs = JobRunner(store, [deleting_job(store)], clock, settings.reply_lease_seconds)
        opened.callback(asyncio.create_task(jobs.serve()).cancel)
        yield dependencies


async def _open_dependencies(
    opened: AsyncExitStack,
    settings: Settings,
    store: Store,
    embedder: Embedder | None,
    observability: Observability,
    more_models: Mapping[str, str] | None = None,
) -> Dependencies:
    toolsets = await opened.enter_async_context(create_toolsets(settings))
    opened.push_async_callback(close_connections)
    gateway = await opened.enter_async_context(create_gateway(settings, more_models))
    schemas = opened.enter_context(closing(BoundedChecker()))
    sheets = opened.enter_context(closing(ProcessFileReader()))
    retriever = IndexRetriever(store, embedder, settings)
    return Dependencies(
        store, gateway, toolsets, retriever, sheets, schemas, observability, _policy(settings)
    )


def _real_clock(settings: Settings) -> Clock:
    return system_clock if settings.uses_sqlite else DatabaseClock()


def _report_pool_use(engine: sa.Engine, observability: Observability) -> None:
    in_use: set[object] = set()

    @sa.event.listens_for(engine, "checkout")
    def taken(_connection: object, record: object, _proxy: object) -> None:
        in_use.add(record)
        observability.pool_changed(len(in_use))

    @sa.event.listens_for(engine, "checkin")
    def returned(_connection: object, record: object) -> None:
        in_use.discard(record)
        observability.pool_changed(len(in_use))


def _policy(settings: Settings) -> ReplyPolicy:
    return ReplyPolicy(
        organization_name=settings.organization_name,
        assistants=read_assistants(settings),
        max_output_tokens=settings.max_output_tokens,
        first_token_seconds=settings.first_token_seconds,
        answer_seconds=settings.answer_seconds,
        tool_seconds=settings.tool_seconds,
        lease_seconds=settings.reply_lease_seconds,
        drain_seconds=settings.drain_seconds,
        replies_per_minute=settings.replies_per_minute,
        running_replies_per_person=settings.running_replies_per_person,
    )
