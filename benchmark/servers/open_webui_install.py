"""Installs Open WebUI from PyPI, in an environment of its own."""

import subprocess
import sys
import venv
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement

from benchmark.inputs.cache import cached

VERSION = "0.12.4"
# These run local models and bring in PyTorch; nothing that is measured uses them.
LEFT_OUT = {"accelerate", "sentence-transformers", "transformers", "faster-whisper"}


def installed_program(cache: Path) -> Path:
    return cached(cache / f"open-webui-{VERSION}", _install) / "bin" / "open-webui"


def _install(folder: Path) -> None:
    venv.create(folder)
    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--no-config", f"--python={folder}"]
    subprocess.run([*install, "--no-deps", f"open-webui=={VERSION}"], check=True)
    site_packages = [str(path) for path in folder.glob("lib/*/site-packages")]
    (package,) = distributions(name="open-webui", path=site_packages)
    wanted = [
        str(requirement)
        for requirement in map(Requirement, package.requires or [])
        if requirement.name not in LEFT_OUT and (not requirement.marker or requirement.marker.evaluate())
    ]
    subprocess.run([*install, *wanted], check=True)
