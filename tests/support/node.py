"""The npm packages that some tests need."""

from pathlib import Path

import pytest

NODE_MODULES = Path(__file__).parents[2] / "node_modules"

needs_npm_packages = pytest.mark.skipif(not NODE_MODULES.is_dir(), reason="Run `npm ci` first.")
