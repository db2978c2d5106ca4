"""ChatGPT's export: each conversation is a tree of messages, of which the person saw one path."""

import re
from collections import Counter

from domain.records.history import Role
from domain.records.incoming import IncomingConversation, IncomingMessage, Skip, Skipped
from jazz.transfer.formats import chatgpt_markup
from jazz.transfer.formats.loose import (
    Json,
    as_embedded_object,
    as_list,
    as_object,
    as_objects,
    as_text,
    as_time,
    newest_leaf,
    path_to,
)
from jazz.transfer.formats.markup import document, edit, fenced, paragraphs, placeholder

_AUTHORS = {"user", "assistant", "system", "tool"}
_NEVER_SHOWN = {"user_editable_context", "model_editable_context", "thoughts", "reasoning_recap"}
# The ways in which a canvas update says "all of it". Patterns from a file are never run.
_WHOLE_DOCUMENT = re.compile(r"(\(\?[ms]+\))?\^?(\.|\[\\s\\S\]|\(\.\|\\n\))[*+]\$?")
_MAX_TYPE_LENGTH = 100
_WIDGET_STATE = "The latest state of the widget is:"


def read_conversation(entry: Json) -> IncomingConversation:
    if not isinstance(entry["mapping"], dict):
        raise Skipped(Skip.DAMAGED, "mapping")
    # Sorted, so that the order of the file's keys decides nothing.
    nodes = {key: as_object(node) for key, node in sorted(entry["mapping"].items())}
    messages: list[IncomingMessage] = []
    reader = _MessageReader()
    left_out = reader.left_out
    for key in _path_seen(nodes, as_text(entry.get("current_node"))):
        if source := nodes.pop(key).get("message"):
            try:
                messages.append(reader.read(as_object(source)))
            except Skipped as skipped:
                left_out[skipped.reason] += 1
    if not messages:
        raise Skipped(Skip.EMPTY)
    left_out[Skip.ABANDONED] = sum(1 for node in nodes.values() if node.get("message"))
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

    def __init__(self) -> None:
        self.left_out: Counter[str] = Counter()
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
                self.left_out[Skip.FILES] += len(files) + _count_media(content)
                return paragraphs(files + _pieces(content))
            case "assistant", "all":
                self.left_out[Skip.FILES] += _count_media(content)
                return chatgpt_markup.to_markdown(paragraphs(_pieces(content)), metadata, self.left_out)
            case "assistant", "canmore.create_textdoc":
                self._canvas = self._canvas_call(content)
                return self._canvas_draft(self._canvas.get("content"))
            case "assistant", "canmore.update_textdoc":
                updates = as_objects(self._canvas_call(content).get("updates"))
                return paragraphs(map(self._canvas_update, updates))
            case "tool", _:
                # A picture that ChatGPT drew comes from a tool, and is the whole answer.
                drawn = [placeholder("Image") for part in _pictures(content) if _was_drawn(part)]
                self.left_out[Skip.FILES] += len(drawn)
                return paragraphs(drawn)
            case _:
                return ""

    def _canvas_call(self, content: Json) -> Json:
        call = as_embedded_object(_plain_text(content))
        self.left_out[Skip.DAMAGED_DOCUMENT] += not call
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
        self.left_out[Skip.DAMAGED_DOCUMENT] += not widget and state != "{}"
        report = as_object(widget.get("report_message"))
        written = paragraphs(_pieces(as_object(report.get("content"))))
        if written in self._reports:
            return ""
        self._reports.add(written)
        return chatgpt_markup.to_markdown(written, as_object(report.get("metadata")), self.left_out)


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
