"""The program that fetches and runs the embedded model, in a process of its own.

It reads messages: {id, messages, max_prompt_tokens, max_tokens} starts an answer, and {id} stops it.
It writes {state} until the model is ready, then {id, text, finish, usage} or {id, error}.
It ends when its input does, so it cannot outlive the server.
"""

import importlib
import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from huggingface_hub.utils.tqdm import tqdm

from jazz.runtime.child import read_message, silence, take_output, write_message

MODEL_FILES = [
    "config.json",
    "generation_config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
    "model*.safetensors",
    "model.safetensors.index.json",
]
# Left to pick its likeliest token, a model this small repeats itself until the output limit.
_SAMPLING = {"temperature": 0.4, "top_k": 40, "top_p": 0.9, "repetition_penalty": 1.1, "dry_multiplier": 0.8}


class _Progress(tqdm):
    """The hub draws three bars. This keeps the one that has the size of the whole download."""

    def __init__(self, *, name: str | None = None, **options: Any) -> None:
        options["disable"] = name != "huggingface_hub.snapshot_download" or not sys.stderr.isatty()
        options["bar_format"] = "Downloading the model: {percentage:3.0f}%|{bar}| {n_fmt}B of {total_fmt}B"
        super().__init__(name=name, **options)  # type: ignore[no-untyped-call]


class Worker:
    def __init__(self) -> None:
        self._output = take_output()
        self._writing = threading.Lock()
        self._wanted: set[int] = set()
        # Reading a prompt cannot be stopped, so a retry joins the read that is under way.
        self._askers: dict[str, set[int]] = {}
        self._joining = threading.Lock()
        self._mistralrs: Any = None
        self._runner: Any = None

    def load(self, source: str) -> None:
        step = "import"
        try:
            self._mistralrs = importlib.import_module("mistralrs")
            step = "download"
            folder = self._fetch(source)
            step = "load"
            # The progress bar is over, and the runtime's own messages can quote a prompt.
            silence(sys.stderr)
            which = self._mistralrs.Which.Plain(model_id=folder)
            self._runner = self._mistralrs.Runner(which=which, in_situ_quant="Q8_0", token_source="none")
        except BaseException as error:  # A panic in the runtime is no Exception.
            self._send(state="failed", step=step, error=type(error).__name__)
        else:
            self._send(state="ready")

    def serve(self) -> None:
        while True:
            [request] = read_message(sys.stdin.buffer)
            number = request.pop("id")
            if not request:
                self._wanted.discard(number)
                continue
            self._wanted.add(number)
            with self._joining:
                askers = self._askers.setdefault(key := json.dumps(request), set())
                if not askers:
                    threading.Thread(target=self._answer, args=[key, request], daemon=True).start()
                askers.add(number)

    def _fetch(self, source: str) -> str:
        folder = Path(source).expanduser()
        if folder.is_dir():
            return str(folder)
        with suppress(LocalEntryNotFoundError):
            cached = str(snapshot_download(source, allow_patterns=MODEL_FILES, local_files_only=True))
            if _is_complete(Path(cached)):
                return cached
        self._send(state="downloading")
        return str(snapshot_download(source, allow_patterns=MODEL_FILES, tqdm_class=_Progress))

    def _answer(self, key: str, request: dict[str, Any]) -> None:
        askers: set[int] = set()
        for event in self._events(request):
            if not askers:
                with self._joining:
                    askers = self._askers.pop(key)
            # The runtime stops generating once its stream is dropped.
            if not (listening := askers & self._wanted):
                break
            for number in listening:
                self._send(id=number, **event)
        self._wanted -= askers

    def _events(self, request: dict[str, Any]) -> Iterator[dict[str, Any]]:
        error_name = "unfinished"  # Ignored after a finish.
        try:
            # Outside English, a prompt can be several times its estimate.
            prompt = "".join(message["content"] for message in request["messages"])
            if len(self._runner.tokenize_text(prompt, False, None)) > request.pop("max_prompt_tokens"):
                raise ValueError("The prompt is too long.")
            asked = self._mistralrs.ChatCompletionRequest(
                model="default", stream=True, **request, **_SAMPLING
            )
            for chunk in self._runner.send_chat_completion_request(asked):
                choice, usage = chunk.choices[0], chunk.usage
                yield {
                    "text": choice.delta.content or "",
                    "finish": choice.finish_reason,
                    "usage": usage and [usage.prompt_tokens, usage.completion_tokens],
                }
        except GeneratorExit:
            raise
        except BaseException as error:
            error_name = "too_long" if "too long" in str(error) else type(error).__name__
        yield {"error": error_name}

    def _send(self, **event: object) -> None:
        with self._writing:
            write_message(self._output, [event])


def _is_complete(snapshot: Path) -> bool:
    """The hub can return a snapshot of which another program fetched only a file or two."""
    index = snapshot / "model.safetensors.index.json"
    weights = (
        json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ["model.safetensors"]
    )
    needed = {"config.json", "tokenizer.json", "tokenizer_config.json", *weights}
    return all((snapshot / name).exists() for name in needed)


if __name__ == "__main__":
    worker = Worker()
    threading.Thread(target=worker.load, args=[sys.argv[1]], daemon=True).start()
    try:
        worker.serve()
    finally:
        os._exit(0)  # A tidy exit would wait for a download's threads.
