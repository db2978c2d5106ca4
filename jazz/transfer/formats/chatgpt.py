"""ChatGPT's export: each conversation is a tree of messages, of which the person saw one path."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence

from domain.records.history import Role
from domain.records.incoming import IncomingConversation, IncomingMessage, Skip, Skipped
from jazz.transfer.formats.loose import (
    Json,
    as_embedded_object,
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

_AUTHORS = {"user", "assistant", "system", "tool"}
_NEVER_SHOWN = {"user_editable_context", "model_editable_context", "thoughts", "reasoning_recap"}
# The ways in which a canvas update says "all of it". Patterns from a file are never run.
_WHOLE_DOCUMENT = re.compile(r"(\(\?[ms]+\))?\^?(\.|\[\\s\\S\]|\(\.\|\\n\))[*+]\$?")
_MAX_TYPE_LENGTH = 100
_WIDGET_STATE = "The latest state of the widget is:"
# U+E200 kind U+E202 argument ... U+E201, and the older 【3†source】. U+E203 and U+E204 bracket cited words.
_MARKER = re.compile("\ue200[^\ue200\ue201]*\ue201|【\\d[\\d:]*†[^【】\n]*】|[\ue203\ue204]")
_BRACKETS = ("\ue203", "\ue204")
_ENTITY_NAME = re.compile(r'\[\s*"[^"]*"\s*,\s*"([^"]*)"')
_DRAFT = BlockPattern(r"^[ \t]*+:::writing\b(?P<attributes>[^\n]*+)(?P<body>.*?)(?:^[ \t]*+:::[ \t\r]*+$|\Z)")


def read_conversation(entry: Json) -> IncomingConversation:
    if not isinstance(entry["mapping"], dict):
        raise Skipped(Skip.DAMAGED, "mapping")
    # Sorted, so that the order of the file's keys decides nothing.
    nodes = {key: as_object(node) for key, node in sorted(entry["mapping"].items())}
    path = _path_seen(nodes, as_text(entry.get("current_node")))
    seen = [as_object(source) for key in path if (source := nodes.pop(key).get("message"))]
    abandoned = sum(1 for node in nodes.values() if node.get("message"))
    left_out: Counter[str] = Counter({Skip.ABANDONED: abandoned})
    messages = read_each(seen, _MessageReader(left_out).read, left_out)
    key = as_text(entry.get("conversation_id")) or as_text(entry.get("id"))
    return IncomingConversation(
        origin=f"chatgpt:{key}" if key else None,
        title=as_text(entry.get("title")),
        messages=messages,
        created_at=as_time(entry.get("create_time")),
        updated_at=as_time(entry.get("update_time")),
        archived=entry.get("is_archived") is True,
        left_out=left_out,
    )


def _path_seen(nodes: dict[str, Json], current: str) -> list[str]:
    # Newer exports have no `children`; where there are some, they stand in for a missing `parent`.
    listed_by = {
        as_text(child): key for key, node in nodes.items() for child in as_list(node.get("children"))
    }
    parents = {key: as_text(node.get("parent")) or listed_by.get(key, "") for key, node in nodes.items()}
    if current not in nodes:
        times = {
            key: as_time(as_object(node.get("message")).get("create_time")) for key, node in nodes.items()
        }
        current = newest_leaf(parents, times)
    return path_to(current, parents)


class _MessageReader:
    """Reads one conversation's messages in order, because a later one can refer to an earlier one."""

    def __init__(self, left_out: Counter[str]) -> None:
        self._left_out = left_out
        self._canvas: Json = {}
        self._reports: set[str] = set()

    def read(self, source: Json) -> IncomingMessage:
        author = as_text(as_object(source.get("author")).get("role"))
        content = as_object(source.get("content"))
        metadata = as_object(source.get("metadata"))
        if author not in _AUTHORS or not content:
            raise Skipped(Skip.DAMAGED_MESSAGE)
        hidden = metadata.get("is_visually_hidden_from_conversation")
        text = ""
        if not hidden and as_text(content.get("content_type")) not in _NEVER_SHOWN:
            text = self._text(author, as_text(source.get("recipient")) or "all", content, metadata)
        if author != "user" and (report := self._report(content, metadata)):
            text = paragraphs([text, report])
        if not text.strip():
            raise Skipped(Skip.NOT_SHOWN)
        return IncomingMessage(
            role=Role.USER if author == "user" else Role.ASSISTANT,
            text=text,
            created_at=as_time(source.get("create_time")),
            truncated=as_object(metadata.get("finish_details")).get("type") in ("max_tokens", "interrupted"),
        )

    def _text(self, author: str, recipient: str, content: Json, metadata: Json) -> str:
        match author, recipient:
            case "user", _:
                files = _files(content, metadata)
                self._left_out[Skip.FILES] += len(files) + _count_media(content)
                return paragraphs(files + _pieces(content))
            case "assistant", "all":
                self._left_out[Skip.FILES] += _count_media(content)
                return _to_markdown(paragraphs(_pieces(content)), metadata, self._left_out)
            case "assistant", "canmore.create_textdoc":
                self._canvas = self._canvas_call(content)
                return self._canvas_draft(self._canvas.get("content"))
            case "assistant", "canmore.update_textdoc":
                updates = as_objects(self._canvas_call(content).get("updates"))
                return paragraphs(map(self._canvas_update, updates))
            case "tool", _:
                # A picture that ChatGPT drew comes from a tool, and is the whole answer.
                drawn = [placeholder("Image") for part in _pictures(content) if _was_drawn(part)]
                self._left_out[Skip.FILES] += len(drawn)
                return paragraphs(drawn)
            case _:
                return ""

    def _canvas_call(self, content: Json) -> Json:
        call = as_embedded_object(_plain_text(content))
        self._left_out[Skip.DAMAGED_DOCUMENT] += not call
        return call

    def _canvas_draft(self, body: object) -> str:
        """The whole text of the document that was shown beside the chat."""
        kind, _, language = as_text(self._canvas.get("type"))[:_MAX_TYPE_LENGTH].partition("/")
        text = fenced(as_text(body), language) if kind == "code" else as_text(body)
        return document(self._canvas.get("name"), text)

    def _canvas_update(self, update: Json) -> str:
        if _WHOLE_DOCUMENT.fullmatch(as_text(update.get("pattern"))):
            return self._canvas_draft(update.get("replacement"))
        return edit(self._canvas.get("name"), update.get("pattern"), update.get("replacement"))

    def _report(self, content: Json, metadata: Json) -> str:
        """Deep research shows its report in a widget, whose state several hidden messages can carry."""
        state = as_object(metadata.get("chatgpt_sdk")).get("widget_state")
        if not state and (text := _plain_text(content)).startswith(_WIDGET_STATE):
            state = text.removeprefix(_WIDGET_STATE)
        if not state:
            return ""
        widget = as_embedded_object(state)
        self._left_out[Skip.DAMAGED_DOCUMENT] += not widget and state != "{}"
        report = as_object(widget.get("report_message"))
        written = paragraphs(_pieces(as_object(report.get("content"))))
        if written in self._reports:
            return ""
        self._reports.add(written)
        return _to_markdown(written, as_object(report.get("metadata")), self._left_out)


