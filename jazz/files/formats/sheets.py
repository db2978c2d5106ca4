"""A workbook's visible sheets, with each cell as the sheet shows it.

The converter formats the values. What it does not know (notes, text boxes, formulas without a value,
and what is hidden or struck out) is read from the XML, as remarks on cells.
"""

import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import anydoc
import xlrd
from lxml import etree

from jazz.files.document import Document, comment, unreadable
from jazz.files.formats.converter import blocks_text, far_cell, parse, rows_of
from jazz.files.formats.office import open_document
from jazz.files.formats.packages import Element, Package, attribute, words
from jazz.files.tables import table_text

Cell = tuple[int, int]

# The converter starts a table at its first value. This, in an empty A1, keeps each cell at its own address.
_CORNER = "\ue000"
_CORNER_ROW = rb'\g<0><\1row r="1"><\1c r="A1" t="str"><\1v>&#xe000;</\1v></\1c></\1row>'
_ROWS_START = re.compile(rb"<(\w+:|)sheetData>")
_HIDDEN = re.compile(rb"""(<(?:\w+:)?(?:row|col)\b[^>]*?)\shidden=["'](?:1|true)["']""")
_FORMULA = re.compile(rb"<(\w+:)?f[ >]")
# The second section of a format is for numbers below zero. This one tells them apart by colour alone.
_RED_NEGATIVE = re.compile(r"^([^;\[]*(?:\[\$[^;]*)?;\[[A-Za-z]+\d*\])(?=[^;(\-−▲△]*[0#][^;(\-−]*(?:;|$))")
# Excel stores no definition of East Asia's formats for dates and times. These are their Western equals.
_SAME_FORMAT = {str(each): "14" for each in (*range(27, 37), *range(50, 59))} | {"32": "20", "33": "21"}
_MAX_CELLS = 20_000_000


@dataclass
class _Remarks:
    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    formulas: dict[Cell, str] = field(default_factory=dict)
    notes: dict[Cell, str] = field(default_factory=dict)
    struck: list[Cell] = field(default_factory=list)
    # Lines to stand below the cells.
    others: list[str] = field(default_factory=list)


def read_xlsx(data: bytes) -> Document:
    package = Package(data)
    main = package.main_part()
    if not main.endswith(".xml"):
        raise unreadable("This is a binary workbook (.xlsb). Save it as XLSX.")
    book, parts, remarks = package.xml(main), package.related(main, "worksheet"), {}
    # A program that cannot compute a formula stores 0, and asks for all to be computed on opening.
    stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iter("{*}calcPr"))
    struck_styles: set[str] = set()
    for name in package.related(main, "styles").values():
        styles = package.xml(name)
        _mend_formats(styles)
        struck_styles = _struck_styles(styles)
        package.replace(name, styles)
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        if (part := parts.get(attribute(sheet, "id"))) and sheet.get("state", "visible") == "visible":
            remarks[sheet.get("name", "")] = _xlsx_remarks(package, part, struck_styles, stale=stale)
            package.parts[part] = _ROWS_START.sub(_CORNER_ROW, _HIDDEN.sub(rb"\1", package.parts[part]), 1)
    return _workbook(parse(package.saved()), remarks)


def read_xls(data: bytes) -> Document:
    converted = parse(data)
    book = xlrd.open_workbook(
        file_contents=data, formatting_info=True, ragged_rows=True, ignore_workbook_corruption=True
    )
    visible = (sheet for sheet in book.sheets() if not sheet.visibility)
    return _workbook(converted, {sheet.name: _Remarks(others=list(_xls_remarks(sheet))) for sheet in visible})


def read_ods(data: bytes) -> Document:
    package = open_document(data)
    root, remarks = package.xml("content.xml"), {}
    hiding = (each for each in root.iter("{*}table-properties") if attribute(each, "display") == "false")
    hidden_styles = {attribute(each.getparent(), "name") for each in hiding}
    for table in root.findall("{*}body/*/{*}table"):
        if attribute(table, "style-name") in hidden_styles:
            table.getparent().remove(table)
        else:
            remarks[attribute(table, "name")] = _Remarks(_unhide(table, "row"), _unhide(table, "column"))
    package.replace("content.xml", root)
    root = table = None  # The converter needs the memory.
    return _workbook(parse(package.saved()), remarks)


def _workbook(converted: anydoc.Document, visible: Mapping[str, _Remarks]) -> Document:
    name, texts = next(iter(visible), ""), defaultdict[str, list[str]](list)
    for block in converted.blocks:
        if block.kind == "heading":  # A workbook of one sheet has none.
            name = blocks_text([block]).partition(" ")[2]
        elif block.table:
            table = table_text(_with_remarks(rows_of(block.table), visible.get(name, _Remarks())))
            texts[name] += [table] if table else []
    for name, remarks in visible.items():
        texts[name] += remarks.others
    return Document(["\n\n".join([f"# Sheet: {name}", *parts, ""]) for name, parts in texts.items() if parts])


def _xls_remarks(sheet: xlrd.sheet.Sheet) -> Iterator[str]:
    """The converter drops what is hidden, so a note is placed by its row's first value."""
    filled = {
        at: {column: value for column, value in enumerate(sheet.row_values(at)) if value != ""}
        for at in range(sheet.nrows)
    }
    for (row, column), note in sheet.cell_note_map.items():
        values = filled.get(row, {})
        about = (values.get(each, "") for each in sorted({min(values, default=0), column}))
        yield comment(note.text, note.author, " ".join(map(str, [xlrd.cellname(row, column), *about])))
    rows = sum(each.hidden and bool(filled.get(at)) for at, each in sheet.rowinfo_map.items())
    columns = {at for at, each in sheet.colinfo_map.items() if each.hidden} & set().union(*filled.values())
    if rows or columns:
        yield f"[Hidden, and left out: rows {rows:,}, columns {len(columns)}]"


