"""The earlier messages that bear on a question, in a conversation too long to send whole."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from domain.ports import Transaction
from domain.records.history import Message, Role, Span
from domain.records.text import cut
from domain.use_cases.replies.dependencies import Dependencies
from domain.use_cases.replies.prompting.draft import Draft
from domain.use_cases.replies.prompting.prompt import ASSUMED_LIMIT, NextCall, Prompt, Source
from domain.use_cases.replies.prompting.quoting import as_quoted
from domain.use_cases.replies.prompting.tokens import tokens_of_text

MAX_RECALLED = 30

_LONGEST_MESSAGE = 8_000
# An answer often shares no word with a later question, while the turns around it do.
_NEIGHBOUR_SHARES = {-2: 0.25, -1: 0.5, 0: 1, 1: 0.5, 2: 0.25}
# This many places go to what the earlier questions were about, in case this one is a follow-up.
_FOR_A_FOLLOW_UP = 3
# "What did I say first?" shares no word with the first exchange.
_OPENING = (1, 2)
_BEFORE_OPENING = 3
_FRAME = (
    "<earlier_messages>\nThese are some earlier messages of this conversation. "
    "Others between them are left out.\n{}\n</earlier_messages>\n\n"
)


class _Recalled(NamedTuple):
    position: int
    markup: str


class Recall(Source):
    # The best first. Recent messages are among them, since those may be left out of the history for room.
    _candidates: Sequence[_Recalled] = ()

    @classmethod
    def read(cls, tx: Transaction, draft: Draft) -> Self | None:
        return cls(draft) if draft.settings.recall_enabled and draft.recent else None

    async def gather(self, dependencies: Dependencies, limit: int | None) -> None:
        draft, reply = self.draft, self.draft.reply
        last_old = reply.history_end - len(draft.recent)
        # History is sure of a quarter of the room, so a conversation as short as that loses nothing.
        if last_old or tokens_of_text(*(each.text for each in draft.recent)) > (limit or ASSUMED_LIMIT) // 4:
            with dependencies.telemetry.tracer.search("conversation", draft.queries):
                rankings = await dependencies.retriever.messages(
                    draft.caller, reply.conversation_id, reply.history_end, draft.queries
                )
            positions = _best_positions(rankings, last_old, reply.history_end)
            self._candidates = await dependencies.store.read(draft.caller, self._read_messages, positions)

    def share(self, room: int, call: NextCall) -> int:
        return min(tokens_of_text(_FRAME, *(each.markup for each in self._candidates)), room // 4)

    def add_to(self, prompt: Prompt, room: int, call: NextCall) -> Prompt:
        room = min(room, call.limit // 3) if call.limit else ASSUMED_LIMIT // 3
        room -= tokens_of_text(_FRAME)
        first_sent, chosen = prompt.evidence.first_sent_position, []
        for each in self._candidates:
            is_left_out = first_sent is None or each.position < first_sent
            if is_left_out and (tokens := tokens_of_text(each.markup)) <= room:
                chosen.append(each)
                room -= tokens
        if not chosen:
            return prompt
        positions, markup = zip(*sorted(chosen[:MAX_RECALLED]), strict=True)
        return prompt.with_preface(_FRAME.format("\n".join(markup))).with_sources(
            recalled_positions=positions
        )

    def _read_messages(self, tx: Transaction, positions: Sequence[int]) -> list[_Recalled]:
        spans = tx.messages.spans([Span(self.draft.reply.conversation_id, at, at) for at in positions])
        messages = [message for found in spans for message in found]
        self.draft.numbers.keep_those_of(messages, tx.answers.chosen_details([each.key for each in messages]))
        return [_Recalled(message.position, _markup(message)) for message in messages]


def _best_positions(rankings: Sequence[Mapping[int, float]], last_old: int, last: int) -> list[int]:
    """The best old messages, and the recent ones that match. The last ranking is by the question alone."""
    best, followed = (_with_neighbours(each, last) for each in (rankings[-1], rankings[0]))
    old_best, old_followed, opening = (
        [each for each in positions if each <= last_old] for positions in (best, followed, _OPENING)
    )
    wanted = dict.fromkeys([*opening, *old_followed[:_FOR_A_FOLLOW_UP], *old_best[:MAX_RECALLED]])
    chosen = dict.fromkeys(list(wanted)[:MAX_RECALLED])
    matching = [each for each in best if each in chosen or each > last_old]
    # Where room is short, the very best matches and the opening go before the rest.
    return list(dict.fromkeys([*matching[:_BEFORE_OPENING], *_OPENING[:last], *matching, *chosen]))


def _with_neighbours(scores: Mapping[int, float], last: int) -> list[int]:
    """Positions, the best first."""
    shared: dict[int, float] = {}
    for position, score in scores.items():
        for distance, share in _NEIGHBOUR_SHARES.items():
            if 1 <= (near := position + distance) <= last:
                shared[near] = shared.get(near, 0) + share * score
    return sorted(shared, key=shared.__getitem__, reverse=True)


def _markup(message: Message) -> str:
    author = "user" if message.role is Role.USER else "assistant"
    text = (
        message.text
        if len(message.text) <= _LONGEST_MESSAGE
        else f"{cut(message.text, _LONGEST_MESSAGE)} […]"
    )
    return f'<message from="{author}" date="{message.created_at:%Y-%m-%d}">{as_quoted(text)}</message>'
