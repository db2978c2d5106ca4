"""Reading JAZZ_MODELS_CONFIG, a YAML file in LiteLLM's model_list form. No message quotes a parameter."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, TypeAdapter, model_validator

from jazz.setting_types import Count, HttpUrl, Key, Text
from jazz.settings import SettingsError
from jazz.yaml_file import Loader, Mistake, read_yaml

CHAT_MODES = ("chat", "completion", "responses")

_VARIABLE = "os.environ/"
# Jazz does its own routing, retries, deadlines and streaming, and reads one answer.
_IGNORED_PARAMETERS = {
    *("rpm", "tpm", "weight", "order", "tags", "max_parallel_requests", "cooldown_time", "region_name"),
    *("num_retries", "max_retries", "fallbacks", "timeout", "stream_timeout"),
    *("max_budget", "budget_duration"),
    *("stream", "stream_options", "messages", "n"),
}
_PRICES = TypeAdapter(dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)] | None])


@dataclass(frozen=True, slots=True)
class Entry:
    name: str  # What people see, and what the ledger records.
    model: str  # LiteLLM's name.
    setting: str  # The setting that named this model, for error messages.
    parameters: Mapping[str, Any] = field(default_factory=dict, repr=False)
    info: Mapping[str, Any] = field(default_factory=dict, repr=False)


class _Section(BaseModel):
    model_config = ConfigDict(extra="allow", protected_namespaces=(), str_strip_whitespace=True)


class _Parameters(_Section):
    model: Annotated[Text, Field(min_length=1)]
    api_base: HttpUrl | None = None
    api_key: Key | None = None
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    num_ctx: Count | None = None


class _Info(_Section):
    base_model: str | None = None
    mode: str | None = None
    max_input_tokens: Count | None = None
    max_output_tokens: Count | None = None
    supports_function_calling: bool | None = None
    supports_vision: bool | None = None


class _Listed(_Section):
    # A key that is indented too little would otherwise be lost silently.
    model_config = ConfigDict(extra="forbid")

    model_name: str = Field(min_length=1, max_length=200)
    litellm_params: _Parameters
    model_info: _Info = _Info()


def _entry(fields: object) -> Entry | None:
    match fields:
        case {"model_info": {"mode": str(mode)}} if mode not in CHAT_MODES:
            return None
        case dict():
            fields = {key: value for key, value in fields.items() if key not in _IGNORED_PARAMETERS}
    listed = _Listed.model_validate(_resolved(fields))
    given = listed.litellm_params.model_dump(exclude_none=True)
    parameters = {key: value for key, value in given.items() if key not in _IGNORED_PARAMETERS}
    info = listed.model_info.model_dump(exclude_none=True)
    model = parameters.pop("model")
    if "*" in model:
        raise ValueError("has a wildcard, which is no model that people could pick; list each model")
    if "litellm_credential_name" in parameters:
        raise ValueError("cannot use litellm_credential_name; give the entry its api_key and api_base")
    # LiteLLM takes these in either section.
    info |= {key: parameters.pop(key) for key in list(parameters) if _is_price(key) or key == "base_model"}
    # YAML reads 3e-6 as text.
    info |= _PRICES.validate_python({key: value for key, value in info.items() if _is_price(key)})
    limits = [parameters.pop(key, None) for key in ("max_tokens", "max_completion_tokens")]
    if stated := [limit for limit in (*limits, info.get("max_output_tokens")) if limit]:
        info["max_output_tokens"] = min(stated)
    return Entry(" ".join(listed.model_name.split()), model, "JAZZ_MODELS_CONFIG", parameters, info)


def _is_price(key: str) -> bool:
    return "cost_per_token" in key or "token_cost" in key or key == "output_cost_per_reasoning_token"


def _resolved(value: object) -> object:
    """With variables filled in, and without the keys that were left blank."""
    match value:
        case dict():
            return {key: _resolved(each) for key, each in value.items() if each not in (None, "")}
        case list():
            return [_resolved(each) for each in value]
        case date():  # Azure's api_version, without quotes.
            return value.isoformat()
        case str() if value.startswith(_VARIABLE):
            name = value.removeprefix(_VARIABLE).strip()
            if found := os.environ.get(name, "").strip():
                return found
            # Text that does not look like a variable's name may be a pasted key, so it is not shown.
            shown = name if re.fullmatch(r"[A-Z][A-Z\d_]{0,63}", name) else f"that follows {_VARIABLE}"
            raise ValueError(f"needs the variable {shown}, which is not set")
        case str() if re.fullmatch(r"\$\{?\w+\}?|os\.(environ|getenv)\W.*", value):
            raise ValueError(f"must write a variable as {_VARIABLE}NAME")
    return value


class _File(BaseModel):
    model_list: list[Annotated[Entry | None, PlainValidator(_entry)]]

    @model_validator(mode="before")
    @classmethod
    def _whole_list(cls, document: object) -> object:
        match document:
            case {"include": _}:
                raise Mistake("cannot use `include`; put every entry in this file", "include")
            case {"model_list": list(listed)} | list(listed):
                return {"model_list": listed}
        raise ValueError("needs model_list, with entries that each start with `- model_name:`")


def read_model_list(path: Path) -> dict[str, Entry]:
    """The chat models, by name. Raises SettingsError."""
    entries: dict[str, Entry] = {}
    try:
        for entry in filter(None, read_yaml(path, _File, kind=Loader).model_list):
            if entries.setdefault(entry.name, entry) is not entry:
                raise ValueError(f"two entries are named {entry.name!r}; Jazz does not balance load")
        if not entries:
            raise ValueError("model_list has no chat model")
    except ValueError as error:
        raise SettingsError(f"JAZZ_MODELS_CONFIG ({path}): {error}.") from None
    return entries
