"""Shows the link references that no link uses. Models list sources that way, and Markdown would hide them."""

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token


def references_plugin(parser: MarkdownIt) -> None:
    parser.options.update({"inline_definitions": True, "store_labels": True})
    parser.core.ruler.after("linkify", "unused_references", _show_unused)


def _show_unused(state: StateCore) -> None:
    if not (references := state.env.get("references")):
        return
    labels = {child.meta.get("label") for token in state.tokens for child in token.children or ()}
    used = {(label, reference["href"]) for label, reference in references.items() if label in labels}
    tokens: list[Token] = []
    for token in state.tokens:
        if token.type != "definition":
            tokens.append(token)
        elif (token.meta["id"], token.meta["url"]) not in used:
            token.hidden = bool(tokens) and tokens[-1].type == "list_item_open"  # Keeps a list tight.
            tokens += _as_paragraph(token, state.md)
    state.tokens = tokens


def _as_paragraph(definition: Token, parser: MarkdownIt) -> list[Token]:
    label, url, title = (definition.meta[key] for key in ("label", "url", "title"))
    children = [
        Token("text", "", 0, content=f"[{label}]: "),
        Token("link_open", "a", 1, attrs={"href": url}),
        Token("text", "", 0, content=parser.normalizeLinkText(url)),
        Token("link_close", "a", -1),
        Token("text", "", 0, content=title and f" {title}"),
    ]
    return [
        definition.copy(type="paragraph_open", tag="p", nesting=1),
        definition.copy(type="inline", level=definition.level + 1, hidden=False, children=children),
        definition.copy(type="paragraph_close", tag="p", nesting=-1, map=None),
    ]
