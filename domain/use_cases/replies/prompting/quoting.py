"""Putting people's text in a prompt's blocks, where it cannot close one and pose as an instruction."""

import re

_OWN_TAG = re.compile(r"<(?=\s*/?\s*(?:files?|passage|context|earlier_messages|message)\b)", re.IGNORECASE)


def as_data(text: str) -> str:
    return text.replace("<", "&lt;")


def as_quoted(text: str) -> str:
    """Escapes only Jazz's own tags, so that addresses, code and markup stay as they were written."""
    return _OWN_TAG.sub("&lt;", text)


def as_name(name: str) -> str:
    """A file's name, fit to stand in a tag's attribute."""
    return as_data(name).replace('"', "'")
