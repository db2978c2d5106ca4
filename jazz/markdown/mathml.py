"""LaTeX as MathML that holds no style, id or link."""

import re
from xml.etree import ElementTree

from math_core import LatexError, LatexToMathML

# The converter recurses, and overflows its stack on far deeper nesting than fits in this.
MAX_FORMULA_LENGTH = 4_000

_ELEMENTS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mfrac", "msqrt", "mroot", "mpadded", "mphantom"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mmultiscripts", "mprescripts"),
    *("menclose", "mtable", "mtr", "mtd", "b", "i", "em", "s", "u", "code", "span"),
}
_ATTRIBUTES = {
    *("display", "displaystyle", "scriptlevel", "mathvariant", "notation", "linethickness", "accent"),
    *("accentunder", "form", "stretchy", "symmetric", "largeop", "movablelimits", "minsize", "maxsize"),
    *("lspace", "rspace", "width", "height", "depth"),
}
_ALIGNMENT = re.compile(r"text-align: ?(left|right)")
_RULE = re.compile(r"border-(top|right|bottom|left):")
# A macro that doubles its argument can fill any memory.
_DEFINITION = re.compile(r"\\(?:[egx]?def|(?:future)?let|[a-z]*command|Declare[A-Za-z]*)(?![A-Za-z])")
_TAG = re.compile(r"\\tag\{([^{}]*)\}")
# To LaTeX it starts a comment, which would drop the rest of "50% of x".
_BARE_PERCENT = re.compile(r"(?<!\\)%")

_converter = LatexToMathML(allow_unreliable_rendering=True, fancy_error=False)


def typeset(latex: str, *, display: bool) -> str | None:
    """None for a formula that cannot be typeset."""
    if len(latex) > MAX_FORMULA_LENGTH or _DEFINITION.search(latex):
        return None
    source = " ".join(latex.split())
    if "\\begin{" not in latex:  # The converter takes a tag only in a numbered environment.
        latex = _TAG.sub(r"\\qquad\\text{(\1)}", latex)
    try:
        mathml = _converter.convert_with_local_state(_BARE_PERCENT.sub(r"\\%", latex), displaystyle=display)
        formula = ElementTree.fromstring(mathml)
        for element in formula.iter():
            if element.tag not in _ELEMENTS:
                return None
            element.attrib = _safe_attributes(element.attrib)
        formula.set("alttext", source)  # For copying: its characters alone would turn √16 into 16.
        return ElementTree.tostring(formula, "unicode", short_empty_elements=False)
    except (LatexError, ElementTree.ParseError, RecursionError, UnicodeError):
        return None


def _safe_attributes(attributes: dict[str, str]) -> dict[str, str]:
    """A strict Content-Security-Policy drops inline styles, so a table's become attributes."""
    safe = {name: value for name, value in attributes.items() if name in _ATTRIBUTES}
    style = attributes.get("style", "")
    if alignment := _ALIGNMENT.search(style):
        safe["columnalign"] = alignment[1]
    if sides := _RULE.findall(style):
        safe["class"] = " ".join(f"rule-{side}" for side in sides)
    return safe
