"""Loading LiteLLM, which takes seconds, and setting it up to be quiet and to stay off the network."""

import importlib
import logging
import sys
from functools import cache
from typing import Any

from jazz.runtime.process import set_litellm_environment

# Each of these can quote a prompt, at any level.
_LOGGERS = ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy", "openai")


@cache
def load_litellm() -> Any:
    """Blocks the first time, so that call belongs in a thread."""
    set_litellm_environment()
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
    return litellm
