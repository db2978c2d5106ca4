"""Markdown as HTML that a client can put in a page as it is.

The text comes from a model, which can be talked into writing anything, so the result holds no
script, no style and nothing that a browser would fetch by itself. Some texts take very long:
the server renders through `worker`, which limits the time.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from html import escape

from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml, unescapeAll
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict

from jazz.markdown.highlight import highlight
from jazz.markdown.mathml import typeset
from jazz.markdown.syntax.addresses import BareAddresses
from jazz.markdown.syntax.backslashes import backslashes_plugin
from jazz.markdown.syntax.blocks import blocks_plugin
from jazz.markdown.syntax.direction import direction_plugin
from jazz.markdown.syntax.emphasis import emphasis_plugin
from jazz.markdown.syntax.maths import maths_plugin
from jazz.markdown.syntax.references import references_plugin
from jazz.markdown.syntax.tables import tables_plugin

# To a browser, // and /\ start another site's address. The parser has percent-encoded the backslash.
_SAFE_ADDRESS = re.compile(r"https?://|mailto:|tel:|/(?!/|%5c|%[01])", re.IGNORECASE | re.ASCII)
# A short text can repeat a link to a very long address, so the addresses' total length is capped.
_ADDRESS_CHARACTERS_PER_CHARACTER = 16


class _Renderer(RendererHTML):
    def link_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        env["in_link"] = True
        return self._anchor(tokens[idx].attrs, env)

    def link_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        env["in_link"] = False
        return self.renderToken(tokens, idx, options, env)

    def image(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        """A link in the picture's place: loading it would hand its address's secrets to another site."""
        label = escape(self.renderInlineAsText(tokens[idx].children, options, env) or "Image")
        if env.get("in_link"):
            return label
        return f"{self._anchor({'href': tokens[idx].attrs['src']}, env)}{label}</a>"

    def td_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        """Aligns with an attribute, because a strict Content-Security-Policy drops inline styles."""
        cell = tokens[idx]
        if style := cell.attrs.pop("style", None):
            cell.attrs["align"] = str(style).removeprefix("text-align:")
        return self.renderToken(tokens, idx, options, env)

    th_open = td_open

    def fence(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        code = tokens[idx].content
        language, *_ = unescapeAll(tokens[idx].info).split() or [""]
        if language == "math" and (mathml := typeset(code, display=True)):
            return f"<p>{mathml}</p>\n"
        named = f' class="language-{escape(language)}"' if language else ""
        html = (env["highlighted"] and highlight(code, language)) or escapeHtml(code)
        return f"<pre><code{named}>{html}</code></pre>\n"

    def _anchor(self, attributes: Mapping[str, str | int | float], env: EnvType) -> str:
        env["address_room"] -= sum(len(str(value)) for value in attributes.values())
        if env["address_room"] < 0 or not attributes["href"]:
            return "<a>"
        link = Token("link_open", "a", 1, attrs=dict(attributes))
        if not str(attributes["href"]).startswith("/"):  # A path is one of the host's own pages.
            link.attrs |= {"target": "_blank", "rel": "noopener noreferrer nofollow"}
        return f"<a{self.renderAttrs(link)}>"


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return _SAFE_ADDRESS.match(url) is not None


_OPTIONS = {"html": False, "breaks": True, "xhtmlOut": False, "linkify": True, "tasklists": True}
_parser = _Parser("commonmark", _OPTIONS, renderer_cls=_Renderer).enable(
    ["table", "strikethrough", "linkify"]
)
_parser.linkify = BareAddresses()
_parser.use(maths_plugin).use(backslashes_plugin).use(blocks_plugin).use(tables_plugin)
_parser.use(emphasis_plugin).use(references_plugin).use(direction_plugin)


def parse(text: str) -> list[Token]:
    return _parser.parse(text)


def token_renderer(text: str, *, highlighted: bool) -> Callable[[Sequence[Token]], str]:
    """Renders the tokens of `text`, all at once or a stretch at a time."""
    env = {"address_room": _ADDRESS_CHARACTERS_PER_CHARACTER * len(text), "highlighted": highlighted}
    return lambda tokens: _parser.renderer.render(tokens, _parser.options, env)
