"""Word's automatic numbers. anydoc counts, but has only digits, Latin letters and Roman numerals.

Any other numeral is tagged with its format in the list's definition, and written out after converting.
"""

import re

from jazz.files.formats.packages import Element, attribute, sibling_tag

_TAGGED = re.compile("\ue001(\\w+):(\\d+)\ue002")
_RUSSIAN = "абвгдежзиклмнопрстуфхцчшщыэюя"
_ALPHABETS = {
    "russianLower": _RUSSIAN,
    "russianUpper": _RUSSIAN.upper(),
    "arabicAlpha": "أبتثجحخدذرزسشصضطظعغفقكلمنهوي",
    "arabicAbjad": "أبجدهوزحطيكلمنسعفصقرشتثخذضظغ",
    "hebrew2": "אבגדהוזחטיכלמנסעפצקרשת",
    "ganada": "가나다라마바사아자차카타파하",
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
}
_CHINESE = ("chineseCounting", "chineseCountingThousand", "japaneseCounting", "taiwaneseCounting")
_CHINESE_DIGITS = ["", *"一二三四五六七八九"]


def prepare_numbering(numbering: Element, document: Element) -> Element:
    for definition in numbering.iterfind("{*}abstractNum"):
        levels = definition.findall("{*}lvl")
        formats = {str(number): _value(level, "numFmt") for number, level in enumerate(levels, 1)}
        for level in levels:
            _tag_numerals(level, formats)
    _join_lists(numbering, document)
    return numbering


def with_numerals(text: str) -> str:
    return _TAGGED.sub(lambda found: _numeral(found[1], int(found[2])), text)


def _tag_numerals(level: Element, formats: dict[str, str]) -> None:
    """Legal numbering shows every level in digits."""
    known = ("decimalZero", *((*_ALPHABETS, *_CHINESE) if level.find("{*}isLgl") is None else ()))

    def tagged(place: re.Match[str]) -> str:
        return f"\ue001{formats[place[1]]}:{place[0]}\ue002" if formats.get(place[1]) in known else place[0]

    for pattern in level.iterfind("{*}lvlText"):
        pattern.set(sibling_tag(pattern, "val"), re.sub(r"%(\d)", tagged, attribute(pattern, "val")))


def _join_lists(numbering: Element, document: Element) -> None:
    """In Word, lists of one definition count on from each other, unless one overrides it."""
    lists = {attribute(each, "numId"): each for each in numbering.iterfind("{*}num")}
    current: dict[str, str] = {}
    for used in document.iterfind(".//{*}p/{*}pPr/{*}numPr/{*}numId"):
        if (found := lists.get(key := attribute(used, "val"))) is not None:
            definition, overrides = _value(found, "abstractNumId"), found.find("{*}lvlOverride") is not None
            if overrides or definition not in current:
                current[definition] = key
            used.set(sibling_tag(used, "val"), current[definition])


def _numeral(kind: str, number: int) -> str:
    if kind in _CHINESE and 0 < number < 100:
        tens, ones = divmod(number, 10)
        return ("", "十", f"{_CHINESE_DIGITS[tens]}十")[min(tens, 2)] + _CHINESE_DIGITS[ones]
    if 0 < number <= len(letters := _ALPHABETS.get(kind, "")):
        return letters[number - 1]
    return f"{number:02}" if kind == "decimalZero" else str(number)


def _value(element: Element, child: str) -> str:
    return next((attribute(each, "val") for each in element.iter(f"{{*}}{child}")), "")
