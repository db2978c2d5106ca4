"""Making a tool's result shorter. JSON stays valid, and says how many items of how many it has."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

_ITEMS_NOTE = "[Only {} of {} items are shown.]"
_VALUE_NOTE = "[The rest of this value is not shown.]"
_TOTAL = re.compile(r"\[Only \d{1,9} of (\d{1,9}) items are shown\.\]")
# The key of the note in an object.
_MORE = "…"
_NOTE_ROOM = 64
# Each level is measured anew, so this bounds the work.
_MAX_DEPTH = 8

_dump = partial(json.dumps, ensure_ascii=False, separators=(",", ":"))


def json_in(text: str) -> Any:
    """The object or array that the text is, or None."""
    with suppress(ValueError, RecursionError):
        if text.lstrip().startswith(("{", "[")):
            return json.loads(text, parse_constant=int)  # `int` refuses NaN, which is not JSON.
    return None


def is_shortened(text: str) -> bool:
    return _VALUE_NOTE in text or _TOTAL.search(text) is not None


def shortened_json(text: str, room: int, length: Callable[[str], int] = len) -> str | None:
    """The JSON may follow a few words. None if there is no JSON, or too little room for any."""
    words, value = "", json_in(text)
    if value is None:
        before, gap, last = text.rpartition("\n\n")
        words, value = before + gap, json_in(last) if gap else None
    with suppress(ValueError, RecursionError):
        if value is not None:
            fitted = _Fitter(length).fit(value, room - length(words), 0)
            return words + _dump(fitted, allow_nan=False) if length(words) <= room // 2 else None
    return None


@dataclass(frozen=True, slots=True)
class _Fitter:
    """Where even a note does not fit, it gives only the note."""

    length: Callable[[str], int]

    def fit(self, value: Any, room: int, depth: int) -> Any:
        if self._size(value) <= max(room, _NOTE_ROOM):
            return value
        room -= _NOTE_ROOM
        if isinstance(value, list) and depth < _MAX_DEPTH:
            return self._list(value, room, depth + 1)
        if isinstance(value, dict) and depth < _MAX_DEPTH:
            return self._object(value, room, depth + 1)
        start = value[: max(0, room)] if isinstance(value, str) else ""
        while start and self._size(start) > room:
            start = start[: len(start) * 3 // 4]
        return start + _VALUE_NOTE

    def _list(self, items: list[Any], room: int, depth: int) -> list[Any]:
        """Its first items, whole, or else what fits of the first."""
        total = len(items)
        if earlier := _TOTAL.fullmatch(str(items[-1])):
            items, total = items[:-1], int(earlier[1])
        kept = []
        for item in items:
            if (size := self._size(item) + 1) > room:
                break
            kept.append(item)
            room -= size
        if items and not kept and room > _NOTE_ROOM:
            kept.append(self.fit(items[0], room, depth))
        return kept if len(kept) == total else [*kept, _ITEMS_NOTE.format(len(kept), total)]

    def _object(self, members: dict[str, Any], room: int, depth: int) -> dict[str, Any]:
        """The small members stay whole, since they hold totals and cursors. The large ones share the rest."""
        earlier = _TOTAL.fullmatch(str(members.get(_MORE)))
        total = int(earlier[1]) if earlier else len(members)
        keys = [key for key in islice(members, max(0, room)) if not (earlier and key == _MORE)]
        kept, least = {}, room // 8
        for done, key in enumerate(sorted(keys, key=lambda key: self._size(members[key]))):
            share = max(room // (len(keys) - done), least)
            value = self.fit(members[key], share - self._size(key) - 2, depth)
            if (room := room - self._size({key: value}) + 1) < 0:
                break
            kept[key] = value
        note = {} if len(kept) == total else {_MORE: _ITEMS_NOTE.format(len(kept), total)}
        return {key: kept[key] for key in keys if key in kept} | note

    def _size(self, value: Any) -> int:
        return self.length(_dump(value))
