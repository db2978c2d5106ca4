"""Office documents as anydoc parses them, written out as text.

Its own Markdown leaves the rest of a merged cell empty, and escapes characters that people search for.
"""

from collections.abc import Iterable, Iterator

import anydoc

from domain.records.errors import JazzError
from jazz.files.document import locked, too_demanding, unreadable
from jazz.files.tables import merged, table_text

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


def far_cell() -> JazzError:
    return unreadable("A sheet has too many cells, or one that is very far from the others.")


def parse(data: bytes) -> anydoc.Document:
    try:
        return anydoc.to_document(data)
    except anydoc.EncryptedError:
        raise locked() from None
    except anydoc.ResourceLimitError as error:
        if error.limit == "max_grid_slots":
            raise far_cell() from None
        raise too_demanding() from None


def document_text(data: bytes) -> str:
    document = parse(data)
    notes = (f"[^{note.id}]: {blocks_text(note.blocks)}" for note in document.notes)
    return "\n\n".join([blocks_text(document.blocks), *notes])


def blocks_text(blocks: Iterable[anydoc.Block], between: str = "\n\n") -> str:
    return between.join(filter(str.strip, map(_block, blocks)))


def rows_of(table: anydoc.Table) -> list[list[str]]:
    rows: list[list[str]] = []
    for slots in table.grid:
        rows.append(row := [])
        for slot in slots:
            if slot.cell:
                row.append(blocks_text(slot.cell.blocks))
            else:
                origin = rows[slot.origin_row or 0]
                row.append(merged(origin[slot.origin_col or 0], below=origin is not row))
    return rows


def _block(block: anydoc.Block) -> str:
    if block.table:
        rows = rows_of(block.table)
        if block.table.kind == "layout" or max(map(len, rows), default=0) < 2:
            cells = (slot.cell for slots in block.table.grid for slot in slots if slot.cell)
            return blocks_text(each for cell in cells for each in cell.blocks)
        return table_text(rows)
    if block.list:
        return "\n".join(_items(block.list))
    if block.kind == "block_quote":
        return "> " + blocks_text(block.blocks or ()).replace("\n", "\n> ")
    if block.kind == "math":
        return f"$${block.text}$$"
    text = block.text or _inlines(block.content or ())
    return f"{'#' * block.level} {text}" if block.level and text else text


def _items(items: anydoc.List) -> Iterator[str]:
    for number, item in enumerate(items.items, items.start):
        text = blocks_text(item.blocks, "\n").replace("\n", "\n  ")
        # A list that begins below its top level is wrapped in an item that the document does not show.
        is_wrapper = item.blocks and not item.marker_label and all(block.list for block in item.blocks)
        yield text if is_wrapper else f"{item.marker_label or list_marker(items.marker, number)} {text}"


def list_marker(kind: str, number: int) -> str:
    if kind == "bullet":
        return "-"
    label = str(number)
    if kind.endswith("alpha") and 0 < number < 1000:
        label = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif kind.endswith("roman") and 0 < number < 4000:
        label = ""
        for letters, value in _ROMAN.items():
            label, number = label + letters * (number // value), number % value
    return f"{label.upper() if kind.startswith('upper') else label}."


def _inlines(inlines: Iterable[anydoc.Inline]) -> str:
    # Word splits a struck phrase into many runs.
    return "".join(map(_inline, inlines)).replace("~~~~", "")


def _inline(inline: anydoc.Inline) -> str:
    match inline.kind:
        case "link":
            text, target = _inlines(inline.content or ()), inline.target
            is_news = target and target.kind == "external" and not target.value.endswith(text.strip())
            return f"[{text}]({target.value})" if target and is_news else text
        case "image":
            return f"[Picture: {' '.join(inline.alt.split())}]" if inline.alt else "[Picture]"
        case "note_ref":
            return f"[^{inline.note_id}]"
        case "line_break":
            return "\n"
        case "math":
            return f"${inline.text}$"
        case "checkbox":
            return "☒ " if inline.checked else "☐ "
    text = inline.text or ""
    return f"~~{text}~~" if inline.style and inline.style.strike else text
