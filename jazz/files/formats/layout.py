"""A page's lines as text. Gaps that line up are a table, or columns that were drawn line by line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, pairwise
from operator import attrgetter
from typing import NamedTuple

import regex

from jazz.files.tables import AMOUNT, has_figures, markdown_table

# Gaps, in heights of the type. A wide one always parts two cells.
_WIDE_GAP, _NARROW_GAP = 0.9, 0.15
# In these scripts PDFium takes the step to a mark or a joined letter for a gap between words.
_SHAPED = regex.compile(r"[\p{Arabic}\p{Hebrew}\u0900-\u109f\p{Khmer}]")
_UNSPACED = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{2}|.\p{M}")
_HYPHENATED = re.compile(r"\b([^\W\d_]+)-\n([^\W\d_]+)")
_SENTENCE_END = regex.compile(r"\p{Ll}{2}[.!?](?:\s|$)|[。।]")
_ONE_WORD = regex.compile(r"[\p{Cased}!-~]+")
_LEFT = attrgetter("left")
_MOST_COLUMNS = 50
_MOST_LINES_IN_A_CELL = 12
# Between two lines of one cell, in heights of the type.
_LEADING = 0.5


class Piece(NamedTuple):
    """A word, or words that stand together as a cell."""

    text: str
    left: float
    right: float
    bottom: float
    top: float
    # Whether a space was drawn before it, rather than a gap left.
    after_space: bool = True

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def gap_to(self, other: "Piece") -> float:
        """Negative where one is above the other."""
        return max(self.left - other.right, other.left - self.right)

    def lines_up_with(self, other: "Piece") -> bool:
        """At the left, the right or the centre."""
        left, right = self.left - other.left, self.right - other.right
        return min(map(abs, (left, right, left + right))) < _NARROW_GAP * self.height

    def is_beside(self, other: "Piece") -> bool:
        return max(self.bottom - other.top, other.bottom - self.top) < -min(self.height, other.height) / 3


Line = list[Piece]


class Row(Line):
    """A line that was put together from columns."""


def cells_of(words: Sequence[Piece], *, draws_spaces: bool) -> Line:
    """On a page that draws its spaces, even a narrow gap without one parts two cells.

    The words keep their order, which in Arabic or Hebrew is not from left to right.
    """
    if len(words) == 1:
        return list(words)
    height = max(word.height for word in words)
    draws_spaces = draws_spaces and not any(_SHAPED.match(word.text) for word in words)
    groups: list[list[int]] = []
    reach = float("-inf")
    for index, word in sorted(enumerate(words), key=lambda each: each[1].left):
        least = _NARROW_GAP if draws_spaces and not word.after_space else _WIDE_GAP
        if not groups or word.left - reach > least * height:
            groups.append([])
        groups[-1].append(index)
        reach = max(reach, word.right)
    return [_joined([words[index] for index in group]) for group in sorted(map(sorted, groups))]


def in_rows(lines: Sequence[Line]) -> Iterator[Line]:
    """Browsers and Word draw a table cell by cell, so a row with wrapped cells comes as many lines.

    Such a row shows itself where the drawing goes back up, to start a cell on the right. It becomes one line.
    """
    # A cell's lines, and the lines that start in it.
    cells: list[tuple[list[Piece], list[Line]]] = []
    for line in _across_columns(lines):
        if not (cells and _wraps(cells[-1][0][-1], line[0])):
            cells.append(([], []))
        cells[-1][0].append(line[0])
        cells[-1][1].append(line)
        cells += [([piece], []) for piece in line[1:]]
    row: Line = []
    drawn: list[Line] = []
    went_up = is_long = False
    for pieces, own_lines in cells:
        cell = _joined(pieces)._replace(text="\n".join(piece.text for piece in pieces))
        if own_lines and own_lines[0][0] is pieces[0]:
            if row and cell.left > row[-1].right and any(map(cell.is_beside, row)):
                went_up = True
            else:
                yield from [row] if went_up and not is_long else drawn
                row, drawn, went_up, is_long = [], [], False, False
        row.append(cell)
        drawn += own_lines
        is_long |= len(pieces) > _MOST_LINES_IN_A_CELL
    yield from [row] if went_up and not is_long else drawn


def by_height(lines: Iterable[Line]) -> list[list[Line]]:
    """The lines that stand side by side, from the top down and from left to right."""
    levels: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: -line[0].middle):
        if not levels or line[0].middle < levels[-1][0][0].bottom:
            levels.append([])
        levels[-1].append(line)
    return [sorted(level, key=lambda line: line[0].left) for level in levels]


def _across_columns(lines: Sequence[Line]) -> Iterator[Line]:
    """A table that was drawn column by column comes as runs down the page, which become its rows."""
    starts = [at for at, line in enumerate(lines) if not at or line[0].bottom > lines[at - 1][0].middle]
    runs: list[Sequence[Line]] = []
    for start, end in pairwise([*starts, len(lines)]):
        runs.append(lines[start:end])
        while len(runs) > 1 and _is_one_table(levels := by_height(chain(*runs[-2:]))):
            rows = (Row(sorted(chain(*each), key=_LEFT)) if each[1:] else each[0] for each in levels)
            runs[-2:] = [list(rows)]
    return chain(*runs)


def _is_one_table(levels: Sequence[Sequence[Line]]) -> bool:
    """Not columns of prose, nor blocks that only stand side by side, nor two wrapped cells of one row."""
    pairs = [(each[0], each[-1]) for each in levels if each[1:]]
    aligned = sum(abs(one[0].bottom - other[0].bottom) < one[0].height / 5 for one, other in pairs)
    if 3 * aligned <= 2 * len(pairs) or any(_overlapped(cell, one) for one, other in pairs for cell in other):
        return False
    sides = [[line[-1].text for line in side] for side in zip(*pairs, strict=True)]
    has_amounts = 2 * sum(bool(AMOUNT.fullmatch(text)) for text in sides[1]) >= max(len(pairs), 3)
    if any(isinstance(line, Row) for line in chain(*pairs)):
        return has_amounts or not any(map(_is_prose, sides))
    if len(pairs) < 3 or any(other[1:] or (one[1:] and not has_amounts) for one, other in pairs):
        return False
    # A wrapped cell has a few tight lines, and is no list of single words.
    is_tight = any(_wraps(above[0], below[0]) for (_, above), (_, below) in pairwise(pairs))
    wrapped = [side for side in sides if is_tight and not all(map(_ONE_WORD.fullmatch, side))]
    are_cells = any(map(_runs_on, wrapped)) or (len(wrapped) == 2 and len(pairs) < 6)
    are_cells = are_cells and (_runs_on(sides[0]) or not _breaks_early(pairs))
    return has_amounts or not (are_cells or any(map(_is_prose, sides)))


def _breaks_early(pairs: Sequence[tuple[Line, Line]]) -> bool:
    """Most lines on the left have room for the next one's first word, so they were not wrapped."""
    edge, early = min(other[0].left for _, other in pairs), 0
    for above, below in pairwise(one[-1] for one, _ in pairs):
        word = below.text.partition(" ")[0]
        word_width = (below.right - below.left) * (len(word) + 1) / (len(below.text) or 1)
        early += above.right + word_width + above.height < edge
    return 2 * early > len(pairs) - 1


