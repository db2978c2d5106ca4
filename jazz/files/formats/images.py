"""An image as models get it: upright, within every provider's limits, and without its metadata."""

import io

from PIL import Image, ImageOps

from domain.records.errors import ErrorCode, JazzError
from domain.records.library.files import MAX_PIXELS
from jazz.files.document import Document, has_ocr

# Anthropic scales anything longer down itself, and OpenAI's and Google's limits are higher.
_LONGEST_SIDE = 1568


def read_image(data: bytes) -> Document:
    saved = io.BytesIO()
    upright(data, _LONGEST_SIDE).save(saved, "JPEG", quality=88, subsampling=0)
    return Document(image=saved.getvalue(), unread_pages=[1] if has_ocr() else [])


def upright(data: bytes, longest_side: int) -> Image.Image:
    Image.MAX_IMAGE_PIXELS = None  # Jazz's limit is lower, and has a clearer message.
    image: Image.Image = Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "WEBP", "GIF"])
    if image.width * image.height > MAX_PIXELS:
        message = f"An image can have up to {MAX_PIXELS // 10**6} megapixels. Make this one smaller."
        raise JazzError(ErrorCode.LIMIT_EXCEEDED, message)
    if image.mode.startswith("I"):  # Converting 16 bits would clip them, and leave it white.
        image = image.point(lambda value: value / 256)
    if image.mode not in ("RGB", "RGBA"):
        image = image.convert("RGBA")
    image.thumbnail((longest_side, longest_side))
    image = ImageOps.exif_transpose(image).convert("RGBA")
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    return flat
