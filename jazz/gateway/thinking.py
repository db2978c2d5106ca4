"""Claude's signed thinking, which is valid only behind the very prompt that it was written for.

Claude refuses a request in which the tools, the instruction or a turn before a block has changed. So each
signature is stored with a digest of that prompt, and a block whose digest no longer matches is not sent.
"""

from dataclasses import replace
from hashlib import sha256

from domain.ports.model import (
    ModelCall,
    ModelEvent,
    PromptTurn,
    ReasoningRedacted,
    ReasoningSigned,
    TextDelta,
    ToolCallDelta,
)
from domain.records.replies.parts import ReasoningBlock


class BoundThinking:
    """Serves one call. `call` is what to send: it has only the blocks that are still valid."""

    def __init__(self, call: ModelCall) -> None:
        prefix, turns = sha256(repr(list(call.tools)).encode()), []
        for turn in call.turns:
            turn = replace(turn, reasoning=_valid_blocks(turn, f"{prefix.hexdigest()}:"))
            turns.append(turn)
            prefix.update(repr((turn.role, turn.text, turn.calls, turn.reasoning, turn.call_id)).encode())
            prefix.update(b"".join(turn.images))
        self.call = replace(call, turns=turns)
        self._stamp = f"{prefix.hexdigest()}:"

    def stamped(self, event: ModelEvent) -> ModelEvent:
        match event:
            case ReasoningSigned(signature):
                return ReasoningSigned(self._stamp + signature)
            case ReasoningRedacted(data):
                return ReasoningRedacted(self._stamp + data)
            case TextDelta() | ToolCallDelta():
                # Blocks are sent back at the start of their turn, so a later one would be out of its place.
                self._stamp = ""
        return event


def _valid_blocks(turn: PromptTurn, stamp: str) -> list[ReasoningBlock]:
    """All of a turn's signed blocks or none, since Claude also refuses a turn that lacks some."""
    signed = [block for block in turn.reasoning if block.signature or block.data]
    if not all((block.signature or block.data).startswith(stamp) for block in signed):
        return []
    return [
        ReasoningBlock(block.text, block.signature.removeprefix(stamp), block.data.removeprefix(stamp))
        for block in signed
    ]
