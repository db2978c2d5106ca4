"""HTML's text, with its headings, lists and tables."""

import re
from collections.abc import Iterator
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from jazz.files.document import EXPONENT, Document
from jazz.files.formats.converter import list_marker
from jazz.files.formats.text import decode
from jazz.files.tables import merged, table_text

_MAX_SPAN = 100
_LIST_TYPES = {"a": "lower_alpha", "A": "upper_alpha", "i": "lower_roman", "I": "upper_roman"}
_STRUCK = re.compile("line-through")


def read_html(data: bytes) -> Document:
    return Document([html_text(decode(data))])


def html_text(html: str) -> str:
    page = BeautifulSoup(html, "lxml")
    for struck in [*page.find_all("strike"), *page.find_all(style=_STRUCK)]:
        if struck.name not in ("s", "del"):
            for text in struck.find_all(string=re.compile(r"\S")):
                text.wrap(page.new_tag("del"))
    for each in page.find_all("ol"):
        _number_items(each)
    converter = _Converter(
        strip=["b", "strong", "i", "em"],
        escape_asterisks=False,
        escape_underscores=False,
        heading_style="ATX",
    )
    return converter.convert_soup(page).strip()


class _Converter(MarkdownConverter):
    def convert_img(self, el: Tag, text: str, parent_tags: Any) -> str:
        return str(el.get("alt") or "")

    def convert_a(self, el: Tag, text: str, parent_tags: Any) -> str:
        address = str(el.get("href") or "")
        return f"[{text}]({address})" if address.startswith("http") and text.strip() != address else text

    def convert_input(self, el: Tag, text: str, parent_tags: Any) -> str:
        if el.get("type") in ("checkbox", "radio"):
            return "☒ " if el.has_attr("checked") else "☐ "
        return "" if el.get("type") in ("hidden", "password") else str(el.get("value") or "")

    def convert_select(self, el: Tag, text: str, parent_tags: Any) -> str:
        chosen = el.select("option[selected]") or el.select("option", limit=1)
        return f"[{', '.join(option.get_text(strip=True) for option in chosen)}]"

    def convert_li(self, el: Tag, text: str, parent_tags: Any) -> str:
        """markdownify's own knows only digits, and counts the items before each one again."""
        marker = f"{el.get('data-marker', '-')} "
        return text.strip() and marker + text.strip().replace("\n", "\n" + " " * len(marker)) + "\n"

    def convert_sup(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"^{text}" if EXPONENT.match(text) else text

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


def _number_items(items: Tag) -> None:
    number, kind = _number(items, "start", 1), _LIST_TYPES.get(str(items.get("type")), "decimal")
    for item in items.find_all("li", recursive=False):
        number = _number(item, "value", number)
        item["data-marker"] = list_marker(kind, number)
        number += 1


def _rows(table: Tag) -> Iterator[list[str]]:
    below: dict[int, dict[int, str]] = {}
    for number, row in enumerate(table.find_all("tr")):
        cells, column = below.pop(number, {}), 0
        for cell in row.find_all(["td", "th"], recursive=False):
            text = str(cell.get("data-text", "")).strip()
            for across in range(_span(cell, "colspan")):
                while column in cells:
                    column += 1
                cells[column] = merged(text, below=False) if across else text
                for later in range(1, _span(cell, "rowspan")):
                    below.setdefault(number + later, {})[column] = merged(text, below=True)
        yield [cells.get(column, "") for column in range(max(cells, default=-1) + 1)]


def _span(cell: Tag, name: str) -> int:
    return min(max(_number(cell, name, 1), 1), _MAX_SPAN)


def _number(tag: Tag, name: str, default: int) -> int:
    value = str(tag.get(name, ""))
    return int(value[:9]) if value.isdecimal() else default
