"""Measures real Jazz servers beside Open WebUI and two floors. Run it with scripts/benchmark."""
