"""Word. What it shows and anydoc drops is first written into the document as plain text."""

import re
from collections.abc import Iterator

from lxml import etree

from jazz.files.document import Document, check_length, comment
from jazz.files.formats.converter import document_text
from jazz.files.formats.office import mark_exponents, with_margins
from jazz.files.formats.packages import Element, Package, attribute, sibling_tag
from jazz.files.formats.word_numbers import prepare_numbering, with_numerals

_RUN_TEXT = re.compile(rb"<w:t(?: [^>]*)?>([^<]*)")
_OFF = ("0", "false", "off")
# These fonts draw a sign in the place of a letter.
_SYMBOLS = {
    "Symbol": dict(
        zip(
            "abcdefghijklmnopqrstuvwxyzDFGLPQSW£³¹±´¸°»¥®¬Ö·-",
            "αβχδεφγηιϕκλμνοπθρστυϖωξψζΔΦΓΛΠΘΣΩ≤≥≠±×÷°≈∞→←√•−",
            strict=True,
        )
    ),
    "Wingdings": dict(zip("þýx¨oqüûàèß§", "☑☒☒☐☐☐✓✗→→←▪", strict=True)),
    "Wingdings 2": dict(zip("RQST£PO", "☑☒☒☒☐✓✗", strict=True)),
}


def read_word(data: bytes) -> Document:
    package = Package(data)
    main = package.main_part()
    # A small file can unpack to far too much text, and counting is much quicker than converting.
    check_length(sum(len(run[1].decode(errors="replace")) for run in _RUN_TEXT.finditer(package.parts[main])))
    root = package.xml(main)
    for name in package.related(main, "comments").values():
        _insert_word_comments(root, package.xml(name))
    mark_exponents(
        run
        for style in root.iter("{*}vertAlign")
        if attribute(style, "val") == "superscript"
        for run in style.iterfind("../../{*}t")
    )
    _insert_form_fields(root)
    _insert_symbols(root)
    _unwrap(root)
    _mark_hidden(root)
    for name in package.related(main, "numbering").values():
        package.replace(name, prepare_numbering(package.xml(name), root))
    package.replace(main, root)
    del root  # The converter needs the memory.
    margins = [
        f"Page {kind}: {text}"
        for kind in ("header", "footer")
        for name in package.related(main, kind).values()
        for text in _paragraphs(package.xml(name))
    ]
    return with_margins(with_numerals(document_text(package.saved())), margins)


def _insert_word_comments(root: Element, comments: Element) -> None:
    by_id = {attribute(each, "id"): each for each in comments.iterfind("{*}comment")}
    about: dict[str, str] = {}
    begun: set[str] = set()
    for each in root.iter("{*}commentRangeStart", "{*}commentRangeEnd", "{*}t"):
        if etree.QName(each).localname == "t":
            about |= {key: (about.get(key, "") + (each.text or ""))[:200] for key in begun}
        else:
            begun ^= {attribute(each, "id")}
    for reference in list(root.iter("{*}commentReference")):
        if (found := by_id.get(key := attribute(reference, "id"))) is not None:
            text = comment(" ".join(_paragraphs(found)), attribute(found, "author"), about.get(key, ""))
            reference.addnext(_word_text(reference, f" {text}"))


def _insert_form_fields(root: Element) -> None:
    """The check boxes and drop-down lists of Word's older forms keep their values outside the text."""
    for start in root.findall(".//{*}fldChar/{*}ffData/.."):
        settings = {etree.QName(each).localname: attribute(each, "val") for each in start.iterfind("*/*/*")}
        choices = [attribute(each, "val") for each in start.iter("{*}listEntry")]
        if start.find("*/{*}checkBox") is not None:
            is_ticked = settings.get("checked", settings.get("default", "0")) not in _OFF
            value = "☒" if is_ticked else "☐"
        else:
            value = "".join(choices[int(settings.get("result") or 0) :][:1])
        start.addprevious(_word_text(start, value and f"{value} "))


def _insert_symbols(root: Element) -> None:
    for hyphen in list(root.iter("{*}noBreakHyphen")):
        hyphen.addprevious(_word_text(hyphen, "-"))
    for symbol in list(root.iter("{*}sym")):
        letter = chr(int(attribute(symbol, "char") or "0", 16) % 256)
        sign = _SYMBOLS.get(attribute(symbol, "font"), {}).get(letter, "[Symbol]")
        symbol.addprevious(_word_text(symbol, sign))
    for font in root.iter("{*}rFonts"):
        if signs := _SYMBOLS.get(attribute(font, "ascii")):
            for run in font.iterfind("../../{*}t"):
                # Word stores such a letter either as it is, or moved up to U+F000 and beyond.
                run.text = "".join(signs.get(chr(ord(each) & ~0xF000), each) for each in run.text or "")


def _unwrap(root: Element) -> None:
    """The converter skips a table's rows inside a content control, and words that have a phonetic guide."""
    for row in list(root.iter("{*}tr")):
        outermost = row
        while (parent := outermost.getparent()) is not None and etree.QName(parent).localname != "tbl":
            outermost = parent
        if outermost is not row:
            outermost.addprevious(row)
    for ruby in list(root.iter("{*}ruby")):
        ruby.addprevious(_word_text(ruby, "".join(t.text or "" for t in ruby.iterfind("{*}rubyBase//{*}t"))))


def _mark_hidden(root: Element) -> None:
    for style in root.iter("{*}vanish"):
        for run in style.iterfind("../../{*}t") if attribute(style, "val") not in _OFF else ():
            run.text = f"[Hidden text: {run.text or ''}]"


def _word_text(beside: Element, text: str) -> Element:
    element = etree.Element(
        sibling_tag(beside, "t"), {"{http://www.w3.org/XML/1998/namespace}space": "preserve"}
    )
    element.text = text
    return element


def _paragraphs(root: Element) -> Iterator[str]:
    for paragraph in root.iter("{*}p"):
        if text := "".join(run.text or " " for run in paragraph.iter("{*}t", "{*}tab")).strip():
            yield text