def _wraps(above: Piece, below: Piece) -> bool:
    is_next = -_LEADING < (above.bottom - below.top) / (above.height or 1) < _LEADING
    return is_next and above.gap_to(below) <= 0


def place(addition: Piece, lines: list[Line], *, as_cell: bool) -> None:
    """Puts a field or a note in the line that it stands beside, or else after the nearest one."""
    if not lines:
        lines.append([addition])
        return

    def distance(line: Line) -> float:
        """A step up or down counts for much more than one along the line."""
        return min(max(addition.gap_to(cell), 0) + 20 * abs(addition.middle - cell.middle) for cell in line)

    line = min(lines, key=distance)
    if as_cell and not addition.is_beside(line[0]):
        lines.insert(lines.index(line) + 1, [addition])
    elif as_cell:
        line.insert(sum(cell.left < addition.left for cell in line), addition)
    else:
        cell = min(line, key=addition.gap_to)
        line[line.index(cell)] = cell._replace(text=f"{cell.text} {addition.text}")


def page_text(lines: Sequence[Line], earlier: Sequence[Line] = ()) -> tuple[str, Sequence[Line]]:
    """Also gives the page's last table, which is `earlier` to the next page, where it may go on."""
    written: list[str] = []
    last: Sequence[Line] = ()
    for block in _blocks(lines):
        is_grid = sum(len(line) > 1 for line in block) > 1 and max(map(len, block)) <= _MOST_COLUMNS
        columns = _columns(block) if is_grid else []
        if rows := _continued(last or earlier, block):
            written += ["", *markdown_table(rows), ""]
            last = last or earlier
        elif len(columns) > 1 and all(map(_is_prose, columns)):
            written += filter(None, chain(*columns))
        # With two columns, as in a list or a form, the lines say as much as a table would.
        elif len(columns) > 2 or (columns and isinstance(block[0], Row)):
            written += ["", *markdown_table(list(zip(*columns, strict=True))), ""]
            last = block
        else:
            written += map(_plain, block)
    text = "\n".join(written).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def rejoined(word: re.Match[str]) -> str:
        has_own_hyphen = not word[2][0].islower() or f"{word[1]}-{word[2]}" in text
        return f"{word[1]}-{word[2]}" if has_own_hyphen else word[1] + word[2]

    return _HYPHENATED.sub(rejoined, text) if "-\n" in text else text, last


def _plain(line: Line) -> str:
    return "".join(cell.text + ("\n" if "\n" in cell.text else " ") for cell in line)[:-1]


