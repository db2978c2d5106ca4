"""The files of tool servers and of models, as people save and mistype them."""

import json
import re
from pathlib import Path

import pytest

from jazz.gateway.model_list import read_model_list
from jazz.settings import Settings, SettingsError
from jazz.tools.config import read_servers
from tests.cli.test_commands import only_line
from tests.support.process import SECRET, run_jazz

HIDDEN = "a secret that no message may quote, ever"
URL = "https://billing.example/mcp"
[MODELS] = re.findall(r"```yaml\n(.*?)```", (Path(__file__).parents[2] / "docs/models.md").read_text(), re.S)
ENTRY = "model_list:\n- model_name: A\n  litellm_params:\n    model: openai/a\n"


def servers(**entry):
    return json.dumps({"mcpServers": {"café": {"url": URL, **entry}}}, indent=1, ensure_ascii=False)


def read_tools(path):
    return read_servers(Settings(mcp_config=str(path), jwt_secret=SECRET))


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", HIDDEN)

    def save(text, encoding="utf-8", newline="\n"):
        (tmp_path / "file").write_text(text, encoding, newline=newline)
        return tmp_path / "file"

    return save


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_as_a_clean_one(saved, encoding):
    for read, text in ((read_tools, servers(secret="${OPENAI_API_KEY}")), (read_model_list, MODELS)):
        clean = read(saved(text))
        assert read(saved(text, encoding, "\r\n")) == clean
    assert list(clean) == ["Quick", "In house"]
    assert clean["Quick"].parameters == {"api_key": HIDDEN}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (servers(command="npx", secret=HIDDEN), "cannot tell people apart"),
        (servers(), "needs a `secret`"),
        (servers(secret=SECRET), "JAZZ_JWT_SECRET"),
        (servers(secret=HIDDEN[:20]), "at least 32 bytes"),
        (servers(secret="${NO_SUCH_VARIABLE}"), "NO_SUCH_VARIABLE"),
        (servers(secret=HIDDEN, permision="billing"), "did you mean `permission`?"),
        (servers(secret=HIDDEN, type="sse"), "only streamable HTTP"),
        (servers(secret=HIDDEN).replace('"\n', '",\n'), "remove the comma"),
        (f"// Ours\n{servers(secret=HIDDEN)}", "remove the comment"),
        (servers(secret=HIDDEN).replace('"', "“"), "straight double quotes"),
    ],
)
def test_a_wrong_file_of_servers_is_refused_with_its_cause(saved, text, cause):
    with pytest.raises(SettingsError, match=re.escape(cause)) as refusal:
        read_tools(saved(text))
    assert HIDDEN[:20] not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs model_list"),
        (ENTRY.replace("    model", "\tmodel"), "spaces only"),
        (f"{ENTRY}  api_key: {HIDDEN}", "line 5: `api_key` does not belong there"),
        (
            f"- {{model_name: A, litellm_params: {{model: a/b}}, api_key:{HIDDEN[:20]}: x}}",
            "spelling and indent",
        ),
        (ENTRY + ENTRY.removeprefix("model_list:"), "does not balance load"),
        (f"{ENTRY}    max_tokens: many", "line 5: `max_tokens` should be a valid integer"),
        (f"{ENTRY}  model_name: B", "check the dashes"),
        (f"{ENTRY}    api_key: os.environ/NO_SUCH_VARIABLE", "variable NO_SUCH_VARIABLE, which is not set"),
        (f"{ENTRY}    api_key: $KEY", "os.environ/NAME"),
        (ENTRY.replace("openai/a", "openai/*"), "wildcard"),
    ],
)
def test_a_wrong_file_of_models_is_refused_with_its_cause(saved, text, cause):
    with pytest.raises(SettingsError, match=re.escape(cause)) as refusal:
        read_model_list(saved(text))
    assert HIDDEN[:20] not in str(refusal.value)


@pytest.mark.parametrize("setting", ["models_config", "mcp_config"])
def test_serve_says_so_in_one_line(saved, tmp_path, setting):
    settings = {"models_config": saved(ENTRY), setting: tmp_path / "absent"}
    result = run_jazz("serve", "--port=0", folder=tmp_path, jwt_secret=SECRET, **settings)
    assert re.search(f"JAZZ_{setting.upper()}.*cannot be read", only_line(result))