def _plain_text(content: Json) -> str:
    return as_text(content.get("text")) or "".join(map(as_text, as_list(content.get("parts"))))


def _count_media(content: Json) -> int:
    return sum(1 for part in as_objects(content.get("parts")) if part and "text" not in part)


def _pieces(content: Json) -> list[str]:
    if content.get("content_type") == "code":
        return [fenced(as_text(content.get("text")), content.get("language"))]
    parts = as_list(content.get("parts")) or [as_text(content.get("text"))]
    spoken = any(part.get("content_type") == "audio_transcription" for part in as_objects(parts))
    return [part if isinstance(part, str) else _describe(as_object(part), spoken) for part in parts]


def _describe(part: Json, transcribed: bool) -> str:
    kind = as_text(part.get("content_type"))
    if not part or "text" in part:
        return as_text(part.get("text"))
    if "audio" in kind:
        return "" if transcribed else placeholder("Audio")
    return placeholder("Image" if "image" in kind else "File")


def _pictures(content: Json) -> list[Json]:
    return [p for p in as_objects(content.get("parts")) if p.get("content_type") == "image_asset_pointer"]


def _was_drawn(picture: Json) -> bool:
    """Tools also return pictures that only the model sees, such as the pages of a PDF."""
    metadata = as_object(picture.get("metadata"))
    return bool(metadata.get("dalle") or metadata.get("generation"))


