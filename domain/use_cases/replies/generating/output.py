"""Turning a model's raw output into parts. What is passed on stands in the stored answer exactly so."""

from collections.abc import Callable

from domain.records.replies.parts import Part, ReasoningPart, TextPart
from domain.records.replies.progress import Progress
from domain.records.text import repair

_OPEN, _CLOSE = "<think>", "</think>"


class PartWriter:
    """Writes one trimmed part, which begins with its first visible character."""

    def __init__(self, progress: Progress, empty_part: Part) -> None:
        self.index: int | None = None
        self._progress = progress
        self._empty_part = empty_part
        self._half_pair = ""
        self._whitespace: list[str] = []

    def write(self, raw: str) -> None:
        raw, self._half_pair = self._half_pair + raw, ""
        if raw and "\ud800" <= raw[-1] <= "\udbff":
            raw, self._half_pair = raw[:-1], raw[-1]
        self._write_trimmed(repair(raw))

    def flush(self) -> None:
        """The output is over, so a waiting half of a surrogate pair has no partner coming."""
        self._write_trimmed(repair(self._half_pair))

    def _write_trimmed(self, text: str) -> None:
        if self.index is None:
            text = text.lstrip()
        if body := text.rstrip():
            if self.index is None:
                self.index = self._progress.begin(self._empty_part)
            self._progress.add_text(self.index, "".join([*self._whitespace, body]))
            self._whitespace.clear()
        if len(body) < len(text):
            self._whitespace.append(text[len(body) :])


class CallOutput:
    """One model call gives at most one part of reasoning and one of text.

    Reasoning comes apart from the text, or between <think> tags at its start. A tag can be cut anywhere
    between two pieces, so whatever might be the beginning of one is held back.
    """

    def __init__(self, progress: Progress) -> None:
        self._reasoning = PartWriter(progress, ReasoningPart(""))
        self._text = PartWriter(progress, TextPart(""))
        self._held = ""
        self._write: Callable[[str], None] = self._write_at_start

    @property
    def has_text(self) -> bool:
        return self._text.index is not None

    def add_reasoning(self, raw: str) -> None:
        self._reasoning.write(raw)

    def add_text(self, raw: str) -> None:
        raw, self._held = self._held + raw, ""
        self._write(raw)

    def flush(self) -> None:
        (self._reasoning if self._write == self._write_inside_tags else self._text).write(self._held)
        self._reasoning.flush()
        self._text.flush()

    def _write_at_start(self, raw: str) -> None:
        raw = raw.lstrip()
        if raw.startswith(_OPEN):
            self._write = self._write_inside_tags
            self._write(raw.removeprefix(_OPEN))
        elif _OPEN.startswith(raw):
            self._held = raw
        else:
            self._write = self._text.write
            self._write(raw)

    def _write_inside_tags(self, raw: str) -> None:
        thought, closed, answer = raw.partition(_CLOSE)
        if closed:
            self._reasoning.write(thought)
            self._write = self._text.write
            self._write(answer)
            return
        before, bracket, after = raw.rpartition("<")
        if bracket and _CLOSE.startswith(bracket + after):
            raw, self._held = before, bracket + after
        self._reasoning.write(raw)
