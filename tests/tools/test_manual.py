"""docs/tools.md, followed from its first step."""

import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.postgres import free_port
from tests.support.process import run_jazz, wait_until
from tests.support.provider import Call, Script
from tests.support.server import eventually
from tests.support.tool_server import ToolServer

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "tools.md").read_text(encoding="utf-8")
SECRET = "what the billing server shares with Jazz"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.slow
def test_a_host_gets_from_nothing_to_an_approved_call(
    tmp_path, monkeypatch, start_server, sqlite_file_url, provider
):
    port, config = free_port(), tmp_path / "mcp.json"
    [program], [entry], [listing], (ask, approve) = map(blocks, ("python", "json", "text", "graphql"))
    config.write_text(entry.replace("9000", str(port)))
    monkeypatch.setenv("BILLING_SECRET", SECRET)

    down = run_jazz("tools", folder=tmp_path, mcp_config=config)
    assert (down.returncode, down.stdout.startswith("billing: unavailable, because")) == (1, True)

    with subprocess.Popen([sys.executable, "-c", program.replace("9000", str(port))]) as billing:
        try:
            wait_until(lambda: is_listening(port), "the example")
            assert run_jazz("tools", folder=tmp_path, mcp_config=config).stdout == listing

            [model] = re.findall(r"JAZZ_MODEL=(\S+)", "".join(blocks("sh")))
            server = start_server(sqlite_file_url, mcp_config=str(config), **provider.settings(model))
            api = server.client(workspace="acme")
            provider.queue(
                Script((), calls=[Call("list_invoices", {"customer": "Harbour Foods"})]),
                Script((), calls=[Call("send_reminder", {"invoice": "1042"})]),
            )
            reply = api.one(ask, question="What do they owe? Send them a reminder.")["reply"]
            looked_up, reminder = reply["parts"]
            assert looked_up["result"] == "Harbour Foods, a customer of acme, owes invoice 1042."
            assert (reply["status"], reminder["status"]) == ("WAITING", "AWAITING_APPROVAL")

            api.mutate(approve, callId=reminder["id"])
            eventually(lambda: len(provider.requests) == 3)
            assert "Sent a reminder for 1042, from ada." in str(provider.requests[-1].body)
        finally:
            billing.kill()


@pytest.mark.slow
def test_jazz_tools_names_each_tool_that_is_left_out(tmp_path):
    with ToolServer() as tools:
        tools.pages[None] = {"tools": [{"name": "ping"}, {"name": "odd", "inputSchema": {"type": "string"}}]}
        lines = run_jazz("tools", folder=tmp_path, **tools.settings()).stdout.splitlines()

    assert lines[1].split()[0] == "ping"
    assert lines[2:] == ["  odd is left out, because its `inputSchema` is not valid in MCP."]


def test_compose_mounts_each_file_that_a_setting_names_where_the_container_looks_for_it():
    service = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["jazz"]
    targets = {each["source"]: each["target"] for each in service["volumes"] if isinstance(each, dict)}

    for name in ("JAZZ_MCP_CONFIG", "JAZZ_MODELS_CONFIG"):
        target = targets[f"${{{name}:-./compose.yaml}}"]
        assert service["environment"][name] == f"${{{name}:+{target}}}"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
