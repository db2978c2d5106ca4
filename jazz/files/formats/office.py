"""PowerPoint, OpenDocument and RTF, with the comments, margins and exponents that anydoc drops."""

import re
from collections.abc import Iterable

from lxml import etree

from jazz.files.document import EXPONENT, Document, comment, locked, unreadable
from jazz.files.formats.converter import document_text
from jazz.files.formats.packages import Element, Package, attribute, sibling_tag, words

_PICTURE = re.compile(r"\[Picture\]")
_SLIDE_LABEL = re.compile(r"^\[Slide \d+.*\]$", re.MULTILINE)
_RTF_COMMENT = re.compile(rb"(?<!\\)(?:\{\\\*\\atnauthor ([^{}]*)\}[^{}]*)?\{\\\*\\annotation\b")
_RTF_MARGIN = re.compile(rb"(?<!\\)\{\\(header|footer)[lrf]?\b")
_MARGIN_NOTE = re.compile(r"(?ms)^(\[\^\w+\]): (Page (?:header|footer):.*?)(?=^\[\^|\Z)")
_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"


def read_slides(data: bytes) -> Document:
    package = Package(data)
    main = package.main_part()
    slides = package.related(main, "slide")
    for number, listed in enumerate(package.xml(main).iterfind("{*}sldIdLst/{*}sldId"), 1):
        root = package.xml(name := slides[attribute(listed, "id")])
        raised = (each for each in root.iter("{*}rPr") if re.match("[1-9]", each.get("baseline", "")))
        mark_exponents(run for style in raised for run in style.iterfind("../{*}t"))
        lines = [f"[Slide {number}{', hidden' if root.get('show') in ('0', 'false') else ''}]"]
        for comments in package.related(name, "comments").values():
            lines += [comment(words(each, "text", "t")) for each in package.xml(comments).iter("{*}cm")]
        for shapes in root.iterfind("{*}cSld/{*}spTree"):
            shapes.insert(0, _text_box(shapes, lines))
        package.replace(name, root)
    return with_margins(document_text(package.saved()))


def read_open_document(data: bytes) -> Document:
    package = open_document(data)
    pages = package.xml("styles.xml").iter("{*}master-page") if "styles.xml" in package.parts else ()
    margins = [
        f"Page {etree.QName(margin).localname}: {text}"
        for page in pages
        for margin in page.iter("{*}header", "{*}footer")
        if (text := words(margin, "p"))
    ]
    return with_margins(document_text(package.saved()), margins)


def read_rtf(data: bytes) -> Document:
    """The converter skips comments, page headers and page footers, so they become footnotes."""
    data = _RTF_COMMENT.sub(lambda it: rb"{\footnote Comment%b: " % (b" by " + it[1] if it[1] else b""), data)
    text = document_text(_RTF_MARGIN.sub(rb"{\\footnote Page \1: ", data))
    # Word writes six for each section, most of them empty. They belong to no place in the text.
    margins = {mark: " ".join(note.split()) for mark, note in _MARGIN_NOTE.findall(text)}
    text = re.sub(
        r"\[\^\w+\]", lambda mark: "" if mark[0] in margins else mark[0], _MARGIN_NOTE.sub("", text)
    )
    return with_margins(text.strip(), (each for each in margins.values() if ": " in each))


def open_document(data: bytes) -> Package:
    """An OpenDocument text or spreadsheet, with its comments and exponents written out."""
    package = Package(data)
    if b"encryption-data" in package.parts.get("META-INF/manifest.xml", b""):
        raise locked()
    root = package.xml("content.xml")
    for note in list(root.iter("{*}annotation")):
        text, parent = comment(words(note, "p"), words(note, "creator")), note.getparent()
        note.clear(keep_tail=True)
        note.text = f" {text}"
        if parent is not None and etree.QName(parent).localname.endswith("table-cell"):
            note.tag = f"{{{root.nsmap['text']}}}p"
            parent.append(note)
        else:
            note.tag = f"{{{root.nsmap['text']}}}span"
    raised = {
        attribute(style, "name")
        for style in root.iter("{*}style")
        if any(re.match("super|[1-9]", attribute(each, "text-position")) for each in style.iterfind("*"))
    }
    mark_exponents(span for span in root.iter("{*}span") if attribute(span, "style-name") in raised)
    package.replace("content.xml", root)
    return package


def with_margins(text: str, margins: Iterable[str] = ()) -> Document:
    if not _SLIDE_LABEL.sub("", _PICTURE.sub("", text)).strip():
        if _PICTURE.search(text):
            raise unreadable(
                "This file has only pictures, and no text. Run text recognition (OCR) on it first."
            )
        text = ""
    return Document(["\n\n".join([text, *dict.fromkeys(margins)])])


def mark_exponents(raised: Iterable[Element]) -> None:
    for run in raised:
        if EXPONENT.match(run.text or ""):
            run.text = f"^{run.text}"


def _text_box(shapes: Element, lines: Iterable[str]) -> Element:
    shape = etree.Element(sibling_tag(shapes, "sp"))
    body = etree.SubElement(shape, sibling_tag(shapes, "txBody"))
    for line in lines:
        run = etree.SubElement(etree.SubElement(body, f"{_DRAWING}p"), f"{_DRAWING}r")
        etree.SubElement(run, f"{_DRAWING}t").text = line
    return shape
