"""The routes and what wraps them."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from typing import Any

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.types import Lifespan

from domain.records.callers import Caller
from domain.records.errors import Unavailable
from domain.use_cases.services import Services
from jazz.demo.samples import DEMO_CALLER
from jazz.observability import Observability
from jazz.observability.middleware import ObserveRequests
from jazz.settings import Settings
from jazz.web.ag_ui import ag_ui_route
from jazz.web.audit import audit_route
from jazz.web.console import console_routes
from jazz.web.files import file_routes
from jazz.web.graphiql import graphiql_page
from jazz.web.graphql.documents import DocumentCache
from jazz.web.graphql.operations import served_schema
from jazz.web.graphql.view import GraphQLView
from jazz.web.middleware import DemoGuard, ErrorBoundary
from jazz.web.sign_in.auth import Session, SignIn, TokenSignIn
from jazz.web.subscriptions import open_streams
from jazz.web.transfer import transfer_routes
from jazz.web.wire import json_response
from resolvers import Extension, SchemaBuilder, build_schema
from resolvers.subgraph import build_subgraph


def create_web_app(
    settings: Settings,
    *,
    lifespan: Lifespan[Starlette],
    demo: bool,
    observability: Observability,
    extensions: Sequence[Extension] = (),
) -> Starlette:
    """`lifespan` yields `{"services": Services}`. Setting `app.state.closing` ends the open event streams."""
    sign_in: SignIn = _demo_sign_in if demo else TokenSignIn(settings)
    streams = open_streams()
    caches = ExitStack()
    closing = asyncio.Event()
    graphiql = graphiql_page(needs_token=not demo) if demo or settings.graphiql else None

    def graphql_routes(path: str, build: SchemaBuilder, page: Response | None = None) -> list[BaseRoute]:
        documents = DocumentCache()
        caches.callback(documents.close)
        view = GraphQLView(served_schema(build, documents, streams, extensions), sign_in, closing, page)
        return [Route(path, view, methods=["GET", "POST"]), WebSocketRoute(path, view)]

    async def authenticate(request: HTTPConnection) -> Caller:
        return (await sign_in(request.headers.get("authorization"))).caller

    @asynccontextmanager
    async def lifespan_with_documents(app: Starlette) -> AsyncIterator[Any]:
        with caches:
            async with lifespan(app) as state:
                yield state

    app = Starlette(
        routes=[
            *graphql_routes("/graphql", build_schema, graphiql),
            *(graphql_routes("/subgraph", build_subgraph) if settings.subgraph else ()),
            ag_ui_route(sign_in, streams, closing),
            Route("/healthz", _alive),
            Route("/readyz", _ready),
            Route("/metrics", observability.metrics.endpoint),
            audit_route(authenticate),
            *transfer_routes(authenticate),
            *file_routes(authenticate),
            *console_routes(demo),
        ],
        middleware=[
            Middleware(ObserveRequests, observability),
            *_guards(settings, demo),
            Middleware(ErrorBoundary),
        ],
        lifespan=lifespan_with_documents,
    )
    app.state.closing = closing
    return app


def _guards(settings: Settings, demo: bool) -> list[Middleware]:
    guards = [Middleware(DemoGuard, settings.cors_origins)] if demo else []
    if settings.cors_origins:
        cors = Middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST", "PUT", "DELETE"],
            allow_headers=["*"],  # Clients add their own, for tracing. No cookie is ever read.
            expose_headers=["Content-Disposition", "Retry-After", "X-Request-Id"],
            max_age=7200,
        )
        guards.append(cors)
    return guards


async def _demo_sign_in(authorization: object) -> Session:
    return Session(DEMO_CALLER)


async def _alive(request: Request) -> Response:
    return json_response({"status": "ok"})


async def _ready(request: Request) -> Response:
    services: Services = request.state.services
    if services.replies.runner.draining:
        raise Unavailable("This instance is shutting down.")
    await services.store.ping()
    return json_response({"status": "ok"})
