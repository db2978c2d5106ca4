"""The file of cases. Its JSON Schema is generated from these models."""

from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, ValidationInfo, model_validator

from domain.records.callers import MAX_IDENTITY_LENGTH
from domain.records.inputs import MAX_QUESTION_LENGTH, MAX_TURN_LENGTH
from jazz.yaml_file import Mistake, Section, configured, distinct

_Words = Annotated[str, Field(min_length=1)]
_Identity = Annotated[_Words, Field(max_length=MAX_IDENTITY_LENGTH)]


class Context(Section):
    label: _Words
    text: str


class Exchange(Section):
    question: _Words = Field(max_length=MAX_TURN_LENGTH)
    answer: _Words = Field(max_length=MAX_TURN_LENGTH)


class Call(Section):
    model_config = ConfigDict(json_schema_extra={"type": ["string", "object"]})

    name: _Words
    arguments: dict[str, Any] = Field(default={})
    """The call must have these, and may have others."""

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given


class Expectation(Section):
    contains: list[_Words] = Field(default=[])
    """Phrases that the answer has."""
    excludes: list[_Words] = Field(default=[])
    """Phrases that it does not have."""
    cites: list[_Words] = Field(default_factory=list)
    """Documents that it cites, by path, file name or title. An empty list: none."""
    calls: list[Call] = Field(default_factory=list)
    """All the tools that it calls, in any order. An empty list: none."""
    judge: _Words = Field(default_factory=str)
    """What JAZZ_EVAL_MODEL must find true of it."""

    @model_validator(mode="after")
    def _can_be_checked(self, info: ValidationInfo) -> Self:
        if not (self.contains or self.excludes or self.judge or self.model_fields_set & {"cites", "calls"}):
            raise ValueError("expects nothing, so the case could never fail; fill it in")
        if self.judge and not (info.context or {})["judge"]:
            raise Mistake("has a `judge`, so set JAZZ_EVAL_MODEL to the model that judges", "judge")
        return self


class Case(Section):
    name: _Words
    """Results are compared by it."""
    question: _Words = Field(max_length=MAX_QUESTION_LENGTH)
    assistant: Annotated[_Words, configured("assistant")] = Field(default_factory=str)
    """Its key. Left out: the first that these permissions may use."""
    context: list[Context] = Field(default=[])
    """What the person is looking at."""
    history: list[Exchange] = Field(default=[])
    """The conversation so far."""
    permissions: list[_Words] = Field(default=[])
    """Permissions or roles, besides ai:use and JAZZ_DEFAULT_PERMISSIONS."""
    results: dict[str, Any] = Field(default={})
    """By a tool's name, the text or JSON that it gives, in place of being called."""
    expect: Expectation


class CasesFile(Section):
    """The cases that `jazz eval` asks."""

    workspace: _Identity
    """Whose settings, collections and tools answer."""
    person: _Identity = "(evaluation)"
    """Who tool servers are told is asking."""
    cases: Annotated[list[Case], Field(min_length=1), distinct("name")]
