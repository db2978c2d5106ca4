"""The embedded model, for real."""

import asyncio
import os
import shutil
from contextlib import aclosing, suppress

import psutil
import pytest
from huggingface_hub import hf_hub_download

from jazz.gateway.embedded.engine import Engine
from jazz.setting_types import sqlite_url
from tests.api.replies.asking import ask
from tests.gateway.asking import WATCH, cancel, conversation_ids, conversation_with, ledger, read, start
from tests.integration.hub import Hub
from tests.integration.small_model import small_model_folder
from tests.support.server import Server, eventually, new_workspace

LONG_STORY = "Write a very long story about a dragon, in twenty chapters."
PATIENCE_SECONDS = 240


def patient(api):
    api.http.timeout = PATIENCE_SECONDS
    return api


def worker_for(source):
    (worker,) = [child for child in psutil.Process().children() if child.cmdline()[-1:] == [str(source)]]
    return worker


@pytest.fixture(scope="module")
def folder():
    return small_model_folder()


@pytest.fixture(scope="module")
def folder_server(folder, shared_provider, tmp_path_factory):
    database_url = sqlite_url(tmp_path_factory.mktemp("embedded") / "jazz.db")
    model = f"embedded/{folder}"
    with Server(database_url, shared_provider, model=model, first_token_seconds=PATIENCE_SECONDS) as server:
        yield server


@pytest.fixture
def api(folder_server):
    return patient(folder_server.client(workspace=new_workspace()))


@pytest.fixture
def api_with(start_server, sqlite_file_url):
    return lambda model, **settings: start_server(sqlite_file_url, model=model, **settings).client()


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    """Workers that start in this test download from it, into an empty cache."""
    cache = tmp_path / "cache"
    with Hub(folder) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HUB_CACHE", str(cache))
        monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
        yield hub
    shutil.rmtree(cache, ignore_errors=True)


def test_the_real_model_streams_an_answer_that_is_counted_and_free(api):
    with api.sse(WATCH, id=start(api, "What is the capital of France? Answer in one sentence.")) as stream:
        deltas = [stream.event()["delta"]]
        deltas += [event["delta"] for event in stream.events()]

    (row,) = ledger(api)
    answer = api.one("{ replies { nodes { status text } } }")["nodes"][0]
    assert answer == {"status": "COMPLETED", "text": "".join(deltas)}
    assert "Paris" in answer["text"] and deltas[0] != answer["text"]
    assert row["inputTokens"] > 50 and row["outputTokens"] > 1
    assert (row["estimated"], float(row["costUsd"])) == (False, 0)


def test_a_cancel_keeps_the_text_so_far_and_stops_the_model(api, folder):
    reply_id = start(api, LONG_STORY)
    eventually(lambda: read(api, reply_id)["text"], PATIENCE_SECONDS)
    worker = worker_for(folder)
    reply = cancel(api, reply_id)

    assert reply["status"] == "CANCELLED"
    assert reply["messages"][-1] == {"text": reply["text"], "truncated": True}
    # Left to run, the story would take many seconds of processor time.
    spent = worker.cpu_times().user
    eventually(lambda: worker.cpu_percent(interval=0.5) == 0, PATIENCE_SECONDS)
    assert worker.cpu_times().user - spent < 3


def test_a_retry_does_not_start_reading_its_prompt_again(folder):
    source = f"{folder}/"  # Tells this worker from the shared server's.

    async def work_for(engine, topic, abandoned):
        worker, prompt = worker_for(source), [{"role": "user", "content": f"{topic} sat on the mat. " * 15}]
        before = worker.cpu_times().user
        for seconds in [0.01] * abandoned + [PATIENCE_SECONDS]:
            with suppress(TimeoutError):
                async with aclosing(engine.answer(prompt, 1000, 1)) as events:
                    event = await asyncio.wait_for(anext(events), seconds)
        assert "text" in event
        return worker.cpu_times().user - before

    async def compare():
        engine = Engine(source)
        try:
            await engine.wait_until_ready()
            return await work_for(engine, "A cat", 3) / await work_for(engine, "One dog", 0)
        finally:
            await engine.close()

    assert asyncio.run(compare()) < 2


def test_a_question_that_would_take_minutes_to_read_is_refused_clearly(api):
    error = ask(api, "Сократи этот текст. " * 200, failing=True)["error"]
    assert "too long for the model" in error["message"]


def test_a_crash_fails_the_running_reply_and_the_next_one_starts_the_model_again(api, folder):
    reply_id = start(api, LONG_STORY)
    eventually(lambda: read(api, reply_id)["text"], PATIENCE_SECONDS)
    worker_for(folder).kill()
    assert eventually(lambda: read(api, reply_id)["error"])["code"] == "MODEL_UNAVAILABLE"

    reply_id = start(api, LONG_STORY)
    eventually(lambda: read(api, reply_id)["text"], PATIENCE_SECONDS)
    cancel(api, reply_id)


def test_a_failed_download_says_what_to_do_and_the_next_try_recovers(hub, start_server, sqlite_file_url):
    def serve():
        settings = {"max_output_tokens": 2, "first_token_seconds": PATIENCE_SECONDS}
        return start_server(sqlite_file_url, model="embedded/any/model", **settings)

    hub.fault = "down"
    server = serve()
    api = patient(server.client())
    for hub.fault in ("down", "half"):
        message = ask(api, failing=True)["error"]["message"]
        assert "could not be downloaded" in message and "JAZZ_MODEL" in message
        assert conversation_with(api, "Still here?") in conversation_ids(api)
    assert any(path.endswith(".safetensors") for path in hub.requests)

    hub.fault = None
    assert ask(api)["messages"][-1]["truncated"]
    worker = worker_for("any/model")
    server.close()
    assert not worker.is_running()

    hub.fault, hub.requests = "down", []
    assert ask(patient(serve().client()))["status"] == "COMPLETED"
    assert hub.requests == []


def test_a_cache_that_holds_only_the_configuration_gets_the_rest(hub, api_with):
    hf_hub_download(
        "any/model", "config.json", cache_dir=os.environ["HF_HUB_CACHE"], endpoint=hub.url, token=False
    )
    api = api_with("embedded/any/model", max_output_tokens=2, first_token_seconds=PATIENCE_SECONDS)
    assert ask(patient(api))["status"] == "COMPLETED"


def test_history_works_and_a_reply_can_be_cancelled_during_the_download(hub, api_with):
    hub.answering.clear()
    api = api_with("embedded/any/model")
    reply_id = start(api)
    eventually(lambda: hub.requests)

    assert [conversation_with(api, "Meanwhile?")] == conversation_ids(api)
    assert cancel(api, reply_id)["status"] == "CANCELLED"


def test_a_folder_that_holds_no_model_is_explained(api_with, tmp_path):
    error = ask(patient(api_with(f"embedded/{tmp_path}")), failing=True)["error"]
    assert "could not be loaded" in error["message"]
