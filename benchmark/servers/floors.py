"""What the libraries cost with nothing of Jazz's around them: no sign-in, storage or watcher."""

import argparse
import time
from datetime import datetime

import strawberry
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from strawberry.asgi import GraphQL
from strawberry.extensions import ParserCache, ValidationCache

from benchmark.inputs.corpus import Corpus, History
from benchmark.servers.clients import PAGE_SIZE
from benchmark.sizes import SEED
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


def create_app(history: History) -> Starlette:
    set_litellm_environment()
    import litellm

    settings = Settings()

    async def reply(request: Request) -> JSONResponse:
        """LiteLLM as its documentation calls it."""
        question = await request.json()
        asked, first_token, pieces = time.perf_counter(), 0.0, []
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
                first_token = first_token or time.perf_counter()
                pieces.append(chunk.choices[0].delta.content)
        times = {"first_token_seconds": first_token - asked, "seconds": time.perf_counter() - asked}
        return JSONResponse({"text": "".join(pieces), **times})

    routes = [
        Route("/ready", JSONResponse(True)),
        Route("/reply", reply, methods=["POST"]),
        Route("/graphql", GraphQL(bare_schema(history))),
    ]
    return Starlette(routes=routes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chats", type=int)
    parser.add_argument("--port", type=int, required=True)
    options = parser.parse_args()
    app = create_app(History(Corpus(SEED), "reader", options.chats))
    uvicorn.run(app, host="127.0.0.1", port=options.port, access_log=False)


if __name__ == "__main__":
    main()
