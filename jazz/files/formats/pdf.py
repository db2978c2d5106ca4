"""A PDF's text, page by page, with what is filled in or noted on it."""

import ctypes
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import groupby, islice, takewhile

import regex
from pypdfium2 import PdfDocument, PdfiumError, PdfObject, PdfPage, PdfTextPage, raw

from domain.records.library.files import MAX_PAGES
from jazz.files.document import (
    EXPONENT,
    Document,
    check_length,
    comment,
    has_ocr,
    locked,
    over_limit,
    unreadable,
)
from jazz.files.formats.layout import Line, Piece, cells_of, in_rows, page_text, place

# PDFium puts U+FFFE, and no line break, where a word is hyphenated at a line's end.
_LINE = re.compile("[^\r\n\ufffe]+\ufffe?")
_WORD = re.compile(r"\S+")
_RUN = re.compile(r"\S(?:.*\S)?")
_POWER = re.compile(r"\w\0*[-−]?\d[.,;)\0]*$")
_BREAK = re.compile(r"(?<=\S)\r\n(?=\S)")
_SPACE = re.compile(" ")
_ARABIC_LETTERS = re.compile("[\u0620-\u064a\u066e-\u06d3]{2,}")
_COMBINING = regex.compile(r"\p{M}")
# A scan can have a stamp as real text, and much more in its margins, such as a notice about its signature.
_MOST_CHARACTERS_ON_A_SCAN, _MOST_WITH_ITS_MARGINS = 300, 1_500
_MARGIN = 0.12
# Text that was turned into outlines is many paths.
_MOST_PATHS_ON_A_BLANK_PAGE = 20
_MOST_PATHS_OUTSIDE_A_DRAWING = 10_000
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)


def read_pdf(data: bytes) -> Document:
    try:
        pdf = PdfDocument(data)
    except PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise locked() from None
        raise
    if len(pdf) > MAX_PAGES:
        raise over_limit(f"{MAX_PAGES:,} pages")
    pdf.init_forms()
    texts, unread, length = [], [], 0
    table: Sequence[Line] = ()
    for number, page in enumerate(pdf, 1):
        with closing(page):
            characters = page.get_textpage()
            lines = list(_lines(page, characters))
            lines = lines if page.get_rotation() else list(in_rows(lines))
            _add_annotations(page, characters, lines)
            text, table = page_text(lines, table)
            texts.append(text)
            check_length(length := length + len(text))
            unread += [number] if _is_scan(page, characters) else []
    if not any(texts) and not (unread and has_ocr()):
        scanned = (
            "This PDF has no text: it looks scanned. Run text recognition (OCR) on it first, "
            "or have Jazz's `ocr` extra installed."
        )
        raise unreadable(scanned if unread else "This PDF is empty: its pages are blank.")
    return Document(texts, len(pdf), unread_pages=unread)


def _is_scan(page: PdfPage, characters: PdfTextPage) -> bool:
    if (count := characters.count_chars()) > _MOST_WITH_ITS_MARGINS:
        return False
    left, bottom, right, top = page.get_bbox()
    across, up = (right - left) * _MARGIN, (top - bottom) * _MARGIN
    middle = characters.get_text_bounded(left + across, bottom + up, right - across, top - up)
    if len(middle) > _MOST_CHARACTERS_ON_A_SCAN:
        return False
    pictures = list(map(_bounds, page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])))
    if count:
        area = sum((each.right - each.left) * each.height for each in pictures)
        return bool(area > page.get_width() * page.get_height() / 3)
    return bool(pictures or list(islice(page.get_objects(), _MOST_PATHS_ON_A_BLANK_PAGE, None)))


def _bounds(drawn: PdfObject) -> Piece:
    """A tool that stamps a page often wraps what was on it in a group, which has a scale of its own."""
    left, bottom, right, top = drawn.get_bounds()
    while drawn := drawn.container:
        left, bottom, right, top = drawn.get_matrix().on_rect(left, bottom, right, top)
    return Piece("", left, right, bottom, top)


def _character(characters: PdfTextPage, index: int) -> Piece:
    left, bottom, right, top = characters.get_charbox(index, loose=True)
    return Piece("", left, right, bottom, top)


