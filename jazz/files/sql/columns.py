"""A column's cells as numbers or dates, in whichever convention the file has."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import regex

Value = str | int | float | None

_MISSING = re.compile(r"[-–—]*|n/?a|null|nan|#[a-z/0]+[!?]|#n/a", re.IGNORECASE)
_UNIT = r"(?:[A-Z]{0,2}\p{Sc}|%|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|kr\.?|zł|Kč)"
_AMOUNT = regex.compile(
    rf"[-−(]? ?(?P<unit>{_UNIT})? ?[-−+(]? ?(?P<digits>[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?"
    rf"(?:[eE][-+][0-9]{{1,2}})?)\)? ?(?P<unit>{_UNIT})?[-)]?"
)
# Groups of two digits are India's.
_DIGITS = re.compile(r"(\d*|[1-9]\d{0,2}(?:,\d\d)*(?:[,'’ ]\d{3})+)(\.\d+)?([eE].+)?")
_SWAP_MARKS = str.maketrans(".,", ",.")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("$"), ord("9") + 1)}
_IDENTIFIER = re.compile(r"0\d+|\d{16,}|\+[\d ]{9,}")
_DATE = re.compile(
    r"(?!\d\.\d+\.\d\d?$)(\d{1,4}|[a-z]{3,9})[-./ ]+(\d\d?|[a-z]{3,9})[-./, ]+(\d{1,4})"
    r"(?:[T, ]+(\d\d?:\d\d)(:\d\d)? ?([ap]m)?)?",
    re.IGNORECASE,
)


class Number(str):
    """A cell that a workbook holds as a number, so that it follows no convention."""


class Column(NamedTuple):
    type: str
    values: Sequence[Value]
    note: str = ""


@lru_cache(maxsize=2**16, typed=True)
def as_number(cell: str, decimal_comma: bool) -> int | float | None:
    if isinstance(cell, Number):
        return int(cell) if cell.lstrip("-").isdigit() else float(cell)
    cell = cell.translate(_FULL_WIDTH)
    if not (amount := _AMOUNT.fullmatch(cell)) or cell.count("(") != cell.count(")"):
        return None
    digits = amount["digits"].translate(_SWAP_MARKS) if decimal_comma else amount["digits"]
    if not (parts := _DIGITS.fullmatch(digits)) or (decimal_comma and amount["unit"] == "£"):
        return None
    sign = "-" if re.match(r"\D*[-−(]|.*-$", cell) else ""
    plain = sign + re.sub(r"\D", "", parts[1]) + (parts[2] or "") + (parts[3] or "")
    if amount["unit"] == "%":
        return float(f"{float(plain) / 100:.15g}")
    return float(plain) if parts[2] or parts[3] or amount["unit"] or len(plain) > 18 else int(plain)


@lru_cache(maxsize=2**16)
def _as_date(cell: str, day_first: bool) -> str | None:
    if not (found := _DATE.fullmatch(cell)):
        return None
    day, month, year, time, seconds, half = found.groups("")
    if day.isdigit() and len(day) == 4:
        day, year = year, day
    elif day.isalpha() or not (day_first or month.isalpha() or "." in cell):
        day, month = month, day
    form = f"%d %{'b' if month.isalpha() else 'm'} %{'y' if len(year) == 2 else 'Y'} "
    form += "%I:%M:%S%p" if half else "%H:%M:%S"
    try:
        moment = datetime.strptime(f"{day} {month[:3]} {year} {time or '0:00'}{seconds or ':00'}{half}", form)  # noqa: DTZ007
    except ValueError:
        return None
    return str(moment if time else moment.date())


_READERS: dict[Callable[[str, bool], Value], str] = {
    as_number: "ambiguous: its . or , could mark decimals or thousands",
    _as_date: "ambiguous: its dates could have the day or the month first",
}


def typed(columns: Sequence[Sequence[str]]) -> list[Column]:
    """A column that fits both conventions follows the other columns, if they agree."""
    filled = [[cell for cell in cells if not _MISSING.fullmatch(cell)] for cells in columns]
    result = [Column("TEXT", [cell or None for cell in cells]) for cells in columns]
    for read, doubt in _READERS.items():
        fitting = [_conventions(read, cells) for cells in filled]
        shown = {each[0] for each in fitting if len(each) == 1}
        for place, conventions in enumerate(fitting):
            if len(conventions) == 2 and len(shown) == 1:
                conventions = list(shown)
            if len({tuple(read(cell, each) for cell in filled[place]) for each in conventions}) > 1:
                result[place] = result[place]._replace(note=doubt)
            elif conventions:
                result[place] = _converted(read, conventions[0], columns[place], result[place])
    return result


def _conventions(read: Callable[[str, bool], Value], cells: Sequence[str]) -> list[bool]:
    """Those that read the most cells, if that is at least half of them."""
    if any(_IDENTIFIER.fullmatch(cell) and not isinstance(cell, Number) for cell in cells):
        return []
    counts = {each: sum(read(cell, each) is not None for cell in cells) for each in (False, True)}
    most = max(counts.values())
    best = [each for each, count in counts.items() if count == most and 2 * count >= len(cells) > 0]
    # Where a dollar sign comes first, the decimal mark is a point.
    return best[:1] if read is as_number and best and cells[0].startswith("$") else best


def _converted(
    read: Callable[[str, bool], Value], convention: bool, cells: Sequence[str], as_text: Column
) -> Column:
    values: list[Value] = []
    others, units = 0, set()
    for cell in cells:
        if (value := read(cell, convention)) is None and not _MISSING.fullmatch(cell):
            value, others = cell, others + 1
        elif isinstance(value, float) and (amount := _AMOUNT.fullmatch(cell)):
            units |= set(amount.captures("unit")[-1:])
        values.append(value)
    if len(units) > 1:
        return as_text._replace(note=f"it mixes units: {' '.join(sorted(units)[:5])}")
    notes = ["15% is 0.15" if unit == "%" else f"in {unit}" for unit in units]
    notes += [f"{others:,} of its cells are other text"] if others else []
    notes += [f"{blanks:,} are empty or errors"] if (blanks := values.count(None)) else []
    kind = "DATE" if read is _as_date else "REAL" if float in map(type, values) else "INTEGER"
    return Column(kind, values, "; ".join(notes))
