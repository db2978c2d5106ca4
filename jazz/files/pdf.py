"""A PDF's text, page by page."""

import re
from collections.abc import Iterator
from contextlib import closing
from functools import partial

import pypdfium2

from domain.records.files import MAX_PAGES
from jazz.files.document import Document, over_limit, unreadable

# What PDFium leaves where it joined a word that was hyphenated at a line's end.
_JOINED_HYPHEN = "\ufffe"
_ARABIC_LETTERS = re.compile("[\u0620-\u064a\u066e-\u06d3]{2,}")


def read_pdf(data: bytes) -> Document:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise unreadable("This PDF is locked with a password. Save a copy without one.") from None
        raise
    if len(pdf) > MAX_PAGES:
        raise over_limit(f"{MAX_PAGES:,} pages")
    return Document(_pages(pdf), len(pdf))


def _pages(pdf: pypdfium2.PdfDocument) -> Iterator[str]:
    for page in pdf:
        with closing(page):
            layout = page.get_textpage()
            text = layout.get_text_range()
            if not text.isascii():
                text = _ARABIC_LETTERS.sub(partial(_in_reading_order, layout), text)
            yield text.replace(_JOINED_HYPHEN, "-")


def _in_reading_order(layout: pypdfium2.PdfTextPage, word: re.Match[str]) -> str:
    """PDFium gives most Arabic words of a page that Chromium printed from left to right, so backwards."""
    raw, lefts = pypdfium2.raw, []
    for offset in (word.start(), word.end() - 1):
        index = raw.FPDFText_GetCharIndexFromTextIndex(layout, offset)
        is_that_letter = raw.FPDFText_GetUnicode(layout, index) == ord(word.string[offset])
        if not is_that_letter or raw.FPDFText_GetCharAngle(layout, index):
            return word[0]
        lefts.append(layout.get_charbox(index)[0])
    return word[0][::-1] if lefts[0] < lefts[1] else word[0]
