"""Draws every row that stands beside Open WebUI, whoever wins it."""

from collections.abc import Iterator, Sequence
from html import escape

from benchmark.reporting.recorded import Recorded, figure_in
from benchmark.reporting.results import DATABASES, OPEN_WEBUI, Figure, Measure, System, number

WIDTH, MARGIN, TOP = 880, 24, 94
BARS_LEFT, BAR_WIDTH, BAR_HEIGHT, LINE_HEIGHT, GAP = 350, 330, 10, 13, 11
QUIET_COLOUR, WORSE_COLOUR = "#57606a", "#c2410c"
# How the names of the rows end in which more is better.
COUNTS = ("a worker", "stored whole")
SERIES = {
    System.SQLITE: ("Jazz on SQLite", "#2563eb"),
    System.POSTGRESQL: ("Jazz on PostgreSQL", "#7fb0f5"),
    System.OPEN_WEBUI: (f"{OPEN_WEBUI} on SQLite", "#a8b0bc"),
}


def _text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(content)}</text>'


def _bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{BAR_HEIGHT}" rx="2" fill="{colour}"/>'


def _verdict(y: int, is_count: bool, jazz: float, peer: float) -> str:
    better = jazz >= peer if is_count else jazz <= peer
    times = Measure.MULTIPLE.score(Figure(max(jazz, peer)), Figure(min(jazz, peer)))
    words = "the same" if jazz == peer else f"{number(times)}× {'better' if better else 'worse'}"
    colour = "" if better else f' fill="{WORSE_COLOUR}"'
    return _text(WIDTH - MARGIN, y, words, f'text-anchor="end" font-size="11" font-weight="600"{colour}')


def _group(top: int, work: str, figures: dict[System, float]) -> Iterator[str]:
    is_count = work.endswith(COUNTS)
    unit = "" if is_count else " MiB" if work.endswith(", MiB") else " ms"
    yield _text(MARGIN, top + len(figures) * LINE_HEIGHT / 2 + 3, work.removesuffix(", MiB"))
    for line, (system, figure) in enumerate(figures.items()):
        y, width = top + line * LINE_HEIGHT, max(1.5, BAR_WIDTH * figure / (max(figures.values()) or 1))
        yield _bar(BARS_LEFT, y, width, SERIES[system][1])
        yield _text(BARS_LEFT + width + 6, y + 9, f"{figure:,g}{unit}", 'font-size="11"')
        if system in DATABASES:
            yield _verdict(y + 9, is_count, figure, figures[System.OPEN_WEBUI])


def chart(rows: Sequence[Recorded]) -> str:
    title = "Jazz beside Open WebUI"
    note = "One worker each. Shorter is better, except for counts; each group has its own scale."
    parts = [
        _text(MARGIN, 32, title, 'font-size="17" font-weight="600"'),
        _text(MARGIN, 53, note, f'font-size="12" fill="{QUIET_COLOUR}"'),
    ]
    for place, (name, colour) in enumerate(SERIES.values()):
        x = BARS_LEFT + 160 * place
        parts += [_bar(x, 68, BAR_HEIGHT, colour), _text(x + 16, 77, name, 'font-size="12"')]
    top = TOP
    for row in rows:
        read = zip(SERIES, map(figure_in, (row.sqlite, row.postgresql, row.beside)), strict=True)
        figures = {system: figure for system, figure in read if figure is not None}
        if row.beside.startswith(f"{OPEN_WEBUI}: "):
            parts += _group(top, row.work, figures)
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
