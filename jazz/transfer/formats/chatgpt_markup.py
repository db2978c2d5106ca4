"""The markup in ChatGPT's answers, which its own page turns into links, cards and drafts."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence

from domain.records.incoming import Skip
from jazz.transfer.formats.loose import Json, as_index, as_object, as_objects, as_text
from jazz.transfer.formats.markup import (
    BlockPattern,
    attributes,
    email_headers,
    paragraphs,
    placeholder,
    source_link,
)

# U+E200 kind U+E202 argument ... U+E201, and the older 【3†source】. U+E203 and U+E204 bracket cited words.
_MARKER = re.compile("\ue200[^\ue200\ue201]*\ue201|【\\d[\\d:]*†[^【】\n]*】|[\ue203\ue204]")
_BRACKETS = ("\ue203", "\ue204")
_ENTITY_NAME = re.compile(r'\[\s*"[^"]*"\s*,\s*"([^"]*)"')
_DRAFT = BlockPattern(r"^[ \t]*+:::writing\b(?P<attributes>[^\n]*+)(?P<body>.*?)(?:^[ \t]*+:::[ \t\r]*+$|\Z)")


def to_markdown(text: str, metadata: Json, left_out: Counter[str]) -> str:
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
