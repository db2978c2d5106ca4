"""The file that JAZZ_ASSISTANTS_CONFIG names. Its JSON Schema is generated from these models."""

import re
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field

from domain.records.inputs import MAX_INSTRUCTIONS_LENGTH, MAX_QUESTION_LENGTH
from domain.records.replies.assistant import ASSISTANT_KEY, Assistant
from domain.records.text import repair
from domain.use_cases.knowledge.collections import COLLECTION_KEY
from jazz.gateway.lineup import read_lineup
from jazz.setting_types import Text
from jazz.settings import Settings, SettingsError
from jazz.tools.config import read_servers
from jazz.yaml_file import Section, configured, distinct, read_yaml


def _like(pattern: str, rule: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(rule)
        return text

    return AfterValidator(check)


_Words = Annotated[str, Field(min_length=1), AfterValidator(repair)]
_Key = Annotated[
    str, _like(ASSISTANT_KEY.pattern, "must be 1 to 64 lower-case letters, digits, hyphens and underscores")
]
_Collection = Annotated[str, _like(COLLECTION_KEY.pattern, "must list keys; leave the line out for all")]
_Permission = Annotated[Text, Field(min_length=1), _like("(?!.*, ).*", "must be just one permission")]


class _Entry(Section):
    model_config = ConfigDict(title="Assistant")

    key: _Key = Field(json_schema_extra={"pattern": f"^{ASSISTANT_KEY.pattern}$"})
    """Names it in questions, usage and exports. Conversations remember it, so do not change it."""
    name: _Words = Field(max_length=80)
    """What people see."""
    description: _Words = Field(default_factory=str, max_length=400)
    """What it is for, to show under its name."""
    instructions: _Words = Field(default_factory=str, max_length=MAX_INSTRUCTIONS_LENGTH)
    """In place of Jazz's own. The workspace's and the project's still follow."""
    model: Annotated[str, configured("model")] = Field(default_factory=str)
    """For a question that names none. Left out: the usual one."""
    servers: list[Annotated[str, configured("server")]] = Field(default_factory=list)
    """The servers in JAZZ_MCP_CONFIG whose tools it may use. Left out: none."""
    collections: list[_Collection] = Field(default_factory=list)
    """The keys of the collections that it searches. Left out: all. An empty list: none."""
    permission: _Permission = Field(default_factory=str)
    """What a person needs to use it. Left out: everyone can."""
    starters: list[Annotated[_Words, Field(max_length=MAX_QUESTION_LENGTH)]] = Field(default_factory=list)
    """Questions to suggest on an empty page."""

    def resolved(self, settings: Settings) -> Assistant:
        return Assistant(
            key=self.key,
            name=self.name,
            description=self.description or None,
            starters=tuple(self.starters),
            permission=self.permission or None,
            instructions=self.instructions or settings.instructions,
            model=self.model or None,
            servers=frozenset(self.servers),
            collections=frozenset(self.collections) if "collections" in self.model_fields_set else None,
        )


class AssistantsFile(Section):
    """The assistants of a Jazz server. A question that names none gets the first that its asker may use."""

    assistants: Annotated[list[_Entry], Field(min_length=1), distinct("key")]


def read_assistants(settings: Settings) -> list[Assistant]:
    """Raises SettingsError."""
    if (path := settings.assistants_config) is None:
        return [Assistant(instructions=settings.instructions)]
    models = [entry.name for entry in read_lineup(settings).choices]
    try:
        file = read_yaml(path, AssistantsFile, {"model": models, "server": list(read_servers(settings))})
    except ValueError as error:
        raise SettingsError(f"JAZZ_ASSISTANTS_CONFIG ({path}): {error}") from None
    return [entry.resolved(settings) for entry in file.assistants]
