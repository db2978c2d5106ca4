"""Claude's export: each conversation is a list of messages, which newer exports link into a tree."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PureWindowsPath

from domain.records.history import Role
from domain.records.incoming import IncomingConversation, IncomingMessage, IncomingProject, Skip, Skipped
from domain.records.inputs import MAX_INSTRUCTIONS_LENGTH, MAX_PROJECT_DESCRIPTION_LENGTH
from jazz.transfer.formats.loose import (
    Json,
    as_index,
    as_list,
    as_object,
    as_objects,
    as_text,
    as_time,
    newest_leaf,
    path_to,
    read_each,
)
from jazz.transfer.formats.markup import (
    BlockPattern,
    attributes,
    document,
    edit,
    email_headers,
    fenced,
    paragraphs,
    placeholder,
    source_link,
)

_ROLES = {"human": Role.USER, "user": Role.USER, "assistant": Role.ASSISTANT}
# A conversation has a uuid and a name too, but none of these.
PROJECT_KEYS = ("description", "docs", "prompt_template", "is_private")
_PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".webp"}
_MARKDOWN = "text/markdown"
_LANGUAGES = {
    "text/html": "html",
    "image/svg+xml": "svg",
    "application/vnd.ant.mermaid": "mermaid",
    "application/vnd.ant.react": "jsx",
}
_MAX_LANGUAGE_LENGTH = 30
# Older exports have these in the text. An answer that was stopped has no closing tag.
_TAG = BlockPattern(
    r"<(?P<name>antThinking|antArtifact)"
    r"""(?P<attributes>(?:\s++[\w-]++=(?:"[^"]*+"|'[^']*+')){0,12}+)\s*+>(?P<body>.*?)(?:</(?P=name)>|\Z)"""
)
_CARD = re.compile(r"(\w+_display|ask_user_input)_v\d+")


def read_project(entry: Json) -> IncomingProject:
    key, description = as_text(entry.get("uuid")), as_text(entry.get("description")).strip()
    if not key:
        raise Skipped(Skip.DAMAGED_PROJECT, "uuid")
    if entry.get("is_starter_project") is True:
        raise Skipped(Skip.SAMPLE_PROJECT)
    instructions = as_text(entry.get("prompt_template")).strip()
    cut = (len(description) > MAX_PROJECT_DESCRIPTION_LENGTH) + (len(instructions) > MAX_INSTRUCTIONS_LENGTH)
    return IncomingProject(
        key=key,
        origin=f"claude:{key}",
        name=as_text(entry.get("name")),
        description=description,
        instructions=instructions,
        created_at=as_time(entry.get("created_at")),
        updated_at=as_time(entry.get("updated_at")),
        left_out=Counter({Skip.PROJECT_CONTENTS: len(as_list(entry.get("docs"))) + cut}),
    )


def read_conversation(entry: Json) -> IncomingConversation:
    if not isinstance(entry["chat_messages"], list):
        raise Skipped(Skip.DAMAGED, "chat_messages")
    sources = [as_object(source) for source in entry["chat_messages"]]
    seen = _path_seen(sources, as_text(entry.get("current_leaf_message_uuid")))
    left_out: Counter[str] = Counter({Skip.ABANDONED: len(sources) - len(seen)})
    messages = read_each(seen, _MessageReader(left_out).read, left_out)
    key = as_text(entry.get("uuid"))
    project = as_text(entry.get("project_uuid") or as_object(entry.get("project")).get("uuid"))
    return IncomingConversation(
        origin=f"claude:{key}" if key else None,
        title=as_text(entry.get("name")),
        messages=messages,
        created_at=as_time(entry.get("created_at")),
        updated_at=as_time(entry.get("updated_at")),
        project_key=project,
        project_origin=f"claude:{project}" if project else None,
        left_out=left_out,
    )


def _path_seen(sources: list[Json], current: str) -> list[Json]:
    nodes = {as_text(source.get("uuid")): source for source in sources}
    if len(nodes) < len(sources) or "" in nodes:
        return sources
    parents = _parents(nodes)
    if not nodes.keys() & parents.values():
        return sources
    if current not in nodes:
        current = newest_leaf(parents, {key: as_time(node.get("created_at")) for key, node in nodes.items()})
    return [nodes[key] for key in path_to(current, parents)]


def _parents(nodes: dict[str, Json]) -> dict[str, str]:
    """A message that names no parent follows the one before it, as in older exports.

    A first message names one that does not exist, or null: once the tree has begun, null starts a new root.
    """
    parents, previous, in_tree = {}, "", False
    for key, source in nodes.items():
        named = as_text(source.get("parent_message_uuid"))
        in_tree |= named in nodes
        parents[key] = named if named or (in_tree and "parent_message_uuid" in source) else previous
        previous = key
    return parents


class _MessageReader:
    """Reads one conversation's messages in order, because only an artifact's first version describes it."""

    def __init__(self, left_out: Counter[str]) -> None:
        self._left_out = left_out
        self._artifacts: dict[str, Json] = {}

    def read(self, source: Json) -> IncomingMessage:
        sender = as_text(source.get("sender"))
        if sender not in _ROLES:
            raise Skipped(Skip.NOT_SHOWN if sender in ("system", "tool") else Skip.DAMAGED_MESSAGE)
        if not (text := self._text(source)):
            raise Skipped(Skip.NOT_SHOWN)
        return IncomingMessage(_ROLES[sender], text, as_time(source.get("created_at")))

    def _text(self, message: Json) -> str:
        blocks = as_objects(message.get("content"))
        is_answer = message.get("sender") == "assistant"
        words = paragraphs([self._block(block, is_answer) for block in blocks])
        if _has_only_older_text(blocks):
            words = self._block({"text": message.get("text")}, is_answer)
        placeholders, contents = [], []
        for name, text in _files(message):
            if text.strip():
                contents += [placeholder("File", name) if name else placeholder("Pasted text"), fenced(text)]
            else:
                placeholders.append(_file_placeholder(name))
        self._left_out[Skip.FILES] += len(placeholders)
        # The files' text goes last, so that the question gives the title and survives a cut.
        return paragraphs([*placeholders, words, *contents])

    def _block(self, block: Json, is_answer: bool) -> str:
        match block.get("type"):
            case "text" | "voice_note" | None:
                text = self._with_links(as_text(block.get("text")), block.get("citations"))
                return _TAG.replace(text, self._tag) if is_answer and "<ant" in text else text
            case "image":
                self._left_out[Skip.FILES] += 1
                return placeholder("Image")
            case "tool_use" if shown := self._call(as_text(block.get("name")), as_object(block.get("input"))):
                return shown
            case "tool_result" | "token_budget":  # A result is counted with its call, and a budget is empty.
                return ""
            case _:
                self._left_out[Skip.STEPS] += 1
                return ""

    def _call(self, tool: str, call: Json) -> str:
        """What the person was shown of a tool call, if anything."""
        file = PureWindowsPath(as_text(call.get("path")))
        match tool:
            case "artifacts":
                return self._artifact(call)
            case "create_file":
                body, suffix = as_text(call.get("file_text")), file.suffix[1:].lower()
                return document(file.name, body if suffix in ("md", "markdown") else fenced(body, suffix))
            case "str_replace":
                return edit(file.name, call.get("old_str"), call.get("new_str"))
            case "message_compose_v1":
                variants = as_objects(call.get("variants")) or [call]
                return paragraphs(_draft(call, variant) for variant in variants)
            case "visualize:show_widget":
                return document(call.get("title"), fenced(as_text(call.get("widget_code")), "html"))
            case _ if _CARD.fullmatch(tool):
                return paragraphs([placeholder("Card"), "\n".join(f"- {row}" for row in _rows(call) if row)])
            case _:
                return ""

    def _tag(self, tag: re.Match[str]) -> str:
        if tag["name"].lower() == "antthinking":
            self._left_out[Skip.STEPS] += 1
            return ""
        fields = {name: html.unescape(value) for name, value in attributes(tag["attributes"]).items()}
        return self._artifact(fields | {"id": fields.get("identifier"), "content": tag["body"].strip("\r\n")})

    def _artifact(self, call: Json) -> str:
        """A document that was shown beside the chat, or a change to one."""
        key = as_text(call.get("id"))
        facts = self._artifacts.setdefault(key, {}) if key else {}
        facts |= {name: call[name] for name in ("title", "type", "language") if call.get(name)}
        if call.get("old_str") or call.get("new_str"):
            return edit(facts.get("title"), call.get("old_str"), call.get("new_str"))
        body, kind = as_text(call.get("content")), as_text(facts.get("type"))
        if kind == _MARKDOWN:
            return document(facts.get("title"), self._with_links(body, call.get("md_citations")))
        language = as_text(facts.get("language"))[:_MAX_LANGUAGE_LENGTH] or _LANGUAGES.get(kind)
        return document(facts.get("title"), fenced(body, language))

    def _with_links(self, text: str, citations: object) -> str:
        """Puts each citation's link after the words that it supports."""
        links: dict[int, dict[str, None]] = {}
        for citation in as_objects(citations):
            link = source_link(citation) or source_link(as_object(citation.get("details")))
            end = min(as_index(citation.get("end_index")) or len(text), len(text))
            if link:
                links.setdefault(end, {})[link] = None
            else:
                self._left_out[Skip.CITATIONS] += 1
        pieces, start = [], 0
        for end in sorted(links):
            pieces += [text[start:end], " ", " ".join(links[end])]
            start = end
        return "".join([*pieces, text[start:]])


def _has_only_older_text(blocks: list[Json]) -> bool:
    """Beside thinking and tool blocks, the older `text` field holds those too, or a notice in their place."""
    return all(block.get("type") == "text" and not as_text(block.get("text")).strip() for block in blocks)


def _files(message: Json) -> list[tuple[str, str]]:
    """Each one's name, and its text if the export has it. A document can be in both lists."""
    attached = [
        (as_text(file.get("file_name")), as_text(file.get("extracted_content")))
        for file in as_objects(message.get("attachments"))
    ]
    known = {name for name, _ in attached}
    names = [as_text(file.get("file_name")) for file in as_objects(message.get("files"))]
    return attached + [(name, "") for name in names if name not in known]


def _file_placeholder(name: str) -> str:
    return placeholder("Image" if PureWindowsPath(name).suffix.lower() in _PICTURE_SUFFIXES else "File", name)


def _draft(call: Json, variant: Json) -> str:
    heading = placeholder("Draft", variant.get("label") or call.get("summary_title"))
    return paragraphs([heading, email_headers(variant), as_text(variant.get("body"))])


def _rows(card: Json) -> Iterator[str]:
    """A recipe, a route or a quiz, whatever its kind: a row for each object, with its words and numbers."""
    values = [each for key, value in card.items() if key != "id" for each in as_list(value) or [value]]
    words = (f"{each:.15g}" if isinstance(each, float) else as_text(each) for each in values)
    yield " ".join(", ".join(filter(None, words)).split())
    for inner in as_objects(values):
        yield from _rows(inner)
