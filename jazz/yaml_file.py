"""Reading a YAML file that a person wrote. A mistake is named by its line, with the nearest valid name."""

import difflib
import json
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator

from jazz.setting_types import problem_in
from jazz.terminal import printable

Shape = TypeVar("Shape", bound=BaseModel)

# What follows unquoted text that YAML has ended too soon.
_CUT_SHORT = re.compile(
    r" +#\w"  # Is order #7 late?
    r"|(?<=\d),\d{3}"  # [$1,200 a month]
    r"|(?<![?.!]),\s+(and|or|but)\s"  # [Sum it up, and be brief]
    r"|(?<![?.!]),\s+[a-z][^,:\]\n]*[?.!]\s*[,\]]"  # [Hello, who is late?]
)


class Mistake(ValueError):
    """For a validator to raise. `path` leads from the value that it checks to the part at fault."""

    def __init__(self, problem: str, *path: str | int) -> None:
        super().__init__(problem)
        self.path = path


def require_known(name: str, valid: Collection[str], kind: str, *path: str | int) -> str:
    if name in valid:
        return name
    by_lower_case = {each.lower(): each for each in valid}
    if nearest := difflib.get_close_matches(name.lower(), by_lower_case, n=1):
        hint = f"did you mean `{by_lower_case[nearest[0]]}`?"
    else:
        hint = f"use one of: {', '.join(valid)}" if valid else "there are none"
    raise Mistake(f"has the unknown {kind} `{printable(name)}`; {hint}", *path)


def configured(kind: str) -> AfterValidator:
    """For a name that must be among those that `read_yaml`'s context lists under `kind`."""

    def check(name: str, info: ValidationInfo) -> str:
        return require_known(name, (info.context or {})[kind], kind)

    return AfterValidator(check)


def distinct(key: str) -> AfterValidator:
    """For a list whose entries must differ in this key."""

    def check(entries: list[object]) -> list[object]:
        values = [getattr(entry, key) for entry in entries]
        for index, value in enumerate(values):
            if values.index(value) < index:
                raise Mistake(f"has two entries with the same {key}", index, key)
        return entries

    return AfterValidator(check)


class Section(BaseModel):
    """Refuses a key that it does not know: ignoring `permision` would let everyone in."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in map(str, given) if isinstance(given, dict) else ():
            require_known(key, cls.model_fields, "key", key)
        return given


class Loader(yaml.CSafeLoader):
    """On libyaml, since PyYAML's own parser refuses a question mark in a list: [Who is overdue?]."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """YAML would keep only the last of two equal keys, as when an entry's dash is forgotten."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise ValueError(f"line {key.start_mark.line + 1} repeats a key; check the dashes")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


class Yaml12(yaml.CSafeLoader):
    """PyYAML's own rules would take `NO` for false, `0123` for 83, and `2024-01-01` for a date."""


Yaml12.yaml_implicit_resolvers = {}
for _tag, _pattern in {
    "null": "(null|~|)",
    "bool": "(?i:true|false)",
    "int": r"-?(0|[1-9]\d*)",
    "float": r"-?(0|[1-9]\d*)(\.\d*)?([eE][-+]?\d+)?",
    "merge": "<<",
}.items():
    Yaml12.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"{_pattern}$"), None)


class _ProseLoader(Loader, Yaml12):
    """Refuses text that YAML would silently cut short, or split in two."""

    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self._text = source.decode(json.detect_encoding(source), "replace")

    def construct_scalar(self, node: Any) -> Any:
        if not node.style and _CUT_SHORT.match(self._text, node.end_mark.index):
            raise ValueError(f"line {node.end_mark.line + 1}: put text with a # or a comma in quotes")
        return super().construct_scalar(node)


def read_yaml(
    path: Path, shape: type[Shape], context: object = None, kind: type[Loader] = _ProseLoader
) -> Shape:
    """Raises a ValueError whose words can follow the file's name. Validators get the `context`."""
    try:
        loader = kind(path.expanduser().read_bytes())
        root = loader.get_single_node()
        return shape.model_validate((root and loader.construct_document(root)) or {}, context=context)
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
    except yaml.reader.ReaderError:
        problem = "is not plain text in UTF-8; save it as that"
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = (
            f"is not valid YAML at line {line}; check its quotes and colons, and indent with spaces only"
        )
    except ValidationError as error:
        problem = _describe(error, root)
    raise ValueError(problem)


def _describe(error: ValidationError, root: yaml.Node | None) -> str:
    first = error.errors()[0]
    problem = "has no value; give it one, or remove the line" if first["input"] is None else problem_in(first)
    cause = first.get("ctx", {}).get("error")
    line = _line_of(root, [*first["loc"], *(cause.path if isinstance(cause, Mistake) else ())])
    # Without a space after the colon, YAML takes `api_key:sk-…` for a name. That must not be shown.
    names = [f"`{step}`" for step in map(str, first["loc"]) if re.fullmatch("[a-z_]+", step)]
    return f"line {line}: {names[-1] if names else 'the file'} {problem}"


def _line_of(node: yaml.Node | None, path: Sequence[str | int]) -> int:
    """Of the last step of the path that is in the file."""
    place = node
    for step in path:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            place = node = node.value[step]
        elif isinstance(node, yaml.MappingNode):
            place, node = next((pair for pair in node.value[::-1] if pair[0].value == step), (place, None))
    return place.start_mark.line + 1 if place else 1
