"""Comparing an answer with what its case expects, where no model is needed for that."""

import json
import re
from collections.abc import Iterator, Sequence

from domain.records.folding import fold
from domain.records.library.knowledge import FiledDocument
from jazz.evaluation.cases import Call, Expectation


def unmet(
    expect: Expectation, text: str, cited: Sequence[FiledDocument], calls: Sequence[tuple[Call, bool]]
) -> Iterator[str]:
    yield from (f'It does not contain "{each}".' for each in expect.contains if not has_phrase(text, each))
    yield from (f'It contains "{each}".' for each in expect.excludes if has_phrase(text, each))
    for name in expect.cites:
        if not any(fold(name) in _names(each) for each in cited):
            yield f"It does not cite {name}."
    if "cites" in expect.model_fields_set and cited and not expect.cites:
        yield "It should cite nothing."
    for wanted in expect.calls:
        if not any(_fits(call, wanted) for call, _ in calls):
            yield f"It does not call {_shown(wanted)}."
    for call, is_own in calls if "calls" in expect.model_fields_set else ():
        if not (is_own or any(_fits(call, wanted) for wanted in expect.calls)):
            yield f"It should not call {_shown(call)}."


def has_phrase(text: str, phrase: str) -> bool:
    """Whatever the case, spacing, emphasis and quotes. "130 days" does not have "30 days"."""
    bare = (re.sub('[*`"“”‘]', "", fold(each)).replace("’", "'").strip("'") for each in (text, phrase))
    text, phrase = (" ".join(each.split()) for each in bare)
    before = r"(?<!\d)(?<!\d[.,])" if phrase[:1].isdigit() else ""
    after = r"(?![.,]?\d)" if phrase[-1:].isdigit() else ""
    return bool(phrase and re.search(before + re.escape(phrase) + after, text))


def _names(filed: FiledDocument) -> set[str]:
    path = filed.document.path
    return {fold(name) for name in (path, path.rpartition("/")[2], filed.file.label)}


def _fits(call: Call, wanted: Call) -> bool:
    """YAML reads `invoice: 1042` as a number, so that also fits the text "1042"."""
    return call.name == wanted.name and all(
        key in call.arguments and call.arguments[key] in (value, str(value))
        for key, value in wanted.arguments.items()
    )


def _shown(call: Call) -> str:
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}" if call.arguments else call.name
