"""What the libraries cost with nothing of Jazz's around them: no sign-in, storage or watcher."""

import argparse
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from datetime import datetime

import strawberry
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from strawberry.asgi import GraphQL
from strawberry.extensions import ParserCache, ValidationCache

from benchmark.clients import PAGE_SIZE
from benchmark.corpus import Corpus, History
from domain.ports.model import ModelCall, PromptTurn, TextDelta
from jazz.runtime.process import set_litellm_environment
from jazz.settings import Settings

INSTRUCTION = "Answer concisely."


@strawberry.type
class Reply:
    id: strawberry.ID


@strawberry.type
class Conversation:
    id: strawberry.ID
    title: str
    created_at: datetime
    updated_at: datetime
    archived_at: datetime | None
    running_replies: list[Reply]


@strawberry.type
class ConversationConnection:
    nodes: list[Conversation]


def bare_schema(history: History) -> strawberry.Schema:
    chats = map(history.chat, range(min(history.size, PAGE_SIZE)))
    rows = [
        Conversation(
            id=strawberry.ID(f"conv_{index:022}"),
            title=chat.title,
            created_at=chat.time_of(0),
            updated_at=chat.updated_at,
            archived_at=None,
            running_replies=[],
        )
        for index, chat in enumerate(chats)
    ]

    @strawberry.type
    class Query:
        @strawberry.field
        def conversations(self, first: int) -> ConversationConnection:
            return ConversationConnection(nodes=rows[:first])

    return strawberry.Schema(Query, extensions=[ParserCache, ValidationCache])


class Listener:
    def __init__(self) -> None:
        self.asked = time.perf_counter()
        self.first_token_seconds = 0.0
        self.pieces: list[str] = []

    def on_text(self, text: str) -> None:
        if not self.pieces:
            self.first_token_seconds = time.perf_counter() - self.asked
        self.pieces.append(text)


Loop = Callable[[str, Listener], Awaitable[None]]


@asynccontextmanager
async def litellm_loop(settings: Settings) -> AsyncIterator[Loop]:
    """LiteLLM as its documentation calls it."""
    set_litellm_environment()
    import litellm

    async def loop(question: str, listener: Listener) -> None:
        stream = await litellm.acompletion(
            model=settings.model,
            api_base=settings.model_api_base,
            api_key=settings.model_api_key,
            messages=[{"role": "system", "content": INSTRUCTION}, {"role": "user", "content": question}],
            max_tokens=settings.max_output_tokens,
            stream=True,
            stream_options={"include_usage": True},
        )
        async for chunk in stream:
            if chunk.choices and chunk.choices[0].delta.content:
                listener.on_text(chunk.choices[0].delta.content)

    yield loop


@asynccontextmanager
async def gateway_loop(settings: Settings) -> AsyncIterator[Loop]:
    """LiteLLM as Jazz's gateway sets it up and calls it, which is its share of a reply."""
    from jazz.gateway import create_gateway

    async with create_gateway(settings) as gateway:
        model = (await gateway.profiles())[0].name
        await gateway.prepare(model)

        async def loop(question: str, listener: Listener) -> None:
            turns = [PromptTurn("system", INSTRUCTION), PromptTurn("user", question)]
            async for event in gateway.stream(ModelCall(model, turns, settings.max_output_tokens)):
                if isinstance(event, TextDelta):
                    listener.on_text(event.text)

        yield loop


LOOPS: dict[str, Callable[[Settings], AbstractAsyncContextManager[Loop]]] = {
    "litellm": litellm_loop,
    "gateway": gateway_loop,
}


def create_app(loop_name: str, history: History) -> Starlette:
    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[dict[str, Loop]]:
        async with LOOPS[loop_name](Settings()) as loop:
            yield {"loop": loop}

    async def reply(request: Request) -> JSONResponse:
        question = await request.json()
        listener = Listener()
        await request.state.loop(question, listener)
        return JSONResponse(
            {
                "text": "".join(listener.pieces),
                "first_token_seconds": listener.first_token_seconds,
                "seconds": time.perf_counter() - listener.asked,
            }
        )

    routes = [
        Route("/ready", JSONResponse(True)),
        Route("/reply", reply, methods=["POST"]),
        Route("/graphql", GraphQL(bare_schema(history))),
    ]
    return Starlette(routes=routes, lifespan=lifespan)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loop", choices=LOOPS)
    parser.add_argument("seed", type=int)
    parser.add_argument("chats", type=int)
    parser.add_argument("--port", type=int, required=True)
    options = parser.parse_args()
    app = create_app(options.loop, History(Corpus(options.seed), "reader", options.chats))
    uvicorn.run(app, host="127.0.0.1", port=options.port, access_log=False)


if __name__ == "__main__":
    main()
