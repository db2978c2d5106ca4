"""Draws every row that stands beside Open WebUI, whoever wins it."""

from collections.abc import Iterator, Sequence
from html import escape

from benchmark.inputs.corpus import MESSAGES_PER_CHAT
from benchmark.reporting.results import DATABASES, OPEN_WEBUI, Figure, Measure, Row, System, Unit, number
from benchmark.sizes import Size

WIDTH, MARGIN, TOP = 880, 24, 94
BARS_LEFT, BAR_WIDTH, BAR_HEIGHT, LINE_HEIGHT, GAP = 350, 330, 10, 13, 11
QUIET_COLOUR, WORSE_COLOUR = "#57606a", "#c2410c"
SERIES = {
    System.SQLITE: ("Jazz on SQLite", "#2563eb"),
    System.POSTGRESQL: ("Jazz on PostgreSQL", "#7fb0f5"),
    System.OPEN_WEBUI: (f"{OPEN_WEBUI} on SQLite", "#a8b0bc"),
}


def _text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(content)}</text>'


def _bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{BAR_HEIGHT}" rx="2" fill="{colour}"/>'


def _verdict(y: int, unit: Unit, jazz: Figure, peer: Figure) -> str:
    low, high = sorted((jazz, peer), key=lambda figure: figure.value)
    better = jazz is (high if unit is Unit.COUNT else low)
    words = f"{number(Measure.MULTIPLE.score(high, low))}× {'better' if better else 'worse'}"
    if jazz.value == peer.value:
        words, better = "the same", True
    colour = "" if better else f' fill="{WORSE_COLOUR}"'
    return _text(WIDTH - MARGIN, y, words, f'text-anchor="end" font-size="11" font-weight="600"{colour}')


def _figures(row: Row) -> dict[System, Figure]:
    """None unless both sides have one."""
    peer = next(iter(row.others.values()), None)
    jazz = {database: each for database in DATABASES if isinstance(each := row.jazz.get(database), Figure)}
    return {**jazz, System.OPEN_WEBUI: peer} if jazz and isinstance(peer, Figure) else {}


def _group(top: int, row: Row, figures: dict[System, Figure]) -> Iterator[str]:
    yield _text(MARGIN, top + len(figures) * LINE_HEIGHT / 2 + 3, row.work.removesuffix(f", {row.unit}"))
    longest = max(figure.value for figure in figures.values()) or 1
    for line, (system, figure) in enumerate(figures.items()):
        y, width = top + line * LINE_HEIGHT, max(1.5, BAR_WIDTH * figure.value / longest)
        yield _bar(BARS_LEFT, y, width, SERIES[system][1])
        yield _text(
            BARS_LEFT + width + 6, y + 9, f"{number(figure.value)} {row.unit}".strip(), 'font-size="11"'
        )
        if system in DATABASES:
            yield _verdict(y + 9, row.unit, figure, figures[System.OPEN_WEBUI])


def chart(rows: Sequence[Row], size: Size) -> str:
    title = f"Jazz beside Open WebUI, with {size.chats:,} conversations of {MESSAGES_PER_CHAT} messages"
    note = "One worker each. Shorter is better, except for counts; each group has its own scale."
    parts = [
        _text(MARGIN, 32, title, 'font-size="17" font-weight="600"'),
        _text(MARGIN, 53, note, f'font-size="12" fill="{QUIET_COLOUR}"'),
    ]
    for place, (name, colour) in enumerate(SERIES.values()):
        x = BARS_LEFT + 160 * place
        parts += [_bar(x, 68, BAR_HEIGHT, colour), _text(x + 16, 77, name, 'font-size="12"')]
    top = TOP
    for row in sorted(rows, key=lambda row: not row.headline):
        if row.beside == OPEN_WEBUI and (figures := _figures(row)):
            parts += _group(top, row, figures)
            top += len(figures) * LINE_HEIGHT + GAP
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {top + 8}" '
            'role="img" font-family="system-ui, Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">',
            f"<title>{escape(title)}</title>",
            '<rect width="100%" height="100%" rx="8" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