def _with_remarks(rows: list[list[str]], remarks: _Remarks) -> list[list[str]]:
    rows[0][:1] = [cell.replace(_CORNER, "") for cell in rows[0][:1]]
    for row, column in [*remarks.formulas, *remarks.notes]:
        if (row + 1) * (column + 1) > _MAX_CELLS:
            raise far_cell()
        rows += [[] for _ in range(row + 1 - len(rows))]
        rows[row] += [""] * (column + 1 - len(rows[row]))
    for (row, column), formula in remarks.formulas.items():
        rows[row][column] = formula
    for row, column in remarks.struck:
        if row < len(rows) and any(rows[row][column : column + 1]):
            rows[row][column] = f"~~{rows[row][column]}~~"
    for (row, column), note in remarks.notes.items():
        rows[row][column] += f" {note}"
    # The first value of a hidden column or row carries the mark. In a column, that is its header.
    filled = sorted({column for cells in rows for column, cell in enumerate(cells) if cell})
    for column in filled:
        if any(column in each for each in remarks.hidden_columns):
            next(cells for cells in rows if any(cells[column : column + 1]))[column] += " (hidden column)"
    for each in remarks.hidden_rows:
        for cells in filter(any, rows[each.start : each.stop]):
            cells[next(column for column, cell in enumerate(cells) if cell)] += " (hidden row)"
    return [[cells[at] if at < len(cells) else "" for at in filled] if any(cells) else [] for cells in rows]


def _mend_formats(styles: Element) -> None:
    defined = {each.get("numFmtId"): each for each in styles.iterfind("{*}numFmts/{*}numFmt")}
    for each in defined.values():
        each.set("formatCode", _RED_NEGATIVE.sub(r"\1-", each.get("formatCode", "")))
    for style in styles.iterfind("{*}cellXfs/{*}xf"):
        if (key := style.get("numFmtId", "")) in _SAME_FORMAT and key not in defined:
            style.set("numFmtId", _SAME_FORMAT[key])


def _struck_styles(styles: Element) -> set[str]:
    fonts = {
        str(number)
        for number, font in enumerate(styles.iterfind("{*}fonts/{*}font"))
        if any(each.get("val") not in ("0", "false") for each in font.iterfind("{*}strike"))
    }
    listed = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(number) for number, style in listed if style.get("fontId") in fonts}


def _xlsx_remarks(package: Package, part: str, struck_styles: set[str], *, stale: bool) -> _Remarks:
    remarks, xml = _Remarks(notes=dict(_xlsx_notes(package, part))), package.parts[part]
    for name in package.related(part, "drawing").values():
        for box in package.xml(name).iter("{*}txBody"):
            remarks.others += [f"[Text box: {text}]"] if (text := words(box, "p")) else []
    if not xml.rstrip().endswith(b"worksheet>") and _ROWS_START.search(xml):
        package.xml(part)  # It raises for a sheet that was cut short, which the converter would let pass.
    if not (struck_styles or _HIDDEN.search(xml) or _FORMULA.search(xml)):
        return remarks
    row = 0
    for _, each in etree.iterparse(io.BytesIO(xml), tag=("{*}col", "{*}row"), resolve_entities=False):
        is_hidden = each.get("hidden") in ("1", "true")
        if etree.QName(each).localname == "col":
            remarks.hidden_columns += (
                [range(int(each.get("min")) - 1, int(each.get("max")))] if is_hidden else []
            )
            continue
        row = int(each.get("r", row + 1))
        remarks.hidden_rows += [range(row - 1, row)] if is_hidden else []
        if struck_styles:
            cells = each.iterfind("{*}c[@r]")
            remarks.struck += [_cell(cell.get("r")) for cell in cells if cell.get("s") in struck_styles]
        for formula in each.iterfind("{*}c[@r]/{*}f"):
            element = formula.getparent()
            value = element.findtext("{*}v")
            if (not value and element.get("t") != "str") or (stale and value == "0"):
                remarks.formulas[_cell(element.get("r"))] = f"={formula.text or '…'} (not computed)"
        each.clear()
    return remarks


def _xlsx_notes(package: Package, part: str) -> Iterator[tuple[Cell, str]]:
    """A thread comes last, to replace the note that stands in for it in old versions of Excel."""
    for kind, tag in (("comments", "comment"), ("threadedComment", "threadedComment")):
        texts = defaultdict(list)
        for name in package.related(part, kind).values():
            for each in package.xml(name).iter(f"{{*}}{tag}"):
                texts[_cell(each.get("ref", "A1"))].append(comment(words(each, "text")))
        yield from ((cell, " ".join(thread)) for cell, thread in texts.items())


def _cell(address: str) -> Cell:
    """B3 is row 2 and column 1."""
    letters, digits = re.findall(r"[A-Z]+|\d+", address)[:2]
    column = sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
    return int(digits) - 1, column - 1


def _unhide(table: Element, kind: str) -> list[range]:
    """Shows an OpenDocument sheet's hidden rows or columns, and says which they were."""
    hidden, start = [], 0
    for each in table.iter(f"{{*}}table-{kind}"):
        stop = start + int(attribute(each, f"number-{kind}s-repeated") or 1)
        if attribute(each, "visibility") in ("collapse", "filter"):
            hidden.append(range(start, stop))
            etree.strip_attributes(each, "{*}visibility")
        start = stop
    return hidden