def _joined(pieces: Sequence[Piece]) -> Piece:
    text = pieces[0].text
    for each in pieces[1:]:
        is_stray = not each.after_space and _UNSPACED.match(text[-1:] + each.text[:1])
        text += each.text if is_stray else f" {each.text}"
    _, lefts, rights, bottoms, tops, _ = zip(*pieces, strict=True)
    return Piece(text.replace("~~ ~~", " "), min(lefts), max(rights), min(bottoms), max(tops))


def _blocks(lines: Sequence[Line]) -> Iterator[list[Line]]:
    """Runs of lines with gaps, and each other line alone. A few short lines in a run are wrapped cells."""
    block: list[Line] = []
    runs = [(has_gaps, list(run)) for has_gaps, run in groupby(lines, lambda line: len(line) > 1)]
    for number, (has_gaps, run) in enumerate(runs, 1):
        above = next((line for line in reversed(block) if len(line) > 1), [])
        is_wrapped = above and number < len(runs) and len(run) <= 4
        if not has_gaps and not (is_wrapped and all(len(_overlapped(each, above)) < 2 for [each] in run)):
            yield from filter(None, [block, *([line] for line in run)])
            block = []
            continue
        for line in run:
            if block and _starts_another(line, block):
                yield block
                block = []
            block.append(line)
    yield from filter(None, [block])


def _starts_another(line: Line, block: Sequence[Line]) -> bool:
    """It is far below, or it would be the second row and does not line up with the first."""
    is_under_a_page_header = len(block) == 1 and len(block[0]) < len(line)
    if abs(block[-1][0].bottom - line[0].top) > (1.5 if is_under_a_page_header else 3) * line[0].height:
        return True
    if any(len(each) > 1 for each in islice(block, 1, None)):
        return False
    pairs = ((line, block[0]), (block[0], line))
    return any(len(_overlapped(cell, other)) > 1 for one, other in pairs for cell in one)


def _continued(table: Sequence[Line], block: Sequence[Line]) -> list[tuple[str, ...]]:
    """The table's header and the block's rows, if the block has no header and stands in the same columns."""
    if not table or sum(map(len, block)) < 3 or max(map(len, block)) > len(max(table, key=len)):
        return []
    header, first = ([cell.text for cell in line] for line in (table[0], block[0]))
    if has_figures(header) or not (has_figures(first) or len(first) < len(header)):
        return []
    # One cell may be in a column that was empty so far. A line alone may be the page's footer.
    strays = sum(not any(map(cell.lines_up_with, chain(*table))) for cell in block[0])
    lines_up = not strays or (strays == 1 and len(block) > 1 and len(first) > 2)
    rows = list(zip(*_columns([*table, *block]), strict=True)) if lines_up else []
    return [rows[0], *rows[len(table) :]] if rows and len(rows[0]) == len(_columns(table)) else []


def _columns(block: Sequence[Line]) -> list[list[str]]:
    """The fullest lines and narrowest cells come first, so that a cell across two columns joins none."""
    bands: list[Piece] = []
    cells = ((-len(line), cell.right - cell.left, cell) for line in block for cell in line)
    for *_, cell in sorted(cells):
        match _overlapped(cell, bands):
            case []:
                bands.append(cell)
            case [only]:
                bands[only] = _joined([bands[only], cell])._replace(text="")
    bands.sort(key=_LEFT)
    columns = [[""] * len(block) for _ in bands]
    for row, line in enumerate(block):
        for cell in line:
            column = columns[next(iter(_overlapped(cell, bands)), 0)]
            column[row] = f"{column[row]} {cell.text}".strip().replace("\n", " ")
    return min((_under_headers(columns, sides) for sides in ((-1, 1), (1, -1))), key=len)


def _under_headers(found: Sequence[Sequence[str]], sides: tuple[int, int]) -> list[list[str]]:
    """Short values need not reach under their header. They move to one beside them that has no values."""
    columns = list(map(list, found))
    for side in sides:
        for at in reversed(range(len(columns))):
            if 0 <= at + side < len(columns) and not columns[at][0] and not any(columns[at + side][1:]):
                columns[at + side][1:] = columns[at][1:]
                del columns[at]
    return columns


def _overlapped(cell: Piece, others: Sequence[Piece]) -> list[int]:
    return [index for index, other in enumerate(others) if cell.gap_to(other) <= 0]


def _is_prose(column: Sequence[str]) -> bool:
    """Its lines go on with a sentence. German nouns hide that, but then a few lines show where one ends."""
    lines = list(filter(None, column))
    ends = sum(bool(_SENTENCE_END.search(line)) for line in lines)
    if 0 < 2 * ends <= len(lines) and len("".join(lines)) >= 14 * len(lines):
        return True
    return sum(len(line.split()) for line in lines) >= 3.5 * len(lines) and _runs_on(lines)


def _runs_on(lines: Sequence[str]) -> bool:
    return 3 * sum(line[:1].isalpha() and not line[:1].isupper() for line in lines) >= len(lines)
