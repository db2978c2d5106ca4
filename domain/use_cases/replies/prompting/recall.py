"""Finding the earlier messages that bear on a question, in a conversation too long to send whole."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from domain.ports import Transaction
from domain.records.files import Query
from domain.records.history import Message, Role, Span
from domain.records.text import cut
from domain.use_cases.replies.prompting.quoting import as_quoted
from domain.use_cases.replies.prompting.tokens import tokens_of_text

MAX_RECALLED = 30

# Stored blocks depend on these two.
_BLOCK_SIZE = 128
_LONGEST_MESSAGE = 8_000
# An answer often shares no word with a later question, while the turns around it do.
_NEIGHBOUR_SHARES = {-2: 0.25, -1: 0.5, 0: 1, 1: 0.5, 2: 0.25}
_FOR_A_FOLLOW_UP = 3
# Where there is room. "What did I say first?" shares no word with them.
_OPENING = (1, 2)
_HEADING = "These are some earlier messages of this conversation. Others between them are left out."


class Recalled(NamedTuple):
    position: int
    markup: str


def missing_blocks(tx: Transaction, conversation_id: str, history_end: int) -> range:
    wanted = _block_count(history_end)
    return range(tx.recall.block_count(conversation_id), wanted) if wanted > 0 else range(0)


def index_block(tx: Transaction, conversation_id: str, block: int) -> None:
    if tx.recall.block_count(conversation_id) == block:
        texts = _texts(tx, Span(conversation_id, block * _BLOCK_SIZE + 1, (block + 1) * _BLOCK_SIZE))
        if len(texts) == _BLOCK_SIZE:  # Or the conversation has been deleted.
            tx.recall.add_block(conversation_id, block, texts)


def candidates(
    tx: Transaction, conversation_id: str, history_end: int, recent: int, queries: Sequence[Query]
) -> list[Recalled]:
    """The best first, and enough of them even if all the `recent` last ones are among the best.

    The question alone decides most. A few go to what the earlier questions were about, for a follow-up.
    """
    blocks = _block_count(history_end)
    later = _texts(tx, Span(conversation_id, blocks * _BLOCK_SIZE + 1, history_end))
    rankings = tx.recall.scores(conversation_id, blocks, _BLOCK_SIZE, later, queries)
    best, followed = (_with_neighbours(each, history_end) for each in (rankings[-1], rankings[0]))
    last_old = history_end - recent
    old_best, old_followed, opening = (
        [each for each in positions if each <= last_old] for positions in (best, followed, _OPENING)
    )
    leading = [*old_best[: MAX_RECALLED - _FOR_A_FOLLOW_UP], *old_followed[:_FOR_A_FOLLOW_UP]]
    chosen = list(dict.fromkeys([*leading, *old_best, *opening]))[:MAX_RECALLED]
    wanted = dict.fromkeys([*(each for each in best if each in chosen or each > last_old), *chosen])
    found = tx.messages.spans([Span(conversation_id, position, position) for position in wanted])
    return [Recalled(message.position, _markup(message)) for messages in found for message in messages]


def _with_neighbours(scores: Mapping[int, float], history_end: int) -> list[int]:
    """Positions, the best first."""
    shared: defaultdict[int, float] = defaultdict(float)
    for position, score in scores.items():
        for distance, share in _NEIGHBOUR_SHARES.items():
            shared[position + distance] += share * score
    return sorted((each for each in shared if 1 <= each <= history_end), key=lambda each: -shared[each])


def choose(among: Sequence[Recalled], before_position: int, tokens: int) -> list[Recalled]:
    chosen, room = [], tokens - tokens_of_text(text_of([Recalled(0, "")]))
    for each in among:
        if each.position < before_position and (cost := tokens_of_text(each.markup)) <= room:
            chosen.append(each)
            room -= cost
    return sorted(chosen[:MAX_RECALLED])


def text_of(recalled: Sequence[Recalled]) -> str:
    messages = "".join(f"{each.markup}\n" for each in recalled)
    return f"<earlier_messages>\n{_HEADING}\n{messages}</earlier_messages>\n\n" if recalled else ""


def _block_count(history_end: int) -> int:
    """The last message is in no block, as another version can take its place."""
    return (history_end - 1) // _BLOCK_SIZE


def _texts(tx: Transaction, span: Span) -> list[str]:
    return [message.text[:_LONGEST_MESSAGE] for message in tx.messages.spans([span])[0]]


def _markup(message: Message) -> str:
    author = "user" if message.role is Role.USER else "assistant"
    text = cut(message.text, _LONGEST_MESSAGE) + " […]" * (len(message.text) > _LONGEST_MESSAGE)
    return f'<message from="{author}" date="{message.created_at:%Y-%m-%d}">{as_quoted(text)}</message>'