def _files(content: Json, metadata: Json) -> list[str]:
    """An uploaded picture is both a part and an attachment, and gets one placeholder."""
    pictures = {as_text(part.get("asset_pointer")).rpartition("/")[2] for part in _pictures(content)}
    attachments = as_objects(metadata.get("attachments"))
    return [placeholder("File", a.get("name")) for a in attachments if as_text(a.get("id")) not in pictures]


def _to_markdown(text: str, metadata: Json, left_out: Counter[str]) -> str:
    """An answer has markup that ChatGPT's own page turns into links, cards and drafts."""
    if _MARKER.search(text):
        text = _with_links(text, metadata, left_out)
    return _DRAFT.replace(text, _draft) if ":::" in text else text


def _with_links(text: str, metadata: Json, left_out: Counter[str]) -> str:
    # Each reference is used once: the same marker many times over must not multiply the text.
    references: defaultdict[str, deque[Json]] = defaultdict(deque)
    for reference in as_objects(metadata.get("content_references")):
        references[as_text(reference.get("matched_text"))].append(reference)
    markers = [marker for marker in _MARKER.finditer(text) if marker[0] not in _BRACKETS]
    cited = _cited_sources(text, markers, as_objects(metadata.get("citations")))

    def replacement(marker: re.Match[str]) -> str:
        if marker[0] in _BRACKETS:
            return ""
        reference = references[marker[0]].popleft() if references[marker[0]] else {}
        if words := as_text(reference.get("alt")) or _words_of(marker[0]):
            return words
        links = _links(reference) or _links(cited.get(marker.start(), {}))
        left_out[Skip.CITATIONS] += not links
        return f" {links}" if links and text[marker.start() - 1 : marker.start()].strip() else links

    return _MARKER.sub(replacement, text)


def _cited_sources(text: str, markers: Sequence[re.Match[str]], citations: list[Json]) -> dict[int, Json]:
    """By where each one's marker starts. Older exports say only that, in code points or in UTF-16 units."""
    sources = {as_index(each.get("start_ix")): as_object(each.get("metadata")) for each in citations}
    starts = [marker.start() for marker in markers]
    found, previous, units = {}, 0, 0
    for start in starts:
        units += len(text[previous:start].encode("utf-16-le", "surrogatepass")) // 2
        found[start], previous = sources.pop(start, {}) or sources.pop(units, {}), start
    if sources and len(citations) == len(markers):
        # The offsets count some other text, such as one part of several, but the order still tells.
        return {start: as_object(each.get("metadata")) for start, each in zip(starts, citations, strict=True)}
    return found


def _links(source: Json) -> str:
    """A source is a web page, a group of them, or an uploaded file."""
    links = filter(None, map(source_link, as_objects(source.get("items")) or [source]))
    is_file = source.get("type") == "file" and source.get("name")
    return " ".join(links) or (placeholder("File", source["name"]) if is_file else "")


def _words_of(marker: str) -> str:
    """Some markers stand for words of the sentence, which would be lost with them."""
    match marker.strip("\ue200\ue201").split("\ue202"):
        case ["entity" | "product_entity", description, *_]:
            name = _ENTITY_NAME.match(description)
            return name[1] if name else ""
        case ["url" | "link_title", words, *_]:
            return words
        case _:
            return ""


def _draft(block: re.Match[str]) -> str:
    """An email, a post or a document, which the page shows in a box of its own."""
    tag, _, rest = block["attributes"].rpartition("}")
    fields = attributes(tag)
    title = placeholder("Document", fields["title"]) if fields.get("title") else ""
    body = (rest + block["body"]).strip().removesuffix(":::").rstrip()
    return paragraphs([title, email_headers(fields), body])
