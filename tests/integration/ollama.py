"""Ollama on loopback, with one model."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

import httpx
import pytest

from tests.support.postgres import free_port
from tests.support.server import eventually


@contextmanager
def serving_ollama(folder, name, weights, template):
    """Gives its address."""
    if not (program := shutil.which("ollama")):
        pytest.skip("Put ollama on the PATH; conda-forge has it.")
    address = f"127.0.0.1:{free_port()}"
    # In OpenAI's format Ollama resets the temperature to 1, so top_k is what keeps the answers the same.
    (folder / "Modelfile").write_text(
        f'FROM {weights}\nTEMPLATE """{template}"""\nPARAMETER top_k 1\nPARAMETER num_thread 1\n'
        "PARAMETER repeat_penalty 1\n"
    )
    variables = os.environ | {"OLLAMA_HOST": address, "HOME": str(folder), "OLLAMA_NO_CLOUD": "1"}

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{address}", trust_env=False, verify=False).is_success

    with subprocess.Popen([program, "serve"], env=variables) as process:
        try:
            eventually(is_up)
            subprocess.run([program, "create", name], cwd=folder, env=variables, check=True)
            yield f"http://{address}"
        finally:
            process.terminate()
