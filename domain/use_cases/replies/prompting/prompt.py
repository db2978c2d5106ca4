"""What a model is sent, and how it is made to fit."""

import json
import sys
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

from domain.ports import Transaction
from domain.ports.model import PromptTurn, ToolDefinition
from domain.records.files import File, Sources
from domain.records.history import Message, Role, Span
from domain.records.replies.parts import Part, ToolCall, calls_in
from domain.records.replies.reply import Evidence, ProviderState, Reply
from domain.use_cases.replies.prompting import recall, turns
from domain.use_cases.replies.prompting.instruction import Instruction
from domain.use_cases.replies.prompting.library import NO_EXCERPT, NO_LIBRARY, Excerpt, Library
from domain.use_cases.replies.prompting.recall import Recalled
from domain.use_cases.replies.prompting.tokens import BYTES_PER_TOKEN, tokens_of_text, tokens_of_turns
from domain.use_cases.replies.tools.toolbox import NO_TOOLS, Toolbox

HISTORY_LENGTH = 30

_LEFT_OUT = "[The rest of this result was left out for lack of room.]"
# Files and recalled messages go by this where a model's limit is not known.
_ASSUMED_LIMIT = 32_000


class EarlierMessage(NamedTuple):
    position: int
    role: Role
    own_text: str
    # With the labels of its context and its files.
    text: str
    # Only for an answer that called tools.
    parts: Sequence[Part] = ()


