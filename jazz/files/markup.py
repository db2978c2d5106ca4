"""HTML's text, with its headings, lists and tables. A Word document is turned into HTML first."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from jazz.files.document import Document
from jazz.files.tables import table_text
from jazz.files.text import decode

_MAX_SPAN = 100
_WORD_MARGIN = re.compile(r"word/(header|footer)\d*\.xml")
_EXPONENT = re.compile(r"[-−+]?\d")


def read_html(data: bytes) -> Document:
    return Document([_html_text(decode(data))])


def _html_text(html: str) -> str:
    return _Converter(
        strip=["b", "strong", "i", "em"],
        bs4_options="lxml",
        escape_asterisks=False,
        escape_underscores=False,
        heading_style="ATX",
    ).convert(html)


def read_word(data: bytes) -> Document:
    import mammoth

    body = _html_text(mammoth.convert_to_html(io.BytesIO(data), convert_image=lambda _: []).value)
    return Document(["\n\n".join([body, *dict.fromkeys(_margins(data))])])


def _margins(data: bytes) -> Iterator[str]:
    """A Word document's page headers and footers, which mammoth leaves out."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for part in filter(None, map(_WORD_MARGIN.fullmatch, archive.namelist())):
            for paragraph in BeautifulSoup(archive.read(part[0]), "xml").find_all("w:p"):
                text = "".join(run.get_text() or " " for run in paragraph.find_all(["w:t", "w:tab"])).strip()
                if text:
                    yield f"Page {part[1]}: {text}"


class _Converter(MarkdownConverter):
    def convert_img(self, el: Tag, text: str, parent_tags: Any) -> str:
        return str(el.get("alt") or "")

    def convert_a(self, el: Tag, text: str, parent_tags: Any) -> str:
        address = str(el.get("href") or "")
        return f"[{text}]({address})" if address.startswith("http") and text.strip() != address else text

    def convert_sup(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"^{text}" if _EXPONENT.match(text) else text

    def convert_title(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"{text}\n\n"

    def convert_table(self, el: Tag, text: str, parent_tags: Any) -> str:
        """markdownify's own shifts the cells beside a merged one into the wrong columns."""
        rows = list(_rows(el))
        if el.find("table") or max(map(len, rows), default=0) < 2:
            return text  # It lays out a page.
        caption = el.caption.get_text() if el.caption else ""
        return f"\n\n{caption}\n{table_text(rows)}\n\n"

    def convert_td(self, el: Tag, text: str, parent_tags: Any) -> str:
        el["data-text"] = text
        return f"{text}\n\n"

    convert_th = convert_td

    def convert_tr(self, el: Tag, text: str, parent_tags: Any) -> str:
        return text


def _rows(table: Tag) -> Iterator[list[str]]:
    """A merged cell's text stands in each of its rows and columns."""
    below: dict[int, dict[int, str]] = {}
    for number, row in enumerate(table.find_all("tr")):
        cells, column = below.pop(number, {}), 0
        for cell in row.find_all(["td", "th"], recursive=False):
            for _ in range(_span(cell, "colspan")):
                while column in cells:
                    column += 1
                cells[column] = str(cell.get("data-text", ""))
                for later in range(1, _span(cell, "rowspan")):
                    below.setdefault(number + later, {})[column] = cells[column]
        yield [cells.get(column, "") for column in range(max(cells, default=-1) + 1)]


def _span(cell: Tag, name: str) -> int:
    value = str(cell.get(name, ""))
    return min(max(int(value[:4]), 1), _MAX_SPAN) if value.isdecimal() else 1
