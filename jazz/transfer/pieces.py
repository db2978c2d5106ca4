"""Reads one of Jazz's own conversations that is too large to parse whole, a few messages at a time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

from domain.records.errors import JazzError
from domain.records.incoming import IncomingConversation, IncomingMessage, Skip, Skipped
from domain.records.inputs import MAX_TITLE_LENGTH
from domain.use_cases.transfer import fitting
from jazz.transfer.formats import native
from jazz.transfer.formats.loose import Json, as_text
from jazz.transfer.json_stream import JsonStream, parse
from jazz.transfer.limits import Limits

_PIECES_IN_THE_LIMIT = 32


def read_in_pieces(file: IO[bytes], limits: Limits) -> Iterator[IncomingConversation | str]:
    """`file` has the conversation's JSON. A string says why the rest of it was skipped."""
    fields: Json = {}
    origin, count = None, 0
    last: list[IncomingMessage] = []
    try:
        # The messages need not be the last key, so the other fields get a pass of their own.
        stream = _from_start(file, limits)
        for key in stream.members(native.KEYS_BESIDE_MESSAGES):
            fields[key] = parse(stream.value())
        for messages, is_last in _messages(_from_start(file, limits), limits):
            piece = fitting.checked(native.read_conversation(fields | {"messages": messages}))
            origin = origin or piece.origin
            shown, before = last + piece.messages, count - len(last)
            count += len(piece.messages)
            last = [IncomingMessage(each.role, each.text, each.created_at) for each in shown[-1:]]
            yield replace(piece, origin=origin, messages=shown, messages_before=before, is_last_piece=is_last)
    except (Skipped, JazzError) as error:
        reason = error.reason if isinstance(error, Skipped) else Skip.DAMAGED
        yield f"{reason}: {as_text(fields.get('title'))[:MAX_TITLE_LENGTH]!r}, from message {count + 1:,} on"


def _from_start(file: IO[bytes], limits: Limits) -> JsonStream:
    file.seek(0)
    return JsonStream(file.read, limits)


def _messages(stream: JsonStream, limits: Limits) -> Iterator[tuple[list[Any], bool]]:
    """Each piece's messages, and whether it is the last piece."""
    if not any(stream.members(["messages"])):
        raise Skipped(Skip.DAMAGED, "messages")
    messages: list[Any] = []
    start = stream.position
    for value in stream.items():
        if messages and (
            value is None or stream.position - start > limits.conversation_bytes // _PIECES_IN_THE_LIMIT
        ):
            yield messages, False
            messages, start = [], stream.position - len(value or b"")
        messages.append(parse(value))
    yield messages, True
