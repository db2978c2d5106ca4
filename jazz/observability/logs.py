"""One line an event: JSON for machines, or text in a terminal."""

import json
import logging
import re
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from jazz.settings import Settings
from jazz.terminal import printable

request_id: ContextVar[str] = ContextVar("request_id", default="")

OWN_PACKAGES = ("jazz", "resolvers", "schema", "domain")
# These libraries' messages are safe up to the first bracket or line break, so that much is logged.
# Any other library's message may quote a prompt, so only its file and line are logged.
_QUOTABLE_PACKAGES = ("uvicorn", "asyncio", "alembic", "opentelemetry", "huggingface_hub")
_RECORD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "asctime"}


def configure_logging(settings: Settings) -> None:
    readable = settings.log_format == "text" or (settings.log_format == "auto" and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(TextFormatter() if readable else JsonFormatter())
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    # Below WARNING, libraries log prompts, SQL parameters and WebSocket frames.
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    # Python's warnings can quote values, and are meant for a library's authors.
    logging.captureWarnings(True)
    logging.getLogger("py.warnings").disabled = level > logging.DEBUG
    for package in OWN_PACKAGES:
        logging.getLogger(package).setLevel(level)
    sys.unraisablehook = _log_unraisable


def _log_unraisable(event: "sys.UnraisableHookArgs") -> None:
    """Python's own hook prints the error's message and the object, outside the log's format."""
    logging.getLogger("jazz").warning("Python ignored an error while tidying up", exc_info=event.exc_value)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        entry = {"time": time, "level": record.levelname.lower(), "logger": record.name}
        entry |= {"message": _message(record), **_fields(record)}
        if record.exc_info and record.exc_info[1]:
            entry["traceback"] = describe_exception(record.exc_info[1])
        return json.dumps(entry, default=str)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = "".join(f" {name}={value}" for name, value in _fields(record).items())
        line = f"{self.formatTime(record, '%H:%M:%S')} {record.levelname:<7} {_message(record)}{fields}"
        line = printable(line)
        if record.exc_info and record.exc_info[1]:
            line += "\n" + describe_exception(record.exc_info[1])
        return line


def describe_exception(error: BaseException) -> str:
    """Frames and types, causes first. An exception's own message can quote text, so it is left out."""
    parts = []
    waiting, seen = [error], set()
    while waiting:
        current = waiting.pop()
        if id(current) in seen:
            continue
        seen.add(id(current))
        kind = type(current)
        name = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
        parts.append("".join(traceback.format_tb(current.__traceback__)) + name)
        if cause := current.__cause__ or (None if current.__suppress_context__ else current.__context__):
            waiting.append(cause)
        if isinstance(current, BaseExceptionGroup):
            waiting.extend(current.exceptions)
    return "\nwhich led to:\n".join(reversed(parts))


def _package(record: logging.LogRecord) -> str:
    return record.name.partition(".")[0]


def _message(record: logging.LogRecord) -> str:
    if _package(record) in OWN_PACKAGES:
        return record.getMessage()
    if _package(record) in _QUOTABLE_PACKAGES:
        return re.split(r"[\n(<{]", record.getMessage(), maxsplit=1)[0].rstrip()
    return f"{record.name} reported a problem at {record.filename}:{record.lineno}"


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    fields = {}
    if _package(record) in OWN_PACKAGES:
        fields = {name: value for name, value in vars(record).items() if name not in _RECORD_ATTRIBUTES}
    if current := request_id.get():
        fields["request_id"] = current
    return fields
