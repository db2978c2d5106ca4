"""Unguessable ids that say what they name."""

import re
import secrets
from enum import StrEnum

_SHAPE = re.compile(r"[a-z]+_[A-Za-z0-9_-]{1,64}")
_RANDOM_BYTES = 15
_RANDOM_LENGTH = _RANDOM_BYTES * 4 // 3


class IdKind(StrEnum):
    CONVERSATION = "conv_"
    PROJECT = "proj_"
    MESSAGE = "msg_"
    REPLY = "reply_"
    MODEL_REQUEST = "req_"
    AUDIT_EVENT = "audit_"
    TOOL_CALL = "call_"
    RESULT = "result_"
    REPORT = "report_"
    FILE = "file_"
    COLLECTION = "coll_"


def new_id(kind: IdKind) -> str:
    return kind + secrets.token_urlsafe(_RANDOM_BYTES)


def has_kind(value: str, kind: IdKind) -> bool:
    """Whether `new_id` could have made it."""
    return value.startswith(kind) and len(value) == len(kind) + _RANDOM_LENGTH and could_be_id(value)


def call_id(reply_id: str, index: int) -> str:
    """A tool call's id names its reply, since no table lists calls."""
    return f"{IdKind.TOOL_CALL}{reply_id.removeprefix(IdKind.REPLY)}-{index}"


def reply_id_of(call_id: str) -> str:
    return IdKind.REPLY + call_id.removeprefix(IdKind.TOOL_CALL).rpartition("-")[0]


def could_be_id(value: str) -> bool:
    """False for text that no row has as its id, and that a database might choke on."""
    return _SHAPE.fullmatch(value) is not None
