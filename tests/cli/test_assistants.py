"""The file of assistants, as people save and mistype it, and the command that checks it."""

import json
import re
from pathlib import Path

import pytest

from jazz.assistants import read_assistants
from jazz.demo.sample_host.serving import write_assistants
from jazz.settings import Settings, SettingsError
from tests.api.teammate.test_assistants import FILE, MANUAL
from tests.cli.test_commands import only_line
from tests.support.migrated import migrated_sqlite_url
from tests.support.process import SECRET, run_jazz
from tests.support.tool_server import write_config

ENTRY = "assistants:\n  - key: billing\n    name: Billing\n"


@pytest.fixture
def saved(tmp_path):
    servers = write_config(tmp_path / "mcp.json", "http://127.0.0.1:1/mcp", workspaces=["acme"])

    def save(text, encoding="utf-8", newline="\n"):
        (tmp_path / "assistants.yaml").write_text(text, encoding, newline=newline)
        return {"assistants_config": tmp_path / "assistants.yaml", "model": "openai/fast", **servers}

    return save


def test_a_file_from_windows_reads_as_a_clean_one_with_the_documented_defaults(saved):
    clean = general, billing = read_assistants(Settings(**saved(FILE)))
    for encoding in ("utf-8-sig", "utf-16"):
        assert read_assistants(Settings(**saved(FILE, encoding, "\r\n"))) == clean
    assert (general.servers, general.collections, general.permission) == (set(), None, None)
    assert (billing.collections, billing.starters) == ({"manual"}, ("Who is overdue?",))
    assert read_assistants(Settings(**saved(f"{ENTRY}    collections: []")))[0].collections == set()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: `assistants` is missing"),
        ("assistant: []", "line 1: the file has the unknown key `assistant`; did you mean `assistants`?"),
        ("assistants: []", "line 1: `assistants` cannot be empty"),
        (
            f"{ENTRY}    permision: x",
            "line 4: `assistants` has the unknown key `permision`; did you mean `permission`?",
        ),
        (f"{ENTRY}    permission:", "line 4: `permission` has no value"),
        (
            f"{ENTRY}    servers:\n    - billing\n    - Biling",
            "line 6: `servers` has the unknown server `Biling`; did you mean `billing`?",
        ),
        (f"{ENTRY}    servers: billing", "line 4: `servers` must be a list"),
        (f"{ENTRY}    collections: ['*']", "line 4: `collections` must list keys; leave the line out"),
        (f"{ENTRY}    permission: a:read, a:write", "line 4: `permission` must be just one"),
        (f"{ENTRY}    model: x", "line 4: `model` has the unknown model `x`; use one of: openai/fast"),
        (f"{ENTRY}    starters:\n    - Note: this", "line 5: `starters` must be text; put it in quotes"),
        (f"{ENTRY}    starters: [Sum up the month, and list who is late]", "line 4: put text with a #"),
        (f"{ENTRY}    starters: [Hello, who is overdue?]", "line 4: put text with a #"),
        (f"{ENTRY}  - key: b", "line 4: `name` is missing"),
        (
            f"{ENTRY}  - name: B\n    key: billing",
            "line 5: `assistants` has two entries with the same key",
        ),
        (f"{ENTRY}    key: b", "line 4 repeats a key"),
        (ENTRY.replace("billing", "Bill ing"), "line 2: `key` must be 1 to 64"),
        (f"{ENTRY}\tmodel: x", "not valid YAML at line 4"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_the_nearest_valid_name(saved, text, message):
    with pytest.raises(SettingsError, match=re.escape(message)):
        read_assistants(Settings(**saved(text)))


def test_text_that_yaml_would_cut_is_refused_in_any_encoding_and_real_lists_are_not(saved):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        with pytest.raises(SettingsError, match="line 4: put text with a #"):
            read_assistants(Settings(**saved(f"{ENTRY}    description: Café order #7", encoding, "\r\n")))
    listed = "[Sum up, Who is late?, and why?, 'Pay, or not', android]"
    [assistant] = read_assistants(Settings(**saved(f"{ENTRY}    starters: {listed}")))
    assert assistant.starters == ("Sum up", "Who is late?", "and why?", "Pay, or not", "android")


def test_a_mistake_stops_the_start_and_fails_the_command(saved, tmp_path):
    settings = saved(f"{ENTRY}    servers: [biling]")
    for command in (["serve", "--port=0"], ["assistants"]):
        result = run_jazz(*command, folder=tmp_path, jwt_secret=SECRET, **settings)
        assert (result.returncode, "line 4" in only_line(result)) == (1, True)

    settings = saved(ENTRY) | write_config(
        tmp_path / "rest.json", "http://127.0.0.1:1", openapi="gone.json", tools=["a"]
    )
    for command in (["serve", "--port=0"], ["assistants"]):
        result = run_jazz(*command, folder=tmp_path, jwt_secret=SECRET, **settings)
        assert (result.returncode, "gone.json: it cannot be read" in only_line(result)) == (1, True)


def test_the_command_shows_what_each_gives_a_person(saved, tmp_path):
    def shown(*arguments):
        settings = saved(FILE) | {"database_url": migrated_sqlite_url(tmp_path / "jazz.db")}
        result = run_jazz("assistants", *arguments, folder=tmp_path, **settings)
        assert result.returncode == 0, result.stderr
        return " ".join(result.stdout.split())

    as_in_the_manual = shown(*re.search(r"   jazz assistants (.*)", MANUAL)[1].split())
    assert "general: Jazz model openai/fast servers none collections all" in as_in_the_manual
    assert "servers billing collections manual starter Who is overdue?" in as_in_the_manual
    assert "helper not offered without the permission billing:read" in shown("--scope=ai:use")
    assert "billing (not available) collections manual (not available)" in shown("--workspace=globex")


def test_the_published_schema_is_current(tmp_path):
    published = (Path(__file__).parents[2] / "docs/assistants.schema.json").read_text()
    assert json.loads(run_jazz("assistants", "--schema", folder=tmp_path).stdout) == json.loads(published)


def test_the_demos_first_assistant_narrows_nothing_whatever_the_tool_servers(tmp_path):
    servers = write_config(tmp_path / "mcp.json", "http://127.0.0.1:1/mcp", name="crm")
    path = write_assistants(tmp_path, Settings(**servers))

    first, second = read_assistants(Settings(assistants_config=path, **servers))

    assert (first.servers, first.collections, first.instructions, first.model) == ({"crm"}, None, None, None)
    assert second.key == "billing"
