import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
WANTED = {
    "run": PYPROJECT["project"]["dependencies"] + PYPROJECT["project"]["optional-dependencies"]["otel"],
    **PYPROJECT["dependency-groups"],
}


@pytest.mark.parametrize("group", WANTED)
def test_the_pins_satisfy_pyproject_and_name_no_registry(group):
    text = (ROOT / "requirements" / f"{group}.txt").read_text()
    pinned = dict(re.findall(r"^([\w.-]+)==(\S+)", text, re.MULTILINE))
    for requirement in map(Requirement, WANTED[group]):
        version = pinned.get(canonicalize_name(requirement.name))
        assert version and version in requirement.specifier, f"Run scripts/pin for {requirement}"
    assert "://" not in text
