"""The demo's cases, with a real model."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support.process import run_jazz

DEMO = Path(__file__).parents[2] / "jazz" / "demo"


@pytest.mark.timeout(900)
def test_a_real_model_answers_the_demos_cases(tool_model, tmp_path):
    cases = yaml.safe_load((DEMO / "cases.yaml").read_bytes())["cases"]
    options = "--demo", "--knowledge", f"manual={DEMO / 'manual'}", "--at-once", 1, "--save", "results.json"
    result = run_jazz("eval", DEMO / "cases.yaml", *options, folder=tmp_path, seconds=600, **tool_model)
    print(result.stdout, result.stderr)

    runs = json.loads((tmp_path / "results.json").read_bytes())
    assert [(run["errors"], bool(run["tokens"])) for run in runs] == [([], True)] * len(cases)
    assert "refunds.md" in runs[0]["given"]
    # A model this small often answers wrongly, so the test is that the outcome fits the answer.
    for case, run in zip(cases, runs, strict=True):
        for phrase in case["expect"].get("contains", []):
            assert phrase in run["answer"].lower() or f'It does not contain "{phrase}".' in run["failures"]
    assert result.returncode == any(run["failures"] for run in runs)
