"""Markdown as HTML that a client can put in a page as it is.

The text comes from a model, which can be talked into writing anything, so the result holds no
script, no style and nothing that a browser would fetch by itself.
"""

from collections.abc import Sequence
from html import escape

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict

_SAFE_SCHEMES = ("http://", "https://", "mailto:")
_LINK_ATTRIBUTES = {"target": "_blank", "rel": "noopener noreferrer nofollow"}


class _Renderer(RendererHTML):
    def link_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        tokens[idx].attrs.update(_LINK_ATTRIBUTES)
        env["in_link"] = True
        return self.renderToken(tokens, idx, options, env)

    def link_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        env["in_link"] = False
        return self.renderToken(tokens, idx, options, env)

    def image(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        """A link in the picture's place: loading it would hand its address's secrets to another site."""
        source = str(tokens[idx].attrs["src"])
        label = escape(self.renderInlineAsText(tokens[idx].children, options, env) or source)
        if env.get("in_link"):
            return label
        link = Token("link_open", "a", 1, attrs={"href": source, **_LINK_ATTRIBUTES})
        return f"<a{self.renderAttrs(link)}>{label}</a>"

    def td_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        """Aligns with an attribute, because a strict Content-Security-Policy drops inline styles."""
        cell = tokens[idx]
        if style := cell.attrs.pop("style", None):
            cell.attrs["align"] = str(style).removeprefix("text-align:")
        return self.renderToken(tokens, idx, options, env)

    th_open = td_open


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(_SAFE_SCHEMES)


_parser = _Parser("commonmark", {"html": False, "breaks": True, "xhtmlOut": False}, renderer_cls=_Renderer)
_parser.enable(["table", "strikethrough"])


def render_markdown(text: str) -> str:
    return _parser.render(text)
