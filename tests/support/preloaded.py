"""What every fork of `jazz` has loaded already."""

import gc
from importlib import import_module

from jazz.gateway.library import load_litellm

_MODULES = (
    "jazz.cli.lifecycle",
    "jazz.evaluation.asking",
    "jazz.ranking.fusion",
    "jazz.ranking.indexes",
    "jazz.tools.openapi.toolset",
    "jazz.tools.servers",
    "jazz.web.app",
    "jazz.web.connections",
    # The libraries load these at their first request.
    "anyio._backends._asyncio",
    "httpcore2",
    "litellm._service_logger",
    "litellm.llms.github_copilot.per_user_auth",
    "litellm.proxy.openai_files_endpoints.common_utils",
)

gc.disable()  # Imports make little garbage, and take longer while it is looked for.
load_litellm()
for name in _MODULES:
    import_module(name)
gc.freeze()
gc.enable()
