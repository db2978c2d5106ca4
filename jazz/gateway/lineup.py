"""Which models people may pick, and which stand in for them. Nothing here imports LiteLLM."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from jazz.gateway.model_list import Entry, read_model_list
from jazz.settings import EMBEDDED, Settings, SettingsError


@dataclass(frozen=True, slots=True)
class Lineup:
    choices: Sequence[Entry]  # The default is first.
    fallbacks: Sequence[Entry]

    @property
    def entries(self) -> Collection[Entry]:
        return {entry.name: entry for entry in (*self.choices, *self.fallbacks)}.values()


def read_lineup(settings: Settings, more: Mapping[str, str] | None = None) -> Lineup:
    """Raises SettingsError. `more` adds choices: each name, with the setting or option that gave it."""
    listed = read_model_list(settings.models_config) if settings.models_config else {}
    known = dict(listed)

    def find(name: str, setting: str) -> Entry:
        if listed and name not in listed and "/" not in name and name != EMBEDDED:
            raise SettingsError(
                f"{setting} names {name!r}, which is not provider/model and not in JAZZ_MODELS_CONFIG."
                f" That has: {', '.join(listed)}."
            )
        return known.setdefault(name, Entry(name, name, setting))

    default = find(settings.model or next(iter(listed), EMBEDDED), "JAZZ_MODEL")
    others = listed | {name: find(name, setting) for name, setting in (more or {}).items()}
    return Lineup(
        [default, *(entry for entry in others.values() if entry is not default)],
        [find(name, "JAZZ_MODEL_FALLBACKS") for name in _rejoined(settings.model_fallbacks, listed)],
    )


def _rejoined(words: Sequence[str], names: Collection[str]) -> Iterator[str]:
    """Joins the words of a name such as "In house" again, since the setting was split at spaces."""
    while words:
        length = next((n for n in range(len(words), 1, -1) if " ".join(words[:n]) in names), 1)
        yield " ".join(words[:length])
        words = words[length:]
