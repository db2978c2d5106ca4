"""Installs Open WebUI from PyPI, in an environment of its own."""

import subprocess
import venv
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement

from benchmark.cache import cached

VERSION = "0.12.4"
# These run local models and bring in PyTorch; nothing that is measured uses them.
LEFT_OUT = {"accelerate", "sentence-transformers", "transformers", "faster-whisper"}


def installed_program(cache: Path) -> Path:
    return cached(cache / f"open-webui-{VERSION}", _install) / "bin" / "open-webui"


def _install(folder: Path) -> None:
    venv.create(folder, with_pip=True)
    install = [str(folder / "bin" / "python"), "-m", "pip", "install", "--quiet"]
    subprocess.run([*install, "--no-deps", f"open-webui=={VERSION}"], check=True)
    site_packages = [str(path) for path in folder.glob("lib/*/site-packages")]
    (package,) = distributions(name="open-webui", path=site_packages)
    wanted = [line for line in package.requires or [] if Requirement(line).name not in LEFT_OUT]
    subprocess.run([*install, "--no-warn-conflicts", *wanted], check=True)
