"""Claude's export: each conversation is a list of messages, which newer exports link into a tree."""

from collections import Counter

from domain.records.history import Role
from domain.records.incoming import IncomingConversation, IncomingMessage, IncomingProject, Skip, Skipped
from domain.records.inputs import MAX_INSTRUCTIONS_LENGTH, MAX_PROJECT_DESCRIPTION_LENGTH
from jazz.transfer.formats.claude_content import ContentReader
from jazz.transfer.formats.loose import Json, as_list, as_object, as_text, as_time, newest_leaf, path_to

_ROLES = {"human": Role.USER, "user": Role.USER, "assistant": Role.ASSISTANT}
# A conversation has a uuid and a name too, but none of these.
PROJECT_KEYS = ("description", "docs", "prompt_template", "is_private")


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
    messages: list[IncomingMessage] = []
    left_out: Counter[str] = Counter({Skip.ABANDONED: len(sources) - len(seen)})
    contents = ContentReader(left_out)
    for source in seen:
        try:
            messages.append(_read_message(source, contents))
        except Skipped as skipped:
            left_out[skipped.reason] += 1
    if not messages:
        raise Skipped(Skip.EMPTY)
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


def _read_message(source: Json, contents: ContentReader) -> IncomingMessage:
    sender = as_text(source.get("sender"))
    if sender not in _ROLES:
        raise Skipped(Skip.NOT_SHOWN if sender in ("system", "tool") else Skip.DAMAGED_MESSAGE)
    if not (text := contents.text_of(source)):
        raise Skipped(Skip.NOT_SHOWN)
    return IncomingMessage(_ROLES[sender], text, as_time(source.get("created_at")))
