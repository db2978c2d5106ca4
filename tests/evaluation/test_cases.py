import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from jazz.evaluation.cases import CasesFile
from jazz.evaluation.checks import has_phrase
from jazz.yaml_file import read_yaml
from tests.evaluation.conftest import EXAMPLE
from tests.support.process import run_jazz

ROOT = Path(__file__).parents[2]


def read(tmp_path, text, judge="a model"):
    (tmp_path / "cases.yaml").write_text(text, encoding="utf-8")
    return read_yaml(tmp_path / "cases.yaml", CasesFile, {"assistant": ["jazz", "billing"], "judge": judge})


def test_the_published_schema_is_current_and_takes_the_examples(tmp_path):
    schema = json.loads((ROOT / "docs" / "cases.schema.json").read_bytes())
    assert json.loads(run_jazz("eval", "--schema", folder=tmp_path).stdout) == schema
    for text in (EXAMPLE, (ROOT / "jazz" / "demo" / "cases.yaml").read_text(encoding="utf-8")):
        jsonschema.validate(yaml.load(text, yaml.CSafeLoader), schema)
        assert read(tmp_path, text).cases


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("contains:", "contain:", "line 6: .* did you mean `contains`"),
        ("[30 days]", "[30]", "line 6: `contains` must be text; put it in quotes"),
        ("cites: [refunds.md]", "cites:", "line 7: `cites` has no value"),
        ("name: reminder", "name: refund window", "line 10: .* same name"),
        ("assistant: billing", "assistant: biling", "line 11: .* did you mean `billing`"),
        ("of what is overdue", "of invoice #7", "line 14: .* in quotes"),
        ("[final notice]", "[$1,200 a month]", "line 18: .* in quotes"),
        ("[final notice]", "[pay now, or else]", "line 18: .* in quotes"),
        ("arguments:", "args:", "line 22: .* unknown key `args`"),
    ],
)
def test_a_mistake_names_its_line(tmp_path, right, wrong, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, "\ufeff" + EXAMPLE.replace(right, wrong).replace("\n", " # Café\r\n"))


def test_a_case_that_could_not_be_checked_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"line 9: .* JAZZ_EVAL_MODEL"):
        read(tmp_path, EXAMPLE, judge=None)
    with pytest.raises(ValueError, match="line 5: `expect` expects nothing"):
        read(tmp_path, "workspace: a\ncases:\n- name: b\n  question: c\n  expect:\n    contains: []\n")


def test_what_only_looks_like_a_date_a_number_or_a_switch_is_text(tmp_path):
    typed = "due: 2026-01-31, id: 0123, at: 12:30, country: NO, ids: [1,2], urgent: True"
    arguments = read(tmp_path, EXAMPLE.replace("invoice: 7", typed)).cases[1].expect.calls[1].arguments
    assert list(arguments.values()) == ["2026-01-31", "0123", "12:30", "NO", [1, 2], True]


def test_a_phrase_is_found_however_it_is_set_but_a_number_only_whole():
    for text in ("30\u00a0Days.", "**30** days", "Wait (30\ndays)"):
        assert has_phrase(text, "30 days")
    for text in ("130 days", "1.30 days", "30 working days"):
        assert not has_phrase(text, "30 days")
    assert [has_phrase(text, "$5") for text in ("$5.", "$5,000", "$50")] == [True, False, False]
    assert has_phrase("I can’t", "can't")
    assert has_phrase("A final notice", "“final notice”")
