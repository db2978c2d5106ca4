import ast
import json
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
OWN_PACKAGES = PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
WANTED = {
    "run": PYPROJECT["project"]["dependencies"] + PYPROJECT["project"]["optional-dependencies"]["otel"],
    "ocr": PYPROJECT["project"]["optional-dependencies"]["ocr"],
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


def imported_packages():
    for package in OWN_PACKAGES:
        for file in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import):
                    yield from (alias.name.partition(".")[0] for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    yield node.module.partition(".")[0]
            yield from re.findall(r'import_module\("(\w+)', file.read_text(encoding="utf-8"))


def test_the_dependencies_are_exactly_what_the_source_imports():
    declared = {canonicalize_name(Requirement(line).name) for line in WANTED["run"]}
    providers = packages_distributions() | {"mistralrs": ["mistralrs"]}  # Absent on Intel Macs.
    used = {"tzdata", "lxml"}  # The standard library and Beautiful Soup import them.
    for package in set(imported_packages()) - {
        "_typeshed",
        "rapidocr",
        *OWN_PACKAGES,
        *sys.stdlib_module_names,
    }:
        names = declared & set(map(canonicalize_name, providers[package]))
        assert names, f"Add what provides `{package}` to pyproject.toml"
        used |= names
    assert used == declared


def test_the_npm_lock_matches_package_json_and_has_hashes_but_no_addresses():
    packages = json.loads((ROOT / "package-lock.json").read_text())["packages"]
    wanted = json.loads((ROOT / "package.json").read_text())["devDependencies"]
    assert packages.pop("")["devDependencies"] == wanted
    assert [name for name, entry in packages.items() if "resolved" in entry or "integrity" not in entry] == []
