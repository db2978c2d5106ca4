"""Writes as Markdown what another product showed as a file, a document, an email or a link."""

import re
from collections.abc import Callable, Iterable
from urllib.parse import quote

from jazz.transfer.formats.loose import Json, as_text

_MAX_NAME_LENGTH = 100
_WEB_ADDRESS = re.compile(r"https?://([^/?#\s]+).*", re.IGNORECASE)
_EMAIL_HEADERS = {"recipient": "To", "cc": "Cc", "bcc": "Bcc", "subject": "Subject"}
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)=(?:"((?:[^"\\]|\\.)*+)"|'([^']*+)'|([^\s"']++))""")
_CODE = r"^[ \t]*+(?P<fence>`{3,}+|~{3,}+)[^`\n]*+\n.*?(?:^[ \t]*+(?P=fence)|\Z)|`[^`\n]++`"


def paragraphs(pieces: Iterable[str]) -> str:
    return "\n\n".join(piece for piece in pieces if piece.strip())


def placeholder(kind: str, name: object = None) -> str:
    """Stands for a picture or a file, or heads its text."""
    shown = _short_line(name)
    return f"[{kind}: {shown}]" if shown else f"[{kind}]"


def fenced(code: str, language: object = None) -> str:
    if not code.strip():
        return ""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    known = re.fullmatch(r"[\w+#-]+", as_text(language)) and language != "unknown"
    return f"{fence}{language if known else ''}\n{code}\n{fence}"


def document(title: object, body: str) -> str:
    return paragraphs([placeholder("Document", title), body])


def edit(title: object, old: object, new: object) -> str:
    """As a diff. A copy of the whole document for each edit would multiply the file's text."""
    sides = (("- ", as_text(old)), ("+ ", as_text(new)))
    lines = [sign + line for sign, text in sides for line in text.splitlines()]
    return paragraphs([placeholder("Edit", title), fenced("\n".join(lines), "diff")])


def email_headers(fields: Json) -> str:
    values = {label: " ".join(as_text(fields.get(key)).split()) for key, label in _EMAIL_HEADERS.items()}
    return paragraphs(f"**{label}:** {value}" for label, value in values.items() if value)


def source_link(source: Json) -> str:
    """A citation of a web page. Empty if the source has no web address."""
    address = _WEB_ADDRESS.fullmatch(as_text(source.get("url")).strip())
    if not address:
        return ""
    words = re.sub(r"[\\`*_\[\]<$]", r"\\\g<0>", _short_line(source.get("title")) or _short_line(address[1]))
    return f"([{words}]({quote(address[0], safe='%/:?#@!$&*+,;=', errors='replace')}))"


def attributes(tag: str) -> Json:
    found = _ATTRIBUTE.findall(tag)
    return {name: double.replace('\\"', '"') or single or bare for name, double, single, bare in found}


class BlockPattern:
    """Finds a product's own blocks, but not in Markdown's code, where an answer may be quoting them."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(f"(?P<code>{_CODE})|{pattern}", re.DOTALL | re.MULTILINE | re.IGNORECASE)

    def replace(self, text: str, rewrite: Callable[[re.Match[str]], str]) -> str:
        """Each block becomes paragraphs of its own."""
        pieces, end = [], 0
        for block in self._pattern.finditer(text):
            if not block["code"]:
                pieces += [text[end : block.start()].strip(), rewrite(block)]
                end = block.end()
        return paragraphs([*pieces, text[end:].strip()]) if pieces else text


def _short_line(text: object) -> str:
    return " ".join(as_text(text)[:_MAX_NAME_LENGTH].split())
