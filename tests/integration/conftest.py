import pytest

from tests.integration.tool_model import serving_tool_model


@pytest.fixture(scope="session")
def tool_model():
    """Jazz's settings for a real model that calls tools."""
    with serving_tool_model() as settings:
        yield settings
