"""Estimating tokens. Estimates err on the high side, since they decide what fits and what is reserved."""

from collections.abc import Iterable

from domain.ports.model import PromptTurn

# Fewer than English takes; a CJK character is one token.
BYTES_PER_TOKEN = 3
IMAGE_TOKENS = 2_500
_TOKENS_PER_TURN = 4


def estimate_tokens(size_in_bytes: int) -> int:
    return -(-size_in_bytes // BYTES_PER_TOKEN)


def tokens_of_text(*texts: str) -> int:
    return estimate_tokens(sum(len(text.encode()) for text in texts)) + _TOKENS_PER_TURN


def tokens_of_turns(turns: Iterable[PromptTurn]) -> int:
    return sum(
        tokens_of_text(turn.text, *(block.text for block in turn.reasoning))
        + sum(tokens_of_text(call.id, call.name, call.arguments) for call in turn.calls)
        + IMAGE_TOKENS * len(turn.images)
        for turn in turns
    )
