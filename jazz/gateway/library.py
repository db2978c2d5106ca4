"""Loading LiteLLM, which takes seconds, and setting it up to be quiet and to stay off the network."""

import gc
import importlib
import logging
import os
import sys
from functools import cache
from typing import Any

# Read during the import. Without these LiteLLM fetches its catalogs, and loads any .env that it finds.
_REQUIRED_ENVIRONMENT = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}
# A reply that queued for a connection would spend its deadline there. Zero would mean aiohttp's own 100.
_DEFAULT_ENVIRONMENT = {"AIOHTTP_CONNECTOR_LIMIT": "100000", "AIOHTTP_CONNECTOR_LIMIT_PER_HOST": "100000"}
# Each of these can quote a prompt, at any level.
_LOGGERS = ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy", "openai")


@cache
def load_litellm() -> Any:
    """Blocks the first time, so that call belongs in a thread."""
    os.environ.update(_REQUIRED_ENVIRONMENT)
    for name, value in _DEFAULT_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    litellm: Any = importlib.import_module("litellm")
    for name in _LOGGERS:
        logger = logging.getLogger(name)
        logger.handlers.clear()
        logger.setLevel(logging.CRITICAL + 1)
    litellm.suppress_debug_info = True
    litellm.turn_off_message_logging = True
    # Its estimates cost CPU, and could be taken for the provider's count.
    litellm.disable_token_counter = True
    litellm.disable_hf_tokenizer_download = True
    # An answer may repeat itself, as a column of zeros does. The output limit ends a real loop.
    litellm.REPEATED_STREAMING_CHUNK_LIMIT = sys.maxsize
    # Or each full collection would walk all that was just imported, while every request waits.
    gc.freeze()
    return litellm
