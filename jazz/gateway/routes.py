"""What the settings and LiteLLM's bundled catalog say about each model. Nothing here uses the network."""

import logging
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from domain.ports.model import ModelProfile
from jazz.gateway.embedded.engine import Engine
from jazz.gateway.library import load_litellm
from jazz.gateway.model_list import CHAT_MODES, Entry
from jazz.gateway.prompts import Dialect
from jazz.settings import EMBEDDED, Settings

logger = logging.getLogger("jazz.gateway")

_EMBEDDED_DEFAULT = "HuggingFaceTB/SmolLM2-360M-Instruct"
# Far less than the model could take, because a CPU reads a prompt slowly.
_EMBEDDED_CONTEXT_TOKENS = 1536
# For a model that the catalog does not list. Ollama takes memory for the whole context.
_OLLAMA_CONTEXT_TOKENS = 8192
# Prefixes of a name that only tell LiteLLM how to call the model.
_ROUTE_PREFIX = re.compile(r"^(responses/|gpt5_series/|o_series/)+")
_AZURE_REASONING_MODEL = re.compile(r"gpt5_series/|responses/|gpt-[5-9]")
_RETIREMENT_NOTICE = timedelta(days=180)


@dataclass(frozen=True, slots=True)
class Route:
    profile: ModelProfile
    catalog_entry: Mapping[str, Any] = field(default_factory=dict)
    # What LiteLLM needs to reach the model. None where it does not know whose the model is.
    arguments: Mapping[str, Any] | None = field(default=None, repr=False)
    dialect: Dialect = field(default_factory=Dialect)

    @property
    def chats(self) -> bool:
        return (self.catalog_entry.get("mode") or "chat") in CHAT_MODES


def embedded_source(name: str) -> str | None:
    """The repository or folder of an embedded model, and None for any other."""
    provider, _, source = name.partition("/")
    return (source or _EMBEDDED_DEFAULT) if provider == EMBEDDED else None


