"""The demo's cases, with a real model."""

import json
from pathlib import Path

import yaml

from tests.integration.small_model import small_model_folder
from tests.support.process import run_jazz

DEMO = Path(__file__).parents[2] / "jazz" / "demo"


def test_a_real_model_answers_the_demos_cases_that_need_no_tool(tmp_path):
    file = yaml.safe_load((DEMO / "cases.yaml").read_bytes())
    file["cases"] = [case for case in file["cases"] if not case["expect"].get("calls")]
    (tmp_path / "cases.yaml").write_text(yaml.safe_dump(file))
    options = "--demo", "--knowledge", f"manual={DEMO / 'manual'}", "--at-once", 1, "--save", "results.json"
    settings = {
        "model": f"embedded/{small_model_folder()}",
        "max_output_tokens": 100,
        "first_token_seconds": 100,
    }
    result = run_jazz("eval", "cases.yaml", *options, folder=tmp_path, **settings)
    print(result.stdout, result.stderr)

    runs = json.loads((tmp_path / "results.json").read_bytes())
    assert [(run["errors"], bool(run["answer"] and run["tokens"])) for run in runs] == [([], True)] * 3
    assert "refunds.md" in runs[0]["given"]
    # A model this small often answers wrongly, so the test is that the outcome fits the answer.
    for case, run in zip(file["cases"], runs, strict=True):
        [phrase] = case["expect"]["contains"]
        assert phrase in run["answer"].lower() or f'It does not contain "{phrase}".' in run["failures"]
    assert result.returncode == any(run["failures"] for run in runs)
