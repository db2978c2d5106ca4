"""The limits on what callers give."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from domain.records.errors import FieldPath, invalid
from domain.records.history import Scope, Turn
from domain.records.text import checked, not_blank, trimmed, trimmed_or_none

MAX_QUESTION_LENGTH = 4_000
MAX_TURN_LENGTH = 8_000
# One model call's output is cut here, whatever its limit in tokens.
MAX_ANSWER_LENGTH = 1_000_000
MAX_TURNS_PER_CALL = 100
MAX_TITLE_LENGTH = 120
MAX_PROJECT_NAME_LENGTH = 80
MAX_PROJECT_DESCRIPTION_LENGTH = 400
MAX_INSTRUCTIONS_LENGTH = 8_000
MAX_REFERENCE_LENGTH = 200
MAX_URL_LENGTH = 2_000
MAX_COMMENT_LENGTH = 2_000
MAX_BULK_IDS = 100

# Browsers drop tabs and line ends from an address and read "\" as "/", so either could hide another site.
_LINK = re.compile(r"(/(?![/\\])|https?://(?![/\\]))[^\x00-\x1f\x7f]*", re.IGNORECASE | re.ASCII)


def valid_turns(turns: Sequence[Turn], field: FieldPath) -> Sequence[Turn]:
    if not 1 <= len(turns) <= MAX_TURNS_PER_CALL:
        raise invalid(f"One call takes 1 to {MAX_TURNS_PER_CALL} messages.", field)
    for index, turn in enumerate(turns):
        not_blank(turn.text, "A message", MAX_TURN_LENGTH, [*field, str(index), "text"])
        valid_reference(turn.host_request_id, "A host request id", [*field, str(index), "host_request_id"])
    return turns


def valid_reference(value: str | None, subject: str, field: FieldPath) -> str | None:
    """An id of the host's, kept exactly as given. A blank one is none."""
    if value is None or not checked(value, subject, MAX_REFERENCE_LENGTH, field).strip():
        return None
    return value


def valid_scope(scope: Scope, field: FieldPath) -> Scope:
    subject_id = valid_reference(scope.subject_id, "A subject id", [*field, "subject_id"])
    draft_key = valid_reference(scope.draft_key, "A draft key", [*field, "draft_key"])
    if subject_id is None and draft_key is None:
        raise invalid("A scope needs a subjectId, a draftKey or both.", field)
    label = trimmed(scope.label, "A scope's label", MAX_REFERENCE_LENGTH, [*field, "label"])
    if scope.return_url is not None:
        check_link(scope.return_url, "A return URL", [*field, "return_url"])
    return Scope(scope.kind, label, subject_id, draft_key, scope.return_url)


def check_link(url: str, subject: str, field: FieldPath) -> None:
    """An address that a client can put in a link."""
    checked(url, subject, MAX_URL_LENGTH, field)
    try:
        if _LINK.fullmatch(url) and (url.startswith("/") or urlsplit(url).hostname):
            return
    except ValueError:
        pass
    raise invalid(f"{subject} is a path on the same site, such as /queries/7, or an http(s) URL.", field)


def valid_instructions(instructions: str | None) -> str | None:
    return trimmed_or_none(instructions, "Instructions", MAX_INSTRUCTIONS_LENGTH, ["instructions"])


def valid_bulk_ids(ids: Sequence[str]) -> list[str]:
    if not 1 <= len(ids) <= MAX_BULK_IDS:
        raise invalid(f"One call takes 1 to {MAX_BULK_IDS} ids.", ["ids"])
    return list(dict.fromkeys(ids))
