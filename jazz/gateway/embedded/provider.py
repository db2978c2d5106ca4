"""The embedded model as a LiteLLM custom provider. Importing this imports LiteLLM."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from domain.use_cases.files.citations import missing_marks
from jazz.gateway.embedded.engine import Engine
from jazz.gateway.library import load_litellm

litellm = load_litellm()

_PROVIDER = "embedded"


class _Provider(litellm.CustomLLM):  # type: ignore[name-defined, misc]
    async def astreaming(
        self, *, model: str, messages: list[Any], optional_params: dict[str, Any], client: Engine, **_: Any
    ) -> AsyncIterator[dict[str, Any]]:
        limits = optional_params["max_prompt_tokens"], optional_params["max_tokens"]
        answer = ""
        async with aclosing(client.answer(list(map(_with_question_named, messages)), *limits)) as events:
            async for event in events:
                if event.get("error") == "too_long":
                    raise litellm.ContextWindowExceededError("The prompt is too long.", model, _PROVIDER)
                if "error" in event:
                    raise litellm.InternalServerError("The model stopped.", _PROVIDER, model)
                answer += event["text"]
                text = event["text"] + (
                    missing_marks(answer, messages[-1]["content"]) if event["finish"] else ""
                )
                yield {"text": text, "is_finished": False, "finish_reason": "", "usage": None}
                if event["finish"]:
                    yield _last_chunk(event["finish"], *event["usage"])
                    return


def _with_question_named(message: dict[str, str]) -> dict[str, str]:
    """Without the label, a small model often takes the question for the title of a passage to write."""
    return message | {"content": message["content"].replace("</files>\n\n", "</files>\n\nQuestion: ")}


def _last_chunk(finish: str, prompt: int, answer: int) -> dict[str, Any]:
    usage = {"prompt_tokens": prompt, "completion_tokens": answer, "total_tokens": prompt + answer}
    return {"text": "", "is_finished": True, "finish_reason": finish, "usage": usage}


litellm.custom_provider_map.append({"provider": _PROVIDER, "custom_handler": _Provider()})


def arguments_for(engine: Engine, max_prompt_tokens: int) -> dict[str, Any]:
    """What LiteLLM needs to reach that engine."""
    return {"model": f"{_PROVIDER}/local", "client": engine, "max_prompt_tokens": max_prompt_tokens}
