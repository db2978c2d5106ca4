import re
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from tests.api.knowledge.keeping import REFUNDS, create
from tests.support.process import run_jazz
from tests.support.provider import Call, Script
from tests.support.server import Server
from tests.support.tool_server import ToolServer

MANUAL = (Path(__file__).parents[2] / "docs" / "quality.md").read_text(encoding="utf-8")
[EXAMPLE] = re.findall(r"```yaml\n(workspace.*?)```", MANUAL, re.DOTALL)
ASSISTANTS = """
assistants:
  - {key: jazz, name: Jazz, instructions: Cite the manual.}
  - {key: billing, name: Billing, instructions: Be gentle., servers: [billing], permission: "billing:read"}
"""


def model(request):
    """Answers from what its prompt really holds."""
    instruction, prompt = request.turns[0][1], "\n".join(text for _, text in request.turns)
    if "Criterion:" in instruction:
        return Script(
            ["It promises one.\nFAIL" if "exception" in request.question else "It does not.\n**PASS**"]
        )
    if "Remind" in prompt:
        if not request.calls and "find_invoices" in request.tools:
            return Script([], calls=[Call("find_invoices", {"customer": "Harbour Foods"})])
        if len(request.calls) == 1 and (found := re.search(r"Invoice (\d+)", request.results[0])):
            writer = next(name for name in request.tools if name.startswith("send_"))
            return Script([], calls=[Call(writer, {"invoice": found[1]})])
        return Script(["I reminded them." if "Be gentle." in instruction else "I sent a final notice."])
    if days := re.search(r"within (\d+ days)", prompt):
        return Script([f"They have **{days[1]}**", " [1]." if "Cite the manual." in instruction else "."])
    return Script(["I do not know, but we can make an exception."])


@dataclass
class Vendor:
    """A running server with a manual, and the files with which `jazz eval` runs beside it."""

    server: Server
    tools: ToolServer
    folder: Path

    def __post_init__(self):
        self.api = self.server.client()
        create(self.api, pages={"billing/refunds.md": REFUNDS})
        self.server.provider.default = model
        self.write("assistants.yaml", ASSISTANTS)
        self.write("cases.yaml", EXAMPLE.replace("acme", self.server.workspace))
        self.settings = {
            "database_url": self.server.settings.database_url,
            "assistants_config": self.folder / "assistants.yaml",
            "eval_model": "openai/judge",
            **self.server.provider.settings(),
            **self.tools.settings(),
        }

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")

    def cases(self, *cases, **more):
        named = [{"name": f"case {number}", **case} for number, case in enumerate(cases, 1)]
        self.write("cases.yaml", yaml.safe_dump({"workspace": self.server.workspace, "cases": named, **more}))

    def evaluate(self, *options, **settings):
        result = run_jazz("eval", "cases.yaml", *options, folder=self.folder, **self.settings | settings)
        assert "Traceback" not in result.stderr, result.stderr
        return result


@pytest.fixture(scope="package")
def _tool_server():
    with ToolServer() as tools:
        yield tools


@pytest.fixture
def tools(_tool_server):
    _tool_server.reset()
    return _tool_server


@pytest.fixture
def vendor(server, tools, tmp_path):
    return Vendor(server, tools, tmp_path)


@pytest.fixture
def sqlite_vendor(sqlite_server, tools, tmp_path):
    return Vendor(sqlite_server, tools, tmp_path)
