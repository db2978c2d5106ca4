"""Streams written out chunk by chunk, and a way to read one with either reader."""

import asyncio
import json
from dataclasses import dataclass

from domain.ports.model import Accepted, ModelCall, ModelFailure, PromptTurn, TextDelta
from jazz.gateway.completion import complete
from jazz.gateway.streams.pace import Pace
from tests.support.provider import Script

DONE = "data: [DONE]\n\n"


def event(chunk):
    return f"data: {json.dumps(chunk, separators=(',', ':'), ensure_ascii=False)}\n\n"


def choice(finish=None, **delta):
    ending = {"finish_reason": finish} if finish else {}
    return event({"choices": [{"index": 0, "delta": delta, **ending}]})


def usage(prompt, completion, **more):
    return event({"choices": [], "usage": {"prompt_tokens": prompt, "completion_tokens": completion, **more}})


def tool_call(index, id=None, name=None, arguments=None):
    function = {"name": name, "arguments": arguments}
    return choice(tool_calls=[{"index": index, "id": id, "type": "function", "function": function}])


def message_start(**counts):
    return event({"type": "message_start", "message": {"usage": counts} if counts else {}})


def block_delta(kind, **fields):
    return event({"type": "content_block_delta", "index": 0, "delta": {"type": kind, **fields}})


def block(kind, *deltas, **fields):
    start = event({"type": "content_block_start", "index": 0, "content_block": {"type": kind, **fields}})
    return "".join([start, *deltas, event({"type": "content_block_stop", "index": 0})])


def message_end(reason, **counts):
    ending = {
        "type": "message_delta",
        "delta": {"stop_reason": reason},
        **({"usage": counts} if counts else {}),
    }
    return event(ending) + event({"type": "message_stop"})


@dataclass
class Reader:
    """Calls the gateway as the domain does, on one event loop, so that connections are kept."""

    provider: object
    runner: asyncio.Runner

    def stream(self, model, script, *, direct=True):
        self.provider.queue(script if isinstance(script, Script) else Script(raw=[script]))
        settings = self.provider.settings(model)
        arguments = {"model": model, "api_base": settings["model_api_base"], "api_key": "key"}
        return complete(
            ModelCall(model, [PromptTurn("user", "?")], 100), arguments, Pace(), allow_direct=direct
        )

    async def collect(self, model, script, *, direct=True):
        """The events, and then the kind of any failure. Request ids and cuts in the text differ, so go."""
        events = []
        try:
            async for each in self.stream(model, script, direct=direct):
                if isinstance(each, TextDelta) and isinstance(events[-1], TextDelta):
                    each = TextDelta(events.pop().text + each.text)
                events.append(Accepted() if isinstance(each, Accepted) else each)
        except ModelFailure as failure:
            events.append(failure.kind)
        return events

    def read(self, model, script, *, direct=True):
        return self.runner.run(self.collect(model, script, direct=direct))