@dataclass(frozen=True)
class Prompt:
    instruction: Instruction
    history: Sequence[EarlierMessage]
    question: str
    has_context: bool = False
    toolbox: Toolbox = NO_TOOLS
    offers_tools: bool = True
    # The answer so far, and what its steps left for the model that made each.
    parts: Sequence[Part] = ()
    provider_states: Sequence[ProviderState] = ()
    model: str = ""
    sees_images: bool = False
    # What it can draw on, and what `within` chose of that.
    library: Library = NO_LIBRARY
    excerpt: Excerpt = NO_EXCERPT
    recallable: Sequence[Recalled] = ()
    recalled: Sequence[Recalled] = ()

    @property
    def tools(self) -> Sequence[ToolDefinition]:
        return self.toolbox.definitions if self.offers_tools else ()

    @cached_property
    def turns(self) -> list[PromptTurn]:
        has_results = self.provider_states or any(message.parts for message in self.history)
        sees_records = bool(self.has_context or self.tools or has_results or self.excerpt.text)
        instruction = self.instruction.text(sees_records=sees_records)
        question = recall.text_of(self.recalled) + self.excerpt.text + self.question
        own_states = {
            step: state for step, state in enumerate(self.provider_states) if state.model == self.model
        }
        spoken = [
            *(turn for message in self.history for turn in self._turns_of(message)),
            PromptTurn("user", question, images=self.excerpt.images),
            *turns.answer_so_far(self.parts, self.toolbox, own_states),
        ]
        return [PromptTurn("system", instruction), *turns.alternating(spoken)]

    @cached_property
    def tokens(self) -> int:
        return tokens_of_turns(self.turns) + sum(tokens_of_text(*astuple(tool)) for tool in self.tools)

    @property
    def history_tokens(self) -> int:
        return self.tokens - self.keeping(0).tokens

    @cached_property
    def digest(self) -> str:
        content = [(turn.role, turn.text, *map(astuple, turn.calls)) for turn in self.turns]
        written = json.dumps([*content, *map(astuple, self.tools)]).encode()
        return sha256(b"".join([written, *self.excerpt.images])).hexdigest()

    @property
    def evidence(self) -> Evidence:
        first, last = (self.history[0].position, self.history[-1].position) if self.history else (None, None)
        tool_names = tuple(tool.name for tool in self.tools)
        passages = tuple(passage.citation for passage in self.excerpt.passages)
        sources = Sources(self.excerpt.sent_files, passages, tuple(each.position for each in self.recalled))
        return Evidence(self.model, self.turns[0].text, first, last, tool_names, sources)

    def within(self, limit: int | None) -> "Prompt":
        """Files get up to three quarters of the room, and recalled messages a third of what is left."""
        if self.library is NO_LIBRARY and not self.recallable:
            return self._shortened(limit)
        bare = replace(self, excerpt=NO_EXCERPT, recalled=())
        room = (limit or _ASSUMED_LIMIT) - bare.keeping(0).tokens
        excerpt = self.library.within(
            room - min(bare.history_tokens, room // 4), sees_images=self.sees_images
        )
        prompt = replace(bare, excerpt=excerpt)
        for_recall = ((limit or _ASSUMED_LIMIT) - prompt.keeping(0).tokens) // 3 if self.recallable else 0
        prompt = prompt._shortened(limit and limit - for_recall)
        first_sent = prompt.history[0].position if prompt.history else sys.maxsize
        return replace(prompt, recalled=recall.choose(self.recallable, first_sent, for_recall))

    def halved(self) -> "Prompt | None":
        """For a provider that finds it too long. None if there is nothing left to leave out."""
        half = self.tokens // 2
        has_results = self._cutting_results(half, len(self.provider_states)).tokens < self.tokens
        if (has_results or self.excerpt.text or self.recalled) and (
            shorter := self.within(half)
        ).tokens < self.tokens:
            return shorter
        return self.keeping(len(self.history) // 2) if self.history else None

    def _shortened(self, limit: int | None) -> "Prompt":
        """The oldest results go first, then the oldest messages, and last the latest step's results."""
        if limit is None or self.tokens <= limit:
            return self
        steps = len(self.provider_states)
        return (
            self._cutting_results(limit, steps - 1)._dropping_messages(limit)._cutting_results(limit, steps)
        )

    def keeping(self, newest: int) -> "Prompt":
        return replace(self, history=self.history[len(self.history) - newest :])

    def _turns_of(self, message: EarlierMessage) -> list[PromptTurn]:
        if message.parts:
            return turns.finished_answer(message.parts, self.toolbox)
        return [PromptTurn("user" if message.role is Role.USER else "assistant", message.text)]

    def _dropping_messages(self, limit: int) -> "Prompt":
        if self.tokens <= limit:
            return self
        room, kept = limit - self.keeping(0).tokens - tokens_of_text(turns.OPENING.text), 0
        for message in reversed(self.history):
            room -= tokens_of_turns(self._turns_of(message))
            if room < 0:
                break
            kept += 1
        return self.keeping(kept)

    def _cutting_results(self, limit: int, before_step: int) -> "Prompt":
        """Those of earlier answers, then this answer's up to that step, each as far as is needed."""
        excess = (self.tokens - limit) * BYTES_PER_TOKEN

        def cut(part: Part) -> Part:
            nonlocal excess
            whole = (part.result or "").encode() if isinstance(part, ToolCall) else b""
            if not isinstance(part, ToolCall) or excess <= 0 or len(whole) <= 2 * len(_LEFT_OUT):
                return part
            kept = whole[: max(0, len(whole) - excess - 2 * len(_LEFT_OUT))]
            result = f"{kept.decode(errors='ignore')}\n{_LEFT_OUT}".lstrip()
            excess -= len(whole) - len(result.encode()) - BYTES_PER_TOKEN
            return replace(part, result=result)

        history = [message._replace(parts=[*map(cut, message.parts)]) for message in self.history]
        spared = {index for index, call in calls_in(self.parts).items() if call.step >= before_step}
        parts = [part if index in spared else cut(part) for index, part in enumerate(self.parts)]
        return replace(self, history=history, parts=parts)


def read_prompt(
    tx: Transaction, reply: Reply, instruction: Instruction, attached: Sequence[tuple[int, File]]
) -> Prompt:
    """The latest messages and the question. `attached` has earlier questions' files, with their positions."""
    context = reply.options.context
    recent = Span(reply.conversation_id, reply.history_end - HISTORY_LENGTH + 1, reply.history_end)
    history = _earlier(tx, tx.messages.spans([recent])[0], attached)
    return Prompt(
        instruction, history, turns.with_context(reply.question, context), has_context=bool(context)
    )


def _earlier(
    tx: Transaction, messages: Sequence[Message], attached: Sequence[tuple[int, File]]
) -> list[EarlierMessage]:
    contexts = tx.contexts.of([each.key for each in messages if each.role is Role.USER])
    details = tx.answers.chosen_details([each.key for each in messages if each.role is Role.ASSISTANT])

    def earlier(message: Message) -> EarlierMessage:
        labels = [item.label for item in contexts.get(message.id, ())]
        labels += [file.name for position, file in reversed(attached) if position == message.position]
        parts = details[message.id].parts if message.id in details else ()
        return EarlierMessage(
            message.position, message.role, message.text, turns.with_labels(message.text, labels), parts
        )

    return list(map(earlier, messages))
