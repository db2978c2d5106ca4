"""Settings that belong to the whole process. They are made here and nowhere else, once, at start."""

import gc
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache

# A database thread waits this long for the interpreter after each statement while the event loop is busy,
# with its locks held. Python's default is 5 ms.
_SWITCH_SECONDS = 0.0003
# At Python's 700, each request sets off collections that find nothing.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000

# Read during LiteLLM's import. Without these it fetches its catalogs, and loads any .env that it finds.
_LITELLM_REQUIRED = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}
# A reply that queued for a connection would spend its deadline there. Zero would mean aiohttp's own 100.
_LITELLM_DEFAULTS = {"AIOHTTP_CONNECTOR_LIMIT": "100000", "AIOHTTP_CONNECTOR_LIMIT_PER_HOST": "100000"}


def configure_process() -> None:
    """For a server, before it starts any thread."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    set_litellm_environment()


@cache
def set_litellm_environment() -> None:
    """Must precede the import of LiteLLM, also in a program that is not a server. Later calls do nothing."""
    os.environ.update(_LITELLM_REQUIRED)
    for name, value in _LITELLM_DEFAULTS.items():
        os.environ.setdefault(name, value)


def freeze_heap_after(load_libraries: Callable[[], object]) -> threading.Thread:
    """Loads in a thread, then hides all that is loaded from the garbage collector.

    Otherwise each full collection would walk the libraries' objects while every request waits.
    """

    def load_and_freeze() -> None:
        with suppress(Exception):  # Whatever needs the library reports the failure.
            load_libraries()
        gc.freeze()

    thread = threading.Thread(target=load_and_freeze, name="jazz-load", daemon=True)
    thread.start()
    return thread
