"""Finds addresses that are written without Markdown's brackets."""

import re
from typing import Any

import regex
from linkify_it import LinkifyIt  # type: ignore[import-untyped]

_AFTER_WWW = re.compile(r"^[a-z0-9-]+(?:\.[a-z0-9-]+)+(?:/[\w#%&+,./:=?@~-]*(?<![,.:?_]))?", re.I | re.ASCII)
# Closing emphasis and full-width punctuation have no space before them, and the library would read on.
_UP_TO_THE_END = re.compile(r"(?:[^\s*\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f]|\*(?=[\w/]))*+", re.ASCII)
# Chinese, Japanese and Korean words follow an address without a space. They belong to it only if more of
# an address comes after them.
_BEFORE_UNSPACED_TEXT = regex.compile(
    r"""
    [!-~]* [A-Za-z0-9] (?= [\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}] )
    (?! (?: (?!https?://) . )*? (?: [/_&=] | \.[a-z] ) )
    """,
    regex.VERBOSE,
)


def _add_scheme(_: LinkifyIt, link: Any) -> None:
    link.url = f"https://{link.url}"


class BareAddresses(LinkifyIt):  # type: ignore[misc]
    def __init__(self) -> None:
        # Guessing at domains would make links of README.md and main.py.
        super().__init__({"www.": {"validate": _AFTER_WWW, "normalize": _add_scheme}}, {"fuzzy_link": False})

    def pretest(self, text: str) -> bool:
        """The library's own looks for domains too, which is a tenth of all rendering."""
        return "@" in text or "//" in text or "www." in text.lower()

    def match_at_start(self, text: str) -> Any:
        if not (address := _UP_TO_THE_END.match(text)):
            return None
        return super().match_at_start((_BEFORE_UNSPACED_TEXT.match(address[0]) or address)[0])
