"""The process that recognizes the text of one picture, or of one page of a PDF. It needs the `ocr` extra."""

import os
import sys
from collections.abc import Iterable, Sequence

from pypdfium2 import PdfDocument

from jazz.files.document import clean
from jazz.files.formats.images import upright
from jazz.files.formats.layout import Line, Piece, by_height, page_text
from jazz.runtime.child import serve

# The most that the engine takes. It is 170 dots an inch on A4.
_LONGEST_SIDE = 2_000
_SETTINGS = {
    "EngineConfig.onnxruntime.intra_op_num_threads": 1,
    "EngineConfig.onnxruntime.inter_op_num_threads": 1,
    "Det.limit_type": "max",  # Otherwise it enlarges a narrow strip until that takes longer than a page.
    "Rec.rec_batch_num": 1,
}


def _recognize(page_number: int | None, data: bytes) -> list[object]:
    from rapidocr import RapidOCR  # Not before, so that a spare process stays small.

    if page_number:
        page = PdfDocument(data)[page_number - 1]
        picture = page.render(scale=_LONGEST_SIDE / max(page.get_size())).to_pil()
    else:
        picture = upright(data, _LONGEST_SIDE)
    found = RapidOCR(params=_SETTINGS)(picture)
    if not getattr(found, "txts", None):
        return [""]
    corners = [[complex(x, -y) for x, y in box] for box in found.boxes]
    return [clean(page_text(_lines(found.txts, corners))[0])]


def _lines(texts: Iterable[str], boxes: Sequence[Sequence[complex]]) -> list[Line]:
    """A box is its corners, clockwise from the top left. A crooked scan is turned level first."""
    slant = sum(box[1] - box[0] for box in boxes) or 1
    pieces = []
    for text, box in zip(texts, boxes, strict=True):
        start, end, below_end, below_start = (corner * abs(slant) / slant for corner in box)
        bottom, top = (below_start + below_end).imag / 2, (start + end).imag / 2
        pieces.append([Piece(text, start.real, end.real, bottom, top)])
    return [[piece for [piece] in level] for level in by_height(pieces)]


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(19)
    serve(_recognize, megabytes=2048, cpu_seconds=120, seconds=900)
