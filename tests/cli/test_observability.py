import json
import logging
import os
import signal
import sqlite3
from collections import Counter
from contextlib import closing

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from jazz.observability.logs import JsonFormatter, TextFormatter
from tests.cli.operations import ASK, CREATE
from tests.support.process import SECRET, wait_until
from tests.support.provider import Script, Usage

PRIVATE = "quokka"
METRICS_TOKEN = "for-prometheus"


def scrape(api):
    """Each sample's value, by its name and its labels' values."""
    response = api.http.get("/metrics", headers={"Authorization": f"Bearer {METRICS_TOKEN}"})
    families = text_string_to_metric_families(response.raise_for_status().text)
    return Counter(
        {
            (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
            for family in families
            for sample in family.samples
        }
    )


def test_metrics_are_closed_without_their_token(sqlite_server, sqlite_file_url, start_server):
    assert sqlite_server.client().request("GET", "/metrics").status_code == 404
    server = start_server(sqlite_file_url, metrics_token=METRICS_TOKEN)
    assert server.http.get("/metrics").status_code == 401
    assert server.client().request("GET", "/metrics").status_code == 401
    assert scrape(server.client())["jazz_http_requests_total", "GET", "/metrics", "401"] == 2


def test_the_outcomes_to_alert_on_start_at_zero(sqlite_file_url, start_server):
    samples = dict(scrape(start_server(sqlite_file_url, metrics_token=METRICS_TOKEN).client()))
    for outcome in ("MODEL_UNAVAILABLE", "INTERRUPTED"):
        assert samples["jazz_replies_total", outcome] == 0
    assert ("jazz_database_connections_in_use",) in samples


def test_metrics_add_up_over_workers_and_outlive_one(launch, provider, postgresql_url):
    provider.default = Script(usage=Usage(input=11, output=7))
    jazz, api = launch(
        database_url=postgresql_url, workers=2, metrics_token=METRICS_TOKEN, replies_per_minute=3
    )
    wait_until(lambda: sum(line["message"] == "Ready" for line in jazz.log) == 2, "both workers")
    first, second = (line["pid"] for line in jazz.log if line["message"] == "Ready")

    for paused in (first, second):  # So that each worker in turn takes the requests.
        os.kill(paused, signal.SIGSTOP)
        api.mutate(ASK, question=PRIVATE)
        if paused == second:
            provider.queue(Script(status=400))
            api.execute(ASK, question=PRIVATE)
            api.execute(ASK, question=PRIVATE)
            socket = api.socket()
        os.kill(paused, signal.SIGCONT)
    api.http.get(f"/{PRIVATE}")

    model = jazz.settings["model"]
    expected = {
        ("jazz_http_requests_total", "POST", "/graphql", "200"): 4,
        ("jazz_http_requests_total", "GET", "/graphql", "101"): 1,
        ("jazz_http_requests_total", "GET", "other", "404"): 1,
        ("jazz_replies_total", "COMPLETED"): 2,
        ("jazz_replies_total", "MODEL_UNAVAILABLE"): 1,
        ("jazz_reply_refusals_total", "RATE_LIMITED"): 1,
        ("jazz_first_token_seconds_count", model): 2,
        ("jazz_tokens_total", "input", model): 22,
        ("jazz_tokens_total", "output", model): 14,
    }
    samples = scrape(api)
    assert {key: samples[key] for key in expected} == expected
    assert not {PRIVATE, f"/{PRIVATE}", "ada", "acme"} & {label for key in samples for label in key}

    # The scrape itself is open, and so is the socket until its worker dies.
    wait_until(lambda: scrape(api)["jazz_open_requests",] == 2, "the socket to be counted")
    os.kill(first, signal.SIGKILL)
    socket.close()
    wait_until(lambda: not psutil.pid_exists(first), "the worker to go")
    wait_until(lambda: scrape(api)["jazz_open_requests",] == 1, "the dead worker's gauge to go")
    assert scrape(api)["jazz_replies_total", "COMPLETED"] == 2


def test_logs_and_traces_follow_a_request_and_hold_no_text_or_key(launch, provider, collector, tmp_path):
    jazz, api = launch(
        log_level="DEBUG",
        model_api_key=f"sk-{PRIVATE}",
        database_url=f"sqlite:///{tmp_path}/jazz.db",
        env={"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}"},
    )
    trace_id = "ab" * 16
    provider.queue(Script(chunks=[PRIVATE]), Script(status=400), Script(chunks=[PRIVATE], fault="error"))
    traced = api.request(
        "POST",
        f"/graphql?{PRIVATE}",
        json={"query": ASK, "variables": {"question": PRIVATE}},
        headers={"traceparent": f"00-{trace_id}-{'cd' * 8}-01", "X-Request-Id": "from-the-proxy"},
    )
    assert PRIVATE in traced.text
    for _ in range(2):
        assert api.one(ASK, question=PRIVATE)["userErrors"]
    with api.ws(f"{{ {PRIVATE} }}") as invalid:
        assert next(invalid)["errors"]
    # A real unexpected error, whose message quotes the text.
    with closing(sqlite3.connect(tmp_path / "jazz.db")) as database:
        database.execute(
            "CREATE TRIGGER fail BEFORE INSERT ON conversations "
            "BEGIN SELECT json_extract('{}', NEW.title); END"
        )
    broken = api.post(CREATE, title=PRIVATE)
    assert jazz.stop() == 0

    for secret in (PRIVATE, SECRET, api.token):
        assert secret not in jazz.output
        assert secret.encode() not in b"".join(collector.bodies)
    assert len(jazz.log) == len(jazz.output.splitlines())
    access = [line for line in jazz.log if line.get("request_id") == "from-the-proxy" and "route" in line]
    assert [(line["route"], line["status"]) for line in access] == [("/graphql", 200)]
    (failure,) = [line for line in jazz.log if "traceback" in line]
    assert failure["request_id"] == broken.headers["X-Request-Id"]
    assert "OperationalError" in failure["traceback"]

    spans = collector.spans()
    named = {span.name: span for span in spans if span.trace_id.hex() == trace_id}
    request, reply, call = named["POST /graphql"], named["invoke_agent jazz"], named["chat scripted"]
    assert (reply.parent_span_id, call.parent_span_id) == (request.span_id, reply.span_id)
    assert (
        sum(span.name == call.name and span.status.code == span.status.STATUS_CODE_ERROR for span in spans)
        == 2
    )


def record(name, message, error=None):
    return logging.LogRecord(name, logging.ERROR, "some.py", 7, message, (), error and (None, error, None))


@pytest.mark.parametrize("formatter", [JsonFormatter(), TextFormatter()])
def test_a_traceback_has_every_causes_type_and_no_message(formatter):
    try:
        try:
            raise KeyError(PRIVATE)
        except KeyError as cause:
            raise ExceptionGroup(PRIVATE, [ValueError(PRIVATE)]) from cause
    except ExceptionGroup as error:
        line = formatter.format(record("jazz.web", "Failed", error))
    assert PRIVATE not in line
    assert all(part in line for part in ("KeyError", "ValueError", "ExceptionGroup", "test_observability.py"))


@pytest.mark.parametrize(
    ("logger", "message", "kept"),
    [
        ("asyncio", f"Never retrieved\nfuture: <Task exception=KeyError('{PRIVATE}')>", "Never retrieved"),
        ("asyncio", f"Exception in callback f('{PRIVATE}')", "Exception in callback f"),
        ("LiteLLM", f"Failed on {PRIVATE}", "LiteLLM reported a problem at some.py:7"),
    ],
)
def test_a_librarys_warning_is_logged_without_what_it_quotes(logger, message, kept):
    assert json.loads(JsonFormatter().format(record(logger, message)))["message"] == kept


def test_a_value_cannot_forge_a_line_of_the_readable_log():
    assert TextFormatter().format(record("jazz", "a\nb\x1b[2J")).endswith(r" a\nb\x1b[2J")