def _struck(path: PdfObject, characters: PdfTextPage, text: str) -> range:
    """The characters that it is drawn through. A chart's or a table's line reaches far beyond them."""
    line = _bounds(path)
    reach = (line.right - line.left) / 2
    nearest = characters.get_index(line.left + reach, line.middle, reach, 0.01)
    # A slanted line has only its two ends.
    thickest = 1.5 if raw.FPDFPath_CountSegments(path) == 2 else 0.3
    if nearest is None or line.height > min(2 * reach, thickest * _character(characters, nearest).height):
        return range(0)

    def is_crossed(index: int) -> bool:
        each = _character(characters, index)
        slack = (each.right - each.left) / 4
        is_within = line.left < each.left + slack and each.right - slack < line.right
        return text[index].isspace() or (is_within and abs(each.middle - line.middle) < each.height / 5)

    both_ways = (range(nearest, -1, -1), range(nearest, len(text)))
    crossed = sorted(at for way in both_ways for at in takewhile(is_crossed, way) if not text[at].isspace())
    edges = [edge for at in crossed for edge in _character(characters, at)[1:3]]
    return range(crossed[0], crossed[-1] + 1) if edges and max(edges) - min(edges) > reach else range(0)


def _lines(page: PdfPage, characters: PdfTextPage) -> Iterator[Line]:
    """In the order in which they were drawn, which is nearly always the order to read them in."""
    text, handle, box = _text(characters), characters.raw, raw.FS_RECTF()
    paths = islice(page.get_objects([raw.FPDF_PAGEOBJ_PATH]), _MOST_PATHS_OUTSIDE_A_DRAWING)
    struck = {index for path in paths for index in _struck(path, characters, text)}
    sideways = page.get_rotation() in (90, 270)
    is_generated = partial(raw.FPDFText_IsGenerated, handle)

    def piece(word: re.Match[str]) -> Piece:
        start, end = word.span()
        raw.FPDFText_GetLooseCharBox(handle, start, box)
        left, right, bottom, top = box.left, box.right, box.bottom, box.top
        for index in (end - 1,) if word[0].isascii() else range(start + 1, end):
            raw.FPDFText_GetLooseCharBox(handle, index, box)
            left, right = min(left, box.left), max(right, box.right)
            bottom, top = min(bottom, box.bottom), max(top, box.top)
        edges = (bottom, top, left, right) if sideways else (left, right, bottom, top)
        written = _with_exponent(characters, word) if not sideways and _POWER.search(word[0]) else word[0]
        if struck and not struck.isdisjoint(range(start, end)):
            parts = groupby(range(start, end), struck.__contains__)
            written = "".join(
                "".join(["~~" * cut, *(text[at] for at in part), "~~" * cut]) for cut, part in parts
            )
        return Piece(written.replace("\ufffe", "-").replace("\0", ""), *edges, is_generated(start - 1) != 1)

    def has_no_gaps(line: re.Match[str]) -> bool:
        """Most lines of prose are one run with single spaces, and their words need no measuring."""
        if not line[0].isascii() or "  " in line[0] or characters.count_rects(line.start(), len(line[0])) > 1:
            return False
        return not any(map(is_generated, map(re.Match.start, _SPACE.finditer(text, *line.span()))))

    lines = [
        list(map(piece, (_RUN if has_no_gaps(line) else _WORD).finditer(text, *line.span())))
        for line in _LINE.finditer(text)
    ]
    gaps = sum(not word.after_space for words in lines for word in words[1:])
    draws_spaces = gaps < 0.8 * text.count(" ")
    return (cells_of(words, draws_spaces=draws_spaces) for words in lines if words)


def _with_exponent(characters: PdfTextPage, word: re.Match[str]) -> str:
    """So that 10⁶ does not read as 106."""
    text, base = word[0], _character(characters, word.start())

    def is_raised(at: int) -> bool:
        each = _character(characters, word.start() + at)
        return 0.2 * base.height < each.bottom - base.bottom < base.height and each.height < 0.9 * base.height

    if not is_raised(len(text.rstrip(".,;)\0")) - 1):
        return text
    first = next(at for at in range(len(text)) if text[at] != "\0" and is_raised(at))
    return f"{text[:first]}^{text[first:]}" if EXPONENT.match(text, first) else text


