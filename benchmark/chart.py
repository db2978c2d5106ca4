"""Draws the rows that have a target against Open WebUI."""

from collections.abc import Iterator, Sequence
from html import escape

from benchmark.corpus import MESSAGES_PER_CHAT
from benchmark.results import OPEN_WEBUI, Figure, Measure, Row, System, number
from benchmark.sizes import Size

WIDTH, MARGIN, TOP = 880, 24, 92
BARS_LEFT, BAR_WIDTH, BAR_HEIGHT, ROW_HEIGHT = 290, 370, 13, 42
JAZZ_COLOUR, PEER_COLOUR, QUIET_COLOUR = "#2563eb", "#a8b0bc", "#57606a"


def _text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(content)}</text>'


def _bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{BAR_HEIGHT}" rx="2" fill="{colour}"/>'


def _pair(top: int, row: Row, jazz: Figure, peer: Figure) -> Iterator[str]:
    label, unit = (row.work.removesuffix(", MiB"), "MiB") if row.work.endswith(", MiB") else (row.work, "ms")
    yield _text(MARGIN, top + 19, label)
    for y, figure, colour in ((top, jazz, JAZZ_COLOUR), (top + BAR_HEIGHT + 2, peer, PEER_COLOUR)):
        width = max(1.5, BAR_WIDTH * figure.value / max(jazz.value, peer.value))
        yield _bar(BARS_LEFT, y, width, colour)
        yield _text(BARS_LEFT + width + 6, y + 11, f"{number(figure.value)} {unit}", 'font-size="12"')
    score = row.target.measure.format(number(row.target.measure.score(jazz, peer)))
    score += " as much" if row.target.measure is Measure.MULTIPLE else ""
    yield _text(WIDTH - MARGIN, top + 19, score, 'text-anchor="end" font-weight="600"')


def chart(rows: Sequence[Row], size: Size) -> str:
    title = f"Jazz beside Open WebUI, with {size.chats:,} conversations of {MESSAGES_PER_CHAT} messages"
    note = (
        "Both on SQLite, with one worker. Times are medians. Shorter is better; each pair has its own scale."
    )
    parts = [
        _text(MARGIN, 32, title, 'font-size="17" font-weight="600"'),
        _text(MARGIN, 53, note, f'font-size="12" fill="{QUIET_COLOUR}"'),
    ]
    for x, name, colour in ((BARS_LEFT, "Jazz", JAZZ_COLOUR), (BARS_LEFT + 70, OPEN_WEBUI, PEER_COLOUR)):
        parts += [_bar(x, 66, BAR_HEIGHT, colour), _text(x + 19, 77, name, 'font-size="12"')]
    top = TOP
    for row in sorted(rows, key=lambda row: row.target.measure is Measure.MULTIPLE):
        jazz, peer = row.jazz.get(System.SQLITE), row.others.get(System.SQLITE)
        wanted = row.beside == OPEN_WEBUI and str(row.target) and row.target.measure is not Measure.ITSELF
        if wanted and isinstance(jazz, Figure) and isinstance(peer, Figure):
            parts += _pair(top, row, jazz, peer)
            top += ROW_HEIGHT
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
