"""A conversation as Markdown to read, and a file name for it."""

import re
import unicodedata
from collections import Counter
from datetime import datetime

import regex
from markdown_it import MarkdownIt

from domain.records.history import Conversation, Message, Project, Role
from domain.records.replies.parts import ToolCall
from domain.use_cases.transfer.exporting import Section
from jazz.transfer.formats.markup import fenced

_OUTCOMES = {"SUCCEEDED": "done", "FAILED": "failed", "DENIED": "not approved"}
_MAX_NAME_BYTES = 100
_NOT_FOR_NAMES = regex.compile(r"[^\p{L}\p{M}\p{N}_,'+-]+")
_INLINE_SYNTAX = re.compile(r"[\\`*_\[\]<>&~|#$]")
_ANY_SYNTAX = re.compile(rf"{_INLINE_SYNTAX.pattern}|^(?:[ \t=+-]|\d+[.)])|\r", re.MULTILINE)
_MAYBE_ACTIVE = re.compile(r"<[A-Za-z/!?]|!\[|```|~~~")
_MAX_PARSED_LENGTH = 50_000
_VIEWER = MarkdownIt("commonmark").enable("table")
_VIEWER_BLOCKS = MarkdownIt("commonmark").enable("table").disable("inline")


def markdown(section: Section) -> bytes:
    heading = _heading(section.conversation, section.project) if section.opens else ""
    return "".join([heading, *(_message(each, section) for each in section.messages)]).encode()


def _heading(conversation: Conversation, project: Project | None) -> str:
    facts = [f"Started: {_moment(conversation.created_at)}"]
    if project:
        facts.append(f"Project: {_inline(project.name)}")
    if conversation.scope:
        facts.append(f"{conversation.scope.kind.capitalize()}: {_inline(conversation.scope.label)}")
    if conversation.archived_at:
        facts.append(f"Archived: {_moment(conversation.archived_at)}")
    return f"# {_inline(conversation.title)}\n\n" + "".join(f"- {fact}\n" for fact in facts)


def _message(message: Message, section: Section) -> str:
    """Text that a viewer would alter, run or fetch from goes in a code block, where it stays as it is."""
    if message.role is Role.USER:
        speaker, as_code = "User", bool(_ANY_SYNTAX.search(message.text))
    else:
        speaker, as_code = "Assistant", not _is_inert(message.text)
    flags = {"applied": message.applied, "cut short": message.truncated}
    notes = [_moment(message.created_at), *(flag for flag, is_set in flags.items() if is_set)]
    body = fenced(message.text, "text") if as_code else message.text
    footnotes = [
        f"Tool call: {part.title} ({_OUTCOMES.get(part.status, 'outcome unknown')})"
        for part in section.parts.get(message.id, ())
        if isinstance(part, ToolCall)
    ]
    footnotes += [f"Attached: {file.name}" for file in section.files.get(message.id, ())] + [
        f"Source {number}: {file.label}" + (f", page {passage.page}" if passage.page else "")
        for number, (file, passage) in section.sources.get(message.id, {}).items()
    ]
    below = "".join(f"\n{_inline(note)}\n" for note in footnotes)
    return f"\n## {speaker} ({', '.join(notes)})\n\n{body}\n{below}"


def file_stem(conversation: Conversation) -> str:
    """The date in front also keeps it from being a name that Windows reserves, or an option."""
    return f"{conversation.created_at:%Y-%m-%d} {_words(conversation.title)}".strip()


def safe_name(name: str) -> str:
    """An uploaded file's name, as any system can save it."""
    return ".".join(filter(None, map(_words, name.rsplit(".", 1)))) or "file"


def _words(text: str) -> str:
    words = _NOT_FOR_NAMES.sub(" ", unicodedata.normalize("NFC", text)).strip()
    return words.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")


class FileNames:
    """Names that differ even where the file system ignores case and Unicode form."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def claim(self, conversation: Conversation) -> str:
        stem = file_stem(conversation)
        key = unicodedata.normalize("NFKD", stem).upper().casefold()
        self._uses[key] += 1
        # No stem has brackets, so a numbered name is nobody else's.
        return f"{stem}.md" if self._uses[key] == 1 else f"{stem} ({self._uses[key]}).md"


def _is_inert(answer: str) -> bool:
    """It has no HTML, no picture, and no open code block that would swallow the next message."""
    if not _MAYBE_ACTIVE.search(answer):
        return True
    if len(answer) > _MAX_PARSED_LENGTH:
        return False
    viewer = _VIEWER if "<" in answer or "![" in answer else _VIEWER_BLOCKS
    blocks = viewer.parse(f"{answer}\n\n---")
    kinds = {token.type for block in blocks for token in (block, *(block.children or ()))}
    return blocks[-1].type == "hr" and not kinds & {"html_block", "html_inline", "image"}


def _inline(text: str) -> str:
    return _INLINE_SYNTAX.sub(r"\\\g<0>", " ".join(text.split()))


def _moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"