def embedded_route(entry: Entry, default: Entry, settings: Settings, engine: Engine) -> Route:
    from jazz.gateway.embedded.provider import arguments_for  # This imports LiteLLM.

    context = _stated_context(entry, default, settings) or _EMBEDDED_CONTEXT_TOKENS
    profile = _profile(entry.name, context, min(_output_tokens(entry.info, settings), context // 3))
    free = {"input_cost_per_token": 0, "output_cost_per_token": 0}
    return Route(profile, free, arguments_for(engine, context))


def hosted_route(entry: Entry, default: Entry, settings: Settings) -> Route:
    model, provider = _split_name(entry)
    if provider is None:
        logger.error(
            "%s names %r, whose provider is not known. Write it as provider/model, such as"
            " openai/gpt-5.4-mini or ollama_chat/llama3.2; for any OpenAI-compatible server the provider is"
            " openai.",
            entry.setting,
            entry.model,
        )
        return Route(ModelProfile(entry.name))
    facts = _facts(entry, model, provider)
    _warn_of_retirement(entry.name, facts)
    context = _stated_context(entry, default, settings) or facts.get("max_input_tokens")
    arguments = _arguments(entry, default, settings)
    if base_model := entry.info.get("base_model"):
        arguments["base_model"] = base_model  # It tells LiteLLM which parameters a deployment takes.
    model_with_tools = None
    if provider.startswith("ollama"):
        # During a call LiteLLM asks Ollama about any model that it does not know, and blocks the event loop.
        load_litellm().register_model({entry.model: {"litellm_provider": provider, "mode": "chat"}})
        # Ollama silently cuts a prompt to its own default context, unless it is told another.
        context = arguments.setdefault("num_ctx", context or _OLLAMA_CONTEXT_TOKENS)
    elif provider == "openai":
        arguments |= _openai_arguments(arguments, model)
    elif provider == "azure" and (
        facts.get("mode") == "responses" or _AZURE_REASONING_MODEL.search(f"{model} {base_model}")
    ):
        # From GPT-5.6 on, only the Responses API takes tools. A deployment's name hides its version.
        model_with_tools = f"azure/responses/{_ROUTE_PREFIX.sub('', model)}"
        arguments.setdefault("store", False)
    elif provider.startswith("vertex_ai") and not (find_spec("google") and find_spec("google.auth")):
        logger.error(
            "%s needs Jazz's vertex extra. In Jazz's folder, run: pip install '.[vertex]'", entry.name
        )
    if (model_with_tools or model.startswith("responses/")) and not _catalog_entry(model, provider):
        # On the Responses API, LiteLLM streams only the models that it knows.
        name = f"{provider}/{_ROUTE_PREFIX.sub('', model)}"
        load_litellm().register_model({name: {"litellm_provider": provider, "mode": "chat"}})
    profile = replace(
        _profile(entry.name, context, _output_tokens(facts, settings)),
        # With ollama/, LiteLLM would only imitate tools, by asking for JSON.
        calls_tools=bool(facts.get("supports_function_calling")) and provider != "ollama",
        sees_images=bool(facts.get("supports_vision")),
    )
    return Route(profile, facts, arguments, Dialect(provider, model, profile.calls_tools, model_with_tools))


def embedding_route(entry: Entry, default: Entry, settings: Settings) -> Route:
    (model, provider), arguments = _split_name(entry), _arguments(entry, default, settings)
    if provider == "openai":
        arguments |= _openai_arguments(arguments, model)
        arguments.pop("store", None)
    return Route(ModelProfile(entry.name), _facts(entry, model, provider or ""), arguments)


def _arguments(entry: Entry, default: Entry, settings: Settings) -> dict[str, Any]:
    """JAZZ_MODEL_API_BASE and JAZZ_MODEL_API_KEY go only to the default model's provider."""
    arguments: dict[str, Any] = {"model": entry.model, **entry.parameters}
    provider = _split_name(entry)[1]
    is_same = provider is not None and provider == _split_name(default)[1]
    if is_same and not arguments.keys() & {"api_base", "base_url", "api_key"}:
        arguments |= {"api_base": settings.model_api_base, "api_key": settings.model_api_key}
    return arguments


def _facts(entry: Entry, model: str, provider: str) -> Mapping[str, Any]:
    """The catalog's entry, corrected by the operator's."""
    listed = _catalog_entry(model, provider)
    if base_model := entry.info.get("base_model"):
        listed = _catalog_entry(base_model, provider) or load_litellm().model_cost.get(base_model) or listed
    # A model that the catalog lacks, or that Jazz registered there, is tried with tools and images.
    if not (listed.get("max_input_tokens") or listed.get("max_tokens")):
        listed = {**listed, "supports_function_calling": True, "supports_vision": True}
    if "input_cost_per_token" in entry.info:  # The operator's price replaces all of the catalog's rates.
        listed = {key: value for key, value in listed.items() if "cost" not in key and "pricing" not in key}
    return {**listed, **entry.info}


def _openai_arguments(arguments: Mapping[str, Any], model: str) -> dict[str, Any]:
    address = arguments.get("api_base") or arguments.get("base_url")
    # Compatible servers may refuse `store`.
    takes_store = _is_openai_itself(address) or model.startswith("responses/")
    more = {"store": arguments.get("store", False)} if takes_store else {}
    if address and not (arguments.get("api_key") or os.environ.get("OPENAI_API_KEY")):
        more["api_key"] = "none"  # OpenAI's client insists on a key, even for a server that wants none.
    return more


def _is_openai_itself(api_base: str | None) -> bool:
    """Whether LiteLLM will call OpenAI's own endpoint, or one of its regional ones."""
    address = api_base or os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE")
    with suppress(ValueError):
        return not address or f".{urlsplit(address).hostname}".endswith(".api.openai.com")
    return False


def _warn_of_retirement(name: str, entry: Mapping[str, Any]) -> None:
    with suppress(ValueError):
        retirement = date.fromisoformat(entry.get("deprecation_date") or "")
        if retirement - datetime.now(UTC).date() < _RETIREMENT_NOTICE:
            logger.warning(
                "%s has the retirement date %s in LiteLLM's catalog. Choose a newer model.", name, retirement
            )


def _stated_context(entry: Entry, default: Entry, settings: Settings) -> int | None:
    return entry.info.get("max_input_tokens") or (settings.model_context_tokens if entry is default else None)


def _output_tokens(facts: Mapping[str, Any], settings: Settings) -> int:
    return min(settings.max_output_tokens, facts.get("max_output_tokens") or settings.max_output_tokens)


def _profile(name: str, context_tokens: int | None, output_tokens: int) -> ModelProfile:
    """Assumes that the prompt and the answer share the context, since the catalog does not say."""
    if context_tokens is None:
        return ModelProfile(name, None, output_tokens)
    output_tokens = max(1, min(output_tokens, context_tokens // 2))
    return ModelProfile(name, context_tokens - output_tokens, output_tokens)


def _split_name(entry: Entry) -> tuple[str, str | None]:
    litellm, name = load_litellm(), entry.model
    if provider := entry.parameters.get("custom_llm_provider"):
        return name.removeprefix(f"{provider}/"), provider
    prefix, _, model = name.partition("/")
    # For some providers `get_llm_provider` starts a sign-in, so it is avoided where there is a prefix.
    if model and prefix in litellm.provider_list:
        return model, prefix
    try:
        model, provider, *_ = litellm.get_llm_provider(name)
    except litellm.BadRequestError:
        return name, None
    return model, provider


def _catalog_entry(model: str, provider: str) -> Mapping[str, Any]:
    # Not get_model_info, which calls some providers.
    catalog = load_litellm().model_cost
    family = provider.removesuffix("_chat")
    model = _ROUTE_PREFIX.sub("", model)
    for key in (f"{provider}/{model}", f"{family}/{model}", model):
        entry: Mapping[str, Any] = catalog.get(key, {})
        if entry.get("litellm_provider", "").startswith(family):
            return entry
    return {}
