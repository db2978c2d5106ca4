"""The latest messages and the answer so far: one source, since their tools' results are cut together."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

from domain.ports import Transaction
from domain.ports.model import PromptTurn
from domain.records.history import Message, Role
from domain.records.replies.parts import LEFT_OUT_NOTE, Part, ToolCall, calls_in
from domain.records.replies.shortening import shortened_json
from domain.records.text import repair
from domain.use_cases.files.passages import cited
from domain.use_cases.replies.prompting import turns
from domain.use_cases.replies.prompting.draft import Draft
from domain.use_cases.replies.prompting.numbering import passages_given
from domain.use_cases.replies.prompting.prompt import NextCall, Prompt, Source
from domain.use_cases.replies.prompting.quoting import as_data
from domain.use_cases.replies.prompting.tokens import BYTES_PER_TOKEN, IMAGE_TOKENS, tokens_of_turns
from domain.use_cases.replies.tools.toolbox import NO_TOOLS, Toolbox


class _Earlier(NamedTuple):
    position: int
    turn: PromptTurn
    # Only for an answer that called tools. They are sent in place of `turn`.
    parts: Sequence[Part]

    def turns(self, toolbox: Toolbox) -> list[PromptTurn]:
        return turns.finished_answer(self.parts, toolbox) if self.parts else [self.turn]


class History(Source):
    def __init__(self, draft: Draft, messages: Sequence[_Earlier]) -> None:
        super().__init__(draft)
        self._messages = messages

    @classmethod
    def read(cls, tx: Transaction, draft: Draft) -> Self:
        contexts = tx.contexts.of([each.key for each in draft.recent if each.role is Role.USER])
        details = tx.answers.chosen_details(
            [each.key for each in draft.recent if each.role is Role.ASSISTANT]
        )

        draft.numbers.keep_those_of(draft.recent, details)
        _read_results(
            tx,
            draft,
            [*draft.reply.progress.parts(), *(part for each in details.values() for part in each.parts)],
        )

        def earlier(message: Message) -> _Earlier:
            if message.role is Role.ASSISTANT:
                parts = details[message.id].parts if message.id in details else ()
                return _Earlier(message.position, PromptTurn("assistant", message.text), parts)
            labels = [item.label for item in contexts.get(message.id, ())]
            labels += [file.name for at, file in reversed(draft.earlier_files) if at == message.position]
            return _Earlier(message.position, PromptTurn("user", _with_labels(message.text, labels)), ())

        return cls(draft, list(map(earlier, draft.recent)))

    @property
    def has_records(self) -> bool:
        return any(message.parts for message in self._messages)

    @cached_property
    def _tokens(self) -> int:
        return tokens_of_turns(_history(self._with_text(), NO_TOOLS))

    def _with_text(self) -> Sequence[_Earlier]:
        numbers = self.draft.numbers
        return [
            each._replace(parts=list(map(numbers.with_text, each.parts))) if each.parts else each
            for each in self._messages
        ]

    def share(self, room: int, call: NextCall) -> int:
        """All of the answer so far, and a quarter of the rest."""
        answer = tokens_of_turns(_answer_so_far(list(map(self.draft.numbers.with_text, call.parts)), call))
        return answer + min(self._tokens, max(0, room - answer) // 4)

    def add_to(self, prompt: Prompt, room: int, call: NextCall) -> Prompt:
        call = replace(call, parts=list(map(self.draft.numbers.with_text, call.parts)))
        messages, parts = self._with_text(), call.parts
        if call.limit is not None:
            messages, parts = _shortened(messages, room, call)
        evidence = prompt.evidence
        if messages:
            first, last = messages[0].position, messages[-1].position
            evidence = replace(evidence, first_sent_position=first, last_sent_position=last)
        history = _history(messages, call.toolbox)
        prompt = replace(
            prompt, history=history, answer_so_far=_answer_so_far(parts, call), evidence=evidence
        )
        is_cut = any(each.is_cut for each in calls_in(parts).values())
        in_results = passages_given([*(part for message in messages for part in message.parts), *parts])
        given = tuple(dict.fromkeys([*evidence.sources.passages, *in_results]))
        return prompt.with_sources(
            passages=given, earlier_citations=self.draft.numbers.earlier, results_cut=is_cut
        )


def _read_results(tx: Transaction, draft: Draft, parts: Sequence[Part]) -> None:
    """The passages that earlier searches found, where this reply may still draw on them."""
    if citations := [each for call in calls_in(parts).values() for each in call.passages]:
        allowed = {None, *(each.id for each in draft.collections)}
        for citation, found in zip(citations, cited(tx, citations), strict=True):
            if found and citation.collection_id in allowed:
                draft.numbers.add_result(citation, found)


def _with_labels(question: str, labels: Sequence[str]) -> str:
    """Of an earlier question's context and files, only the names are sent."""
    if not labels:
        return question
    return f"<context>\nThe person was looking at: {as_data('; '.join(labels))}\n</context>\n\n{question}"


def _history(messages: Sequence[_Earlier], toolbox: Toolbox) -> list[PromptTurn]:
    return [turn for message in messages for turn in message.turns(toolbox)]


def _answer_so_far(parts: Sequence[Part], call: NextCall) -> list[PromptTurn]:
    own = {step: state for step, state in enumerate(call.provider_states) if state.model == call.profile.name}
    images = [image for state in call.provider_states for image in state.images if call.profile.sees_images]
    if call.limit:  # The latest ones get up to two thirds of the room.
        images = images[max(0, len(images) - call.limit * 2 // 3 // IMAGE_TOKENS) :]
    return list(turns.answer_so_far(parts, call.toolbox, own, images))


def _shortened(
    messages: Sequence[_Earlier], room: int, call: NextCall
) -> tuple[Sequence[_Earlier], Sequence[Part]]:
    """The oldest results go first, then the oldest messages, and last the latest step's results."""
    sent = [turns.OPENING, *_history(messages, call.toolbox), *_answer_so_far(call.parts, call)]
    excess = tokens_of_turns(sent) - room
    if excess <= 0:
        return messages, call.parts

    def cut(part: Part, before_step: int | None = None) -> Part:
        nonlocal excess
        if not isinstance(part, ToolCall) or (before_step is not None and part.step >= before_step):
            return part
        whole = (part.result or "").encode()
        if excess <= 0 or len(whole) <= 2 * len(LEFT_OUT_NOTE):
            return part
        kept = whole[: max(0, len(whole) - excess * BYTES_PER_TOKEN - 2 * len(LEFT_OUT_NOTE))]
        result = shortened_json(part.result or "", len(kept), lambda text: len(repair(text).encode()))
        result = repair(result or f"{kept.decode(errors='ignore')}\n{LEFT_OUT_NOTE}".lstrip())
        excess -= (len(whole) - len(result.encode())) // BYTES_PER_TOKEN
        return replace(part, result=result)

    kept = [message._replace(parts=[cut(part) for part in message.parts]) for message in messages]
    parts = [cut(part, before_step=len(call.provider_states) - 1) for part in call.parts]
    while kept and excess > 0:
        excess -= tokens_of_turns(kept.pop(0).turns(call.toolbox))
    return kept, [cut(part) for part in parts]