def _text(characters: PdfTextPage) -> str:
    """A character's offset in it is its index on the page, so one that is to be left out becomes NUL."""
    text, count = characters.get_text_range(), characters.count_chars()
    if len(text) != count:
        text = "".join(chr(raw.FPDFText_GetUnicode(characters, at)) for at in range(count))
        text = text.replace("\x02", "\ufffe")
    if not text.isascii() and _COMBINING.search(text):
        text = "".join(_without_repeats(characters, text))

    def mended(found: re.Match[str]) -> str:
        """PDFium can start a new line at raised text."""
        one, other = _character(characters, found.start() - 1), _character(characters, found.end())
        return (
            "\0\0" if abs(other.left - one.right) < 0.15 * one.height and one.is_beside(other) else found[0]
        )

    return _ARABIC_LETTERS.sub(lambda word: _in_reading_order(characters, word), _BREAK.sub(mended, text))


def _without_repeats(characters: PdfTextPage, text: str) -> Iterator[str]:
    """A Thai or Indian syllable is drawn in parts that share one text, which PDFium can repeat for each."""
    first_parts: dict[int, int] = {}
    for index, character in enumerate(text):
        if part := raw.FPDFText_GetTextObject(characters, index):
            mark = raw.FPDFPageObj_GetMark(part, max(raw.FPDFPageObj_CountMarks(part) - 1, 0))
            if mark and raw.FPDFPageObjMark_GetParamValueType(mark, b"ActualText"):
                address = ctypes.addressof(part.contents)
                if first_parts.setdefault(ctypes.addressof(mark.contents), address) != address:
                    character = "\0"
        yield character


def _in_reading_order(characters: PdfTextPage, word: re.Match[str]) -> str:
    """PDFium leaves some Arabic words from left to right. In the others, it reverses each ligature too."""
    if raw.FPDFText_GetCharAngle(characters, word.start()):
        return word[0]
    by_box = groupby(range(*word.span()), characters.get_charbox)
    glyphs = [(box[0], "".join(word.string[at] for at in indexes)) for box, indexes in by_box]
    if glyphs[0][0] < glyphs[-1][0]:
        glyphs.reverse()
    # An alef joins no letter after it, so a glyph that starts with one is backwards.
    return "".join(each[::-1] if each[0] in "اأإآ" and each != "الله" else each for _, each in glyphs)


def _add_annotations(page: PdfPage, characters: PdfTextPage, lines: list[Line]) -> None:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation, box = raw.FPDFPage_GetAnnot(page, index), raw.FS_RECTF()
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFAnnot_GetRect(annotation, box)
        text = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        if raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
            text = ""
        elif kind == raw.FPDF_ANNOT_WIDGET:
            text = _field(page.formenv, annotation) if page.formenv else ""
        elif kind in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            text = ""
        elif kind != raw.FPDF_ANNOT_FREETEXT:
            marks_words = raw.FPDFAnnot_HasAttachmentPoints(annotation)
            about = (
                characters.get_text_bounded(box.left, box.bottom, box.right, box.top) if marks_words else ""
            )
            text = f"{text} (struck out)".strip() if kind == raw.FPDF_ANNOT_STRIKEOUT else text
            text = text and comment(text, _string(raw.FPDFAnnot_GetStringValue, annotation, b"T"), about)
        raw.FPDFPage_CloseAnnot(annotation)
        if text:
            piece = Piece(text, box.left, box.right, box.bottom, box.top)
            place(piece, lines, as_cell=kind in (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT))


def _field(form: object, widget: object) -> str:
    """A form field's name and value, since where it stands does not always say which label is its own."""
    name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
    name = name or _string(raw.FPDFAnnot_GetFormFieldName, form, widget)
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind in _TICKED:
        state = _string(raw.FPDFAnnot_GetStringValue, widget, b"AS") or value
        value = "☐ not ticked" if state in ("", "Off") else "☒ ticked"
    elif kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        chosen = (at for at in options if raw.FPDFAnnot_IsOptionSelected(form, widget, at))
        value = ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, widget, at) for at in chosen) or value
    return value and f"[{name}: {value}]"


def _string(function: Callable[..., int], *arguments: object) -> str:
    """PDFium's way to give a string: one call for its size, and one to fill a buffer."""
    buffer = ctypes.create_string_buffer(size := function(*arguments, None, 0))
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), size)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())
