"""What every fork of `jazz` has loaded already."""

import gc
from importlib import import_module

from jazz.gateway.library import load_litellm

gc.disable()  # Imports make little garbage, and take longer while it is looked for.
import_module("jazz.cli.lifecycle")
import_module("jazz.web.app")
import_module("jazz.evaluation.asking")
import_module("jazz.tools.servers")
import_module("jazz.tools.openapi.toolset")
load_litellm()
gc.freeze()
gc.enable()
