"""What the commands share."""

import sys
from typing import NoReturn

from jazz.settings import Settings, data_folder, load_settings, sqlite_url, unknown_variables


def fail(message: str) -> NoReturn:
    warn(message)
    raise SystemExit(1)


def warn(message: str) -> None:
    print(f"jazz: {message}", file=sys.stderr, flush=True)


def read_settings(*, demo: bool = False) -> Settings:
    """Without JAZZ_DATABASE_URL the demo has a file of its own, so that its samples stay out of real data."""
    try:
        settings = load_settings()
    finally:  # A misspelt name is often why another setting is wrong.
        for line in unknown_variables():
            warn(line)
    if demo and "database_url" not in settings.model_fields_set:
        return settings.model_copy(update={"database_url": sqlite_url(data_folder() / "demo.db")})
    return settings
