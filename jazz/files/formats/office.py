"""Word, PowerPoint, OpenDocument and RTF, with the comments, margins and exponents that anydoc drops."""

import re
from collections.abc import Iterable, Iterator

from lxml import etree

from jazz.files.document import EXPONENT, Document, check_length, comment, locked, unreadable
from jazz.files.formats.converter import document_text
from jazz.files.formats.packages import Element, Package, attribute, sibling_tag, words

_RUN_TEXT = re.compile(rb"<w:t(?: [^>]*)?>([^<]*)")
_PICTURE = re.compile(r"\[Picture\]")
_SLIDE_LABEL = re.compile(r"^\[Slide \d+.*\]$", re.MULTILINE)
_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"


def read_word(data: bytes) -> Document:
    package = Package(data)
    main = package.main_part()
    # A small file can unpack to far too much text, and counting is much quicker than converting.
    check_length(sum(len(run[1].decode(errors="replace")) for run in _RUN_TEXT.finditer(package.parts[main])))
    root = package.xml(main)
    for name in package.related(main, "comments").values():
        _insert_word_comments(root, package.xml(name))
    _mark_exponents(
        run
        for style in root.iter("{*}vertAlign")
        if attribute(style, "val") == "superscript"
        for run in style.iterfind("../../{*}t")
    )
    _insert_form_fields(root)
    package.replace(main, root)
    del root  # The converter needs the memory.
    margins = [
        f"Page {kind}: {text}"
        for kind in ("header", "footer")
        for name in package.related(main, kind).values()
        for text in _paragraphs(package.xml(name))
    ]
    return _document(package.saved(), margins)


def read_slides(data: bytes) -> Document:
    package = Package(data)
    main = package.main_part()
    slides = package.related(main, "slide")
    for number, listed in enumerate(package.xml(main).iterfind("{*}sldIdLst/{*}sldId"), 1):
        root = package.xml(name := slides[attribute(listed, "id")])
        raised = (each for each in root.iter("{*}rPr") if re.match("[1-9]", each.get("baseline", "")))
        _mark_exponents(run for style in raised for run in style.iterfind("../{*}t"))
        lines = [f"[Slide {number}{', hidden' if root.get('show') in ('0', 'false') else ''}]"]
        for comments in package.related(name, "comments").values():
            lines += [comment(words(each, "text", "t")) for each in package.xml(comments).iter("{*}cm")]
        for shapes in root.iterfind("{*}cSld/{*}spTree"):
            shapes.insert(0, _text_box(shapes, lines))
        package.replace(name, root)
    return _document(package.saved())


def read_open_document(data: bytes) -> Document:
    package = open_document(data)
    pages = package.xml("styles.xml").iter("{*}master-page") if "styles.xml" in package.parts else ()
    margins = [
        f"Page {etree.QName(margin).localname}: {text}"
        for page in pages
        for margin in page.iter("{*}header", "{*}footer")
        if (text := words(margin, "p"))
    ]
    return _document(package.saved(), margins)


def read_rtf(data: bytes) -> Document:
    return _document(data)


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
    _mark_exponents(span for span in root.iter("{*}span") if attribute(span, "style-name") in raised)
    package.replace("content.xml", root)
    return package


def _document(data: bytes, margins: Iterable[str] = ()) -> Document:
    text = document_text(data)
    if not _SLIDE_LABEL.sub("", _PICTURE.sub("", text)).strip():
        if _PICTURE.search(text):
            raise unreadable(
                "This file has only pictures, and no text. Run text recognition (OCR) on it first."
            )
        text = ""
    return Document(["\n\n".join([text, *dict.fromkeys(margins)])])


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
            is_ticked = settings.get("checked", settings.get("default", "0")) not in ("0", "false", "off")
            value = "☒" if is_ticked else "☐"
        else:
            value = "".join(choices[int(settings.get("result") or 0) :][:1])
        start.addprevious(_word_text(start, value and f"{value} "))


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


def _mark_exponents(raised: Iterable[Element]) -> None:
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
