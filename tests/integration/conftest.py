import pytest

from tests.integration.ollama import serving_ollama
from tests.integration.tool_model import gguf_file, template


@pytest.fixture(scope="session")
def tool_model(tmp_path_factory):
    """Jazz's settings for a real model that calls tools."""
    with serving_ollama(tmp_path_factory.mktemp("granite"), "granite", gguf_file(), template()) as address:
        yield {
            "model": "openai/granite",
            "model_api_base": f"{address}/v1",
            "model_context_tokens": 4096,
            "max_output_tokens": 100,
            "first_token_seconds": 120,
        }
